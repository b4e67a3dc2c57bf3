/* Every operation on every format against the reference, with fusion, graphs and batching on and off. The
 * formats run side by side, so their streams share launches as well. */
#include <gpuflow/gpuflow.h>

#include "support/cases.h"
#include "support/rig.h"

enum { N_BUFFERS = 5 };

/* One for each of the eight settings. The widest crosses a CPU strip, and the last is all whole tiles. */
static const struct {
  int width, height;
} sizes[] = {{37, 5}, {5, 3}, {2055, 2}, {19, 7}, {6, 2}, {63, 3}, {7, 9}, {64, 4}};

typedef struct {
  const char *steps;
  GMutex lock;
  GString *failures;
} Run;

static void fail(Run *run, const Format *format, const char *steps, guint setting, guint buffer,
                 const char *what) {
  g_autofree char *name = format_describe(format);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->lock);
  g_string_append_printf(run->failures, "%s, %s, setting %u, buffer %u: %s; ", name, steps, setting, buffer,
                         what);
}

static void check_setting(Run *run, Rig *rig, const Format *format, const char *steps, guint setting) {
  g_object_set(rig_element(rig, "upload"), "fuse", setting & 1, "graph", setting >> 1 & 1, "batch-size",
               setting & 4 ? 0 : 1, NULL);
  int height = format_is_signal(format) ? 1 : sizes[setting].height;
  g_autoptr(Clip) clip = clip_new(format, sizes[setting].width, height, N_BUFFERS, steps);
  rig_push_clip(rig, clip);
  g_autoptr(GstCaps) caps = frame_caps(clip->outputs->pdata[0]);
  for (guint i = 0; i < N_BUFFERS; i++) {
    g_autoptr(GstSample) sample = rig_pull(rig, "sink");
    g_autofree char *difference = frame_compare(clip->outputs->pdata[i], gst_sample_get_buffer(sample));
    if (!difference && !gst_caps_is_equal(caps, gst_sample_get_caps(sample)))
      difference = gst_caps_to_string(gst_sample_get_caps(sample));
    if (!difference) continue;
    fail(run, format, steps, setting, i, difference);
    break;
  }
  rig_flush(rig);
}

static void check_format(gpointer format, gpointer data) {
  Run *run = data;
  if (!case_takes(run->steps, format)) return;
  g_autofree char *steps = case_for_format(run->steps, format);
  g_autoptr(Rig) rig = rig_new_steps(steps);
  for (guint setting = 0; setting < G_N_ELEMENTS(sizes); setting++)
    check_setting(run, rig, format, steps, setting);
}

static void test_case(gconstpointer steps) {
  Run run = {steps, .failures = g_string_new(NULL)};
  run_side_by_side(check_format, all_formats()->data, sizeof(Format), all_formats()->len, &run);
  g_autofree char *failures = g_string_free(g_string_truncate(run.failures, 2000), FALSE);
  g_assert_cmpstr(failures, ==, "");
}

static void test_every_parameter_has_a_case(void) {
  GString *text = g_string_new(NULL);
  for (guint i = 0; all_cases[i]; i++) g_string_append_printf(text, "%s ! ", all_cases[i]);
  for (guint i = 0; imaging_cases[i].steps; i++)
    g_string_append_printf(text, "%s ! ", imaging_cases[i].steps);
  for (guint i = 0; signal_cases[i]; i++) g_string_append_printf(text, "%s ! ", signal_cases[i]);
  g_autofree char *cases = g_string_free(text, FALSE);
  for (const GpuflowOperation *const *operation = gpuflow_operations(); *operation; operation++) {
    if (g_str_equal((*operation)->name, "kernel"))
      continue; /* it does what its user writes: see user-kernels.c */
    g_autofree char *element = g_strdup_printf("gpu%s\\b", (*operation)->name);
    g_assert_true(g_regex_match_simple(element, cases, 0, 0));
    for (guint i = 0; i < (*operation)->n_parameters; i++) {
      g_autofree char *setting = g_strdup_printf("%s[^!]* %s=", element, (*operation)->parameters[i].name);
      if (!g_regex_match_simple(setting, cases, 0, 0)) g_test_fail_printf("no case matches %s", setting);
    }
  }
}

/* Large enough to be copied, staged and shared among threads, where the cases above are read in place. */
static void test_large(void) {
  static const struct {
    Format format;
    int width, height;
    const char *steps;
  } cases[] = {
      {{VIDEO, "BGRx"},
       1920,
       1080,
       "gpumultiply factor=1.25 ! gpumultiply factor=0.75 ! gpumultiply factor=1.5 ! gpumultiply factor=0.5"},
      {{VIDEO, "I420"}, 1279, 719, "gpumultiply factor=1.5"},
      {{VIDEO, "NV12"}, 1279, 719, STATEFUL_STEPS},
      {{VIDEO, "YUY2"}, 1279, 719, "gpuadd values=<9,-3,4>"},
      {{VIDEO, "RGB"}, 1279, 719, STATEFUL_STEPS " ! gpuchangedetect method=adjacent"},
      {{VIDEO, "NV12"},
       1920,
       1080,
       "gpublur method=box ! gpuchangedetect method=average threshold=25 rate=0.02 ! gpumorphology "
       "operation=dilate"},
      {{VIDEO, "YUY2"}, 2051, 5, "gpublur size=31"},
      {{TENSOR_PIXELS, "float64", 3}, 2057, 4, "gpumorphology size=31"},
      {{AUDIO, "F32LE", 1},
       1024,
       1,
       "gpumultiply factor=2.5 ! gpuadd value=0.1 ! gpuabs ! gpuchangedetect threshold=0.5"},
      {{AUDIO, "S24LE", 4096}, 67, 1, SIGNAL_STEPS},
      {{PLANAR_AUDIO, "S16LE", 4096}, 67, 1, SIGNAL_STEPS},
  };
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Clip) clip = clip_new(&cases[i].format, cases[i].width, cases[i].height, 4, cases[i].steps);
    g_autoptr(Rig) rig = rig_new_steps(cases[i].steps);
    for (gboolean fuse = FALSE; fuse <= TRUE; fuse++) {
      g_object_set(rig_element(rig, "upload"), "fuse", fuse, NULL);
      rig_push_clip(rig, clip);
      rig_expect_clip(rig, "sink", clip);
      rig_flush(rig);
    }
  }
}

static void test_thin(void) {
  static const char *const formats[] = {"I420", "NV12", "YUY2", "RGB"};
  static const char *const steps[] = {"gpumultiply factor=1.5", "gpuchangedetect method=adjacent",
                                      STATEFUL_STEPS, "gpublur size=5"};
  for (guint i = 0; i < G_N_ELEMENTS(formats) * G_N_ELEMENTS(steps); i++) {
    g_autoptr(Rig) rig = rig_new_steps(steps[i % G_N_ELEMENTS(steps)]);
    for (int shape = 0; shape < 3; shape++) {
      g_autoptr(Clip) clip =
          clip_new(&(Format){VIDEO, formats[i / G_N_ELEMENTS(steps)]}, shape == 2 ? 4097 : 1,
                   shape == 1 ? 4097 : 1, 3, steps[i % G_N_ELEMENTS(steps)]);
      rig_push_clip(rig, clip);
      rig_expect_clip(rig, "sink", clip);
    }
  }
}

int main(int argc, char **argv) {
  rig_init(&argc, &argv);
  g_test_add_func("/conformance/every-parameter-has-a-case", test_every_parameter_has_a_case);
  for (guint i = 0; all_cases[i]; i++) {
    g_autofree char *path = g_strdelimit(g_strconcat("/conformance/case/", all_cases[i], NULL), " ", '_');
    g_test_add_data_func(path, all_cases[i], test_case);
  }
  g_test_add_func("/conformance/large", test_large);
  g_test_add_func("/conformance/thin", test_thin);
  return g_test_run();
}
