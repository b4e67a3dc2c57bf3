/* CUDA devices. gpuflow works in each one's primary context, as the CUDA runtime, PyTorch and CuPy do, so
 * pointers pass freely between them. No call changes the caller's current context. Every call is thread-safe.
 */
#pragma once

#include <gpuflow/error.h>

G_BEGIN_DECLS

/* Lasts as long as the process, and is never freed. */
typedef struct GpuflowDevice GpuflowDevice;

/* Neither makes a context on the device. `bus_id` is as in "0000:17:00.0". */
GPUFLOW_API GpuflowDevice *gpuflow_device_get(guint index, GError **error);
GPUFLOW_API GpuflowDevice *gpuflow_device_find(const char *bus_id, GError **error);

GPUFLOW_API guint gpuflow_device_get_index(GpuflowDevice *device);

/* Reads `count` attributes, named by their CUdevice_attribute numbers, into `values`. */
GPUFLOW_API gboolean gpuflow_device_get_attributes(GpuflowDevice *device, const int *attributes, int *values,
                                                   guint count, GError **error);

G_END_DECLS
