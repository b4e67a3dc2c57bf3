/* The caps and the timestamps of results that are derived from a signal, and may come at a pace of their own.
 */
#pragma once

#include "element.h"
#include "times.h"

/* Prepares the step, and gives the caps of its results, which the caller owns. */
GstCaps *gst_gpuflow_pace_negotiate(GstGpuflowElement *self, GpuflowStep *step, gboolean gives_parts,
                                    const GstCaps *input, GError **error);

/* For a writable buffer whose samples, of `input`, the step has just made into `results`. Gives it their
 * times. */
void gst_gpuflow_pace_note(GstGpuflowElement *self, GpuflowStep *step, GstBuffer *buffer,
                           const GpuflowLayout *input, GpuflowArray *results);

/* Gives a writable buffer the times of `count` of those results, from `first` on. */
void gst_gpuflow_pace_stamp(GstGpuflowElement *self, GstBuffer *buffer, guint64 first, guint64 count);
