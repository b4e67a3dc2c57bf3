/* The stretch of a stream that a report is about. */
#pragma once

#include "plugin.h"

typedef struct {
  GstClockTime timestamp, stream_time, running_time, duration;
} GstGpuflowTimes;

/* A report that has only its start so far. The caller owns it. */
static inline GstStructure *gst_gpuflow_report_new(const GstGpuflowTimes *times) {
  // clang-format off
  return gst_structure_new("report",
      "timestamp", G_TYPE_UINT64, times->timestamp,
      "stream-time", G_TYPE_UINT64, times->stream_time,
      "running-time", G_TYPE_UINT64, times->running_time, NULL);
  // clang-format on
}
