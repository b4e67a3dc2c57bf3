/* A device's context: entering it, sharing it with peers, and resetting it. */
#include "device/handles.h"

/* A scope's higher bits hold the thread's own capture mode. */
enum { MODE_SHIFT = 2 };

gpointer gpuflow_device_get_context(GpuflowDevice *device, GError **error) {
  CUcontext context = device->context;
  if (context) return context;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&device->lock);
  if (!device->context && GPUFLOW_CUDA(error, cuDevicePrimaryCtxRetain, &context, device->handle))
    device->context = context;
  return device->context;
}

/* While any thread captures a stream in CUDA's global mode, as PyTorch does, a thread that is not in the
 * relaxed mode may neither allocate nor wait: the call fails, and so does the capture. */
GpuflowScope gpuflow_device_enter(GpuflowDevice *device, GError **error) {
  CUcontext context = gpuflow_device_get_context(device, error), current;
  if (!context || !GPUFLOW_CUDA(error, cuCtxGetCurrent, &current) ||
      (current != context && !GPUFLOW_CUDA(error, cuCtxPushCurrent, context)))
    return GPUFLOW_SCOPE_FAILED;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  gpuflow_driver.cuThreadExchangeStreamCaptureMode(&mode);
  return (current == context ? GPUFLOW_SCOPE_KEPT : GPUFLOW_SCOPE_PUSHED) | mode << MODE_SHIFT;
}

void gpuflow_scope_leave(const GpuflowScope *scope) {
  CUcontext popped;
  CUstreamCaptureMode mode = *scope >> MODE_SHIFT;
  if (*scope && mode != CU_STREAM_CAPTURE_MODE_RELAXED)
    gpuflow_driver.cuThreadExchangeStreamCaptureMode(&mode);
  if (*scope & GPUFLOW_SCOPE_PUSHED) gpuflow_driver.cuCtxPopCurrent(&popped);
}

void gpuflow_device_hold(GpuflowDevice *device) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&device->lock);
  device->n_objects++;
}

void gpuflow_device_release(GpuflowDevice *device) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&device->lock);
  device->n_objects--;
}

gboolean gpuflow_device_get_free_memory(GpuflowDevice *device, gsize *bytes, GError **error) {
  size_t total;
  gpuflow_device_hold(device);
  gboolean ok = GPUFLOW_CUDA_ON(device, error, cuMemGetInfo, bytes, &total);
  gpuflow_device_release(device);
  return ok;
}

gboolean gpuflow_device_enable_peer(GpuflowDevice *device, GpuflowDevice *peer, GError **error) {
  if (!gpuflow_device_can_access_peer(device, peer)) {
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "cuda:%u is not a peer that cuda:%u can reach",
                peer->index, device->index);
    return FALSE;
  }
  CUcontext other = gpuflow_device_get_context(peer, error);
  g_auto(GpuflowScope) scope = other ? gpuflow_device_enter(device, error) : GPUFLOW_SCOPE_FAILED;
  if (!scope) return FALSE;
  CUresult result = gpuflow_driver.cuCtxEnablePeerAccess(other, 0);
  return result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED ||
         gpuflow_driver_check(result, "cuCtxEnablePeerAccess", error);
}

gboolean gpuflow_device_reset(GpuflowDevice *device, GError **error) {
  void (*release_engine)(GpuflowDevice *) = device->release_engine;
  if (release_engine) release_engine(device);
  g_mutex_lock(&device->lock);
  GHashTable *kernels = g_steal_pointer(&device->kernels);
  g_mutex_unlock(&device->lock);
  g_clear_pointer(&kernels, g_hash_table_unref);

  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&device->lock);
  if (device->n_objects) {
    g_set_error(
        error, GPUFLOW_ERROR, GPUFLOW_ERROR_BUSY,
        "cuda:%u can't be reset while gpuflow has objects on it: free its memory, kernels, streams, events, "
        "graphs, steps, arrays and pipelines first",
        device->index);
    return FALSE;
  }
  if (device->context) gpuflow_driver.cuDevicePrimaryCtxRelease(device->handle);
  device->context = NULL;
  return GPUFLOW_CUDA(error, cuDevicePrimaryCtxReset, device->handle);
}
