#pragma once

#include <glib.h>

/* Loads NVRTC and returns its version, or says why that can't be done and returns 0. */
int gpuflow_compiler_open(GError **error);
