/* What a sink pad knows of its stream, and how that makes its buffers into arrays. The stream's thread's own.
 */
#pragma once

#include "caps.h"

typedef struct {
  GstGpuflowInfo info;
  gboolean is_negotiated;
  GstCaps *refused; /* so that caps that upstream keeps sending give one error */
  GstSegment segment;
  GWeakRef pool; /* the last that a buffer came from */
  gboolean pool_is_bounded;
} GstGpuflowInlet;

/* Makes it as it is when zeroed. */
void gst_gpuflow_inlet_reset(GstGpuflowInlet *inlet);

/* On failure `error` is set only the first time for the same caps. */
gboolean gst_gpuflow_inlet_set_caps(GstGpuflowInlet *inlet, GstCaps *caps, GError **error);

/* Undoes that, for caps that turn out not to suit the element. */
void gst_gpuflow_inlet_refuse(GstGpuflowInlet *inlet, GstCaps *caps);

/* Fails if a buffer has come with no caps, setting `error` unless they were refused with one. */
gboolean gst_gpuflow_inlet_check(const GstGpuflowInlet *inlet, GError **error);

/* As gst_gpuflow_buffer_wrap(). */
GpuflowArray *gst_gpuflow_inlet_wrap(GstGpuflowInlet *inlet, GstBuffer *buffer, const GpuflowLayout *layout,
                                     GpuflowChain *chain, GError **error);

/* Or none. */
GstClockTime gst_gpuflow_inlet_running_time(const GstGpuflowInlet *inlet, GstClockTime timestamp);
