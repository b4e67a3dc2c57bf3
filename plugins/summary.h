/* Adds up the summaries of successive buffers into reports, one for each interval. */
#pragma once

#include "times.h"

/* It starts as zeros. */
typedef struct {
  GArray *totals; /* GpuflowSummary, one for each channel; NULL while no interval is open */
  GstGpuflowTimes times;
  GstClockTime last_timestamp;
} GstGpuflowInterval;

/* Both add the GstStructures that are due to `reports`. */
void gst_gpuflow_interval_add(GstGpuflowInterval *interval, GArray *summaries, const GstGpuflowTimes *times,
                              double seconds, GQueue *reports);
void gst_gpuflow_interval_close(GstGpuflowInterval *interval, GQueue *reports);
