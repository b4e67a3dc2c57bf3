#include "device/handles.h"

static GpuflowDevice *devices;
static int n_devices;

static gpointer list_once(gpointer unused) {
  GError *error = NULL;
  if (!GPUFLOW_CUDA(&error, cuDeviceGetCount, &n_devices)) return error;
  devices = g_new0(GpuflowDevice, n_devices);
  for (int i = 0; i < n_devices && GPUFLOW_CUDA(&error, cuDeviceGet, &devices[i].handle, i); i++) {
    devices[i].index = i;
    g_mutex_init(&devices[i].lock);
  }
  return error;
}

static gboolean list_devices(GError **error) {
  static GOnce once = G_ONCE_INIT;
  if (!gpuflow_driver_open(error)) return FALSE;
  const GError *failure = g_once(&once, list_once, NULL);
  if (failure) g_propagate_error(error, g_error_copy(failure));
  return !failure;
}

GpuflowDevice *gpuflow_device_get(guint index, GError **error) {
  if (!list_devices(error)) return NULL;
  if (index < (guint)n_devices) return &devices[index];
  g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_DEVICE,
              "There is no cuda:%u: this process sees %d GPU%s", index, n_devices, n_devices == 1 ? "" : "s");
  return NULL;
}

GpuflowDevice *gpuflow_device_find(const char *bus_id, GError **error) {
  if (!list_devices(error)) return NULL;
  CUdevice handle;
  if (GPUFLOW_CUDA(NULL, cuDeviceGetByPCIBusId, &handle, bus_id))
    for (int i = 0; i < n_devices; i++)
      if (devices[i].handle == handle) return &devices[i];
  g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_DEVICE, "No GPU has the PCI bus id \"%s\"", bus_id);
  return NULL;
}

guint gpuflow_device_get_index(GpuflowDevice *device) { return device->index; }

gboolean gpuflow_device_get_attributes(GpuflowDevice *device, const int *attributes, int *values, guint count,
                                       GError **error) {
  for (guint i = 0; i < count; i++) {
    if (GPUFLOW_CUDA(error, cuDeviceGetAttribute, &values[i], attributes[i], device->handle)) continue;
    g_prefix_error(error, "Attribute %d: ", attributes[i]);
    return FALSE;
  }
  return TRUE;
}

static CUcontext get_context(GpuflowDevice *device, GError **error) {
  CUcontext context = device->context;
  if (context) return context;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&device->lock);
  if (!device->context && GPUFLOW_CUDA(error, cuDevicePrimaryCtxRetain, &context, device->handle))
    device->context = context;
  return device->context;
}

GpuflowScope gpuflow_device_enter(GpuflowDevice *device, GError **error) {
  CUcontext context = get_context(device, error), current;
  if (!context || !GPUFLOW_CUDA(error, cuCtxGetCurrent, &current)) return GPUFLOW_SCOPE_FAILED;
  if (current == context) return GPUFLOW_SCOPE_KEPT;
  return GPUFLOW_CUDA(error, cuCtxPushCurrent, context) ? GPUFLOW_SCOPE_PUSHED : GPUFLOW_SCOPE_FAILED;
}

void gpuflow_scope_leave(const GpuflowScope *scope) {
  CUcontext popped;
  if (*scope == GPUFLOW_SCOPE_PUSHED) gpuflow_driver.cuCtxPopCurrent(&popped);
}
