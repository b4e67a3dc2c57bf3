#include "device/handles.h"

struct GpuflowMemory {
  GpuflowDevice *device;
  GpuflowPlace place;
  gpointer data;
};

GpuflowMemory *gpuflow_memory_new(GpuflowDevice *device, GpuflowPlace place, gsize size, GError **error) {
  GpuflowMemory memory = {device, place, NULL};
  gboolean is_pinned = place == GPUFLOW_PLACE_PINNED;
  if (is_pinned ? GPUFLOW_CUDA_ON(device, error, cuMemHostAlloc, &memory.data, size,
                                  CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP)
                : GPUFLOW_CUDA_ON(device, error, cuMemAlloc, (CUdeviceptr *)&memory.data, size))
    return g_atomic_rc_box_dup(sizeof memory, &memory);
  g_prefix_error(error, "Could not get %" G_GSIZE_FORMAT " bytes of %s memory on cuda:%u: ", size,
                 is_pinned ? "pinned host" : "device", device->index);
  return NULL;
}

static void clear_memory(gpointer data) {
  GpuflowMemory *memory = data;
  if (memory->place == GPUFLOW_PLACE_PINNED)
    GPUFLOW_CUDA_RELEASE(memory->device, cuMemFreeHost, memory->data);
  else
    GPUFLOW_CUDA_RELEASE(memory->device, cuMemFree, (CUdeviceptr)memory->data);
}

GpuflowMemory *gpuflow_memory_ref(GpuflowMemory *memory) { return g_atomic_rc_box_acquire(memory); }

void gpuflow_memory_unref(GpuflowMemory *memory) { g_atomic_rc_box_release_full(memory, clear_memory); }

gpointer gpuflow_memory_get_data(GpuflowMemory *memory) { return memory->data; }
