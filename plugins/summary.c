#include "summary.h"

#include <math.h>

static GpuflowSummary *summary_at(const GArray *summaries, guint channel) {
  return &g_array_index(summaries, GpuflowSummary, channel);
}

/* Fails, and changes nothing, unless the two have the same channels and bins. */
static gboolean add_summaries(GArray *totals, const GArray *parts) {
  const GpuflowSummary *a = summary_at(totals, 0), *b = summary_at(parts, 0);
  if (totals->len != parts->len || a->n_bins != b->n_bins ||
      (a->n_bins && (a->low != b->low || a->span != b->span)))
    return FALSE;
  for (guint i = 0; i < totals->len; i++) gpuflow_summary_add(summary_at(totals, i), summary_at(parts, i));
  return TRUE;
}

static void append_count(GValue *list, guint64 count) {
  GValue entry = G_VALUE_INIT;
  g_value_set_uint64(g_value_init(&entry, G_TYPE_UINT64), count);
  gst_value_array_append_and_take_value(list, &entry);
}

static void set_fields(GstStructure *structure, const GArray *summaries) {
  enum { LEAST, GREATEST, MEAN, RMS, NONZERO, HISTOGRAM };
  static const char *const names[] = {"min", "max", "mean", "rms", "nonzero", "histogram"};
  GValue lists[G_N_ELEMENTS(names)] = {G_VALUE_INIT};
  const guint n_bins = summary_at(summaries, 0)->n_bins, n_lists = n_bins ? HISTOGRAM + 1 : HISTOGRAM;
  for (guint i = 0; i < n_lists; i++) gst_value_array_init(&lists[i], summaries->len);
  for (guint i = 0; i < summaries->len; i++) {
    const GpuflowSummary *summary = summary_at(summaries, i);
    gst_gpuflow_list_add_number(&lists[LEAST], summary->count ? summary->least : NAN);
    gst_gpuflow_list_add_number(&lists[GREATEST], summary->count ? summary->greatest : NAN);
    gst_gpuflow_list_add_number(&lists[MEAN], summary->sum / (double)summary->count);
    gst_gpuflow_list_add_number(&lists[RMS], sqrt(summary->squares / (double)summary->count));
    append_count(&lists[NONZERO], summary->nonzero);
    if (!n_bins) continue;
    GValue bins = G_VALUE_INIT;
    gst_value_array_init(&bins, n_bins);
    for (guint bin = 0; bin < n_bins; bin++) append_count(&bins, summary->bins[bin]);
    gst_value_array_append_and_take_value(&lists[HISTOGRAM], &bins);
  }
  for (guint i = 0; i < n_lists; i++) gst_structure_take_value(structure, names[i], &lists[i]);
}

void gst_gpuflow_interval_close(GstGpuflowInterval *interval, GQueue *reports) {
  g_autoptr(GArray) totals = g_steal_pointer(&interval->totals);
  if (!totals) return;
  GstStructure *report = gst_gpuflow_report_new(&interval->times);
  gst_structure_set(report, "duration", G_TYPE_UINT64, interval->times.duration, NULL);
  set_fields(report, totals);
  g_queue_push_tail(reports, report);
}

void gst_gpuflow_interval_add(GstGpuflowInterval *interval, GArray *summaries, const GstGpuflowTimes *times,
                              double seconds, GQueue *reports) {
  if (interval->totals &&
      (times->timestamp < interval->last_timestamp || !add_summaries(interval->totals, summaries)))
    gst_gpuflow_interval_close(interval, reports);
  if (!interval->totals) interval->totals = g_array_ref(summaries), interval->times = *times;
  interval->last_timestamp = times->timestamp;
  interval->times.duration = times->timestamp + times->duration - interval->times.timestamp;
  /* It ends at the nearest end of a buffer, since timestamps are rounded. */
  if ((double)interval->times.duration + (double)times->duration / 2 >= seconds * GST_SECOND)
    gst_gpuflow_interval_close(interval, reports);
}
