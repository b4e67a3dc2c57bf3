/* The CUDA API: modules, launches, streams, events, lists and graphs. */
#include <string.h>

#include "support/gpu.h"

static void check_axpy(GpuflowDevice *device, GpuflowModule *module) {
  g_autoptr(GpuflowKernel) kernel = gpuflow_kernel_new(module, "axpy", NULL);
  gpuflow_module_unref(module);
  g_autoptr(GpuflowMemory) x = new_ints(device, INTS(1, 2, 3)), y = new_ints(device, INTS(10, 10, 10));
  ASSERT_OK(gpuflow_device_run(device, AXPY(kernel, 2, x, y), &error));
  expect_ints(y, INTS(12, 14, 16));
}

static void test_modules(GpuflowDevice *device) {
  GpuflowProperties has;
  ASSERT_OK(gpuflow_device_get_properties(device, &has, &error));
  g_autofree char *source = NULL;
  g_assert_true(g_file_get_contents(g_test_get_filename(G_TEST_DIST, "axpy.cu", NULL), &source, NULL, NULL));
  g_autoptr(GBytes) cubin =
      gpuflow_compile(&(GpuflowSource){"axpy.cu", source}, 1, 10 * has.major + has.minor, NULL, NULL);
  g_assert_cmpmem(g_bytes_get_data(cubin, NULL), 4, "\177ELF", 4);
  GpuflowModule *module;
  for (const char *const *name = (const char *[]){"axpy.ptx", "axpy.fatbin", "cubin", NULL}; *name; name++) {
    g_autofree char *image = NULL;
    gsize size = g_bytes_get_size(cubin);
    if (g_file_get_contents(compiled(*name), &image, &size, NULL)) {
      ASSERT_OK(module = gpuflow_module_new_from_file(device, compiled(*name), &error));
      check_axpy(device, module);
    } else {
      size = g_bytes_get_size(cubin);
      image = g_memdup2(g_bytes_get_data(cubin, NULL), size);
    }
    ASSERT_OK(module = gpuflow_module_new(device, image, size, &error));
    check_axpy(device, module);
    ASSERT_REFUSED(gpuflow_module_new(device, image, size / 2, &error),
                   g_str_has_suffix(*name, "ptx") ? "*INVALID_PTX*line*" : "*cut short*");
  }
  ASSERT_OK(
      module = gpuflow_module_compile(
          device, (GpuflowSource[]){{"main.cu", "#include \"a.cuh\""}, {"a.cuh", source}}, 2, NULL, &error));
  ASSERT_REFUSED(gpuflow_kernel_new(module, "missing", &error), "*no kernel \"missing\"*");
  check_axpy(device, gpuflow_module_ref(module));
  gpuflow_module_unref(module);
  ASSERT_REFUSED(gpuflow_module_new_from_file(device, "/no/such.ptx", &error), "*/no/such.ptx*");
}

static void test_kernel_cache(GpuflowDevice *device) {
  const char *source =
      "extern \"C\" { __global__ void one(int *x) { *x = 1; } __global__ void two(int *x) { *x = 2; } }";
  g_autoptr(GpuflowKernel) one = gpuflow_kernel_compile(device, source, "one", NULL),
                           two = gpuflow_kernel_compile(device, source, "two", NULL);
  g_autoptr(GpuflowKernel) again = gpuflow_kernel_compile(device, source, "one", NULL);
  g_assert_true(one == again && gpuflow_kernel_get_handle(one) != gpuflow_kernel_get_handle(two));
  g_assert_cmpstr(gpuflow_kernel_get_name(two), ==, "two");
  g_autoptr(GpuflowMemory) x = new_ints(device, INTS(0));
  ASSERT_OK(gpuflow_device_run(
      device, GPUFLOW_LAUNCH(two, (GpuflowArgument[]){gpuflow_memory_argument(x)}, 1, {1}, {1}), &error));
  expect_ints(x, INTS(2));
  ASSERT_REFUSED(gpuflow_kernel_compile(device, "\n\nint x = ;", "f", &error), "*source.cu(3): error*");
}

static void test_launch_shapes(GpuflowDevice *device) {
  g_autoptr(GpuflowKernel) kernel = load_kernel(device, "shape");
  g_autoptr(GpuflowMemory) out = new_ints(device, INTS(0, 0, 0, 0, 0, 0));
  GpuflowArgument arguments[] = {gpuflow_memory_argument(out), GPUFLOW_ARGUMENT(int, 60000)};
  ASSERT_OK(gpuflow_device_run(
      device, GPUFLOW_LAUNCH(kernel, arguments, 2, {2, 3, 4}, {5, 6}, .shared_bytes = 60000), &error));
  expect_ints(out, INTS(2, 3, 4, 5, 6, 1));
  int shape[6];
  ASSERT_OK(gpuflow_device_run(
      device, GPUFLOW_LAUNCH(kernel, arguments, 2, .threads = 1000003, .shared_bytes = 60000), &error));
  ASSERT_OK(gpuflow_memory_read(out, 0, shape, sizeof shape, &error));
  g_assert_true(shape[3] % 32 == 0 && shape[0] == (1000002 + shape[3]) / shape[3]);

#define ASSERT_LAUNCH_REFUSED(pattern, ...) \
  ASSERT_REFUSED(gpuflow_device_run(device, GPUFLOW_LAUNCH(__VA_ARGS__), &error), pattern)
  ASSERT_LAUNCH_REFUSED("*takes 2 arguments, not 1", kernel, arguments, 1, {1}, {1});
  ASSERT_LAUNCH_REFUSED("Argument 1*4 bytes, not 8", kernel,
                        (GpuflowArgument[]){arguments[0], GPUFLOW_ARGUMENT(double, 4)}, 2, {1}, {1});
  ASSERT_LAUNCH_REFUSED("*no threads*", kernel, arguments, 2);
  ASSERT_LAUNCH_REFUSED("*along y*65535*", kernel, arguments, 2, {1, 65536}, {1});
  ASSERT_LAUNCH_REFUSED("*along x*", kernel, arguments, 2, .threads = G_MAXUINT64);
  ASSERT_LAUNCH_REFUSED("*1024 threads in a block, not 2048", kernel, arguments, 2, {1}, {64, 32});
  ASSERT_LAUNCH_REFUSED("*shared memory*", kernel, arguments, 2, {1}, {1}, .shared_bytes = 1 << 30);
  ASSERT_LAUNCH_REFUSED("*needs a kernel*", NULL);
}

static void pass_gate(gpointer gate) { g_async_queue_pop(gate); }

/* The first stream is held up, and the second follows it. */
static void test_events(GpuflowDevice *device) {
  g_autoptr(GpuflowKernel) kernel = load_kernel(device, "axpy");
  g_autoptr(GpuflowMemory) x = new_ints(device, INTS(1, 2, 3)), y = new_ints(device, INTS(0, 0, 0)),
                           z = new_ints(device, INTS(0, 0, 0));
  g_autoptr(GpuflowStream) first = gpuflow_stream_new(device, NULL),
                           second = gpuflow_stream_new(device, NULL);
  g_autoptr(GpuflowEvent) start = gpuflow_event_new(device, TRUE, NULL);
  g_autoptr(GpuflowEvent) end = gpuflow_event_new(device, TRUE, NULL);
  g_autoptr(GAsyncQueue) gate = g_async_queue_new();
  g_assert_true(gpuflow_stream_get_handle(first) != gpuflow_stream_get_handle(second));
  gboolean is_done;
  double seconds;
  ASSERT_OK(gpuflow_device_run(device, AXPY(kernel, 0, x, y),
                               &error)); /* a first launch may wait for the whole device */
  ASSERT_OK(gpuflow_stream_record(first, start, &error) && gpuflow_event_wait(start, &error) &&
            gpuflow_stream_run(first, GPUFLOW_HOST_CALL(pass_gate, gate), &error) &&
            gpuflow_stream_run(first, AXPY(kernel, 2, x, y), &error) &&
            gpuflow_stream_record(first, end, &error) && gpuflow_stream_follow(second, end, &error) &&
            gpuflow_stream_copy(second, gpuflow_memory_span(z, 0), gpuflow_memory_span(y, 0), 12, &error));
  g_usleep(20000);
  ASSERT_OK(gpuflow_event_query(end, &is_done, &error) && !is_done);
  g_async_queue_push(gate, gate);
  ASSERT_OK(gpuflow_stream_wait(second, &error) && gpuflow_event_wait(end, &error) &&
            gpuflow_event_query(end, &is_done, &error) && is_done);
  ASSERT_OK(gpuflow_event_get_seconds(start, end, &seconds, &error));
  g_assert_cmpfloat(seconds, >, 0.015);
  expect_ints(z, INTS(2, 4, 6));
}

typedef struct {
  GpuflowStream *stream;
  GpuflowCommands *commands;
} Submission;

static gpointer submit_often(gpointer data) {
  const Submission *submission = data;
  for (guint i = 0; i < 100; i++)
    ASSERT_OK(gpuflow_stream_submit(submission->stream, submission->commands, &error));
  return NULL;
}

/* Each list sets x and adds it to y, so another thread's command in between would show. */
static void test_lists(GpuflowDevice *device) {
  g_autoptr(GpuflowMemory) y = new_ints(device, INTS(0, 0, 0));
  GpuflowMemory *x = new_ints(device, INTS(0, 0, 0));
  GpuflowKernel *kernel = load_kernel(device, "axpy");
  g_autoptr(GpuflowStream) stream = gpuflow_stream_new(device, NULL);
  Submission submissions[4];
  GThread *threads[4];
  for (guint i = 0; i < 4; i++) {
    GpuflowCommands *list = gpuflow_commands_new(device);
    submissions[i] = (Submission){stream, list};
    ASSERT_OK(gpuflow_commands_add(list, GPUFLOW_FILL(gpuflow_memory_span(x, 0), i + 1, 4, 3), &error) &&
              gpuflow_commands_add(list, AXPY(kernel, 1 << 4 * i, x, y), &error));
    ASSERT_REFUSED(gpuflow_commands_add(list, GPUFLOW_FILL(gpuflow_memory_span(x, 0), 0, 4, 4), &error),
                   "*would need 16");
  }
  gpuflow_memory_unref(x);
  gpuflow_kernel_unref(kernel);
  expect_ints(y, INTS(0, 0, 0));
  for (guint i = 0; i < 4; i++) threads[i] = g_thread_new("submit", submit_often, &submissions[i]);
  for (guint i = 0; i < 4; i++) g_thread_join(threads[i]);
  ASSERT_OK(gpuflow_stream_wait(stream, &error));
  expect_ints(y, INTS(100 * 0x4321, 100 * 0x4321, 100 * 0x4321));
  for (guint i = 0; i < 4; i++) gpuflow_commands_free(submissions[i].commands);
}

static void add_second_to_fourth(gpointer ints) { ((int *)ints)[3] += ((int *)ints)[1]; }

static void clear_fourth(gpointer ints) { ((int *)ints)[3] = -1; }

static void replay(GpuflowGraph *graph, GpuflowStream *stream) {
  ASSERT_OK(gpuflow_graph_replay(graph, stream, &error) && gpuflow_stream_wait(stream, &error));
}

/* Two fills, then a kernel, a copy to the host, and a call there. */
static void test_graph(GpuflowDevice *device) {
  g_autoptr(GpuflowKernel) kernel = load_kernel(device, "axpy");
  g_autoptr(GpuflowMemory) x = new_ints(device, INTS(0, 0, 0)), y = new_ints(device, INTS(0, 0, 0));
  g_autoptr(GpuflowMemory) out = gpuflow_memory_new_copy(device, GPUFLOW_PLACE_PINNED, (int[4]){0}, 16, NULL);
  g_autoptr(GpuflowStream) stream = gpuflow_stream_new(device, NULL);
  g_autoptr(GpuflowGraph) graph = gpuflow_graph_new(device);
  gpointer ints = gpuflow_memory_get_data(out);
  ASSERT_OK(
      gpuflow_graph_add(graph, GPUFLOW_FILL(gpuflow_memory_span(x, 0), 3, 4, 3), NULL, 0, &error) == 0 &&
      gpuflow_graph_add(graph, GPUFLOW_FILL(gpuflow_memory_span(y, 0), 10, 4, 3), NULL, 0, &error) == 1 &&
      gpuflow_graph_add(graph, AXPY(kernel, 2, x, y), (gint[]){1, 0, 1}, 3, &error) == 2 &&
      gpuflow_graph_add(graph, GPUFLOW_COPY({gpuflow_memory_span(out, 0)}, {gpuflow_memory_span(y, 0)}, 12),
                        &(gint){2}, 1, &error) == 3 &&
      gpuflow_graph_add(graph, GPUFLOW_HOST_CALL(add_second_to_fourth, ints), &(gint){3}, 1, &error) == 4);
  replay(graph, stream);
  replay(graph, stream);
  expect_ints(out, INTS(16, 16, 16, 32));

  GpuflowCommand fill, launch, copy, call;
  ASSERT_OK(gpuflow_graph_get(graph, 0, &fill, &error) && gpuflow_graph_get(graph, 2, &launch, &error) &&
            gpuflow_graph_get(graph, 3, &copy, &error) && gpuflow_graph_get(graph, 4, &call, &error));
  g_assert_true(fill.fill.value == 3 && copy.copy.width == 12 && call.host.data == ints);
  g_assert_true(*(const int *)launch.kernel.arguments[0].value == 2 && launch.kernel.block[0] >= 32);
  fill.fill.value = 4, copy.copy.width = 8, call.host.function = clear_fourth;
  ASSERT_OK(gpuflow_graph_set(graph, 2, &launch, &error) &&
            gpuflow_graph_set(graph, 2, AXPY(kernel, 5, x, y), &error) &&
            gpuflow_graph_set(graph, 0, &fill, &error) && gpuflow_graph_set(graph, 3, &copy, &error) &&
            gpuflow_graph_set(graph, 4, &call, &error));
  replay(graph, stream);
  expect_ints(out, INTS(30, 30, 16, -1));

  /* CUDA can make neither of these changes in place. */
  ASSERT_OK(gpuflow_graph_set(
      graph, 3, GPUFLOW_COPY({gpuflow_memory_span(out, 0), 8}, {gpuflow_memory_span(x, 0)}, 4, 2), &error));
  replay(graph, stream);
  ASSERT_OK(gpuflow_graph_set(graph, 4, GPUFLOW_FILL(gpuflow_memory_span(out, 12), 7, 4, 1), &error));
  replay(graph, stream);
  expect_ints(out, INTS(4, 30, 4, 7));

  ASSERT_REFUSED(gpuflow_graph_add(graph, &fill, &(gint){5}, 1, &error) >= 0, "*no node 5*");
  ASSERT_REFUSED(gpuflow_graph_get(graph, -1, &fill, &error), "*no node -1*");
  g_autofree char *dot = gpuflow_graph_to_dot(graph);
  g_assert_true(g_pattern_match_simple(
      "digraph*n2 [label=\"axpy\\n1 x 1 x 1 blocks*n0 -> n2;*n1 -> n2;*n2 -> n3;*}\n", dot));
}

static void test_capture(GpuflowDevice *device) {
  g_autoptr(GpuflowKernel) kernel = load_kernel(device, "axpy");
  g_autoptr(GpuflowMemory) x = new_ints(device, INTS(1, 2, 3)), y = new_ints(device, INTS(0, 0, 0));
  g_autoptr(GpuflowStream) stream = gpuflow_stream_new(device, NULL);
  g_autoptr(GpuflowCommands) list = gpuflow_commands_new(device);
  ASSERT_REFUSED(gpuflow_stream_end_capture(stream, &error), "*not capturing*");
  ASSERT_OK(gpuflow_commands_add(list, AXPY(kernel, 1, x, y), &error) &&
            gpuflow_stream_begin_capture(stream, &error) && gpuflow_stream_submit(stream, list, &error) &&
            gpuflow_stream_run(stream, AXPY(kernel, 1, x, y), &error) &&
            gpuflow_stream_copy(stream, gpuflow_memory_span(x, 0), gpuflow_memory_span(y, 0), 12, &error));
  ASSERT_REFUSED(gpuflow_stream_wait(stream, &error), "*is capturing*");
  ASSERT_REFUSED(gpuflow_stream_begin_capture(stream, &error), "*is capturing*");
  expect_ints(y, INTS(0, 0, 0));
  g_autoptr(GpuflowGraph) graph = gpuflow_stream_end_capture(stream, NULL);
  g_assert_cmpuint(gpuflow_graph_count_nodes(graph), ==, 3);
  replay(graph, stream);
  replay(graph, stream);
  expect_ints(x, INTS(6, 12, 18));
  ASSERT_OK(gpuflow_graph_add(graph, AXPY(kernel, -1, x, y), &(gint){2}, 1, &error) == 3);
  replay(graph, stream);
  expect_ints(y, INTS(0, 0, 0));
}

int main(int argc, char **argv) {
  rig_init(&argc, &argv);
  add_gpu_test("/commands/modules", test_modules);
  add_gpu_test("/commands/kernel-cache", test_kernel_cache);
  add_gpu_test("/commands/launch-shapes", test_launch_shapes);
  add_gpu_test("/commands/events", test_events);
  add_gpu_test("/commands/lists", test_lists);
  add_gpu_test("/commands/graph", test_graph);
  add_gpu_test("/commands/capture", test_capture);
  return g_test_run();
}
