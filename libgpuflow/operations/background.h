/* gpuchangedetect's `background` method. */
#pragma once

#include <gpuflow/operation.h>

enum { GPUFLOW_MAX_CELL_SIZE = 64 };

/* Makes the whole step a routine that gives the mask of an image. `threshold` is below 0 to measure it,
 * `invalid` is NaN for none, and `cell` is in pixels a side, or 0 to choose it from the image's size. */
void gpuflow_build_background(GpuflowBuilder *builder, double threshold, double invalid, guint cell);
