#include "patience.h"

/* In seconds: for what control has yet to see, and for what it has seen and is held only as pre-roll. */
#define LONG_WAIT 10
#define SHORT_WAIT 1

/* One stall may be a detector that is slow to start. */
#define MAX_STALLS 2

void gst_gpuflow_patience_reset(GstGpuflowPatience *patience) {
  *patience = (GstGpuflowPatience){.is_playing = patience->is_playing, .has_played = patience->has_played};
}

void gst_gpuflow_patience_hear(GstGpuflowPatience *patience) {
  patience->control_thread = g_thread_self();
  patience->is_stalled = FALSE;
  if (patience->waiting_since) patience->waiting_since = g_get_monotonic_time();
}

void gst_gpuflow_patience_reward(GstGpuflowPatience *patience) {
  if (patience->waiting_since) patience->n_stalls = 0;
  patience->waiting_since = 0;
}

gint64 gst_gpuflow_patience_get_deadline(GstGpuflowPatience *patience, GstGpuflowBacklog *backlog,
                                         const GstGpuflowControl *control) {
  /* At the end of the stream, waiting holds nobody up. */
  gboolean has_ended = backlog->n_ends > 0;
  gboolean is_futile = patience->is_live || patience->sink_thread == patience->control_thread ||
                       patience->n_stalls >= MAX_STALLS;
  if (patience->is_stalled || (is_futile && !has_ended)) return 0;

  gint64 now = g_get_monotonic_time();
  gboolean is_paused = !patience->is_playing && (patience->has_played || has_ended);
  if (!patience->waiting_since || is_paused) patience->waiting_since = now;
  if (is_paused) return G_MAXINT64;
  gboolean is_seen = !has_ended && gst_gpuflow_backlog_peek(backlog)->span.start <= control->position;
  gint64 deadline = patience->waiting_since + (is_seen ? SHORT_WAIT : LONG_WAIT) * G_TIME_SPAN_SECOND;
  if (now < deadline) return deadline;
  patience->waiting_since = 0;
  patience->n_stalls++;
  patience->is_stalled = TRUE;
  return 0;
}

gint64 gst_gpuflow_patience_assume(const GstGpuflowPatience *patience, const GstGpuflowBacklog *backlog,
                                   GstElement *gate) {
  GstClockTime now = patience->is_live ? gst_element_get_current_running_time(gate) : GST_CLOCK_TIME_NONE;
  if (!GST_CLOCK_TIME_IS_VALID(now) || !patience->is_playing) return GST_GPUFLOW_DAWN;
  return MIN((gint64)now, backlog->newest) - LONG_WAIT * (gint64)GST_SECOND;
}
