/* Each call of the back end fails in turn. The stream ends in that error, or recovers; either way what it
 * gives is right, nothing is left behind, and the next pipeline works. With --verbose it names each run. */
#include "engine/backend.h"
#include "faults.h"
#include "stream.h"

enum { N_BUFFERS = 5, MOST_STREAMS = 3 };

static const GPtrArray *faults;

/* Returns the number of streams that failed. */
static guint run(const Pipeline *pipeline, const Script *script, guint n_streams, const char *allowed) {
  Stream *streams[MOST_STREAMS];
  guint n_failed = 0;
  for (guint i = 0; i < n_streams; i++) streams[i] = stream_new(pipeline);
  for (guint i = 0; i < n_streams; i++) stream_play(streams[i], script);
  for (guint i = 0; i < n_streams; i++) {
    const char *error = stream_end(streams[i]);
    if (error && !g_pattern_match_simple(allowed, error)) g_assert_cmpstr(error, ==, allowed);
    n_failed += error != NULL;
    stream_free(streams[i]);
  }
  return n_failed;
}

static void fail_in_turn(const Pipeline *pipeline, const Script *script, guint n_streams, Fault *fault,
                         Span span) {
  static const char *const spans[] = {"once", "with its retry", "for good"};
  for (guint n = 1;; n++) {
    if (g_test_verbose()) g_test_message("call %u of %s fails %s", n, fault->name, spans[span]);
    assert_no_leaks();
    fault_arm(fault, n, span);
    const guint n_failed = run(pipeline, script, n_streams, fault->message);
    if (!fault_disarm()) return;
    if (span != ONCE || !fault->is_retried) g_assert_cmpuint(n_failed, >, 0);
    run(pipeline, script, 1, "");
  }
}

/* The faults whose names match the glob `aimed`, or with NULL all that are not aimed. */
static void fail_some(const Pipeline *pipeline, guint n_streams, const char *aimed) {
  g_autoptr(Script) script = script_new(pipeline, 0, N_BUFFERS);
  for (guint i = 0; i < faults->len; i++) {
    Fault *fault = faults->pdata[i];
    if (aimed ? !g_pattern_match_simple(aimed, fault->name) : fault->is_aimed) continue;
    for (Span span = ONCE; span <= fault->longest; span++)
      fail_in_turn(pipeline, script, n_streams, fault, span);
  }
  assert_no_leaks();
}

static void fail_all(const Pipeline *pipeline, guint n_streams) { fail_some(pipeline, n_streams, NULL); }

static void test_pipeline(gconstpointer pipeline) { fail_all(pipeline, 1); }

static Fault *find_fault(const char *name) {
  guint i = 0;
  while (!g_str_equal(((Fault *)faults->pdata[i])->name, name)) i++;
  return faults->pdata[i];
}

static void test_batches(void) {
  Fault *start = find_fault("start"), *finish = find_fault("finish");
  start->n_in_batches = finish->n_in_batches = 0;
  faults_set_slow(TRUE);
  fail_all(&pipelines[0], MOST_STREAMS);
  faults_set_slow(FALSE);
  g_assert_cmpuint(start->n_in_batches, >, 0);
  g_assert_cmpuint(finish->n_in_batches, >, 0);
}

/* Past the size that a GPU reads in place. */
static void test_copies(void) {
  if (skip_without_gpu()) return;
  fail_all(&(Pipeline){"copies", {VIDEO, "GRAY8"}, 1024, 600, pipelines[0].line}, 1);
  /* Two planes go up in one call. */
  fail_some(
      &(Pipeline){
          "planes", {VIDEO, "NV12"}, 1024, 600, "gpuupload ! gpuscale width=512 height=300 ! gpudownload"},
      1, "cuMemcpyBatchAsync");
}

/* Their kernels make two graphs, with the FFT between them. */
static void test_spectra(void) {
  static const Pipeline real = {
      "real", {AUDIO, "S16LE", 1}, 100, 1, "gpuupload ! gpuspectrum size=128 ! gpudownload", .has_fft = TRUE};
  static const Pipeline pairs = {"pairs",
                                 {AUDIO, "S16LE", 2},
                                 100,
                                 1,
                                 "gpuupload ! gpuspectrum size=128 complex=true ! gpudownload",
                                 .has_fft = TRUE};
  if (skip_without_gpu()) return;
  fail_some(&real, 1, "cuGraphAddKernelNode");
  fail_some(&real, 1, "cufft*");
  fail_some(&pairs, 1, "cufftExecC2C");
}

/* A graph that can't be changed is made again. Each buffer needs a grid of its own, and there are more of
 * them than slots. */
static void test_graph_changes(void) {
  static const Pipeline growing = {
      "growing", {VIDEO, "GRAY8"}, 32, 64, "gpuupload ! gpumultiply factor=0.5 ! gpudownload"};
  if (skip_without_gpu()) return;
  fault_arm(find_fault("cuGraphExecKernelNodeSetParams"), 1, FOR_GOOD);
  Stream *stream = stream_new(&growing);
  for (guint i = 0; i <= GPUFLOW_SLOTS; i++) {
    g_autoptr(Script) script = script_new(&growing, 64 * i, 1);
    stream_play(stream, script);
    stream_wait(stream, 0);
  }
  g_assert_cmpstr(stream_end(stream), ==, NULL);
  stream_free(stream);
  g_assert_true(fault_disarm());
  assert_no_leaks();
}

/* With a comment for its start. */
#define KERNEL_LINE(comment)                                                                    \
  "gpuupload ! gpukernel source=\"" comment                                                     \
  "extern \\\"C\\\" __global__ void process(const GpuflowBuffer *buffers) {"                    \
  "  const GpuflowBuffer &b = buffers[blockIdx.z];"                                             \
  "  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;" \
  "  if (x < b.width() && y < b.height()) b.out<uint8_t>(y)[x] = 255 - b.in<uint8_t>(y)[x];"    \
  "}\" ! gpudownload"

static const Pipeline kernel = {
    "kernel", {VIDEO, "GRAY8"}, 32, 8, KERNEL_LINE(""), "gpuupload ! gpuexpr expression=255-x ! gpudownload"};

static void test_kernel(void) {
  if (on_gpu()) {
    fail_all(&kernel, 1);
    return;
  }
  /* The CPU gets no further than this call. */
  g_autoptr(Script) script = script_new(&kernel, 0, N_BUFFERS);
  Fault *fault = find_fault("check_kernel");
  fault_arm(fault, 1, ONCE);
  g_assert_cmpuint(run(&kernel, script, 1, fault->message), ==, 1);
  fault_disarm();
  run(&(Pipeline){"model", .line = kernel.model}, script, 1, "");
  assert_no_leaks();
}

/* Even the CPU has a user's kernel compiled. This one is new, so that it is not in the cache. */
static void test_compiler(void) {
  g_autofree char *id = g_uuid_string_random(), *line = g_strdup_printf(KERNEL_LINE("/* %s */"), id);
  Pipeline fresh = kernel;
  fresh.line = line;
  g_autoptr(Script) script = script_new(&fresh, 0, N_BUFFERS);
  guint n_tried = 0;
  for (guint i = 0; i < faults->len; i++) {
    Fault *fault = faults->pdata[i];
    if (!g_str_has_prefix(fault->name, "nvrtc")) continue;
    fault_arm(fault, 1, ONCE);
    g_assert_cmpuint(run(&fresh, script, 1, fault->message), ==, 1);
    g_assert_true(fault_disarm());
    assert_no_leaks();
    n_tried++;
  }
  if (!n_tried) g_test_skip("needs NVRTC");
  if (on_gpu()) run(&fresh, script, 1, "");
  assert_no_leaks();
}

/* This needs all the tests before it. */
static void test_all_have_failed(void) {
  for (guint i = 0; i < faults->len; i++) {
    const Fault *fault = faults->pdata[i];
    g_test_message("%s failed %u times", fault->name, fault->n_failures);
    if (!fault->n_failures) g_test_fail_printf("%s never failed", fault->name);
  }
}

int main(int argc, char **argv) {
  g_setenv("GPUFLOW_EXACT_MEMORY", "1", TRUE);
  rig_init_in_folder(&argc, &argv);
  faults = faults_install();
  for (guint i = 0; i < N_PIPELINES; i++) {
    g_autofree char *path = g_strconcat("/failures/", pipelines[i].name, NULL);
    g_test_add_data_func(path, &pipelines[i], test_pipeline);
  }
  g_test_add_func("/failures/batches", test_batches);
  g_test_add_func("/failures/copies", test_copies);
  g_test_add_func("/failures/spectra", test_spectra);
  g_test_add_func("/failures/graph-changes", test_graph_changes);
  g_test_add_func("/failures/kernel", test_kernel);
  g_test_add_func("/failures/compiler", test_compiler);
  g_test_add_func("/failures/all-have-failed", test_all_have_failed);
  return g_test_run();
}
