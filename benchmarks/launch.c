/* What a launch through the library costs beside the driver's own call, with and without the context current.
 */
#include <cuda.h>
#include <gmodule.h>
#include <gpuflow/gpuflow.h>
#include <stdlib.h>

enum { BURST = 200, ROUNDS = 301 };

static int by_value(const void *a, const void *b) {
  return (*(const gint64 *)a > *(const gint64 *)b) - (*(const gint64 *)a < *(const gint64 *)b);
}

#define FUNCTION(name)       \
  __typeof__(name) *name##_; \
  g_module_symbol(driver, G_STRINGIFY(name), (gpointer *)&name##_)

int main(void) {
  g_autoptr(GError) error = NULL;
  GpuflowDevice *device = gpuflow_device_get(0, &error);
  g_autoptr(GpuflowKernel) kernel =
      device ? gpuflow_kernel_compile(device, "extern \"C\" __global__ void f(float *, int, float) {}", "f",
                                      &error)
             : NULL;
  g_autoptr(GpuflowStream) stream = kernel ? gpuflow_stream_new(device, &error) : NULL;
  if (!stream) {
    g_printerr("%s\n", error->message);
    return 1;
  }
  GModule *driver = g_module_open("libcuda.so.1", 0);
  FUNCTION(cuLaunchKernel);
  FUNCTION(cuDevicePrimaryCtxRetain);
  FUNCTION(cuCtxSetCurrent);
  CUcontext context;
  cuDevicePrimaryCtxRetain_(&context, 0);
  GpuflowArgument arguments[] = {GPUFLOW_ARGUMENT(gpointer, NULL), GPUFLOW_ARGUMENT(int, 1),
                                 GPUFLOW_ARGUMENT(float, 2)};
  void *raw[] = {(void *)arguments[0].value, (void *)arguments[1].value, (void *)arguments[2].value};
  CUfunction function = gpuflow_kernel_get_handle(kernel);
  CUstream handle = gpuflow_stream_get_handle(stream);

  /* The three take turns, in bursts too short to fill the driver's queue. */
  static const char *const ways[] = {"cuLaunchKernel", "gpuflow, context current",
                                     "gpuflow, no context current"};
  static gint64 times[G_N_ELEMENTS(ways)][ROUNDS];
  gboolean ok = TRUE;
  for (guint n = 0; n < G_N_ELEMENTS(ways) * ROUNDS; n++) {
    guint way = n % G_N_ELEMENTS(ways);
    cuCtxSetCurrent_(way == 2 ? NULL : context);
    gint64 start = g_get_monotonic_time();
    for (guint i = 0; i < BURST; i++)
      ok &= way ? gpuflow_stream_run(stream, GPUFLOW_LAUNCH(kernel, arguments, 3, {1}, {32}), NULL)
                : cuLaunchKernel_(function, 1, 1, 1, 32, 1, 1, 0, handle, raw, NULL) == CUDA_SUCCESS;
    times[way][n / G_N_ELEMENTS(ways)] = g_get_monotonic_time() - start;
    ok &= gpuflow_stream_wait(stream, NULL);
  }
  for (guint way = 0; ok && way < G_N_ELEMENTS(ways); way++) {
    qsort(times[way], ROUNDS, sizeof(gint64), by_value);
    const gint64 median = times[way][ROUNDS / 2];
    g_print("%-28s %.2f us\n", ways[way], (double)median / BURST);
  }
  return !ok;
}
