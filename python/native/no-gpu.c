#include "gpu.h"

int gpu_index(GpuflowArray *array) { return 0; }

void gpu_release_later(GpuflowArray *array, gboolean on_any_stream) { gpuflow_array_unref(array); }

gboolean gpu_wait_for_releases(gint64 deadline) { return TRUE; }

void gpu_shut_down(void) {}

gpointer gpu_get_stream(int index, GError **error) {
  g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_DEVICE,
                      "The array is on a GPU, but gpuflow was built without CUDA");
  return NULL;
}

gboolean gpu_wait_for_stream(int index, GError **error) { return gpu_get_stream(index, error) != NULL; }
