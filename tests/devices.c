/* The CUDA API: devices, memory, copies and fills. */
#include <cuda.h>
#include <string.h>

#include "support/gpu.h"
#include "support/process.h"

static void test_without_gpu(void) {
  if (passed_in_own_process()) return;
  g_setenv("CUDA_VISIBLE_DEVICES", "", TRUE);
  GpuflowVersions versions;
  ASSERT_REFUSED(gpuflow_device_count(&error), on_gpu() ? "*cuInit*CUDA_ERROR_NO_DEVICE: no CUDA*" : "?*");
  ASSERT_REFUSED(gpuflow_device_get(0, &error), "?*");
  ASSERT_REFUSED(gpuflow_get_versions(&versions, &error), "?*");
  g_assert_cmpint(versions.runtime, ==, CUDA_VERSION);
  g_assert_cmpint(versions.nvrtc / 1000, ==, CUDA_VERSION / 1000);
}

static void test_identity(GpuflowDevice *device) {
  int count, version;
  char name[256];
  GpuflowVersions versions;
  DRIVER(cuDeviceGetCount, &count);
  DRIVER(cuDriverGetVersion, &version);
  DRIVER(cuDeviceGetName, name, sizeof name, 0);
  ASSERT_OK(gpuflow_get_versions(&versions, &error));
  g_assert_cmpint(versions.driver, ==, version);
  g_assert_cmpuint(gpuflow_device_count(NULL), ==, count);
  g_assert_cmpstr(gpuflow_device_get_name(device), ==, name);
  g_assert_cmpuint(gpuflow_device_get_index(device), ==, 0);
  g_assert_true(gpuflow_device_find(gpuflow_device_get_bus_id(device), NULL) == device);
  g_autoptr(GpuflowChain) chain = gpuflow_chain_new(gpuflow_device_get_bus_id(device), NULL);
  g_assert_cmpstr(gpuflow_chain_get_device(chain), ==, "cuda:0");
  ASSERT_REFUSED(gpuflow_device_get(count, &error), "There is no cuda:*");
}

static void test_properties(GpuflowDevice *device) {
  GpuflowProperties has;
  size_t memory;
  ASSERT_OK(gpuflow_device_get_properties(device, &has, &error));
  DRIVER(cuDeviceTotalMem, &memory, 0);
  g_assert_cmpuint(has.global_memory, ==, memory);
  const int expected[][2] = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, has.major},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, has.minor},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, has.multiprocessors},
      {CU_DEVICE_ATTRIBUTE_ECC_ENABLED, has.has_ecc},
      {CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY, (int)has.constant_memory},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, (int)has.l2_cache},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, (int)has.shared_memory_per_block},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, (int)has.shared_memory_per_multiprocessor},
      {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, has.memory_clock_khz},
      {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, has.memory_bus_bits},
  };
  int attributes[G_N_ELEMENTS(expected)], values[G_N_ELEMENTS(expected)], value;
  for (guint i = 0; i < G_N_ELEMENTS(expected); i++) attributes[i] = expected[i][0];
  ASSERT_OK(gpuflow_device_get_attributes(device, attributes, values, G_N_ELEMENTS(values), &error));
  for (guint i = 0; i < G_N_ELEMENTS(expected); i++) {
    DRIVER(cuDeviceGetAttribute, &value, attributes[i], 0);
    g_assert_true(value == values[i] && value == expected[i][1]);
  }
  ASSERT_REFUSED(gpuflow_device_get_attributes(device, &(int){9999}, values, 1, &error),
                 "*9999*cuDeviceGetAttribute*CUDA_ERROR_INVALID_VALUE: invalid argument");
}

static void test_own_peer(GpuflowDevice *device) {
  g_assert_false(gpuflow_device_can_access_peer(device, device));
  ASSERT_REFUSED(gpuflow_device_enable_peer(device, device, &error), "*not a peer*");
}

static void test_peers(GpuflowDevice *device) {
  GpuflowDevice *other = gpuflow_device_get(1, NULL);
  if (!other || !gpuflow_device_can_access_peer(device, other)) {
    g_test_skip("needs two GPUs that are peers");
    return;
  }
  for (guint i = 0; i < 2; i++) ASSERT_OK(gpuflow_device_enable_peer(device, other, &error));
  g_autoptr(GpuflowMemory) here = new_ints(device, INTS(0, 0, 0)), there = new_ints(other, INTS(1, 2, 3));
  g_autoptr(GpuflowKernel) kernel = load_kernel(device, "axpy");
  ASSERT_OK(gpuflow_device_run(
      device, GPUFLOW_COPY({gpuflow_memory_span(here, 0)}, {gpuflow_memory_span(there, 0)}, 12), &error));
  ASSERT_OK(gpuflow_device_run(device, AXPY(kernel, 2, there, here), &error));
  expect_ints(here, INTS(3, 6, 9));
}

static void run_pipeline(void) {
  g_autoptr(Clip) clip = clip_new(&(Format){VIDEO, "RGB"}, 640, 480, 2, STATEFUL_STEPS);
  g_autoptr(Rig) rig = rig_new_steps(STATEFUL_STEPS);
  rig_push_clip(rig, clip);
  rig_expect_clip(rig, "sink", clip);
  ASSERT_REFUSED(gpuflow_device_reset(gpuflow_device_get(0, NULL), &error), "*can't be reset while*");
}

static void test_reset(GpuflowDevice *device) {
  run_pipeline();
  gpuflow_kernel_unref(gpuflow_kernel_compile(device, "extern \"C\" __global__ void f() {}", "f", NULL));
  GpuflowMemory *memory = new_ints(device, INTS(7));
  ASSERT_REFUSED(gpuflow_device_reset(device, &error), "*can't be reset while*");
  expect_ints(memory, INTS(7));
  gpuflow_memory_unref(memory);
  ASSERT_OK(gpuflow_device_reset(device, &error));
  guint flags;
  int is_active;
  DRIVER(cuDevicePrimaryCtxGetState, 0, &flags, &is_active);
  g_assert_false(is_active);
  run_pipeline();
}

static void test_context_is_left_alone(GpuflowDevice *device) {
  CUcontext current;
  g_autoptr(GpuflowMemory) memory = new_ints(device, INTS(7));
  run_pipeline();
  DRIVER(cuCtxGetCurrent, &current);
  g_assert_null(current);
}

static void test_memory(GpuflowDevice *device) {
  for (GpuflowPlace place = GPUFLOW_PLACE_PINNED; place <= GPUFLOW_PLACE_DEVICE; place++) {
    g_autoptr(GpuflowMemory) memory = gpuflow_memory_new_copy(device, place, (int[]){1, 2, 3}, 12, NULL);
    g_assert_cmpuint(gpuflow_memory_get_size(memory), ==, 12);
    ASSERT_OK(gpuflow_memory_write(memory, 8, &(int){9}, 4, &error));
    if (place == GPUFLOW_PLACE_PINNED) g_assert_cmpint(((int *)gpuflow_memory_get_data(memory))[2], ==, 9);
    ASSERT_REFUSED(gpuflow_memory_write(memory, 9, &(int){0}, 4, &error), "*destination has 3 bytes*need 4");
    ASSERT_REFUSED(gpuflow_memory_read(memory, G_MAXSIZE, &(int){0}, 4, &error), "*source has 0 bytes*");
    ASSERT_REFUSED(gpuflow_memory_new(device, place, 0, &error), "*zero bytes*");
    ASSERT_REFUSED(gpuflow_memory_new_copy(device, place, "", 0, &error), "*zero bytes*");
    expect_ints(memory, INTS(1, 2, 9));
  }
  ASSERT_REFUSED(gpuflow_memory_new(device, GPUFLOW_PLACE_DEVICE, 1UL << 50, &error),
                 "*cuMemAlloc*OUT_OF_MEMORY*");
}

static void test_fill(GpuflowDevice *device) {
  for (guint size = 1; size <= 4; size *= 2) {
    guint8 expected[100] = {0}, bytes[100];
    g_autoptr(GpuflowMemory) memory =
        gpuflow_memory_new_copy(device, GPUFLOW_PLACE_DEVICE, expected, 100, NULL);
    GpuflowSpan span = gpuflow_memory_span(memory, 4);
    ASSERT_OK(gpuflow_device_run(
        device, GPUFLOW_FILL(span, 0x04030201, size, .width = 3, .height = 4, .pitch = 20), &error));
    for (guint i = 0; i < 80; i++) expected[4 + i] = i % 20 < 3 * size ? 1 + i % size : 0;
    ASSERT_OK(gpuflow_memory_read(memory, 0, bytes, 100, &error));
    g_assert_cmpmem(bytes, 100, expected, 100);
    ASSERT_REFUSED(gpuflow_device_run(device, GPUFLOW_FILL(span, 0, size, 96 / size + 1), &error),
                   "*has 96 bytes*");
    ASSERT_REFUSED(gpuflow_device_run(device, GPUFLOW_FILL(span, 0, 3, 1), &error), "*not 3");
    ASSERT_REFUSED(gpuflow_device_run(device, GPUFLOW_FILL(gpuflow_memory_span(memory, 1), 0, 2, 1), &error),
                   "*multiples*");
  }
}

static gsize random_region(GpuflowRegion *region, const GpuflowCopy *copy, GRand *random) {
  region->x = g_rand_int_range(random, 0, 4), region->y = g_rand_int_range(random, 0, 3),
  region->z = g_rand_int_range(random, 0, 3);
  region->pitch = region->x + copy->width + g_rand_int_range(random, 0, 5);
  region->rows = region->y + copy->height + g_rand_int_range(random, 0, 3);
  return region->x + copy->width +
         region->pitch * (region->y + copy->height - 1 + region->rows * (region->z + copy->depth - 1));
}

/* From pageable memory to the device, on a stream and in a graph. Each end is just large enough; a byte less
 * is refused. */
static void test_pitched_copies(GpuflowDevice *device) {
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  g_autoptr(GpuflowStream) stream = gpuflow_stream_new(device, NULL);
  for (guint n = 0; n < 200; n++) {
    GpuflowCommand command = {GPUFLOW_COMMAND_COPY};
    GpuflowCopy *copy = &command.copy;
    *copy = (GpuflowCopy){.width = g_rand_int_range(random, 1, 40),
                          g_rand_int_range(random, 1, 5),
                          g_rand_int_range(random, 1, 4)};
    gsize from_size = random_region(&copy->from, copy, random),
          to_size = random_region(&copy->to, copy, random);
    g_autofree guint8 *from = g_malloc(from_size), *expected = g_malloc0(to_size),
                      *result = g_malloc(to_size);
    g_autoptr(GpuflowMemory) to =
        gpuflow_memory_new_copy(device, GPUFLOW_PLACE_DEVICE, expected, to_size, NULL);
    for (gsize i = 0; i < from_size; i++) from[i] = 1 + i % 251;
    for (gsize z = 0; z < copy->depth; z++)
      for (gsize y = 0; y < copy->height; y++)
        memcpy(expected + copy->to.x + copy->to.pitch * (copy->to.y + y + copy->to.rows * (copy->to.z + z)),
               from + copy->from.x +
                   copy->from.pitch * (copy->from.y + y + copy->from.rows * (copy->from.z + z)),
               copy->width);

    copy->to.span = gpuflow_memory_span(to, 0), copy->from.span = GPUFLOW_SPAN(from, from_size - 1);
    ASSERT_REFUSED(gpuflow_stream_run(stream, &command, &error), "*source has*");
    copy->to.span.size--, copy->from.span.size++;
    ASSERT_REFUSED(gpuflow_stream_run(stream, &command, &error), "*destination has*");
    copy->to.span.size++;
    g_autoptr(GpuflowGraph) graph = gpuflow_graph_new(device);
    ASSERT_OK(n % 2 ? gpuflow_stream_run(stream, &command, &error)
                    : gpuflow_graph_add(graph, &command, NULL, 0, &error) == 0 &&
                          gpuflow_graph_replay(graph, stream, &error));
    ASSERT_OK(gpuflow_stream_wait(stream, &error) && gpuflow_memory_read(to, 0, result, to_size, &error));
    g_assert_cmpmem(result, to_size, expected, to_size);
  }
  GpuflowSpan span = GPUFLOW_SPAN(&stream, G_MAXSIZE);
  ASSERT_REFUSED(gpuflow_stream_run(stream, GPUFLOW_COPY({span, 4}, {span}, 5, 2), &error),
                 "*rows of 4 bytes*");
  ASSERT_REFUSED(gpuflow_stream_run(stream, GPUFLOW_COPY({span, 4, 1}, {span}, 4, 2, 2), &error),
                 "*slices of 1 rows*");
  ASSERT_REFUSED(gpuflow_stream_run(stream, GPUFLOW_COPY({span, .z = G_MAXSIZE}, {span}, 4, 2, 2), &error),
                 "*would need*");
}

int main(int argc, char **argv) {
  rig_init(&argc, &argv);
  g_test_add_func("/devices/without-gpu", test_without_gpu);
  add_gpu_test("/devices/identity", test_identity);
  add_gpu_test("/devices/properties", test_properties);
  add_gpu_test("/devices/own-peer", test_own_peer);
  add_gpu_test("/devices/peers", test_peers);
  add_gpu_test("/devices/reset", test_reset);
  add_gpu_test("/devices/context-is-left-alone", test_context_is_left_alone);
  add_gpu_test("/devices/memory", test_memory);
  add_gpu_test("/devices/fill", test_fill);
  add_gpu_test("/devices/pitched-copies", test_pitched_copies);
  return g_test_run();
}
