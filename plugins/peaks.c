#include "peaks.h"

void gst_gpuflow_peaks_add(GpuflowReport *report, const GstGpuflowRuler *ruler, GQueue *reports) {
  GpuflowPeaks peaks;
  if (!gpuflow_report_wait_peaks(report, &peaks, NULL)) return;
  for (guint64 i = 0; i < peaks.count; i++) {
    const GstGpuflowTimes times =
        gst_gpuflow_ruler_read(ruler, peaks.first + (gint64)i * peaks.every, peaks.every);
    GstStructure *structure = gst_gpuflow_report_new(&times);
    GValue list = G_VALUE_INIT;
    gst_value_array_init(&list, peaks.channels);
    for (guint j = 0; j < peaks.channels; j++)
      gst_gpuflow_list_add_number(&list, peaks.frequencies[i * peaks.channels + j]);
    gst_structure_set(structure, "duration", G_TYPE_UINT64, times.duration, NULL);
    gst_structure_take_value(structure, "peak-frequency", &list);
    g_queue_push_tail(reports, structure);
  }
  g_free(peaks.frequencies);
}
