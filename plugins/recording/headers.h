/* An H.264 or H.265 byte stream may carry its parameter sets only once. This keeps them, for the keyframes
 * that begin clips. With any other stream it does nothing. */
#pragma once

#include "../plugin.h"

typedef struct {
  enum { GST_GPUFLOW_NO_HEADERS, GST_GPUFLOW_H264, GST_GPUFLOW_H265 } codec;
  GPtrArray *sets[3]; /* GBytes with their start codes: the video, sequence and picture sets */
} GstGpuflowHeaders;

/* It starts as zeros. */
void gst_gpuflow_headers_clear(GstGpuflowHeaders *headers);
void gst_gpuflow_headers_set_caps(GstGpuflowHeaders *headers, const GstCaps *caps);

/* Call it for every buffer. If `begins` and the buffer lacks the sets, they are put before it. Takes
 * `buffer`, and returns it or its replacement. */
GstBuffer *gst_gpuflow_headers_pass(GstGpuflowHeaders *headers, GstBuffer *buffer, gboolean begins);
