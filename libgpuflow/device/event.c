#include "base/spin.h"
#include "device/handles.h"

struct GpuflowEvent {
  GpuflowDevice *device;
  CUevent handle;
};

GpuflowEvent *gpuflow_event_new(GpuflowDevice *device, gboolean is_timed, GError **error) {
  GpuflowEvent event = {device, NULL};
  return GPUFLOW_CUDA_CREATE(device, error, cuEventCreate, &event.handle,
                             is_timed ? 0 : CU_EVENT_DISABLE_TIMING)
             ? g_memdup2(&event, sizeof event)
             : NULL;
}

void gpuflow_event_free(GpuflowEvent *event) {
  GPUFLOW_CUDA_DESTROY(event->device, cuEventDestroy, event->handle);
  g_free(event);
}

gboolean gpuflow_stream_record(GpuflowStream *stream, GpuflowEvent *event, GError **error) {
  if (!gpuflow_stream_lock_unless_capturing(stream, error)) return FALSE;
  g_autoptr(GMutexLocker) locker = (GMutexLocker *)&stream->lock;
  return GPUFLOW_CUDA_ON(stream->device, error, cuEventRecord, event->handle, stream->handle);
}

gboolean gpuflow_stream_follow(GpuflowStream *stream, GpuflowEvent *event, GError **error) {
  if (!gpuflow_stream_lock_unless_capturing(stream, error)) return FALSE;
  g_autoptr(GMutexLocker) locker = (GMutexLocker *)&stream->lock;
  return GPUFLOW_CUDA_ON(stream->device, error, cuStreamWaitEvent, stream->handle, event->handle, 0);
}

gboolean gpuflow_event_query(GpuflowEvent *event, gboolean *is_done, GError **error) {
  g_auto(GpuflowScope) scope = gpuflow_device_enter(event->device, error);
  if (!scope) return FALSE;
  CUresult result = gpuflow_driver.cuEventQuery(event->handle);
  *is_done = result == CUDA_SUCCESS;
  return result == CUDA_ERROR_NOT_READY || gpuflow_driver_check(result, "cuEventQuery", error);
}

static gboolean has_happened(gconstpointer event) {
  return gpuflow_driver.cuEventQuery(((const GpuflowEvent *)event)->handle) != CUDA_ERROR_NOT_READY;
}

gboolean gpuflow_event_wait(GpuflowEvent *event, GError **error) {
  g_auto(GpuflowScope) scope = gpuflow_device_enter(event->device, error);
  if (scope) gpuflow_await(has_happened, event);
  return scope && GPUFLOW_CUDA(error, cuEventSynchronize, event->handle);
}

gboolean gpuflow_event_get_seconds(GpuflowEvent *start, GpuflowEvent *end, double *seconds, GError **error) {
  float milliseconds = 0;
  gboolean ok =
      GPUFLOW_CUDA_ON(start->device, error, cuEventElapsedTime, &milliseconds, start->handle, end->handle);
  *seconds = milliseconds / 1e3;
  return ok;
}
