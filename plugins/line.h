/* A report as a line of JSON. */
#pragma once

#include "plugin.h"

/* `utc` may be NULL. The caller owns the buffer. */
GstBuffer *gst_gpuflow_line_new(const GstStructure *report, const char *element, GDateTime *utc);
