/* What the debug log and a profiler see of the engine's time. */
#include <gpuflow/config.h>

#include "support/rig.h"

enum { N_FRAMES = 7 };

#define STEPS "gpumultiply factor=3 ! gpuabs ! gpuadd value=1"

static void run_clip(void) {
  g_autoptr(Clip) clip = clip_new(&(Format){VIDEO, "GRAY8"}, 64, 48, N_FRAMES, STEPS);
  g_autoptr(Rig) rig = rig_new_steps(STEPS);
  rig_push_clip(rig, clip);
  rig_expect_clip(rig, "sink", clip);
}

typedef struct {
  gint compiled, staged, launched, awaited;
} Counts;

static void count(GstDebugCategory *category, GstDebugLevel level, const char *file, const char *function,
                  gint line, GObject *object, GstDebugMessage *message, gpointer data) {
  if (!g_str_equal(gst_debug_category_get_name(category), "gpuflowtime")) return;
  g_auto(GStrv) parts = g_regex_split_simple("^(\\w+) multiply \\+ .*add: (\\d+) in \\d+ us$",
                                             gst_debug_message_get(message), 0, 0);
  g_assert_cmpuint(g_strv_length(parts), ==, 4);
  Counts *counts = data;
  g_atomic_int_add(g_str_equal(parts[1], "compile")  ? &counts->compiled
                   : g_str_equal(parts[1], "stage")  ? &counts->staged
                   : g_str_equal(parts[1], "launch") ? &counts->launched
                                                     : &counts->awaited,
                   (gint)g_ascii_strtoll(parts[2], NULL, 10));
}

static void test_log(void) {
  static Counts counts;

  gst_debug_add_log_function(count, &counts, NULL);
  gst_debug_set_threshold_for_name("gpuflowtime", GST_LEVEL_DEBUG);
  run_clip();
  g_assert_cmpint(counts.compiled, ==, 1);
  g_assert_cmpint(counts.staged, ==, on_gpu() ? N_FRAMES : 0);
  g_assert_cmpint(counts.awaited, ==, N_FRAMES);

  g_assert_cmpint(counts.launched, ==, N_FRAMES);
}

#if GPUFLOW_HAVE_CUDA
static void test_nvtx(void) {
  if (g_test_subprocess()) {
    run_clip();
    return;
  }
  g_setenv("NVTX_INJECTION64_PATH", g_test_get_filename(G_TEST_BUILT, "libprofiler.so", NULL), TRUE);
  g_test_trap_subprocess(NULL, 0, G_TEST_SUBPROCESS_DEFAULT);
  g_unsetenv("NVTX_INJECTION64_PATH");
  g_test_trap_assert_passed();
  g_test_trap_assert_stderr(
      "*[gpuflow: compile multiply + *add]*[gpuflow: launch multiply + *add]*[gpuflow: await multiply + "
      "*add]*");
}
#endif

int main(int argc, char **argv) {
  gst_debug_remove_log_function(gst_debug_log_default); /* GStreamer leaks its list if that changes later */
  rig_init(&argc, &argv);
  g_test_add_func("/tracing/log", test_log);
#if GPUFLOW_HAVE_CUDA
  g_test_add_func("/tracing/nvtx", test_nvtx);
#endif
  return g_test_run();
}
