/* Device memory and pinned host memory. Every call is thread-safe. */
#pragma once

#include <gpuflow/block.h>
#include <gpuflow/device.h>

G_BEGIN_DECLS

typedef struct GpuflowMemory GpuflowMemory;

/* Some bytes, anywhere: on a device, or on the host, pinned or not. Copies and fills are checked against
 * `size`. */
typedef struct {
  gpointer data;
  gsize size;
  GpuflowMemory *memory; /* that they are part of, for a graph or a list to hold; may be NULL */
} GpuflowSpan;

/* The span of memory that is not gpuflow's: the host's, or another CUDA library's. */
#define GPUFLOW_SPAN(data, size) ((GpuflowSpan){(gpointer)(data), (size), NULL})

/* `place` is GPUFLOW_PLACE_DEVICE or GPUFLOW_PLACE_PINNED; zero bytes is an error. The caller owns the
 * memory, whose bytes are not cleared. */
GPUFLOW_API GpuflowMemory *gpuflow_memory_new(GpuflowDevice *device, GpuflowPlace place, gsize size,
                                              GError **error);

/* The same, holding a copy of `data`, which may be anywhere. */
GPUFLOW_API GpuflowMemory *gpuflow_memory_new_copy(GpuflowDevice *device, GpuflowPlace place,
                                                   gconstpointer data, gsize size, GError **error);

/* The last reference must outlast any queued work that uses the memory. */
GPUFLOW_API GpuflowMemory *gpuflow_memory_ref(GpuflowMemory *memory);
GPUFLOW_API void gpuflow_memory_unref(GpuflowMemory *memory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowMemory, gpuflow_memory_unref)

/* Kernels can use the address; the host only if the memory is pinned. */
GPUFLOW_API gpointer gpuflow_memory_get_data(GpuflowMemory *memory);
GPUFLOW_API gsize gpuflow_memory_get_size(GpuflowMemory *memory);

/* From `offset` to the end, and empty if that is past it. It takes no reference. */
GPUFLOW_API GpuflowSpan gpuflow_memory_span(GpuflowMemory *memory, gsize offset);

/* These copy and wait. They do not wait for what is queued on the caller's streams. */
GPUFLOW_API gboolean gpuflow_memory_read(GpuflowMemory *memory, gsize offset, gpointer to, gsize size,
                                         GError **error);
GPUFLOW_API gboolean gpuflow_memory_write(GpuflowMemory *memory, gsize offset, gconstpointer from, gsize size,
                                          GError **error);

G_END_DECLS
