/* Properties that change while playing, and what `stats` says of the engine. */
#include <gst/controller/controller.h>

#include "support/process.h"
#include "support/rig.h"

#define FOUR_STEPS "gpumultiply factor=1.25 ! gpuadd value=3 ! gpusubtract value=20 ! gpumultiply factor=0.5"

static const Format rgb = {VIDEO, "RGB"};

static void check_live(const Format *format, const char *steps, const char *property,
                       double (*value_at)(guint i)) {
  enum { COUNT = 200 };
  g_autoptr(Clip) clip = clip_new(format, 33, format_is_signal(format) ? 1 : 5, COUNT, steps);
  g_autoptr(Reference) reference = reference_new(steps);
  g_autoptr(Rig) rig =
      rig_new("gpuupload name=upload ! gpuabs ! %s name=step ! gpudownload ! SINK name=sink", steps);
  GstElement *element = rig_element(rig, "step");
  guint64 compiles = 0;
  for (guint i = 0; i < COUNT; i++) {
    g_object_set(element, property, value_at(i), NULL);
    rig_push(rig, clip->inputs->pdata[i]);
    if (i == 0) compiles = rig_stat(rig, "compiles");
  }
  for (guint i = 0; i < COUNT; i++) {
    reference_set(reference, 0, property, value_at(i));
    g_autoptr(Frame) expected = reference_run(reference, clip->inputs->pdata[i]);
    rig_expect(rig, "sink", expected);
  }
  g_assert_cmpuint(rig_stat(rig, "compiles"), ==, compiles);
}

static double rising(guint i) { return i / 8.0; }

static double share(guint i) { return i % 11 / 10.0; }

static double above_zero(guint i) { return 0.1 + share(i); }

static void test_live_numbers(void) {
  const Format audio = {AUDIO, "U16LE", 2};
  check_live(&rgb, "gpumultiply", "factor", rising);
  check_live(&(Format){VIDEO, "I420"}, "gpumultiply overflow=wrap", "factor", rising);
  check_live(&rgb, "gpuexpr expression=" EXPRESSION_OF_LETTERS " d=200", "a", rising);
  check_live(&rgb, "gpublur size=5", "sigma", above_zero);
  check_live(&audio, "gpuadd", "value", rising);
  check_live(&rgb, "gputhreshold", "low", rising);
  check_live(&rgb, "gpuchangedetect method=average threshold=9", "rate", share);
  check_live(&audio, "gpuchangedetect", "threshold", rising);
}

/* The blur comes and goes, and changes its kernel, while the detector behind it keeps its mean. */
static void test_live_size(void) {
  const char *steps = "gpublur name=step ! gpuchangedetect method=average threshold=9";
  g_autoptr(Clip) clip = clip_new(&rgb, 33, 5, 30, steps);
  g_autoptr(Reference) reference = reference_new(steps);
  g_autoptr(Rig) rig = rig_new_steps(steps);
  for (int i = 0; i < 30; i++) {
    g_object_set(rig_element(rig, "step"), "size", 1 + i % 3 * 2, NULL);
    rig_push(rig, clip->inputs->pdata[i]);
  }
  for (int i = 0; i < 30; i++) {
    reference_set(reference, 0, "size", 1 + i % 3 * 2);
    g_autoptr(Frame) expected = reference_run(reference, clip->inputs->pdata[i]);
    rig_expect(rig, "sink", expected);
  }
}

/* The sample before a buffer's first was scaled by the factor of its own buffer. */
static void test_live_before_gather(void) {
  const char *steps = "gpumultiply name=step ! gpuchangedetect threshold=0.5";
  g_autoptr(Rig) rig = rig_new_steps(steps);
  g_autoptr(Frame) frame = frame_new(&(Format){AUDIO, "F32LE", 1}, 3, 1);
  g_autoptr(Frame) mask = frame_copy(frame);
  for (guint i = 0; i < 3; i++) frame->planes[0].samples[i] = 1;
  for (guint i = 0; i < 300; i++) {
    g_object_set(rig_element(rig, "step"), "factor", (double)(i >> 1), NULL);
    rig_push(rig, frame);
  }
  for (guint i = 0; i < 300; i++) {
    mask->planes[0].samples[0] = i > 0 && i % 2 == 0;
    rig_expect(rig, "sink", mask);
  }
}

/* Neither an automatic threshold nor a list is another kernel, and the mean lives through the change. */
static void test_live_modes(void) {
  const char *steps = "gpumultiply factor=1 ! gpuchangedetect method=average threshold=20";
  g_autoptr(Clip) clip = clip_new(&rgb, 33, 5, 12, steps);
  g_autoptr(Rig) rig =
      rig_new_steps("gpumultiply name=gain ! gpuchangedetect name=detect method=average threshold=20");
  guint64 compiles = 0;
  for (guint i = 0; i < 12; i++) {
    gst_util_set_object_arg(G_OBJECT(rig_element(rig, "gain")), "factors", i % 2 ? "<1,1,1>" : "<>");
    g_object_set(rig_element(rig, "detect"), "threshold", i % 4 < 2 ? 20.0 : -1.0, NULL);
    rig_push(rig, clip->inputs->pdata[i]);
    if (i == 0) compiles = rig_stat(rig, "compiles");
  }
  for (guint i = 0; i < 12; i++) {
    g_autoptr(GstSample) sample = rig_pull(rig, "sink");
    if (i % 4 < 2) ASSERT_FRAME(clip->outputs->pdata[i], gst_sample_get_buffer(sample));
  }
  g_assert_cmpuint(rig_stat(rig, "compiles"), ==, compiles);
}

static void test_controller(void) {
  g_autoptr(Rig) rig = rig_new_steps("gpuadd name=step");
  g_autoptr(GstControlSource) ramp = gst_interpolation_control_source_new();
  g_object_set(ramp, "mode", GST_INTERPOLATION_MODE_LINEAR, NULL);
  gst_timed_value_control_source_set(GST_TIMED_VALUE_CONTROL_SOURCE(ramp), 0, 0);
  gst_timed_value_control_source_set(GST_TIMED_VALUE_CONTROL_SOURCE(ramp), 100 * GST_MSECOND, 200);
  GstObject *step = GST_OBJECT(rig_element(rig, "step"));
  gst_object_add_control_binding(step, gst_direct_control_binding_new_absolute(step, "value", ramp));
  g_autoptr(Frame) frame = frame_new(&(Format){AUDIO, "S16LE", 1}, 1, 1);
  for (guint i = 0; i < 50; i++) rig_push(rig, frame);
  for (guint i = 0; i < 50; i++) {
    frame->planes[0].samples[0] = 2 * i;
    rig_expect(rig, "sink", frame);
  }
}

static void test_read_back(void) {
  g_autoptr(GstElement) element =
      gst_object_ref_sink(gst_parse_launch("gpumultiply factors=\"<1.5, 1, 2>\" overflow=wrap", NULL));
  g_auto(GValue) factors = G_VALUE_INIT;
  double factor;
  gint overflow;
  g_object_get_property(G_OBJECT(element), "factors", &factors);
  g_object_get(element, "factor", &factor, "overflow", &overflow, NULL);
  g_assert_cmpuint(gst_value_array_get_size(&factors), ==, 3);
  g_assert_cmpfloat(g_value_get_double(gst_value_array_get_value(&factors, 2)), ==, 2);
  g_assert_cmpfloat(factor, ==, 1);
  g_assert_cmpint(overflow, ==, 1);
}

static void test_kernel_counts(void) {
  g_autoptr(Clip) clip = clip_new(&rgb, 32, 5, 500, FOUR_STEPS);
  for (guint i = 0; i < 4; i++) {
    gboolean fuse = i & 1, graph = i >> 1;
    g_autoptr(Rig) rig = rig_new_steps(FOUR_STEPS);
    g_object_set(rig_element(rig, "upload"), "fuse", fuse, "graph", graph, NULL);
    rig_push_clip(rig, clip);
    rig_expect_clip(rig, "sink", clip);
    guint64 launches = rig_stat(rig, "launches");
    g_assert_cmpuint(launches, <, 500);
    g_assert_cmpuint(rig_stat(rig, "kernels"), ==, launches * (fuse ? 1 : 4));
    g_assert_cmpuint(rig_stat(rig, "graph-replays"), ==, graph && on_gpu() ? launches : 0);
    g_assert_cmpuint(rig_stat(rig, "bytes-downloaded"), ==, on_gpu() ? 500 * 32 * 5 * 3 : 0);
  }
}

/* gpuposterize is built outside the tree's libraries, from examples/. */
static void test_outside_operation(void) {
  g_autoptr(Clip) clip = clip_new(&rgb, 33, 5, 3, "gpuadd value=5");
  g_autoptr(Rig) rig = rig_new_steps("gpuadd value=5 ! gpuposterize step=10 ! gpumultiply factor=0.5");
  rig_push_clip(rig, clip);
  for (guint i = 0; i < 3; i++) {
    Frame *expected = clip->outputs->pdata[i];
    for (guint j = 0; j < 3 * 33 * 5; j++) {
      double *sample = &expected->planes[j % 3].samples[j / 3];
      *sample = (*sample - (int)*sample % 10) / 2;
    }
    rig_expect(rig, "sink", expected);
  }
  g_assert_cmpuint(rig_stat(rig, "kernels"), ==, rig_stat(rig, "launches"));
}

static void test_only_what_is_needed_moves(void) {
  if (skip_without_gpu()) return;
  static const struct {
    const char *steps;
    guint64 up, down;
  } cases[] = {{"gpuabs", 0, 0}, {"gpuadd value=1 ! gputhreshold low=9", 2, 2}, {"gpuadd value=1", 3, 3}};
  for (guint i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
    int side = i % 2 ? 1024 : 64;
    g_autoptr(Clip) clip = clip_new(&(Format){VIDEO, "NV12"}, side, side, 2, cases[i / 2].steps);
    g_autoptr(Rig) rig = rig_new_steps(cases[i / 2].steps);
    rig_push_clip(rig, clip);
    rig_expect_clip(rig, "sink", clip);
    g_assert_cmpuint(rig_stat(rig, "bytes-uploaded"), ==, cases[i / 2].up * side * side);
    g_assert_cmpuint(rig_stat(rig, "bytes-downloaded"), ==, cases[i / 2].down * side * side);
  }
}

static void test_second_start(void) {
  if (skip_without_gpu()) return;
  if (g_test_subprocess()) {
    g_autoptr(Clip) clip = clip_new(&rgb, 32, 5, 3, FOUR_STEPS);
    g_autoptr(Rig) rig = rig_new_steps(FOUR_STEPS);
    rig_push_clip(rig, clip);
    rig_expect_clip(rig, "sink", clip);
    g_print("compiles=%u.\n", (guint)rig_stat(rig, "compiles"));
    return;
  }
  g_autofree char *cache = make_scratch_folder();
  g_setenv("XDG_CACHE_HOME", cache, TRUE);
  for (guint start = 0; start < 2; start++) {
    g_test_trap_subprocess(NULL, 0, 0);
    g_test_trap_assert_passed();
    g_test_trap_assert_stdout(start ? "*compiles=0.*" : "*compiles=1.*");
  }
  g_unsetenv("XDG_CACHE_HOME");
  remove_scratch_folder(cache);
}

int main(int argc, char **argv) {
  rig_init(&argc, &argv);
  g_test_add_func("/properties/second-start", test_second_start);
  g_test_add_func("/properties/live-numbers", test_live_numbers);
  g_test_add_func("/properties/live-size", test_live_size);
  g_test_add_func("/properties/live-before-gather", test_live_before_gather);
  g_test_add_func("/properties/live-modes", test_live_modes);
  g_test_add_func("/properties/controller", test_controller);
  g_test_add_func("/properties/read-back", test_read_back);
  g_test_add_func("/properties/kernel-counts", test_kernel_counts);
  g_test_add_func("/properties/only-what-is-needed-moves", test_only_what_is_needed_moves);
  g_test_add_func("/properties/outside-operation", test_outside_operation);
  return g_test_run();
}
