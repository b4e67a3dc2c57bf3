/* The second input: its types and arrangements, and which of its samples go with which. */
#include "support/rig.h"

static const Format gray = {VIDEO, "GRAY8"}, mono = {AUDIO, "S16LE", 1};

/* The step named "two" gets the operand. */
static Rig *new_rig(const char *before, const char *step, const char *after, gboolean has_queues) {
  const char *queue = has_queues ? "queue ! " : "";
  return rig_new(
      "gpuupload name=upload ! %s%s ! %s name=two ! %s ! gpudownload ! SINK name=sink  gpuupload name=second "
      "! %stwo.operand",
      queue, before, step, after, queue);
}

static void check_pair(const Format *ours, const Format *theirs, const char *step, const char *after,
                       int width) {
  g_autofree char *steps = g_strdup_printf("gpuadd value=1 ! %s ! %s", step, after);
  int height = format_is_signal(ours) ? 1 : width > 1000 && ours->name[0] == 'I' ? 601 : 5;
  g_autoptr(Clip) inputs = clip_new(ours, width, height, 3, "gpuabs"),
                  operands = clip_new(theirs, width, height, 3, "gpuabs");
  g_autoptr(Reference) reference = reference_new(steps);
  g_autoptr(Rig) rig = new_rig("gpuadd value=1", step, after, FALSE);
  rig_push_clip(rig->second, operands);
  rig_push_clip(rig, inputs);
  for (guint i = 0; i < 3; i++) {
    reference_set_operand(reference, 1, operands->inputs->pdata[i]);
    g_autoptr(Frame) expected = reference_run(reference, inputs->inputs->pdata[i]);
    g_autoptr(GstSample) sample = rig_pull(rig, "sink");
    g_autofree char *difference = frame_compare(expected, gst_sample_get_buffer(sample));
    if (difference) g_test_fail_printf("%s with %s, %s: %s", ours->name, theirs->name, steps, difference);
  }
}

static const Format pairs[][2] = {
    {{AUDIO, "F32LE", 1}, {AUDIO, "F32LE", 1}},
    {{AUDIO, "U32LE", 1}, {AUDIO, "U32LE", 1}},
    {{AUDIO, "S32LE", 2}, {AUDIO, "S32LE", 2}},
    {{AUDIO, "U32LE", 1}, {AUDIO, "F32LE", 1}},
    {{AUDIO, "F32LE", 3}, {AUDIO, "S24LE", 1}},
    {{AUDIO, "S16LE", 5}, {PLANAR_AUDIO, "S8", 5}},
    {{PLANAR_AUDIO, "U8", 3}, {AUDIO, "F64LE", 3}},
    {{PLANAR_AUDIO, "S16LE", 3}, {PLANAR_AUDIO, "U16LE", 3}},
    {{PLANAR_AUDIO, "S16LE", 3}, {AUDIO, "F32LE", 1}},
    {{VIDEO, "GRAY16_BE"}, {TENSOR_PIXELS, "float32", 1}},
    {{VIDEO, "BGRA"}, {VIDEO, "GRAY8"}},
    {{VIDEO, "RGB"}, {VIDEO, "xBGR"}},
    {{VIDEO, "RGBP"}, {TENSOR_PIXELS, "float64", 3}},
    {{VIDEO, "I420"}, {VIDEO, "GRAY8"}},
    {{VIDEO, "NV12"}, {VIDEO, "YV12"}},
    {{VIDEO, "UYVY"}, {VIDEO, "YUY2"}},
    {{VIDEO, "P010_10LE"}, {TENSOR_PIXELS, "float32", 1}},
    {{BAYER, "grbg12le"}, {BAYER, "grbg12le"}},
    {{TENSOR_PLANES, "int16", 6}, {VIDEO, "GRAY8"}},
};

static void check_steps(gpointer pair, gpointer unused) {
  static const char *const steps[] = {"gpumultiply",
                                      "gpumultiply factor=0.01",
                                      "gpumultiply overflow=wrap",
                                      "gpuadd value=3",
                                      "gpusubtract",
                                      "gpusubtract overflow=wrap",
                                      ("gpuexpr expression=" EXPRESSION_OF_OPERAND)};
  const Format *formats = pair;
  for (guint i = 0; i < G_N_ELEMENTS(steps); i++)
    check_pair(&formats[0], &formats[1], steps[i], "gpuadd", 37);
  check_pair(&formats[0], &formats[1], "gpusubtract", "gpuchangedetect method=adjacent threshold=20", 1029);
}

static void test_types(void) {
  run_side_by_side(check_steps, pairs, sizeof pairs[0], G_N_ELEMENTS(pairs), NULL);
}

static Frame *flat(const Format *format, int width, double value) {
  Frame *frame = frame_new(format, width, 1);
  for (int i = 0; i < width; i++) frame->planes[0].samples[i] = value;
  return frame;
}

static GstFlowReturn push_at(Rig *rig, double value, GstClockTime ms) {
  g_autoptr(Frame) frame = flat(&gray, 4, value);
  GstBuffer *buffer = frame_to_buffer(frame);
  GST_BUFFER_PTS(buffer) = ms * GST_MSECOND;
  rig_set_caps(rig, frame_caps(frame));
  return rig_push_buffer(rig, buffer);
}

static void expect_flat(Rig *rig, double value) {
  g_autoptr(Frame) expected = flat(&gray, 4, value);
  rig_expect(rig, "sink", expected);
}

static void test_images_pair_by_time(void) {
  static const guint operand_times[] = {15, 30, 31, 32, 70}, expected[] = {1, 1, 1, 2, 4, 4, 4, 5, 5, 5};
  for (guint order = 0; order < 4; order++) {
    g_autoptr(Rig) rig = new_rig("gpuabs", "gpuadd", "gpuabs", order / 2);
    for (guint i = 0; order % 2 && i < 10; i++) push_at(rig, 100, 10UL * i);
    for (guint i = 0; i < 5; i++) push_at(rig->second, i + 1, operand_times[i]);
    rig_end(rig->second);
    for (guint i = 0; order % 2 == 0 && i < 10; i++) push_at(rig, 100, 10UL * i);
    for (guint i = 0; i < 10; i++) expect_flat(rig, 100 + expected[i]);
  }
}

static void test_still_image_outlasts_a_seek(void) {
  g_autoptr(Rig) rig = new_rig("gpuabs", "gpumultiply", "gpuabs", TRUE);
  push_at(rig->second, 3, 0);
  rig_end(rig->second);
  for (guint round = 0; round < 3; round++) {
    for (guint i = 0; i < 3; i++) push_at(rig, 20 + i, 1000UL * i);
    for (guint i = 0; i < 3; i++) expect_flat(rig, 60 + 3 * i);
    rig_flush(rig);
  }
}

static void test_live_does_not_wait(void) {
  g_autoptr(Rig) rig = rig_new(
      "videotestsrc is-live=true pattern=black ! video/x-raw,format=GRAY8,width=4,height=1,framerate=200/1 ! "
      "gpuupload ! "
      "gpumultiply factor=0 ! gpuadd name=two ! gpudownload ! SINK name=sink  gpuupload name=second ! "
      "two.operand");
  push_at(rig->second, 9, 0);
  for (guint i = 0; i < 10; i++) expect_flat(rig, 9);
}

static void test_tee_with_no_queues(void) {
  static const char *const links[] = {"t. ! two.sink  t. ! gpuadd value=1 ! two.operand",
                                      "t. ! gpuadd value=1 ! two.operand  t. ! two.sink"};
  for (guint i = 0; i < 2; i++) {
    g_autoptr(Rig) rig =
        rig_new("gpuupload ! tee name=t  gpuadd name=two ! gpudownload ! SINK name=sink  %s", links[i]);
    for (guint n = 0; n < 3000; n++) {
      push_at(rig, n % 100, n);
      for (guint m = 0; n % 100 == 99 && m < 100; m++) expect_flat(rig, 2 * m + 1);
    }
    rig_end(rig);
    g_assert_null(rig_pull(rig, "sink"));
  }
}

/* Sample i of the stream is i times `slope`, less 1000 times its channel. */
static Frame *ramp(const Format *format, int start, int width, int slope) {
  Frame *frame = frame_new(format, width, 1);
  for (int i = 0; i < width * frame->n_planes; i++)
    frame->planes[i % frame->n_planes].samples[i / frame->n_planes] =
        slope *
        (start + i / frame->n_planes - 1000 * (i % frame->n_planes)); // NOLINT(bugprone-integer-division)
  return frame;
}

static void test_signals_pair_by_sample(void) {
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  for (guint i = 0; i < 4; i++) {
    const Format format = {i % 2 ? PLANAR_AUDIO : AUDIO, "S16LE", 2};
    g_autoptr(Rig) rig =
        new_rig("gpuabs ! gpumultiply factor=0", "gpusubtract", "gpumultiply factor=-2", i / 2);
    int widths[40], ours = 0, theirs = 0;
    for (guint n = 0; n < G_N_ELEMENTS(widths); ours += widths[n++]) {
      widths[n] = g_rand_int_range(random, 1, n % 3 ? 8 : 200);
      g_autoptr(Frame) input = ramp(&format, ours, widths[n], 1);
      rig_push(rig, input);
      for (int width; theirs < ours + widths[n]; theirs += width) {
        g_autoptr(Frame) operand =
            ramp(&format, theirs, width = g_rand_int_range(random, 1, n % 2 ? 20 : 300), 1);
        rig_push(rig->second, operand);
      }
    }
    for (int n = 0, start = 0; n < (int)G_N_ELEMENTS(widths); start += widths[n++]) {
      g_autoptr(Frame) expected = ramp(&format, start, widths[n], 2);
      rig_expect(rig, "sink", expected);
    }
  }
}

static void test_single_signal_repeats(void) {
  g_autoptr(Rig) rig = new_rig("gpuabs", "gpuadd", "gpuabs", FALSE);
  g_autoptr(Frame) operand = ramp(&mono, 1, 3, 1), input = flat(&mono, 5, 0), expected = frame_copy(input);
  rig_push(rig->second, operand);
  rig_end(rig->second);
  for (int n = 0; n < 4; n++) {
    rig_push(rig, input);
    for (int i = 0; i < 5; i++) expected->planes[0].samples[i] = 1 + (5 * n + i) % 3;
    rig_expect(rig, "sink", expected);
  }
}

static void test_signal_ends_with_its_operand(void) {
  g_autoptr(Rig) rig = new_rig("gpuabs", "gpuadd", "gpuabs", FALSE);
  g_autoptr(Frame) operand = flat(&mono, 3, 2), input = flat(&mono, 4, 1), whole = flat(&mono, 4, 3),
                   part = flat(&mono, 2, 3);
  rig_push(rig->second, operand);
  rig_push(rig->second, operand);
  rig_end(rig->second);
  rig_push(rig, input);
  g_assert_cmpint(rig_push_buffer(rig, frame_to_buffer(input)), ==, GST_FLOW_EOS);
  rig_expect(rig, "sink", whole);
  rig_expect(rig, "sink", part);
}

/* The first operand's duration reaches past the start of the second, which comes late. */
static void test_overlapping_frames(void) {
  g_autoptr(Rig) rig = new_rig("gpuabs", "gpuadd", "gpuabs", FALSE);
  g_autoptr(Frame) one = flat(&gray, 4, 1);
  GstBuffer *first = frame_to_buffer(one);
  GST_BUFFER_DURATION(first) = GST_SECOND / 30;
  rig_set_caps(rig->second, frame_caps(one));
  rig_push_buffer(rig->second, first);
  push_at(rig, 10, 33);
  push_at(rig->second, 2, 33);
  expect_flat(rig, 12);
}

/* What is left of a long signal after a seek is not a signal of one buffer. */
static void test_rest_does_not_repeat(void) {
  g_autoptr(Rig) rig = new_rig("gpuabs", "gpuadd", "gpuabs", FALSE);
  g_autoptr(Frame) operand = flat(&mono, 3, 2), input = flat(&mono, 4, 1), part = flat(&mono, 3, 3);
  rig_push(rig->second, operand);
  rig_flush(rig->second);
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.time = GST_SECOND;
  rig->second->has_segment = gst_pad_push_event(rig->second->src, gst_event_new_segment(&segment));
  rig_push(rig->second, operand);
  rig_end(rig->second);
  rig_set_caps(rig, frame_caps(input));
  g_assert_cmpint(rig_push_buffer(rig, frame_to_buffer(input)), ==, GST_FLOW_EOS);
  rig_expect(rig, "sink", part);
}

static void test_late_flow_error(void) {
  g_autoptr(Rig) rig =
      rig_new("gpuupload ! gpuadd name=two ! gpudownload  gpuupload name=second ! two.operand");
  push_at(rig, 1, 0);
  rig_end(rig);
  push_at(rig->second, 1, 0);
  rig_expect_error(rig, "Internal data stream error*");
}

static void test_releasing(void) {
  g_autoptr(Rig) rig = new_rig("gpuabs", "gpuadd value=5", "gpuabs", FALSE);
  push_at(rig, 1, 0);
  rig_end(rig);
  gst_element_release_request_pad(rig_element(rig, "two"), rig_pad(rig, "two", "operand"));
  expect_flat(rig, 6);
  g_assert_null(rig_pull(rig, "sink"));
}

static void test_mismatches(void) {
  static const struct {
    Format ours, theirs;
    int width;
    const char *message;
  } cases[] = {
      {{VIDEO, "GRAY8"}, {VIDEO, "GRAY8"}, 6, "*image of 8x1 with 1 channel of uint8*image of 6x1*"},
      {{VIDEO, "GRAY8"}, {VIDEO, "RGB"}, 8, "*1 channel of*3 channels*"},
      {{VIDEO, "RGB"}, {VIDEO, "Y444"}, 8, "*3 channels*YUV 4:4:4*"},
      {{VIDEO, "GRAY8"}, {AUDIO, "U8", 1}, 8, "*an image*a signal*"},
      {{AUDIO, "U8", 1}, {VIDEO, "GRAY8"}, 8, "*a signal*an image*"},
      {{AUDIO, "U8", 3}, {AUDIO, "F32LE", 2}, 8, "*3 channels of uint8*2 channels of float32*"},
  };
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = new_rig("gpuabs", "gpuadd", "gpuabs", FALSE);
    g_autoptr(Frame) input = frame_new(&cases[i].ours, 8, 1),
                     operand = frame_new(&cases[i].theirs, cases[i].width, 1);
    rig_push(rig->second, operand);
    rig_set_caps(rig, frame_caps(input));
    g_assert_cmpint(rig_push_buffer(rig, frame_to_buffer(input)), ==, GST_FLOW_ERROR);
    rig_expect_error(rig, cases[i].message);
  }
}

static void test_empty_operand(void) {
  g_autoptr(Rig) rig = rig_new(
      "videotestsrc ! gpuupload ! gpuadd name=two ! gpudownload ! SINK  "
      "videotestsrc num-buffers=0 ! gpuupload ! two.operand");
  rig_expect_error(rig, "*operand ended without a buffer*");
}

/* A hang is the failure. One input is silent, so the other waits. */
static void test_stopping(void) {
  for (guint i = 0; i < 8; i++) {
    g_autoptr(Rig) rig = rig_new(
        "%s ! gpuupload ! gpuadd name=two ! gpudownload ! SINK name=sink  %s ! gpuupload ! two.operand",
        i % 2 ? "appsrc" : "videotestsrc", i % 2 ? "videotestsrc" : "appsrc");
    g_usleep(i * 5000UL);
    g_assert_null(gst_app_sink_try_pull_sample(GST_APP_SINK(rig_element(rig, "sink")), 0));
  }
}

static void test_seeking(void) {
  g_autoptr(Rig) rig = rig_new(
      "videotestsrc pattern=ball ! video/x-raw,format=GRAY8,width=64,height=64 ! gpuupload ! gpusubtract "
      "name=two overflow=wrap ! gpudownload ! "
      "SINK name=sink max-buffers=4  videotestsrc pattern=ball ! video/x-raw,format=GRAY8,width=64,height=64 "
      "! gpuupload ! two.operand");
  g_autoptr(Frame) zeros = frame_new(&gray, 64, 64);
  for (guint round = 1; round < 40; round++) {
    for (guint i = 0; i < round; i++) rig_expect(rig, "sink", zeros);
    g_assert_true(
        gst_element_seek_simple(rig->pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, round % 7 * GST_SECOND));
  }
}

int main(int argc, char **argv) {
  rig_init(&argc, &argv);
  g_test_add_func("/operands/types", test_types);
  g_test_add_func("/operands/images-pair-by-time", test_images_pair_by_time);
  g_test_add_func("/operands/still-image-outlasts-a-seek", test_still_image_outlasts_a_seek);
  g_test_add_func("/operands/live-does-not-wait", test_live_does_not_wait);
  g_test_add_func("/operands/tee-with-no-queues", test_tee_with_no_queues);
  g_test_add_func("/operands/signals-pair-by-sample", test_signals_pair_by_sample);
  g_test_add_func("/operands/single-signal-repeats", test_single_signal_repeats);
  g_test_add_func("/operands/signal-ends-with-its-operand", test_signal_ends_with_its_operand);
  g_test_add_func("/operands/mismatches", test_mismatches);
  g_test_add_func("/operands/empty-operand", test_empty_operand);
  g_test_add_func("/operands/stopping", test_stopping);
  g_test_add_func("/operands/seeking", test_seeking);
  g_test_add_func("/operands/overlapping-frames", test_overlapping_frames);
  g_test_add_func("/operands/rest-does-not-repeat", test_rest_does_not_repeat);
  g_test_add_func("/operands/late-flow-error", test_late_flow_error);
  g_test_add_func("/operands/releasing", test_releasing);
  return g_test_run();
}
