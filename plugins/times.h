/* The stretch of a stream that a report is about. */
#pragma once

#include "plugin.h"

typedef struct {
  GstClockTime timestamp, stream_time, running_time, duration;
} GstGpuflowTimes;

/* The time of a frame, which may lie before `start`; none if that is. With no rate, all frames are at the
 * start. */
GstClockTime gst_gpuflow_time_of_frame(GstClockTime start, gint64 frame, guint rate);

/* Gives the times of the frames in a signal's buffer. */
typedef struct {
  GstSegment segment; /* not one of time, if the buffer had no timestamp */
  GstClockTime start;
  guint rate;
  gint64 before; /* frames from `start` to the buffer's first */
} GstGpuflowRuler;

/* Of `count` frames from `frame` on. One outside the segment counts as at its edge. */
GstGpuflowTimes gst_gpuflow_ruler_read(const GstGpuflowRuler *ruler, gint64 frame, guint64 count);

/* A report that has only its start so far. The caller owns it. */
static inline GstStructure *gst_gpuflow_report_new(const GstGpuflowTimes *times) {
  // clang-format off
  return gst_structure_new("report",
      "timestamp", G_TYPE_UINT64, times->timestamp,
      "stream-time", G_TYPE_UINT64, times->stream_time,
      "running-time", G_TYPE_UINT64, times->running_time, NULL);
  // clang-format on
}

/* `list` is a GST_TYPE_ARRAY. */
static inline void gst_gpuflow_list_add_number(GValue *list, double number) {
  GValue entry = G_VALUE_INIT;
  g_value_set_double(g_value_init(&entry, G_TYPE_DOUBLE), number);
  gst_value_array_append_and_take_value(list, &entry);
}
