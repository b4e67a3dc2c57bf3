#include "usage.h"

#include "tests/support/process.h"

struct GpuflowDevice *default_gpu(void) {
  g_autoptr(GpuflowChain) chain = NULL;
  MUST(chain = gpuflow_chain_new(NULL, &failure));
  return gpuflow_chain_get_gpu(chain);
}

gint64 count_memory(void) {
  gint64 bytes = process_status("VmRSS") << 10;
#if GPUFLOW_HAVE_CUDA
  GpuflowDevice *gpu = default_gpu();
  if (gpu) {
    GpuflowProperties properties;
    gsize available;
    MUST(gpuflow_device_get_properties(gpu, &properties, &failure));
    MUST(gpuflow_device_get_free_memory(gpu, &available, &failure));
    bytes += (gint64)(properties.global_memory - available);
  }
#endif
  return bytes;
}
