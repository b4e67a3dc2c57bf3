/* What the operations on a square of neighbours share. */
#pragma once

#include <gpuflow/operation.h>

#define GPUFLOW_SIZE_PARAMETER                \
  {"size",                                    \
   "The side of the square, in samples; odd", \
   GPUFLOW_PARAMETER_INTEGER,                 \
   1,                                         \
   2 * GPUFLOW_MAX_RADIUS + 1,                \
   3}

/* Reads that parameter. Fails unless it is odd and the input is an image whose neighbours have one colour. */
gboolean gpuflow_square_radius(GpuflowBuilder *builder, guint parameter, guint *radius, GError **error);
