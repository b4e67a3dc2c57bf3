/* No caps have CUDA memory in this build, so nothing asks for a pool or an export. */
#include "bridge.h"

GstCaps *gst_gpuflow_bridge_new_caps(void) { return gst_caps_new_empty(); }

GstContext *gst_gpuflow_bridge_new_context(GpuflowChain *chain) { return NULL; }

GstBufferPool *gst_gpuflow_bridge_new_pool(GpuflowChain *chain, GstCaps *caps, guint *size, GError **error) {
  g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
                      "gpuflow was built without " GST_GPUFLOW_CUDA_FEATURE);
  return NULL;
}

GstMapFlags gst_gpuflow_bridge_reach(GstMemory *memory, GpuflowChain *chain) { return 0; }

gboolean gst_gpuflow_bridge_adopt(GstBuffer **buffer, GpuflowChain *chain, GstPad *sink, GstBufferPool **pool,
                                  GError **error) {
  return TRUE;
}

GstBuffer *gst_gpuflow_bridge_export(GpuflowArray *array, GstBuffer *like, GstCaps *caps,
                                     GstBufferPool **pool, GError **error) {
  gst_gpuflow_bridge_new_pool(gpuflow_array_get_chain(array), caps, NULL, error);
  gpuflow_array_unref(array);
  return NULL;
}
