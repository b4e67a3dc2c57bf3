/* Any GstBuffer as an array, with no copy. */
#pragma once

#include "caps.h"

/* The layout of a buffer that is not empty. Fails if it ends in the middle of an audio frame. */
gboolean gst_gpuflow_buffer_get_layout(GstBuffer *buffer, const GstGpuflowInfo *info, GpuflowLayout *layout,
                                       GError **error);

/* Whether the buffer's metas leave its samples where a packed array has them. */
gboolean gst_gpuflow_buffer_is_packed(GstBuffer *buffer, const GpuflowLayout *layout);

/* The array holds the buffer, mapped, for as long as it needs it. Fails, with both sizes, if the buffer is
 * short. */
GpuflowArray *gst_gpuflow_buffer_wrap(GstBuffer *buffer, const GpuflowLayout *layout, GpuflowChain *chain,
                                      gboolean is_scarce, GError **error);

/* Copies the timestamps, flags and metas, but for those that describe memory, and for a crop to `layout`,
 * which may be NULL. */
void gst_gpuflow_buffer_copy_metadata(GstBuffer *to, GstBuffer *from, const GpuflowLayout *layout);

/* Adds the meta that a packed buffer can't do without: GStreamer reads non-interleaved audio only through
 * one. */
void gst_gpuflow_buffer_describe(GstBuffer *buffer, gboolean is_planar_audio, const GpuflowLayout *layout);
