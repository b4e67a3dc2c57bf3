/* Whatever else gets hold of a buffer inside a chain: a tee, a queue, a probe, another chain. */
#include "support/rig.h"

static const Format nv12 = {VIDEO, "NV12"};

static const char *const steps[] = {"gpumultiply factor=1.5",
                                    "gpuchangedetect method=average threshold=20 rate=0.25",
                                    "gpuchangedetect method=previous threshold=0"};

/* The steps from `first` to before `end`, after a step that changes nothing. */
static char *some_steps(guint first, guint end) {
  GString *text = g_string_new("gpuabs");
  for (guint i = first; i < end; i++) g_string_append_printf(text, " ! %s", steps[i]);
  return g_string_free(text, FALSE);
}

static void expect_steps(Rig *rig, const char *sink, const Clip *clip, const char *text) {
  g_autoptr(Reference) reference = reference_new(text);
  for (guint i = 0; i < clip->inputs->len; i++) {
    g_autoptr(Frame) expected = reference_run(reference, clip->inputs->pdata[i]);
    rig_expect(rig, sink, expected);
  }
}

static GstPadProbeReturn scribble(GstPad *pad, GstPadProbeInfo *info, gpointer unused) {
  info->data = gst_buffer_make_writable(info->data);
  g_assert_cmpuint(gst_buffer_memset(info->data, 0, 7, G_MAXSSIZE), >, 0);
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn drop_odd(GstPad *pad, GstPadProbeInfo *info, gpointer unused) {
  return GST_BUFFER_PTS(info->data) / GST_MSECOND % 2 ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
}

static GstPadProbeReturn keep(GstPad *pad, GstPadProbeInfo *info, gpointer kept) {
  g_ptr_array_add(kept, gst_buffer_ref(info->data));
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn peek(GstPad *pad, GstPadProbeInfo *info, gpointer clip) {
  ASSERT_FRAME(((Clip *)clip)->outputs->pdata[GST_BUFFER_PTS(info->data) / GST_MSECOND], info->data);
  return GST_PAD_PROBE_OK;
}

static void add_probe(Rig *rig, const char *element, GstPadProbeCallback callback, gpointer data) {
  gst_pad_add_probe(rig_pad(rig, element, "src"), GST_PAD_PROBE_TYPE_BUFFER, callback, data, NULL);
}

/* The first branch writes in place, the second drops, the third downloads, and the last runs the other steps.
 */
static void test_tee(void) {
  for (guint i = 0; i < 2 * (G_N_ELEMENTS(steps) + 1); i++) {
    const char *queue = i % 2 ? "queue ! " : "";
    g_autofree char *head = some_steps(0, i / 2), *tail = some_steps(i / 2, G_N_ELEMENTS(steps));
    g_autofree char *whole = some_steps(0, G_N_ELEMENTS(steps));
    g_autoptr(Rig) rig = rig_new(
        "gpuupload ! %s ! tee name=t  t. ! %sgpuabs name=writes ! gpudownload ! SINK  t. ! %sgpuadd value=1 "
        "name=drops ! "
        "gpudownload ! SINK  t. ! %sgpudownload ! SINK name=head  t. ! %s%s ! gpudownload ! SINK name=whole",
        head, queue, queue, queue, queue, tail);
    add_probe(rig, "writes", scribble, NULL);
    add_probe(rig, "drops", drop_odd, NULL);
    g_autoptr(Clip) clip = clip_new(&nv12, 37, 11, 40, head);
    rig_push_clip(rig, clip);
    rig_expect_clip(rig, "head", clip);
    expect_steps(rig, "whole", clip, whole);
  }
}

static void test_tee_uploads_once(void) {
  enum { SIDE = 1024, COUNT = 3 };
  g_autoptr(Clip) clip = clip_new(&(Format){VIDEO, "GRAY8"}, SIDE, SIDE, COUNT, "gpumultiply factor=1.5");
  g_autoptr(Rig) rig = rig_new(
      "gpuupload name=upload ! tee name=t ! queue ! gpumultiply factor=1.5 ! gpudownload ! SINK name=one  "
      "t. ! gpuadd value=3 ! gpudownload ! SINK name=two  t. ! queue ! gpudownload ! SINK name=plain");
  rig_push_clip(rig, clip);
  rig_expect_clip(rig, "one", clip);
  expect_steps(rig, "two", clip, "gpuadd value=3");
  expect_steps(rig, "plain", clip, "gpuabs");
  g_assert_cmpuint(rig_stat(rig, "bytes-uploaded"), ==, on_gpu() ? COUNT * SIDE * SIDE : 0);
}

static void test_blocked_branch(void) {
  g_autoptr(Rig) rig = rig_new("gpuupload ! " STATEFUL_STEPS
                               " ! tee name=t  t. ! queue ! gpudownload ! SINK name=slow "
                               "max-buffers=1  t. ! queue ! gpudownload ! SINK name=quick");
  g_autoptr(Clip) clip = clip_new(&nv12, 37, 11, 100, STATEFUL_STEPS);
  rig_push_clip(rig, clip);
  rig_expect_clip(rig, "quick", clip);
  rig_expect_clip(rig, "slow", clip);
}

/* Someone who maps a buffer between two steps, or keeps it to map later, sees that step's result. */
static void test_looking_in(void) {
  for (guint i = 0; i < 2 * (G_N_ELEMENTS(steps) + 1); i++) {
    g_autofree char *head = some_steps(0, i / 2), *tail = some_steps(i / 2, G_N_ELEMENTS(steps));
    g_autofree char *whole = some_steps(0, G_N_ELEMENTS(steps));
    g_autoptr(Rig) rig =
        rig_new("gpuupload ! %s name=middle ! %s ! gpudownload ! SINK name=sink", head, tail);
    g_autoptr(Clip) clip = clip_new(&nv12, 37, 11, 40, head);
    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func((GDestroyNotify)gst_buffer_unref);
    add_probe(rig, "middle", i % 2 ? keep : peek, i % 2 ? (gpointer)kept : clip);
    rig_push_clip(rig, clip);
    expect_steps(rig, "sink", clip, whole);
    g_assert_cmpuint(kept->len, ==, i % 2 ? 40 : 0);
    for (guint j = 0; j < kept->len; j++) ASSERT_FRAME(clip->outputs->pdata[j], kept->pdata[j]);
  }
}

static void test_writing_in_between(void) {
  g_autoptr(Rig) rig = rig_new_steps("gpuadd value=100 name=middle ! gpumultiply factor=3");
  add_probe(rig, "middle", scribble, NULL);
  g_autoptr(Frame) frame = frame_new(&(Format){VIDEO, "GRAY8"}, 8, 1);
  rig_push(rig, frame);
  for (guint i = 0; i < 8; i++) frame->planes[0].samples[i] = 21;
  rig_expect(rig, "sink", frame);
}

static void test_state_sees_dropped_buffers(void) {
  g_autoptr(Rig) rig = rig_new_steps(STATEFUL_STEPS " name=middle ! gpuadd value=0");
  add_probe(rig, "middle", drop_odd, NULL);
  g_autoptr(Clip) clip = clip_new(&nv12, 37, 11, 200, STATEFUL_STEPS);
  rig_push_clip(rig, clip);
  for (guint i = 0; i < 200; i += 2) rig_expect(rig, "sink", clip->outputs->pdata[i]);
}

static void test_segments(void) {
  static const struct {
    const char *between;
    guint64 kernels;
  } cases[] = {
      {"video/x-raw(memory:GpuflowMemory)", 1},
      {"capsfilter ! capsfilter", 1},
      {"identity", 2},
      {"queue", 2},
      {"gpudownload ! gpuupload device=cpu ! gpuabs", 1},
      {"gpuupload", 1},
      {"gpuupload device=cpu", 0},
  };
  g_autoptr(Clip) clip = clip_new(&nv12, 37, 11, 10, "gpuadd value=9 ! " STATEFUL_STEPS);
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = rig_new(
        "gpuupload name=upload batch-size=1 ! gpuadd value=9 ! %s ! first.  bin.( gpuabs name=first "
        "! " STATEFUL_STEPS " report=none name=last )  last. ! gpudownload ! SINK name=sink",
        cases[i].between);
    rig_push_clip(rig, clip);
    rig_expect_clip(rig, "sink", clip);
    if (cases[i].kernels) g_assert_cmpuint(rig_stat(rig, "kernels"), ==, 10 * cases[i].kernels);
  }
}

/* Takes the middle step out and puts it back, as an application does: from an idle probe, while buffers flow.
 */
static GstPadProbeReturn toggle_middle(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Rig *rig = data;
  GstPad *in = rig_pad(rig, "middle", "sink"), *out = rig_pad(rig, "middle", "src"),
         *last = rig_pad(rig, "last", "sink");
  if (gst_pad_is_linked(in)) {
    g_assert_true(gst_pad_unlink(pad, in) && gst_pad_unlink(out, last) &&
                  gst_pad_link(pad, last) == GST_PAD_LINK_OK);
  } else {
    g_assert_true(gst_pad_unlink(pad, last) && gst_pad_link(out, last) == GST_PAD_LINK_OK &&
                  gst_pad_link(pad, in) == GST_PAD_LINK_OK);
  }
  return GST_PAD_PROBE_REMOVE;
}

static GstPadProbeReturn stop_middle(GstPad *pad, GstPadProbeInfo *info, gpointer rig) {
  if (GST_BUFFER_PTS(info->data) != 100 * GST_MSECOND ||
      g_thread_self() != g_object_get_data(G_OBJECT(pad), "thread"))
    return GST_PAD_PROBE_OK;
  toggle_middle(rig_pad(rig, "first", "src"), info, rig);
  gst_element_set_state(rig_element(rig, "middle"), GST_STATE_NULL);
  return GST_PAD_PROBE_REMOVE;
}

/* From the stream's own thread, while the buffer that went through it is being pushed. */
static void test_stopping_a_step(void) {
  g_autoptr(Rig) rig =
      rig_new_steps("gpuadd value=1 name=first ! gpuadd value=2 name=middle ! gpuadd value=4 name=last");
  g_object_set_data(G_OBJECT(rig_pad(rig, "download", "src")), "thread", g_thread_self());
  add_probe(rig, "download", stop_middle, rig);
  g_autoptr(Frame) zero = frame_new(&(Format){AUDIO, "S8", 1}, 1, 1), expected = frame_copy(zero);
  for (guint i = 0; i < 103; i++) {
    if (i == 100) g_usleep(500000); /* so that this one is pushed by this thread */
    rig_push(rig, zero);
    expected->planes[0].samples[0] = i <= 100 ? 7 : 5;
    rig_expect(rig, "sink", expected);
  }
}

/* What the old sink said as it stopped must not stop the source. */
static void test_swapping_the_sink(void) {
  g_autoptr(Clip) clip = clip_new(&nv12, 8, 8, 3, "gpuadd value=1");
  g_autoptr(Rig) rig = rig_new("gpuupload ! gpuadd value=1 ! gpudownload name=download ! SINK name=old");
  for (guint i = 0; i < 20; i++) rig_push_clip(rig, clip);
  gst_element_set_state(rig_element(rig, "old"), GST_STATE_NULL);
  rig_push_buffer(rig, frame_to_buffer(clip->inputs->pdata[0]));
  g_autoptr(GstQuery) drain = gst_query_new_drain();
  gst_pad_peer_query(rig->src, drain);

  gst_bin_remove(GST_BIN(rig->pipeline), rig_element(rig, "old"));
  GstElement *sink = gst_parse_launch("appsink name=new sync=false async=false", NULL);
  gst_bin_add(GST_BIN(rig->pipeline), sink);
  g_assert_true(gst_element_link(rig_element(rig, "download"), sink) &&
                gst_element_sync_state_with_parent(sink));
  rig_push_clip(rig, clip);
  rig_expect_clip(rig, "new", clip);
}

static void test_relinking(void) {
  g_autoptr(Rig) rig = rig_new(
      "audiotestsrc wave=silence samplesperbuffer=1 ! audio/x-raw,format=S8,rate=1000,channels=1 ! gpuupload "
      "! gpuadd value=1 "
      "name=first ! gpuadd value=2 name=middle ! gpuadd value=4 name=last ! gpudownload ! SINK name=sink "
      "max-buffers=50");
  guint64 count = 0;
  for (guint round = 0; round < 100; round++) {
    for (guint8 sample = 0; sample != (round % 2 ? 5 : 7); count++) {
      g_autoptr(GstSample) pulled = rig_pull(rig, "sink");
      gst_buffer_extract(gst_sample_get_buffer(pulled), 0, &sample, 1);
      g_assert_true(sample == 5 || sample == 7);
      g_assert_cmpuint(GST_BUFFER_PTS(gst_sample_get_buffer(pulled)), ==, count * GST_MSECOND);
    }
    gst_pad_add_probe(rig_pad(rig, "first", "src"), GST_PAD_PROBE_TYPE_IDLE, toggle_middle, rig, NULL);
  }
}

int main(int argc, char **argv) {
  rig_init(&argc, &argv);
  g_test_add_func("/branches/tee", test_tee);
  g_test_add_func("/branches/tee-uploads-once", test_tee_uploads_once);
  g_test_add_func("/branches/blocked-branch", test_blocked_branch);
  g_test_add_func("/branches/looking-in", test_looking_in);
  g_test_add_func("/branches/writing-in-between", test_writing_in_between);
  g_test_add_func("/branches/state-sees-dropped-buffers", test_state_sees_dropped_buffers);
  g_test_add_func("/branches/segments", test_segments);
  g_test_add_func("/branches/relinking", test_relinking);
  g_test_add_func("/branches/stopping-a-step", test_stopping_a_step);
  g_test_add_func("/branches/swapping-the-sink", test_swapping_the_sink);
  return g_test_run();
}
