/* Segments: runs of gpuflow elements that are linked directly, or through capsfilters and ghost pads. */
#pragma once

#include "element.h"

/* Whether the element is now the last of its segment. Any thread may ask. */
gboolean gst_gpuflow_segment_ends_at(GstGpuflowElement *self);

/* The stream's thread makes the calls below. */

/* Brings `ends_segment` and `next` up to date, if anything downstream has been linked anew. */
void gst_gpuflow_segment_update(GstGpuflowElement *self);

/* Waits until the segment has pushed all that it holds. Returns FALSE if it was interrupted. */
gboolean gst_gpuflow_segment_drain(GstGpuflowElement *self);

/* A push from pad to pad costs more than recording a step. If nobody could tell, because the rest of the
 * segment has no probe, tracer, operand or pending event, this takes its stream locks, and the caller records
 * its steps for it by following `next`. Returns the last element that the caller may record for, which may be
 * `self`. */
GstGpuflowElement *gst_gpuflow_segment_enter(GstGpuflowElement *self);

/* Lets go of those locks, but for that of `kept`. */
void gst_gpuflow_segment_leave(GstGpuflowElement *self, GstGpuflowElement *last, GstGpuflowElement *kept);
