/* Caps for the elements whose result has another size or format than their input. */
#pragma once

#include "caps.h"

/* Finds what downstream of `src` takes, has the step give that if it can, and returns the caps of its result,
 * which the caller owns. `format` is a name that overrules downstream, or NULL. */
GstCaps *gst_gpuflow_shape_negotiate(GpuflowStep *step, const GpuflowOperation *operation, GstPad *src,
                                     const GstCaps *input, const char *format, GError **error);

/* Fails unless `format` is NULL, empty, or the name of one. */
gboolean gst_gpuflow_shape_check_format(const char *format, GError **error);
