/* From a format's name to its caps. */
#pragma once

#include "caps.h"

/* All that the property `format` takes, ending with NULL. */
const char *const *gst_gpuflow_format_names(void);

/* `like`, which has `layout`, in another format; NULL if that is not one for such a stream. YUV keeps its
 * colorimetry. The caller owns what these three return. */
GstStructure *gst_gpuflow_format_describe(const char *format, const GstStructure *like,
                                          const GpuflowLayout *layout);

/* A tensor of `layout`, at the rate of `like`. */
GstStructure *gst_gpuflow_tensor_describe(const GstStructure *like, const GpuflowLayout *layout);

/* What fixed caps of YUV name or imply; NULL for any others. */
char *gst_gpuflow_format_colorimetry(const GstStructure *structure);
