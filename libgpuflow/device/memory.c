#include "device/handles.h"

GpuflowMemory *gpuflow_memory_new(GpuflowDevice *device, GpuflowPlace place, gsize size, GError **error) {
  GpuflowMemory memory = {device, place, NULL, size};
  gboolean is_pinned = place == GPUFLOW_PLACE_PINNED;
  if (!size || (!is_pinned && place != GPUFLOW_PLACE_DEVICE)) {
    g_set_error_literal(
        error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
        size ? "Memory must be pinned or on the device" : "Memory of zero bytes can't be allocated");
    return NULL;
  }
  if (is_pinned ? GPUFLOW_CUDA_CREATE(device, error, cuMemHostAlloc, &memory.data, size,
                                      CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP)
                : GPUFLOW_CUDA_CREATE(device, error, cuMemAlloc, (CUdeviceptr *)&memory.data, size))
    return g_atomic_rc_box_dup(sizeof memory, &memory);
  g_prefix_error(error, "Could not get %" G_GSIZE_FORMAT " bytes of %s memory on cuda:%u: ", size,
                 is_pinned ? "pinned host" : "device", device->index);
  return NULL;
}

GpuflowMemory *gpuflow_memory_new_copy(GpuflowDevice *device, GpuflowPlace place, gconstpointer data,
                                       gsize size, GError **error) {
  g_autoptr(GpuflowMemory) memory = gpuflow_memory_new(device, place, size, error);
  return memory && gpuflow_memory_write(memory, 0, data, size, error) ? g_steal_pointer(&memory) : NULL;
}

static void clear_memory(gpointer data) {
  GpuflowMemory *memory = data;
  if (memory->place == GPUFLOW_PLACE_PINNED)
    GPUFLOW_CUDA_DESTROY(memory->device, cuMemFreeHost, memory->data);
  else
    GPUFLOW_CUDA_DESTROY(memory->device, cuMemFree, (CUdeviceptr)memory->data);
}

GpuflowMemory *gpuflow_memory_ref(GpuflowMemory *memory) { return g_atomic_rc_box_acquire(memory); }

void gpuflow_memory_unref(GpuflowMemory *memory) { g_atomic_rc_box_release_full(memory, clear_memory); }

gpointer gpuflow_memory_get_data(GpuflowMemory *memory) { return memory->data; }

gsize gpuflow_memory_get_size(GpuflowMemory *memory) { return memory->size; }

GpuflowSpan gpuflow_memory_span(GpuflowMemory *memory, gsize offset) {
  offset = MIN(offset, memory->size);
  return (GpuflowSpan){(guint8 *)memory->data + offset, memory->size - offset, memory};
}

GpuflowArgument gpuflow_memory_argument(GpuflowMemory *memory) {
  return (GpuflowArgument){&memory->data, sizeof memory->data, memory};
}

gboolean gpuflow_memory_read(GpuflowMemory *memory, gsize offset, gpointer to, gsize size, GError **error) {
  return gpuflow_device_run(
      memory->device, GPUFLOW_COPY({GPUFLOW_SPAN(to, size)}, {gpuflow_memory_span(memory, offset)}, size),
      error);
}

gboolean gpuflow_memory_write(GpuflowMemory *memory, gsize offset, gconstpointer from, gsize size,
                              GError **error) {
  return gpuflow_device_run(
      memory->device, GPUFLOW_COPY({gpuflow_memory_span(memory, offset)}, {GPUFLOW_SPAN(from, size)}, size),
      error);
}
