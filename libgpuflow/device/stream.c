#include "base/spin.h"
#include "device/handles.h"

struct GpuflowEvent {
  GpuflowDevice *device;
  CUevent handle;
};

GpuflowStream *gpuflow_stream_new(GpuflowDevice *device, GError **error) {
  GpuflowStream stream = {device, NULL};
  if (!GPUFLOW_CUDA_ON(device, error, cuStreamCreate, &stream.handle, CU_STREAM_NON_BLOCKING)) return NULL;
  return g_memdup2(&stream, sizeof stream);
}

void gpuflow_stream_free(GpuflowStream *stream) {
  GPUFLOW_CUDA_RELEASE(stream->device, cuStreamDestroy, stream->handle);
  g_free(stream);
}

gboolean gpuflow_stream_copy(GpuflowStream *stream, gpointer to, gconstpointer from, gsize size,
                             GError **error) {
  return GPUFLOW_CUDA_ON(stream->device, error, cuMemcpyAsync, (CUdeviceptr)to, (CUdeviceptr)from, size,
                         stream->handle);
}

gboolean gpuflow_stream_launch(GpuflowStream *stream, const GpuflowKernelCall *call, GError **error) {
  return GPUFLOW_CUDA_ON(stream->device, error, cuLaunchKernel, call->kernel->handle, call->grid[0],
                         call->grid[1], call->grid[2], call->block[0], call->block[1], call->block[2], 0,
                         stream->handle, call->arguments, NULL);
}

gboolean gpuflow_stream_record(GpuflowStream *stream, GpuflowEvent *event, GError **error) {
  return GPUFLOW_CUDA_ON(stream->device, error, cuEventRecord, event->handle, stream->handle);
}

gboolean gpuflow_stream_follow(GpuflowStream *stream, GpuflowEvent *event, GError **error) {
  return GPUFLOW_CUDA_ON(stream->device, error, cuStreamWaitEvent, stream->handle, event->handle, 0);
}

gboolean gpuflow_stream_wait(GpuflowStream *stream, GError **error) {
  return GPUFLOW_CUDA_ON(stream->device, error, cuStreamSynchronize, stream->handle);
}

GpuflowEvent *gpuflow_event_new(GpuflowDevice *device, GError **error) {
  GpuflowEvent event = {device, NULL};
  if (!GPUFLOW_CUDA_ON(device, error, cuEventCreate, &event.handle,
                       CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING))
    return NULL;
  return g_memdup2(&event, sizeof event);
}

void gpuflow_event_free(GpuflowEvent *event) {
  GPUFLOW_CUDA_RELEASE(event->device, cuEventDestroy, event->handle);
  g_free(event);
}

static gboolean has_answer(gconstpointer event) {
  return gpuflow_driver.cuEventQuery(((const GpuflowEvent *)event)->handle) != CUDA_ERROR_NOT_READY;
}

gboolean gpuflow_event_wait(GpuflowEvent *event, GError **error) {
  g_auto(GpuflowScope) scope = gpuflow_device_enter(event->device, error);
  if (!scope) return FALSE;
  gpuflow_poll(has_answer, event);
  return GPUFLOW_CUDA(error, cuEventSynchronize, event->handle);
}
