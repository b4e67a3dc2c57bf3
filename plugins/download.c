#include "element.h"

typedef GstGpuflowElement GstGpuDownload;
typedef GstGpuflowElementClass GstGpuDownloadClass;

G_DEFINE_TYPE(GstGpuDownload, gst_gpuflow_download, gst_gpuflow_element_get_type())

static GpuflowArray *process(GstGpuflowElement *self, GstBuffer *buffer, GpuflowArray *array,
                             GError **error) {
  return gpuflow_array_to_host(array, error);
}

static void gst_gpuflow_download_class_init(GstGpuDownloadClass *klass) {
  klass->gives_host_memory = TRUE;
  klass->process = process;
  gst_gpuflow_element_class_describe(klass, "gpuflow download",
                                     "Gives the results in host memory, with default strides");
}

static void gst_gpuflow_download_init(GstGpuDownload *self) {}
