/* Gives each frame of a clip the DTS and the duration that MP4 needs.
 *
 * RTP and Matroska carry no DTS, a parser may guess it wrongly, and an encoder gives a clip's first frames
 * the DTS of the last clip's. So the first few frames are held, to see whether theirs can be used. */
#pragma once

#include "../plugin.h"

/* The most frames that are decoded before one and shown after it, in what common encoders write. */
#define GST_GPUFLOW_REORDER_DEPTH 3

typedef struct {
  GQueue held;
  gboolean has_looked, keeps_dts;
  GstClockTime interval; /* between frames, or 0 */
  GstClockTime last_pts, last_dts;
  guint depth;
  GstClockTime unused[GST_GPUFLOW_REORDER_DEPTH]; /* the PTSs that have yet to serve as a DTS, in order */
} GstGpuflowOrder;

/* It starts as zeros. Takes the buffer, which is writable and whose PTS is far from 0. */
void gst_gpuflow_order_add(GstGpuflowOrder *order, GstBuffer *buffer);

/* The next buffer, or NULL. With `is_ending` none is held back. */
GstBuffer *gst_gpuflow_order_take(GstGpuflowOrder *order, gboolean is_ending);
