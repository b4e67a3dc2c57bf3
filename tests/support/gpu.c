#include "gpu.h"

#include <gmodule.h>

static void run_test(gconstpointer test) {
  if (!skip_without_gpu()) ((void (*)(GpuflowDevice *))test)(gpuflow_device_get(0, NULL));
}

void add_gpu_test(const char *path, void (*test)(GpuflowDevice *device)) {
  g_test_add_data_func(path, test, run_test);
}

const char *compiled(const char *name) { return g_test_get_filename(G_TEST_BUILT, name, NULL); }

GpuflowKernel *load_kernel(GpuflowDevice *device, const char *name) {
  g_autoptr(GpuflowModule) module = NULL;
  GpuflowKernel *kernel = NULL;
  ASSERT_OK((module = gpuflow_module_new_from_file(device, compiled("axpy.fatbin"), &error)) &&
            (kernel = gpuflow_kernel_new(module, name, &error)));
  return kernel;
}

GpuflowMemory *new_ints(GpuflowDevice *device, const int *values, gsize count) {
  GpuflowMemory *memory;
  ASSERT_OK(memory =
                gpuflow_memory_new_copy(device, GPUFLOW_PLACE_DEVICE, values, count * sizeof(int), &error));
  return memory;
}

void expect_ints(GpuflowMemory *memory, const int *expected, gsize count) {
  g_autofree int *values = g_new(int, count);
  ASSERT_OK(gpuflow_memory_read(memory, 0, values, count * sizeof(int), &error));
  for (gsize i = 0; i < count; i++) g_assert_cmpint(values[i], ==, expected[i]);
}

gpointer driver_function(const char *name) {
  gpointer function;
  g_assert_true(g_module_symbol(g_module_open("libcuda.so.1", 0), name, &function));
  return function;
}
