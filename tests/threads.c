/* Chains on many threads at once, which share an engine, its plans, its pools and its launches. */
#include <gpuflow/gpuflow.h>
#include <string.h>

#include "support/rig.h"

enum { N_STREAMS = 8, N_FRAMES = 24, WIDTH = 320 };

/* Small enough to be batched; large enough to be staged, and to be shared among the cores. */
static const guint heights[] = {8, 1700};

static GpuflowStep *new_step(const char *name) { return gpuflow_step_new(gpuflow_operation_find(name)); }

static void set(GpuflowStep *step, const char *name, double number) {
  ASSERT_OK(gpuflow_step_set(step, name, &number, 1, &error));
}

static GpuflowArray *new_flat_image(GpuflowChain *chain, guint height, guint8 value) {
  const GpuflowLayout layout = gpuflow_layout_image(GPUFLOW_U8, WIDTH, height, 1, FALSE);
  guint8 *samples = memset(g_malloc(WIDTH * height), value, WIDTH * height);
  const GpuflowView view = gpuflow_view_packed(&layout, GPUFLOW_PLACE_HOST, samples);
  return gpuflow_array_wrap(chain, &layout, &view, &(GpuflowLoan){g_free, samples}, NULL);
}

/* Takes the reference, and returns the value that all the samples have. */
static guint take_flat_image(GpuflowArray *array) {
  const gsize size = WIDTH * gpuflow_array_get_layout(array)->height;
  GpuflowBlock *block;
  ASSERT_OK(block = gpuflow_array_into_block(array, &error));
  const guint8 *samples = gpuflow_block_get_data(block), value = samples[0];
  g_assert_cmpmem(samples, size - 1, samples + 1, size - 1);
  gpuflow_block_unref(block);
  return value;
}

static void run_on_threads(GThreadFunc function, gpointer data) {
  GThread *threads[N_STREAMS];
  for (guint i = 0; i < N_STREAMS; i++) threads[i] = g_thread_new(NULL, function, data);
  for (guint i = 0; i < N_STREAMS; i++) g_thread_join(threads[i]);
}

/* The brightness steps up at every third frame. Some results are dropped unread, and the state must still
 * see their frames. */
static gpointer run_stream(gpointer count) {
  const guint index = g_atomic_int_add((gint *)count, 1), height = heights[index % 2];
  g_autoptr(GpuflowChain) chain = gpuflow_chain_new(NULL, NULL);
  g_autoptr(GpuflowStep) add = new_step("add"), blur = new_step("blur"), stats = new_step("stats"),
                         detect = new_step("changedetect");
  gpuflow_chain_configure(chain, &(GpuflowSettings){.graph = TRUE, .fuse = index % 4 < 2});
  set(add, "value", index);
  set(detect, "threshold", 1);
  ASSERT_OK(gpuflow_step_set_text(detect, "method", "previous", &error));

  GpuflowArray *masks[N_FRAMES];
  GpuflowReport *reports[N_FRAMES];
  for (guint i = 0; i < N_FRAMES; i++) {
    GpuflowArray *array = new_flat_image(chain, height, i / 3 * 10);
    GpuflowStep *steps[] = {add, blur, stats, detect};
    for (guint j = 0; j < G_N_ELEMENTS(steps); j++)
      ASSERT_OK(array = gpuflow_step_record(steps[j], array, NULL, &error));
    ASSERT_OK(masks[i] = gpuflow_array_to_host(array, &error));
    reports[i] = gpuflow_step_take_report(stats);
    (i % 2 ? gpuflow_job_defer : gpuflow_job_submit)(gpuflow_array_get_job(masks[i]));
    if (i % 5 == 4) g_clear_pointer(&masks[i], gpuflow_array_unref);
  }
  for (guint i = 0; i < N_FRAMES; i++) {
    g_autoptr(GpuflowReport) report = reports[i];
    g_autoptr(GArray) summaries = gpuflow_report_wait(report, NULL);
    const guint sum = (i / 3 * 10 + index) * WIDTH * height;
    g_assert_cmpfloat(g_array_index(summaries, GpuflowSummary, 0).sum, ==, sum);
    if (masks[i]) g_assert_cmpuint(take_flat_image(masks[i]), ==, i && i % 3 == 0 ? 255 : 0);
  }
  return NULL;
}

static void test_streams(void) { run_on_threads(run_stream, &(gint){0}); }

static gpointer run_branch(gpointer arrays) {
  g_autoptr(GpuflowChain) chain = gpuflow_chain_new(NULL, NULL);
  g_autoptr(GpuflowStep) add = new_step("add");
  for (guint i = 0; i < N_FRAMES; i++) {
    GpuflowArray *shared = ((GpuflowArray **)arrays)[i], *array = gpuflow_array_ref(shared);
    if (i % 3 == 0) ASSERT_OK(array = gpuflow_array_to_chain(array, chain, &error));
    ASSERT_OK(array = gpuflow_step_record(add, array, i % 3 == 1 ? shared : NULL, &error));
    g_assert_cmpuint(take_flat_image(array), ==, i % 3 == 1 ? 6 * i : 3 * i);
  }
  return NULL;
}

/* Every thread records on the same promises, while the others submit them. */
static void test_shared_promises(void) {
  g_autoptr(GpuflowChain) chain = gpuflow_chain_new(NULL, NULL);
  g_autoptr(GpuflowStep) multiply = new_step("multiply");
  g_autoptr(GPtrArray) arrays = g_ptr_array_new_with_free_func((GDestroyNotify)gpuflow_array_unref);
  set(multiply, "factor", 3);
  for (guint i = 0; i < N_FRAMES; i++)
    g_ptr_array_add(arrays,
                    gpuflow_step_record(multiply, new_flat_image(chain, heights[i % 2], i), NULL, NULL));
  run_on_threads(run_branch, arrays->pdata);
}

typedef struct {
  GpuflowChain *chain;
  GpuflowStep *add;
  gint n_started;
} Tuning;

static gpointer record_or_tune(gpointer data) {
  Tuning *tuning = data;
  const gboolean records = g_atomic_int_add(&tuning->n_started, 1) == 0;
  for (guint i = 0; i < 500; i++) {
    if (records) {
      GpuflowArray *array = new_flat_image(tuning->chain, heights[0], 1);
      const guint sum = take_flat_image(gpuflow_step_record(tuning->add, array, NULL, NULL));
      g_assert_true(sum == 1 || sum == 101);
    } else {
      set(tuning->add, "value", i % 2 * 100);
      gpuflow_chain_configure(tuning->chain, &(GpuflowSettings){i % 3, i % 2, i % 5 > 0});
      g_assert_cmpuint(gpuflow_chain_get_stats(tuning->chain).launches, <=, 500);
      g_thread_yield();
    }
  }
  return NULL;
}

/* Each array gets one value of the parameter or the other, never some of both. */
static void test_tuning(void) {
  g_autoptr(GpuflowChain) chain = gpuflow_chain_new(NULL, NULL);
  g_autoptr(GpuflowStep) add = new_step("add");
  run_on_threads(record_or_tune, &(Tuning){chain, add});
}

int main(int argc, char **argv) {
  rig_init(&argc, &argv);
  g_test_add_func("/threads/streams", test_streams);
  g_test_add_func("/threads/shared-promises", test_shared_promises);
  g_test_add_func("/threads/tuning", test_tuning);
  return g_test_run();
}
