/* A stream's life: new caps, seeks, its end, a slow sink, and being stopped. */
#include "support/process.h"
#include "support/rig.h"

static const Format gray = {VIDEO, "GRAY8"};

static void test_new_caps(void) {
  static const Format formats[] = {{VIDEO, "I420"}, {VIDEO, "RGB"}, {AUDIO, "S16LE", 2}, {AUDIO, "F32LE", 9}};
  const char *steps = "gpumultiply factor=1.5 ! gpuchangedetect method=average threshold=20";
  g_autoptr(Rig) rig = rig_new_steps(steps);
  gst_bus_set_flushing(GST_ELEMENT_BUS(rig->pipeline), TRUE); /* or its events would pile up */
  gint64 warm = 0;
  for (guint round = 0; round < 100; round++) {
    g_autoptr(GPtrArray) clips = g_ptr_array_new_with_free_func((GDestroyNotify)clip_free);
    for (guint i = 10 * round; i < 10 * round + 10; i++) {
      const Format *format = &formats[i % G_N_ELEMENTS(formats)];
      g_ptr_array_add(clips, clip_new(format, (int)(1 + i * 37 % 160),
                                      format_is_signal(format) ? 1 : (int)(1 + i % 41), 3, steps));
    }
    for (guint i = 0; i < clips->len; i++) rig_push_clip(rig, clips->pdata[i]);
    for (guint i = 0; i < 3 * clips->len; i++) {
      const Frame *expected = ((Clip *)clips->pdata[i / 3])->outputs->pdata[i % 3];
      g_autoptr(GstCaps) caps = frame_caps(expected);
      g_autoptr(GstSample) sample = rig_pull(rig, "sink");
      g_assert_true(gst_caps_is_equal(gst_sample_get_caps(sample), caps));
      ASSERT_FRAME(expected, gst_sample_get_buffer(sample));
    }
    if (round == 30) warm = process_status("VmRSS");
  }
  if (!g_getenv("GPUFLOW_EXACT_MEMORY")) g_assert_cmpint(process_status("VmRSS") - warm, <, 16 << 10);
}

static void test_flush(void) {
  for (guint i = 0; i < 2; i++) {
    const char *steps = i ? SIGNAL_STEPS : STATEFUL_STEPS;
    const Format format = i ? (Format){AUDIO, "S16LE", 2} : gray;
    g_autoptr(Rig) rig = rig_new_steps(steps);
    g_autoptr(Clip) before = clip_new(&format, 99, i ? 1 : 33, 60, steps),
                    after = clip_new(&format, 99, i ? 1 : 33, 4, steps);
    for (guint round = 0; round < 20; round++) {
      rig_push_clip(rig, before);
      rig_flush(rig);
      rig_push_clip(rig, after);
      rig_expect_clip(rig, "sink", after);
    }
  }
}

static void test_discont_keeps_state(void) {
  g_autoptr(Clip) clip = clip_new(&gray, 9, 9, 3, STATEFUL_STEPS);
  g_autoptr(Rig) rig = rig_new_steps(STATEFUL_STEPS);
  rig_set_caps(rig, frame_caps(clip->inputs->pdata[0]));
  for (guint i = 0; i < 3; i++) {
    GstBuffer *buffer = frame_to_buffer(clip->inputs->pdata[i]);
    GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
    rig_push_buffer(rig, buffer);
  }
  rig_expect_clip(rig, "sink", clip);
}

/* A moving ball: after a seek the first mask is empty, because the state has restarted, and the second is
 * not. */
static void test_seek(void) {
  g_autoptr(Rig) rig = rig_new(
      "videotestsrc pattern=ball ! video/x-raw,format=GRAY8,width=64,height=64,framerate=10/1 ! gpuupload ! "
      "gpuchangedetect method=previous threshold=0 ! gpudownload ! SINK name=sink max-buffers=8");
  g_autoptr(Frame) empty = frame_new(&gray, 64, 64);
  for (guint round = 0; round < 30; round++) {
    for (guint i = 0; i < 2 + round; i++) {
      g_autoptr(GstSample) sample = rig_pull(rig, "sink");
      g_autofree char *difference = frame_compare(empty, gst_sample_get_buffer(sample));
      g_assert_cmpuint(GST_BUFFER_PTS(gst_sample_get_buffer(sample)), ==,
                       round * 100 * GST_SECOND + i * GST_SECOND / 10);
      if (i < 2) g_assert_cmpint(difference == NULL, ==, i == 0);
    }
    g_assert_true(gst_element_seek_simple(rig->pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                          (round + 1) * 100 * GST_SECOND));
  }
}

static void test_last_buffers(void) {
  static const guint counts[] = {1, 7, 8, 9, 1000}, batch_sizes[] = {0, 1, 3, 8};
  for (guint i = 0; i < G_N_ELEMENTS(counts); i++) {
    g_autoptr(Clip) clip = clip_new(&gray, 21, 5, counts[i], STATEFUL_STEPS);
    for (guint j = 0; j < G_N_ELEMENTS(batch_sizes); j++) {
      g_autoptr(Rig) rig = rig_new_steps(STATEFUL_STEPS);
      g_object_set(rig_element(rig, "upload"), "batch-size", batch_sizes[j], NULL);
      rig_push_clip(rig, clip);
      rig_end(rig);
      rig_expect_clip(rig, "sink", clip);
      g_assert_null(rig_pull(rig, "sink"));
      g_assert_cmpuint(rig_stat(rig, "buffers"), ==, counts[i]);
      if (batch_sizes[j]) g_assert_cmpuint(rig_stat(rig, "launches") * batch_sizes[j], >=, counts[i]);
    }
  }
}

/* With no end of stream to push them out. */
static void test_source_goes_quiet(void) {
  g_autoptr(Clip) clip = clip_new(&(Format){AUDIO, "U8", 1}, 4, 1, 333, SIGNAL_STEPS);
  g_autoptr(Rig) rig = rig_new_steps(SIGNAL_STEPS);
  for (guint round = 0; round < 30; round++) {
    rig_push_clip(rig, clip);
    rig_expect_clip(rig, "sink", clip);
    rig_flush(rig);
  }
}

static GstPadProbeReturn note_order(GstPad *pad, GstPadProbeInfo *info, gpointer order) {
  if (GST_IS_BUFFER(info->data)) g_string_append_c(order, 'b');
  if (GST_IS_EVENT(info->data) && GST_EVENT_TYPE(info->data) == GST_EVENT_CUSTOM_DOWNSTREAM)
    g_string_append_c(order, 'e');
  if (GST_IS_QUERY(info->data) && GST_QUERY_TYPE(info->data) == GST_QUERY_DRAIN &&
      info->type & GST_PAD_PROBE_TYPE_PUSH)
    g_string_append_c(order, 'q');
  return GST_PAD_PROBE_OK;
}

static void test_events_keep_their_place(void) {
  g_autoptr(Clip) clip = clip_new(&gray, 8, 8, 5, "gpuadd value=1");
  g_autoptr(Rig) rig = rig_new("gpuupload ! gpuadd value=1 ! gpudownload ! fakesink name=sink async=false");
  g_autoptr(GString) order = g_string_new(NULL), expected = g_string_new(NULL);
  gst_pad_add_probe(rig_pad(rig, "sink", "sink"),
                    GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM | GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, note_order,
                    order, NULL);
  for (guint i = 1; i <= 100; i++) {
    rig_push_clip(rig, clip);
    gst_pad_push_event(rig->src,
                       gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM, gst_structure_new_empty("mark")));
    g_string_append(expected, i % 20 ? "bbbbbe" : "bbbbbeq");
    g_autoptr(GstQuery) drain = gst_query_new_drain();
    if (i % 20 == 0) gst_pad_peer_query(rig->src, drain);
  }
  g_assert_cmpstr(order->str, ==, expected->str);
}

static void test_flow_goes_upstream(void) {
  g_autoptr(Frame) frame = frame_new(&gray, 8, 8);
  g_autoptr(Rig) rig = rig_new("gpuupload ! gpuadd value=1 ! gpudownload ! identity eos-after=50 ! SINK");
  rig_set_caps(rig, frame_caps(frame));
  GstFlowReturn flow = GST_FLOW_OK;
  for (guint i = 0; i < 1000 && flow == GST_FLOW_OK; i++) flow = rig_push_buffer(rig, frame_to_buffer(frame));
  g_assert_cmpint(flow, ==, GST_FLOW_EOS);
}

/* The source never pauses, and the sink takes a buffer only when the test does. */
static void test_overload(void) {
  static const struct {
    int width, height;
    guint most_ahead;
  } cases[] = {{16, 16, 520}, {1920, 1080, 30}};
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = rig_new(
        "videotestsrc pattern=black ! video/x-raw,format=GRAY8,width=%d,height=%d,framerate=10/1 ! gpuupload "
        "name=upload "
        "! gpuadd value=1 ! gpudownload ! SINK name=sink max-buffers=1",
        cases[i].width, cases[i].height);
    for (guint n = 0; n < 200; n++) {
      g_autoptr(GstSample) sample = rig_pull(rig, "sink");
      g_assert_cmpuint(GST_BUFFER_PTS(gst_sample_get_buffer(sample)), ==, n * GST_SECOND / 10);
      if (n % 50 == 49) g_usleep(200000);
      g_assert_cmpuint(rig_stat(rig, "buffers") - n, <=, cases[i].most_ahead);
    }
  }
}

static GstPadProbeReturn stay_blocked(GstPad *pad, GstPadProbeInfo *info, gpointer unused) {
  return GST_PAD_PROBE_OK;
}

/* A hang is the failure, and the test's time limit catches it. */
static void test_stopping(void) {
  static const char *const lines[] = {
      "appsrc is-live=true ! gpuupload ! gpuabs ! gpudownload name=download ! fakesink",
      "videotestsrc ! gpuupload ! gpuchangedetect ! gpudownload name=download ! appsink max-buffers=1",
      "videotestsrc ! gpuupload ! gpuchangedetect ! gpudownload name=download ! fakesink sync=true",
      "audiotestsrc samplesperbuffer=8 ! gpuupload ! gpuabs ! gpudownload name=download ! fakesink",
      "videotestsrc ! gpuupload ! gpuadd value=1 ! queue max-size-buffers=1 ! gpuchangedetect ! gpudownload "
      "name=download "
      "! queue max-size-buffers=1 ! appsink max-buffers=1",
  };
  for (guint i = 0; i < G_N_ELEMENTS(lines); i++) {
    g_autoptr(Rig) rig = rig_new("%s", lines[i]);
    for (guint round = 0; round < 24; round++) {
      if (round == 20)
        gst_pad_add_probe(rig_pad(rig, "download", "src"),
                          GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER, stay_blocked, NULL, NULL);
      gst_element_set_state(rig->pipeline, round % 3 ? GST_STATE_PLAYING : GST_STATE_PAUSED);
      g_usleep(round % 8 * 2000UL);
      g_assert_cmpint(gst_element_set_state(rig->pipeline, round % 2 ? GST_STATE_NULL : GST_STATE_READY), ==,
                      GST_STATE_CHANGE_SUCCESS);
    }
  }
}

static GstPadProbeReturn answer_latency(GstPad *pad, GstPadProbeInfo *info, gpointer unused) {
  if (GST_QUERY_TYPE(info->data) != GST_QUERY_LATENCY) return GST_PAD_PROBE_OK;
  gst_query_set_latency(info->data, TRUE, 5, 7);
  return GST_PAD_PROBE_HANDLED;
}

static void test_latency(void) {
  g_autoptr(Frame) frame = frame_new(&gray, 8, 8);
  g_autoptr(Rig) rig = rig_new_steps("gpuadd value=1");
  gst_pad_add_probe(rig->src, GST_PAD_PROBE_TYPE_QUERY_UPSTREAM, answer_latency, NULL, NULL);
  rig_push(rig, frame);
  g_autoptr(GstQuery) query = gst_query_new_latency();
  GstClockTime least, most;
  g_assert_true(gst_pad_query(rig_pad(rig, "download", "src"), query));
  gst_query_parse_latency(query, NULL, &least, &most);
  g_assert_cmpuint(least, ==, 5);
  g_assert_cmpuint(most, ==, 7 + 3 * (GST_SECOND / 30));
}

/* A stop closes an element's source pad first, and a stream's first events may come just then. */
static void test_stopped_while_starting(void) {
  g_autoptr(Rig) rig = rig_new_steps("gpuadd value=1");
  g_autoptr(Clip) clip = clip_new(&gray, 8, 8, 1, "gpuadd value=1");
  g_autoptr(GstCaps) caps = frame_caps(clip->inputs->pdata[0]);
  gst_pad_set_active(rig_pad(rig, "upload", "src"), FALSE);
  rig_set_caps(rig, gst_caps_ref(caps));
  g_assert_cmpint(rig_push_buffer(rig, gst_buffer_new_allocate(NULL, 64, NULL)), ==, GST_FLOW_FLUSHING);
}

/* It has no line to push, whose flow would tell. */
static void test_quiet_reports_hear_of_a_stop(void) {
  g_autoptr(Rig) rig = rig_new("gpuupload ! gpustats interval=86400 ! gpuevents ! SINK name=sink");
  g_autoptr(Clip) clip = clip_new(&gray, 8, 8, 1, "gpuadd value=1");
  rig_push_clip(rig, clip);
  gst_element_set_state(rig_element(rig, "sink"), GST_STATE_READY);
  GstFlowReturn flow = GST_FLOW_OK;
  for (guint i = 0; flow == GST_FLOW_OK && i < 2000; i++)
    flow = rig_push_buffer(rig, gst_buffer_new_allocate(NULL, 64, NULL));
  g_assert_cmpint(flow, ==, GST_FLOW_FLUSHING);
}

int main(int argc, char **argv) {
  rig_init(&argc, &argv);
  g_test_add_func("/flow/new-caps", test_new_caps);
  g_test_add_func("/flow/flush", test_flush);
  g_test_add_func("/flow/discont-keeps-state", test_discont_keeps_state);
  g_test_add_func("/flow/seek", test_seek);
  g_test_add_func("/flow/last-buffers", test_last_buffers);
  g_test_add_func("/flow/source-goes-quiet", test_source_goes_quiet);
  g_test_add_func("/flow/events-keep-their-place", test_events_keep_their_place);
  g_test_add_func("/flow/flow-goes-upstream", test_flow_goes_upstream);
  g_test_add_func("/flow/overload", test_overload);
  g_test_add_func("/flow/stopping", test_stopping);
  g_test_add_func("/flow/stopped-while-starting", test_stopped_while_starting);
  g_test_add_func("/flow/quiet-reports-hear-of-a-stop", test_quiet_reports_hear_of_a_stop);
  g_test_add_func("/flow/latency", test_latency);
  return g_test_run();
}
