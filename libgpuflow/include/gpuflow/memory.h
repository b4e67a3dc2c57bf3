/* Device memory and pinned host memory. Every call is thread-safe. */
#pragma once

#include <gpuflow/block.h>
#include <gpuflow/device.h>

G_BEGIN_DECLS

typedef struct GpuflowMemory GpuflowMemory;

/* `place` is GPUFLOW_PLACE_DEVICE or GPUFLOW_PLACE_PINNED; zero bytes is an error. The caller owns the
 * memory, whose bytes are not cleared. */
GPUFLOW_API GpuflowMemory *gpuflow_memory_new(GpuflowDevice *device, GpuflowPlace place, gsize size,
                                              GError **error);
GPUFLOW_API GpuflowMemory *gpuflow_memory_ref(GpuflowMemory *memory);
GPUFLOW_API void gpuflow_memory_unref(GpuflowMemory *memory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowMemory, gpuflow_memory_unref)

/* Kernels can use the address; the host only if the memory is pinned. */
GPUFLOW_API gpointer gpuflow_memory_get_data(GpuflowMemory *memory);

G_END_DECLS
