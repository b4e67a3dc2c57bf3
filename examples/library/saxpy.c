/* Compiles a kernel, captures its launch as a graph, and replays that three times. Prints "7 14 21".
 *
 *   cc saxpy.c $(pkg-config --cflags --libs gpuflow)
 */
#include <gpuflow/gpuflow.h>

static const char source[] =
    "extern \"C\" __global__ void saxpy(float a, const float *x, float *y, int n) {\n"
    "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "  if (i < n) y[i] += a * x[i];\n"
    "}\n";

static gboolean run(GpuflowDevice *device, GError **error) {
  float values[] = {1, 2, 3};
  g_autoptr(GpuflowKernel) kernel = NULL;
  g_autoptr(GpuflowMemory) x = NULL, y = NULL;
  g_autoptr(GpuflowStream) stream = NULL;
  if (!(kernel = gpuflow_kernel_compile(device, source, "saxpy", error)) ||
      !(x = gpuflow_memory_new_copy(device, GPUFLOW_PLACE_DEVICE, values, sizeof values, error)) ||
      !(y = gpuflow_memory_new_copy(device, GPUFLOW_PLACE_DEVICE, values, sizeof values, error)) ||
      !(stream = gpuflow_stream_new(device, error)))
    return FALSE;

  GpuflowArgument arguments[] = {GPUFLOW_ARGUMENT(float, 2), gpuflow_memory_argument(x),
                                 gpuflow_memory_argument(y), GPUFLOW_ARGUMENT(int, 3)};
  g_autoptr(GpuflowGraph) graph = NULL;
  if (!gpuflow_stream_begin_capture(stream, error) ||
      !gpuflow_stream_run(stream, GPUFLOW_LAUNCH(kernel, arguments, 4, .threads = 3), error) ||
      !(graph = gpuflow_stream_end_capture(stream, error)))
    return FALSE;
  for (int i = 0; i < 3; i++)
    if (!gpuflow_graph_replay(graph, stream, error)) return FALSE;
  if (!gpuflow_stream_wait(stream, error) || !gpuflow_memory_read(y, 0, values, sizeof values, error))
    return FALSE;
  g_print("%g %g %g\n", values[0], values[1], values[2]);
  return TRUE;
}

int main(void) {
  g_autoptr(GError) error = NULL;
  GpuflowDevice *device = gpuflow_device_get(0, &error);
  if (!device || !run(device, &error)) g_printerr("%s\n", error->message);
  return error != NULL;
}
