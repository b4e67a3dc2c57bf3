/* Each call of the back end fails in turn. The stream ends in that error, or recovers; either way what it
 * gives is right, nothing is left behind, and the next pipeline works. With --verbose it names each run. */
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

static void fail_all(const Pipeline *pipeline, guint n_streams) {
  g_autoptr(Script) script = script_new(pipeline, 0, N_BUFFERS);
  for (guint i = 0; i < faults->len; i++) {
    Fault *fault = faults->pdata[i];
    for (Span span = ONCE; span <= fault->longest; span++)
      fail_in_turn(pipeline, script, n_streams, fault, span);
  }
  assert_no_leaks();
}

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
}

static void test_kernel(void) {
  static const Pipeline kernel = {
      "kernel",
      {VIDEO, "GRAY8"},
      32,
      8,
      "gpuupload ! gpukernel source=\"extern \\\"C\\\" __global__ void process(const GpuflowBuffer *buffers) "
      "{"
      "  const GpuflowBuffer &b = buffers[blockIdx.z];"
      "  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;"
      "  if (x < b.width() && y < b.height()) b.out<uint8_t>(y)[x] = 255 - b.in<uint8_t>(y)[x];"
      "}\" ! gpudownload",
      "gpuupload ! gpuexpr expression=255-x ! gpudownload"};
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
  g_test_add_func("/failures/kernel", test_kernel);
  g_test_add_func("/failures/all-have-failed", test_all_have_failed);
  return g_test_run();
}
