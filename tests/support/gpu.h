/* For the tests of the CUDA API. */
#pragma once

#include <gpuflow/gpuflow.h>

#include "rig.h"

/* Adds a test that is skipped unless there is a GPU. */
void add_gpu_test(const char *path, void (*test)(GpuflowDevice *device));

/* A file that nvcc has made from axpy.cu, such as "axpy.ptx". It lasts until the test ends. */
const char *compiled(const char *name);

GpuflowKernel *load_kernel(GpuflowDevice *device, const char *name);

GpuflowMemory *new_ints(GpuflowDevice *device, const int *values, gsize count);
void expect_ints(GpuflowMemory *memory, const int *expected, gsize count);

/* Braces and a count, for those two. */
#define INTS(...) (int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__}) / sizeof(int)

/* y += a * x, for three ints. */
#define AXPY(kernel, a, x, y)                                                                  \
  GPUFLOW_LAUNCH(kernel,                                                                       \
                 (GpuflowArgument[]){GPUFLOW_ARGUMENT(int, a), gpuflow_memory_argument(x),     \
                                     gpuflow_memory_argument(y), GPUFLOW_ARGUMENT(gint64, 3)}, \
                 4, .threads = 3)

/* Of the driver itself. */
gpointer driver_function(const char *name);

#define DRIVER(name, ...) \
  g_assert_cmpint(((__typeof__(name) *)driver_function(G_STRINGIFY(name)))(__VA_ARGS__), ==, CUDA_SUCCESS)
