/* The linear map from one format's samples to another's, as their descriptions give it. */
#pragma once

#include <gpuflow/layout.h>

/* A row for each component of the result: an offset, then a weight for each of the input's. */
typedef struct {
  double rows[GPUFLOW_MAX_COMPONENTS][1 + GPUFLOW_MAX_COMPONENTS];
} GpuflowConversion;

/* With `normalizes`, one format's range becomes the other's; without, the numbers keep their scale. Fails if
 * the channels of the two have nothing to do with each other. */
gboolean gpuflow_conversion_init(GpuflowConversion *conversion, const GpuflowLayout *from,
                                 const GpuflowLayout *to, gboolean normalizes, GError **error);
