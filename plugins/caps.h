/* The one place where caps become layouts. */
#pragma once

#include <gst/audio/audio.h>

#include "plugin.h"

#define GST_GPUFLOW_CAPS_FEATURE "memory:GpuflowMemory"

typedef struct {
  GpuflowLayout layout; /* for audio, of one frame */
  gsize size;           /* of that, packed */
  gboolean is_audio, is_planar_audio;
  gboolean is_interleaved, is_mixed; /* the rows of every frame, or of those with the flag, are two fields' */
  GstClockTime duration;             /* of a buffer, or none if the caps don't say */
} GstGpuflowInfo;

/* All that gpuflow takes, in host memory, in its own, or in both. The caller owns the caps. */
GstCaps *gst_gpuflow_caps_new(gboolean on_host, gboolean on_device);

/* What masks come as, in gpuflow's memory. The caller owns the caps. */
GstCaps *gst_gpuflow_caps_new_masks(void);

GstAudioFormat gst_gpuflow_audio_format(GpuflowType type);

/* Fails, naming the cause, if the fixed `caps` are not gpuflow's or are past a limit. */
gboolean gst_gpuflow_info_from_caps(GstGpuflowInfo *info, const GstCaps *caps, GError **error);

gboolean gst_gpuflow_check_size(gsize size, GError **error);

/* The type of one of gpuflow's audio formats; and the name of the narrowest type of tensor that holds a type.
 */
GpuflowType gst_gpuflow_audio_type(const char *format);
const char *gst_gpuflow_tensor_type(GpuflowType type);

/* The fields that pictures in any format share, under another name. The caller owns the structure. */
GstStructure *gst_gpuflow_same_picture(const GstStructure *structure, const char *name);

/* Appends what `structure`, on a pad of `direction`, allows on the other pad of an element that gives
 * `result`. The new structures take any memory. */
void gst_gpuflow_caps_append_opposite(GstCaps *caps, const GstStructure *structure, GstPadDirection direction,
                                      GpuflowResult result);
