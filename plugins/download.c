#include "bridge.h"
#include "element.h"

typedef struct {
  GstGpuflowElement parent;
  /* The stream's thread's own. */
  GstCaps *cuda_caps; /* NULL while it gives host memory */
  GstBufferPool *pool;
} GstGpuDownload;

typedef GstGpuflowElementClass GstGpuDownloadClass;

G_DEFINE_TYPE(GstGpuDownload, gst_gpuflow_download, gst_gpuflow_element_get_type())

/* Downstream gets CUDA memory if it names that, unless the chain is on the CPU and host memory will do. */
static GstCaps *choose_caps(GstGpuflowElement *element, const GstCaps *input, GstCaps *possible,
                            GError **error) {
  GstGpuDownload *self = (GstGpuDownload *)element;
  gst_clear_caps(&self->cuda_caps);
  GstCaps *host = gst_caps_copy_nth(possible, 0);
  if (gst_caps_get_size(possible) == 1) return host;
  g_autoptr(GstCaps) cuda = gst_caps_copy_nth(possible, 1),
                     theirs = gst_pad_peer_query_caps(element->src, NULL);
  g_autoptr(GpuflowChain) chain = gst_gpuflow_element_find_chain(element);
  if (chain && !gpuflow_chain_get_gpu(chain) && gst_caps_can_intersect(theirs, host)) return host;
  for (guint i = 0; i < gst_caps_get_size(theirs); i++) {
    if (!gst_gpuflow_caps_are_cuda(theirs, i) ||
        !gst_structure_can_intersect(gst_caps_get_structure(theirs, i), gst_caps_get_structure(cuda, 0)))
      continue;
    gst_caps_unref(host);
    return gst_caps_ref(self->cuda_caps = g_steal_pointer(&cuda));
  }
  return host;
}

static GpuflowArray *process(GstGpuflowElement *self, GstBuffer *buffer, GpuflowArray *array,
                             GError **error) {
  return ((GstGpuDownload *)self)->cuda_caps ? array : gpuflow_array_to_host(array, error);
}

static gboolean export(GstGpuflowElement *element, GstBuffer **buffer, GpuflowArray **array, GError **error) {
  GstGpuDownload *self = (GstGpuDownload *)element;
  if (!self->cuda_caps) return TRUE;
  g_autoptr(GstBuffer) like = *buffer;
  *buffer = gst_gpuflow_bridge_export(g_steal_pointer(array), like, self->cuda_caps, &self->pool, error);
  return *buffer != NULL;
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange change) {
  GstGpuDownload *self = (GstGpuDownload *)element;
  GstStateChangeReturn result =
      GST_ELEMENT_CLASS(gst_gpuflow_download_parent_class)->change_state(element, change);
  if (change == GST_STATE_CHANGE_PAUSED_TO_READY) {
    gst_clear_caps(&self->cuda_caps);
    gst_gpuflow_bridge_clear_pool(&self->pool);
  }
  return result;
}

static void gst_gpuflow_download_class_init(GstGpuDownloadClass *klass) {
  klass->parent.change_state = change_state;
  klass->gives_host_memory = TRUE;
  klass->choose_caps = choose_caps;
  klass->process = process;
  klass->export = export;
  gst_gpuflow_element_class_describe(klass, "gpuflow download",
                                     "Gives the results in host memory, or in GStreamer's CUDA memory");
  gst_element_class_add_static_metadata(&klass->parent, GST_GPUFLOW_METADATA_DETAILS,
                                        "Host memory has default strides. If downstream names "
                                        "`memory:CUDAMemory` in its caps, as NVIDIA's encoders do, it gets "
                                        "[that](data.md#cuda-memory), with no trip to the host.");
}

static void gst_gpuflow_download_init(GstGpuDownload *self) {}
