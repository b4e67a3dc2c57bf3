#pragma once

#include <glib.h>

/* Loads NVRTC, or says why that can't be done. */
gboolean gpuflow_compiler_open(GError **error);
