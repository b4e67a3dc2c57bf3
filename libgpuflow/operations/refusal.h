#pragma once

#include <gpuflow/operation.h>

/* Sets `error`, and gives FALSE. */
#define GPUFLOW_REFUSE(error, ...) \
  (g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, __VA_ARGS__), FALSE)
