/* Makes events of the changes in successive buffers. */
#pragma once

#include "times.h"

typedef struct {
  char *zone; /* NULL for the whole image */
  GstGpuflowTimes last_change;
  GstClockTime changed_at; /* by the tracker's `now` */
} GstGpuflowEvent;

/* It starts as zeros. */
typedef struct {
  GList *open;      /* GstGpuflowEvent */
  GstClockTime now; /* the stream's time, had it never jumped back */
  GstGpuflowTimes last;
  GstClockTime learning_since;
  gboolean has_begun, was_learning;
} GstGpuflowTracker;

/* Both add the GstStructures that are due to `reports`. Closing ends every open event. */
void gst_gpuflow_tracker_add(GstGpuflowTracker *tracker, const GpuflowChanges *changes,
                             const GstGpuflowTimes *times, GQueue *reports);
void gst_gpuflow_tracker_close(GstGpuflowTracker *tracker, GQueue *reports);
