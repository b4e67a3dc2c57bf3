/* Decides how long a gate waits for control, when it can't go on without: it is full, or its stream has
 * ended.
 *
 * Waiting loses nothing, but hangs if control needs the very stream that the gate is holding up, and nothing
 * in GStreamer says whether it does. So the gate waits for as long as control keeps moving, and learns. */
#pragma once

#include "backlog.h"

typedef struct {
  gboolean is_live;
  gboolean is_playing, has_played;
  GThread *sink_thread, *control_thread; /* those last seen; only compared */
  gint64 waiting_since;                  /* in monotonic time, or 0 */
  guint n_stalls;                        /* waits in a row that ran out */
  gboolean is_stalled;                   /* control has not moved since the last of them */
} GstGpuflowPatience;

/* Forgets what it has learned of the stream. */
void gst_gpuflow_patience_reset(GstGpuflowPatience *patience);

/* Control has moved, on the caller's thread. */
void gst_gpuflow_patience_hear(GstGpuflowPatience *patience);

/* Something has left the backlog without being forced. */
void gst_gpuflow_patience_reward(GstGpuflowPatience *patience);

/* The monotonic time up to which to wait, G_MAXINT64 for no limit, or 0 to force the oldest item out now. */
gint64 gst_gpuflow_patience_get_deadline(GstGpuflowPatience *patience, GstGpuflowBacklog *backlog,
                                         const GstGpuflowControl *control);

/* How far a live stream's control is taken to have come. An application may send lines and no gaps. */
gint64 gst_gpuflow_patience_assume(const GstGpuflowPatience *patience, const GstGpuflowBacklog *backlog,
                                   GstElement *gate);
