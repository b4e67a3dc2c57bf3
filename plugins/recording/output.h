/* What leaves a gate: the buffers that pass, marks around each opening, and gaps for the rest. Only the
 * source pad's thread uses it. */
#pragma once

#include "backlog.h"
#include "headers.h"

typedef struct {
  GstPad *pad;
  GstGpuflowHeaders headers;
  GstClockTime position; /* the timestamp that buffers and gaps have reached; none before a segment */
  gboolean is_open, is_raw_video, has_begun;
  gint64 keyframe;   /* the running time that the opening began at, until the frames that lead it are past */
  gint64 last_frame; /* that of the last to pass */
  GstEvent *old_gap;
  guint n_gaps; /* since that one */
} GstGpuflowOutput;

/* For a start or a flush. */
void gst_gpuflow_output_reset(GstGpuflowOutput *output);

/* Takes the item's object. */
GstFlowReturn gst_gpuflow_output_send(GstGpuflowOutput *output, const GstGpuflowItem *item);

/* Sends an empty gap, for a sink to preroll on. */
void gst_gpuflow_output_nudge(GstGpuflowOutput *output);
