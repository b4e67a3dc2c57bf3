#include "bursts.h"

#include <math.h>

/* A live source's timestamps wander. Samples are taken to be missing only where one jumps by more than this.
 */
static const GstClockTime jitter = 40 * GST_MSECOND;

static GstStructure *add_report(const char *event, const GstGpuflowRuler *ruler, gint64 frame,
                                GQueue *reports) {
  const GstGpuflowTimes times = gst_gpuflow_ruler_read(ruler, frame, 0);
  GstStructure *report = gst_gpuflow_report_new(&times);
  gst_structure_set(report, "event", G_TYPE_STRING, event, NULL);
  g_queue_push_tail(reports, report);
  return report;
}

void gst_gpuflow_bursts_close(GstGpuflowBursts *bursts, GQueue *reports) {
  if (bursts->is_open) add_report("end", &bursts->ruler, bursts->last_frame, reports);
  bursts->is_open = FALSE;
}

void gst_gpuflow_bursts_add(GstGpuflowBursts *bursts, GpuflowReport *report, const GstGpuflowRuler *ruler,
                            GstClockTime duration, GQueue *reports) {
  GpuflowMarks marks;
  if (!gpuflow_report_wait_marks(report, &marks, NULL)) return;
  /* With no rate, only the time between buffers counts, and so does any gap in it. */
  const double rate = ruler->rate ? ruler->rate : 1e9;
  const gint64 hold = ruler->rate ? (gint64)marks.hold_frames : (gint64)(marks.hold * rate) + 1,
               frames = ruler->rate ? (gint64)marks.frames : 0;
  const GstClockTime start = gst_gpuflow_time_of_frame(ruler->start, ruler->before, ruler->rate);
  if (bursts->is_open && start > bursts->end + (ruler->rate ? jitter : 0))
    bursts->quiet += (gint64)MIN(round((double)(start - bursts->end) * rate / GST_SECOND), (double)hold);
  gint64 last = -1 - bursts->quiet;
  guint64 changed = 0;
  for (guint64 i = 0; i < marks.n_stretches; i++) {
    const GpuflowStretch stretch = gpuflow_report_get_stretch(report, i);
    if (!stretch.count) continue;
    if (MIN((gint64)stretch.first, frames) - last > hold) gst_gpuflow_bursts_close(bursts, reports);
    if (!bursts->is_open)
      gst_structure_set(add_report("start", ruler, (gint64)stretch.first, reports), "hold", G_TYPE_DOUBLE,
                        marks.hold, "channel", G_TYPE_INT, (gint)stretch.channel, NULL);
    if (!changed) bursts->ruler = *ruler;
    bursts->is_open = TRUE;
    bursts->last_frame = (gint64)stretch.last;
    last = MIN(bursts->last_frame, frames - 1);
    changed += stretch.count;
  }
  bursts->quiet = MIN(frames - 1 - last, hold);
  bursts->end = start + (ruler->rate ? duration : 0);
  if (marks.wants_updates)
    gst_structure_set(add_report("update", ruler, 0, reports), "fraction", G_TYPE_DOUBLE,
                      (double)changed / (double)(marks.frames * marks.channels), NULL);
  if (bursts->quiet >= hold) gst_gpuflow_bursts_close(bursts, reports);
}
