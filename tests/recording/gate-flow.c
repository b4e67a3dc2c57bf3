/* How gpugate gets on with its neighbours: threads, pools, states and seeks. */
#include "feed.h"

/* About 30 of the tests' frames, with what the gate counts for each. */
#define SMALL "max-bytes=16000 "

static gpointer push_many(gpointer data) {
  Rig *rig = data;
  guint i = 0;
  while (i < 250 && gst_pad_push(rig->src, new_frame(i)) == GST_FLOW_OK) i++;
  if (i == 250) rig_end(rig);
  return GUINT_TO_POINTER(i);
}

static void expect_no_warning(Rig *rig) {
  g_assert_null(gst_bus_pop_filtered(GST_ELEMENT_BUS(rig->pipeline), GST_MESSAGE_WARNING));
}

static void test_waits_for_control(void) {
  g_autoptr(Rig) rig = gate_new(SMALL "pre-roll=1 post-roll=0", RAW_CAPS);
  GThread *thread = g_thread_new("stream", push_many, rig);
  g_usleep(50000);
  for (guint i = 0; i < 250; i++) {
    say_gap(rig, i * TICK);
    if (i % 100 == 20) say_event(rig, i / 10., i / 10. + 0.5);
    g_usleep(100);
  }
  rig_end(rig->second);
  g_thread_join(thread);
  ASSERT_FRAMES(rig, "|10-25 |110-125 |210-225");
  expect_no_warning(rig);
}

/* Waiting would hang, so the oldest frames go. That is worth a warning only once they are missed. */
static void test_one_thread(void) {
  g_autoptr(Rig) rig = gate_new(SMALL "pre-roll=1 post-roll=0", RAW_CAPS);
  push_frames(rig, 0, 99, 1);
  say_event(rig, 9, 9);
  for (guint i = 80; i <= 90; i++) expect_frame(rig, i);
  expect_no_warning(rig);
  push_frames(rig, 100, 199, 1);
  say_event(rig, 12, 19);
  g_autoptr(GstMessage) message = wait_for(rig, GST_MESSAGE_WARNING);
  g_autoptr(GError) warning = NULL;
  gst_message_parse_warning(message, &warning, NULL);
  g_assert_nonnull(strstr(warning->message, "Raise max-bytes"));
}

/* The frames share their memory, but each counts as 40 MB. */
static void test_large_pre_roll(void) {
  g_autoptr(Rig) rig = gate_new("post-roll=0", RAW_CAPS);
  g_autoptr(GstMemory) padding = gst_allocator_alloc(NULL, 40 << 20, NULL);
  for (guint i = 0; i < 60; i++) {
    GstBuffer *frame = new_frame(i);
    gst_buffer_append_memory(frame, gst_memory_ref(padding));
    g_assert_cmpint(gst_pad_push(rig->src, frame), ==, GST_FLOW_OK);
  }
  say_event(rig, 5.5, 5.5);
  for (guint i = 35; i <= 55; i++) {
    g_autoptr(GstSample) sample = rig_pull(rig, "sink");
    g_assert_cmpuint(GST_BUFFER_PTS(gst_sample_get_buffer(sample)), ==, i * TICK);
  }
  expect_no_warning(rig);
}

/* Control has a thread of its own, but can only move when the stream does. */
static void test_control_needs_the_stream(void) {
  g_autoptr(Rig) rig = rig_new("tee name=t ! gpugate name=gate " SMALL
                               "pre-roll=20 ! SINK name=sink "
                               "t. ! queue ! gpuupload ! gpuevents ! gate.control");
  begin_stream(rig, RAW_CAPS);
  push_many(rig);
  ASSERT_FRAMES(rig, "");
}

static void test_unlinked_control(void) {
  g_autoptr(GPtrArray) samples =
      collect("videotestsrc num-buffers=50 ! " RAW_CAPS " ! gate.sink gpugate name=gate " SMALL);
  g_assert_cmpuint(samples->len, ==, 0);
}

static void test_small_pool(void) {
  static const char *const steps[] = {"identity", "gpuupload"};
  for (gsize i = 0; i < G_N_ELEMENTS(steps); i++) {
    g_autoptr(Rig) rig = rig_new(
        "identity name=second ! gate.control %s ! gpugate name=gate post-roll=0 ! SINK name=sink", steps[i]);
    begin_stream(rig, RAW_CAPS);
    begin_control(rig);
    g_autoptr(GstBufferPool) pool = gst_buffer_pool_new();
    GstStructure *config = gst_buffer_pool_get_config(pool);
    gst_buffer_pool_config_set_params(config, NULL, 4, 2, 2);
    g_assert_true(gst_buffer_pool_set_config(pool, config) && gst_buffer_pool_set_active(pool, TRUE));
    for (guint number = 0; number < 50; number++) {
      GstBuffer *buffer;
      g_assert_cmpint(gst_buffer_pool_acquire_buffer(pool, &buffer, NULL), ==, GST_FLOW_OK);
      gst_buffer_memset(buffer, 0, number, 4);
      buffer->pts = number * TICK;
      gst_pad_push(rig->src, buffer);
    }
    say_event(rig, 3, 4);
    rig_end(rig);
    rig_end(rig->second);
    ASSERT_FRAMES(rig, "|10-40");
    gst_buffer_pool_set_active(pool, FALSE);
  }
}

static void reach(Rig *rig, GstState state) {
  gst_element_set_state(rig->pipeline, state);
  g_assert_cmpint(gst_element_get_state(rig->pipeline, NULL, NULL, 120 * GST_SECOND), ==,
                  GST_STATE_CHANGE_SUCCESS);
}

static void test_prerolls(void) {
  g_autoptr(Rig) rig = rig_new(CONTROLLED_GATE "! fakesink");
  begin_stream(rig, RAW_CAPS);
  push_frames(rig, 0, 0, 1);
  reach(rig, GST_STATE_PLAYING);
  reach(rig, GST_STATE_PAUSED);
  reach(rig, GST_STATE_PLAYING);
}

static GstPadProbeReturn keep_gap(GstPad *pad, GstPadProbeInfo *info, gpointer gaps) {
  if (GST_EVENT_TYPE(info->data) == GST_EVENT_GAP) g_ptr_array_add(gaps, gst_event_ref(info->data));
  return GST_PAD_PROBE_OK;
}

/* They cover what is dropped, but not for ever if downstream hoards them, as an encoder does. */
static void test_gaps(void) {
  g_autoptr(GPtrArray) gaps = g_ptr_array_new_with_free_func((GDestroyNotify)gst_event_unref);
  g_autoptr(Rig) rig = gate_new("", RAW_CAPS);
  gst_pad_add_probe(rig_pad(rig, "gate", "src"), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, keep_gap, gaps, NULL);
  rig_end(rig->second);
  push_frames(rig, 0, 4999, 1);
  rig_end(rig);
  ASSERT_FRAMES(rig, "");
  g_assert_cmpuint(gaps->len, <, 1100);
  GstClockTime position = 0, timestamp, duration;
  for (guint i = 0; i < gaps->len; i++, position += duration) {
    gst_event_parse_gap(gaps->pdata[i], &timestamp, &duration);
    g_assert_cmpuint(timestamp, ==, position);
  }
  g_assert_cmpuint(position, >=, 90 * GST_SECOND);
}

static void test_latency(void) {
  g_autoptr(Rig) rig = launch("videotestsrc is-live=true ! " RAW_CAPS
                              " ! tee name=t ! gpugate name=gate pre-roll=3 ! fakesink "
                              "t. ! gpuupload ! gpuevents ! gate.control");
  reach(rig, GST_STATE_PLAYING);
  g_autoptr(GstQuery) query = gst_query_new_latency();
  g_assert_true(gst_pad_query(rig_pad(rig, "gate", "src"), query));
  gboolean is_live;
  GstClockTime least;
  gst_query_parse_latency(query, &is_live, &least, NULL);
  g_assert_true(is_live);
  g_assert_cmpuint(least, >=, 3 * GST_SECOND + TICK);
}

static void test_flush(void) {
  for (int pads = 1; pads < 4; pads++) {
    g_autoptr(Rig) rig = gate_new("pre-roll=0.5 post-roll=0", RAW_CAPS);
    push_frames(rig, 0, 0, 1);
    say(rig, 0, "{\"event\":\"start\",\"time\":0}\n");
    expect_frame(rig, 0);
    if (pads & 1) push_frames(rig, 1, 40, 1), rig_flush(rig), begin_stream(rig, RAW_CAPS);
    if (pads & 2) rig_flush(rig->second), begin_control(rig);
    push_frames(rig, 1, 40, 1);
    say_event(rig, 3, 3);
    rig_end(rig);
    rig_end(rig->second);
    ASSERT_FRAMES(rig, "|25-30");
  }
}

static void test_caps_outlast_flush(void) {
  g_autoptr(Rig) rig = gate_new("", RAW_CAPS);
  push_frames(rig, 0, 0, 1);
  begin_stream(rig, CODED_CAPS);
  rig_flush(rig);
  begin_stream(rig, CODED_CAPS);
  push_frames(rig, 0, 0, 1);
  say_event(rig, 0, 0);
  g_autoptr(GstSample) sample = rig_pull(rig, "sink");
  g_assert_true(gst_caps_is_equal(gst_sample_get_caps(sample), rig->caps));
}

/* With one source for both pads, and with one each. */
static void test_seek(void) {
  static const char *const sources[] = {"t.", "videotestsrc ! " RAW_CAPS};
  for (gsize i = 0; i < G_N_ELEMENTS(sources); i++) {
    g_autofree char *line =
        g_strdup_printf("videotestsrc ! " RAW_CAPS " ! tee name=t ! gpugate name=gate " SMALL
                        "! fakesink %s ! gpuupload ! gpuevents ! gate.control",
                        sources[i]);
    g_autoptr(Rig) rig = launch(line);
    reach(rig, GST_STATE_PLAYING);
    for (guint second = 5; second < 10; second++)
      g_assert_true(
          gst_element_seek_simple(rig->pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, second * GST_SECOND));
    g_assert_true(gst_element_seek(rig->pipeline, 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET,
                                   20 * GST_SECOND, GST_SEEK_TYPE_SET, 30 * GST_SECOND));
    gst_message_unref(wait_for(rig, GST_MESSAGE_EOS));
    g_autoptr(GstEvent) event =
        gst_pad_get_sticky_event(rig_pad(rig, "gate", "control"), GST_EVENT_SEGMENT, 0);
    const GstSegment *segment;
    gst_event_parse_segment(event, &segment);
    g_assert_cmpuint(segment->start, ==, 20 * GST_SECOND);
  }
}

/* The stream waits at a full gate: for control, or for a sink that takes nothing. */
static void test_stops_when_full(void) {
  for (int is_open = 0; is_open < 2; is_open++) {
    g_autoptr(Rig) rig = rig_new(CONTROLLED_GATE SMALL "! SINK max-buffers=1");
    for (int run = 0; run < 2; run++) {
      gst_clear_caps(&rig->caps), gst_clear_caps(&rig->second->caps);
      gst_element_set_state(rig->pipeline, GST_STATE_PLAYING);
      begin_stream(rig, RAW_CAPS);
      begin_control(rig);
      if (is_open) say_event(rig, 0, 100);
      GThread *thread = g_thread_new("stream", push_many, rig);
      g_usleep(20000);
      reach(rig, GST_STATE_NULL);
      g_assert_cmpuint(GPOINTER_TO_UINT(g_thread_join(thread)), <, 40);
    }
  }
}

int main(int argc, char **argv) {
  feed_init(&argc, &argv);
  g_test_add_func("/gate/waits-for-control", test_waits_for_control);
  g_test_add_func("/gate/one-thread", test_one_thread);
  g_test_add_func("/gate/large-pre-roll", test_large_pre_roll);
  g_test_add_func("/gate/control-needs-the-stream", test_control_needs_the_stream);
  g_test_add_func("/gate/unlinked-control", test_unlinked_control);
  g_test_add_func("/gate/small-pool", test_small_pool);
  g_test_add_func("/gate/prerolls", test_prerolls);
  g_test_add_func("/gate/gaps", test_gaps);
  g_test_add_func("/gate/latency", test_latency);
  g_test_add_func("/gate/flush", test_flush);
  g_test_add_func("/gate/caps-outlast-flush", test_caps_outlast_flush);
  g_test_add_func("/gate/seek", test_seek);
  g_test_add_func("/gate/stops-when-full", test_stops_when_full);
  return g_test_run();
}
