#include "device/handles.h"
#include "module/compiler.h"

static GpuflowDevice *devices;
static int n_devices;

static gboolean describe(GpuflowDevice *device, GError **error) {
  static const int attributes[] = {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X,
                                   CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y,
                                   CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z,
                                   CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
                                   CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y,
                                   CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z,
                                   CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                                   CU_DEVICE_ATTRIBUTE_MAX_PITCH,
                                   CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                                   CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR};
  int values[G_N_ELEMENTS(attributes)];
  if (!GPUFLOW_CUDA(error, cuDeviceGet, &device->handle, (int)device->index) ||
      !GPUFLOW_CUDA(error, cuDeviceGetName, device->name, sizeof device->name, device->handle) ||
      !GPUFLOW_CUDA(error, cuDeviceGetPCIBusId, device->bus_id, sizeof device->bus_id, device->handle) ||
      !gpuflow_device_get_attributes(device, attributes, values, G_N_ELEMENTS(values), error))
    return FALSE;
  for (guint i = 0; i < 3; i++) device->max_grid[i] = values[i], device->max_block[i] = values[3 + i];
  device->max_shared_bytes = values[6];
  device->max_pitch = values[7];
  device->capability = 10 * values[8] + values[9];
  return TRUE;
}

static gpointer list_once(gpointer unused) {
  GError *error = NULL;
  if (!GPUFLOW_CUDA(&error, cuDeviceGetCount, &n_devices)) return error;
  devices = g_new0(GpuflowDevice, n_devices);
  for (int i = 0; i < n_devices && !error; i++) {
    devices[i].index = i;
    g_mutex_init(&devices[i].lock);
    describe(&devices[i], &error);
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

gboolean gpuflow_get_versions(GpuflowVersions *versions, GError **error) {
  *versions = (GpuflowVersions){.runtime = CUDA_VERSION};
  gboolean has_gpu = gpuflow_driver_open(error);
  if (gpuflow_driver.cuDriverGetVersion) gpuflow_driver.cuDriverGetVersion(&versions->driver);
  versions->nvrtc = gpuflow_compiler_open(has_gpu ? error : NULL);
  return has_gpu && versions->nvrtc;
}

guint gpuflow_device_count(GError **error) { return gpuflow_device_get(0, error) ? n_devices : 0; }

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

const char *gpuflow_device_get_name(GpuflowDevice *device) { return device->name; }

const char *gpuflow_device_get_bus_id(GpuflowDevice *device) { return device->bus_id; }

gboolean gpuflow_device_get_attributes(GpuflowDevice *device, const int *attributes, int *values, guint count,
                                       GError **error) {
  for (guint i = 0; i < count; i++) {
    if (GPUFLOW_CUDA(error, cuDeviceGetAttribute, &values[i], attributes[i], device->handle)) continue;
    g_prefix_error(error, "Attribute %d: ", attributes[i]);
    return FALSE;
  }
  return TRUE;
}

gboolean gpuflow_device_get_properties(GpuflowDevice *device, GpuflowProperties *properties, GError **error) {
  static const int attributes[] = {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                                   CU_DEVICE_ATTRIBUTE_ECC_ENABLED,
                                   CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY,
                                   CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE,
                                   CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK,
                                   CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
                                   CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE,
                                   CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH};
  int values[G_N_ELEMENTS(attributes)];
  size_t memory;
  if (!gpuflow_device_get_attributes(device, attributes, values, G_N_ELEMENTS(values), error) ||
      !GPUFLOW_CUDA(error, cuDeviceTotalMem, &memory, device->handle))
    return FALSE;
  *properties = (GpuflowProperties){
      .major = (int)device->capability / 10,
      .minor = (int)device->capability % 10,
      .multiprocessors = values[0],
      .has_ecc = values[1],
      .global_memory = memory,
      .constant_memory = values[2],
      .l2_cache = values[3],
      .shared_memory_per_block = values[4],
      .shared_memory_per_multiprocessor = values[5],
      .memory_clock_khz = values[6],
      .memory_bus_bits = values[7],
  };
  return TRUE;
}

gboolean gpuflow_device_can_access_peer(GpuflowDevice *device, GpuflowDevice *peer) {
  int can = 0;
  return device != peer && GPUFLOW_CUDA(NULL, cuDeviceCanAccessPeer, &can, device->handle, peer->handle) &&
         can;
}
