#include "cuda/transfers.h"

#include "device/handles.h"
#include "engine/launch.h"

static gboolean transfer(GpuflowStream *stream, const GpuflowTransfer *copy, GError **error) {
  const GpuflowSpan to = GPUFLOW_SPAN(copy->to, copy->size);
  return copy->from ? gpuflow_stream_copy(stream, to, GPUFLOW_SPAN(copy->from, copy->size), copy->size, error)
                    : gpuflow_stream_run(
                          stream, GPUFLOW_FILL(.to = to, .element_size = 1, .width = copy->size), error);
}

gboolean gpuflow_transfer_in_order(GpuflowStream *stream, const GArray *transfers, GError **error) {
  for (guint i = 0; i < transfers->len; i++)
    if (!transfer(stream, &g_array_index(transfers, GpuflowTransfer, i), error)) return FALSE;
  return TRUE;
}

/* Between copies that are queued one by one, the link stands idle for about 3 microseconds. */
gboolean gpuflow_transfer_at_once(GpuflowStream *stream, const GArray *transfers, GError **error) {
#if CUDA_VERSION >= 13000
  enum { MOST = 64, LEAST_SIZE = 128 << 10 };
  CUmemcpyAttributes attributes = {CU_MEMCPY_SRC_ACCESS_ORDER_STREAM,
                                   .flags = CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE};
  CUdeviceptr to[MOST], from[MOST];
  size_t sizes[MOST], count = 0;
  g_auto(GpuflowScope) scope = gpuflow_device_enter(stream->device, error);
  if (!scope) return FALSE;
  for (guint i = 0; i < transfers->len; i++) {
    const GpuflowTransfer *copy = &g_array_index(transfers, GpuflowTransfer, i);
    if (transfers->len > 1 && copy->size >= LEAST_SIZE)
      to[count] = (CUdeviceptr)copy->to, from[count] = (CUdeviceptr)copy->from, sizes[count++] = copy->size;
    else if (!transfer(stream, copy, error))
      return FALSE;
    if (!count || (count < MOST && i + 1 < transfers->len)) continue;
    if (!GPUFLOW_CUDA(error, cuMemcpyBatchAsync, to, from, sizes, count, &attributes, &(size_t){0}, 1,
                      gpuflow_stream_get_handle(stream)))
      return FALSE;
    count = 0;
  }
  return TRUE;
#else
  return gpuflow_transfer_in_order(stream, transfers, error);
#endif
}
