/* The bridge to GStreamer's own CUDA memory, which NVIDIA's decoders and encoders use. Its API is unstable,
 * so only bridge.c touches it. A build without it gets no-bridge.c. */
#pragma once

#include "plugin.h"

#define GST_GPUFLOW_CUDA_FEATURE "memory:CUDAMemory"

static inline gboolean gst_gpuflow_caps_are_cuda(const GstCaps *caps, guint index) {
  const GstCapsFeatures *features = gst_caps_get_features(caps, index);
  return !gst_caps_features_is_any(features) &&
         gst_caps_features_contains(features, GST_GPUFLOW_CUDA_FEATURE);
}

/* What the bridge carries, which may be nothing. The caller owns the caps. */
GstCaps *gst_gpuflow_bridge_new_caps(void);

/* The context in which other elements' memory is the chain's too, which the caller owns; NULL on the CPU. */
GstContext *gst_gpuflow_bridge_new_context(GpuflowChain *chain);

/* A pool of that memory, configured and not yet active, which the caller owns. `size` gets that of a buffer.
 */
GstBufferPool *gst_gpuflow_bridge_new_pool(GpuflowChain *chain, GstCaps *caps, guint *size, GError **error);

/* If kernels of the chain can read the memory, waits for whoever writes it, and returns the flag that maps it
 * for them. Otherwise 0. */
GstMapFlags gst_gpuflow_bridge_reach(GstMemory *memory, GpuflowChain *chain);

/* In both of these, `*pool` is the caller's, and is made or replaced as need be. */

/* Replaces a buffer that is in another CUDA context by a copy in the chain's. Leaves any other alone. */
gboolean gst_gpuflow_bridge_adopt(GstBuffer **buffer, GpuflowChain *chain, GstPad *sink, GstBufferPool **pool,
                                  GError **error);

/* Writes the array, which it takes, into a new buffer that has the timestamps, flags and metas of `like`. */
GstBuffer *gst_gpuflow_bridge_export(GpuflowArray *array, GstBuffer *like, GstCaps *caps,
                                     GstBufferPool **pool, GError **error);

static inline void gst_gpuflow_bridge_clear_pool(GstBufferPool **pool) {
  if (*pool) gst_buffer_pool_set_active(*pool, FALSE);
  gst_clear_object(pool);
}
