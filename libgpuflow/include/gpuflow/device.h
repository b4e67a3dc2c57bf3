/* CUDA devices. gpuflow works in each one's primary context, as the CUDA runtime, PyTorch and CuPy do, so
 * pointers pass freely between them. No call changes the caller's current context. Every call is thread-safe.
 */
#pragma once

#include <gpuflow/error.h>

G_BEGIN_DECLS

/* Lasts as long as the process, and is never freed. */
typedef struct GpuflowDevice GpuflowDevice;

/* CUDA versions, as 1000 * major + 10 * minor. */
typedef struct {
  int driver;  /* the newest that the installed driver supports */
  int runtime; /* of the toolkit that gpuflow was built with */
  int nvrtc;
} GpuflowVersions;

typedef struct {
  int major, minor; /* the compute capability */
  int multiprocessors;
  gboolean has_ecc;
  guint64 global_memory, constant_memory, l2_cache; /* in bytes, as are the next two */
  guint64 shared_memory_per_block, shared_memory_per_multiprocessor;
  int memory_clock_khz, memory_bus_bits;
} GpuflowProperties;

/* Fills in all that it can find, and 0 for the rest; it fails with the first reason for one of those. */
GPUFLOW_API gboolean gpuflow_get_versions(GpuflowVersions *versions, GError **error);

/* Returns 0, with the reason, if there is no GPU to use. */
GPUFLOW_API guint gpuflow_device_count(GError **error);

/* Neither makes a context on the device. `bus_id` is as in "0000:17:00.0". */
GPUFLOW_API GpuflowDevice *gpuflow_device_get(guint index, GError **error);
GPUFLOW_API GpuflowDevice *gpuflow_device_find(const char *bus_id, GError **error);

GPUFLOW_API guint gpuflow_device_get_index(GpuflowDevice *device);

/* Its primary CUcontext, which this makes if need be, and the device holds. */
GPUFLOW_API gpointer gpuflow_device_get_context(GpuflowDevice *device, GError **error);

/* The device owns the strings. */
GPUFLOW_API const char *gpuflow_device_get_name(GpuflowDevice *device);
GPUFLOW_API const char *gpuflow_device_get_bus_id(GpuflowDevice *device);

/* Reads `count` attributes, named by their CUdevice_attribute numbers, into `values`. */
GPUFLOW_API gboolean gpuflow_device_get_attributes(GpuflowDevice *device, const int *attributes, int *values,
                                                   guint count, GError **error);
GPUFLOW_API gboolean gpuflow_device_get_properties(GpuflowDevice *device, GpuflowProperties *properties,
                                                   GError **error);
GPUFLOW_API gboolean gpuflow_device_get_free_memory(GpuflowDevice *device, gsize *bytes, GError **error);

/* Whether kernels on `device` could use the memory of another one, `peer`; and letting them, which may be
 * done twice. A copy between two devices works either way, and is quicker with it. */
GPUFLOW_API gboolean gpuflow_device_can_access_peer(GpuflowDevice *device, GpuflowDevice *peer);
GPUFLOW_API gboolean gpuflow_device_enable_peer(GpuflowDevice *device, GpuflowDevice *peer, GError **error);

/* Destroys this process's context on the device, and with it what any other library in the process has there.
 * The next call makes a new one. It fails with GPUFLOW_ERROR_BUSY while any of gpuflow's objects is on the
 * device, arrays and chains among them. */
GPUFLOW_API gboolean gpuflow_device_reset(GpuflowDevice *device, GError **error);

G_END_DECLS
