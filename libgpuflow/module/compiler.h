#pragma once

#include <glib.h>

/* Loads NVRTC and returns its version, or says why that can't be done and returns 0. */
int gpuflow_compiler_open(GError **error);

/* The architecture to compile for, for a GPU of that compute capability; or 0. */
guint gpuflow_compiler_choose_architecture(guint capability, GError **error);
