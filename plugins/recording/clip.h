/* One file being written, by a pipeline of its own, so that its end is not the end of the user's. */
#pragma once

#include "container.h"
#include "location.h"
#include "timeline.h"

typedef struct GstGpuflowClip GstGpuflowClip;

/* Makes the file. The first buffer to be written must be a keyframe. */
GstGpuflowClip *gst_gpuflow_clip_new(const GstGpuflowContainer *container, GstGpuflowLocation *location,
                                     GstCaps *caps, GError **error);

/* Takes the buffer. If it fails, closing the clip says why. */
gboolean gst_gpuflow_clip_write(GstGpuflowClip *clip, GstBuffer *buffer, const GstGpuflowSpan *span,
                                const GstSegment *segment);

/* Whether the file can take `size` more bytes. */
gboolean gst_gpuflow_clip_has_room(const GstGpuflowClip *clip, gsize size);

/* Whether the frame at that running time has been written, and no other can follow it out of order. */
gboolean gst_gpuflow_clip_ends_with(const GstGpuflowClip *clip, gint64 frame);

/* Finishes the file and frees the clip. Returns its report, or NULL if anything went wrong. */
GstStructure *gst_gpuflow_clip_close(GstGpuflowClip *clip, GError **error);
