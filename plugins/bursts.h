/* Makes events of the changes in a signal, to the sample. */
#pragma once

#include "times.h"

/* It starts as zeros. */
typedef struct {
  gboolean is_open;
  GstGpuflowRuler ruler; /* of the buffer with the last change, */
  gint64 last_frame;     /* and where that was */
  gint64 quiet;          /* the frames since */
  GstClockTime end;      /* of the last buffer */
} GstGpuflowBursts;

/* Both add the GstStructures that are due to `reports`. Closing ends an open event. */
void gst_gpuflow_bursts_add(GstGpuflowBursts *bursts, GpuflowReport *report, const GstGpuflowRuler *ruler,
                            GstClockTime duration, GQueue *reports);
void gst_gpuflow_bursts_close(GstGpuflowBursts *bursts, GQueue *reports);
