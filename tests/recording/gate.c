/* What gpugate passes. */
#include <gst/audio/audio.h>

#include "feed.h"

#define NONE GST_CLOCK_TIME_NONE

static void end_both(Rig *rig) {
  rig_end(rig);
  rig_end(rig->second);
}

static void test_rolls(void) {
  static const struct {
    const char *properties;
    guint gop;
    const char *frames;
  } cases[] = {
      {"", 1, "|30-80 |100-149"},
      {"pre-roll=0 post-roll=0", 1, "|50-60 |120-140"},
      {"pre-roll=0.25 post-roll=0.55", 1, "|47-65 |117-145"},
      {"pre-roll=0.25 post-roll=0.55", 20, "|40-65 |100-145"},
      {"pre-roll=0.25 post-roll=0.55", 60, "|0-145"}, /* the second needs keyframe 60 */
      {"pre-roll=60 post-roll=0", 1, "|0-140"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = gate_new(cases[i].properties, cases[i].gop > 1 ? CODED_CAPS : RAW_CAPS);
    push_frames(rig, 0, 149, cases[i].gop);
    say_event(rig, 5, 6);
    say_event(rig, 12, 14);
    end_both(rig);
    ASSERT_FRAMES(rig, cases[i].frames);
  }
}

/* An open GOP: frames 4 and 5 follow keyframe 6, and need frame 3 as well. */
static void test_reordered(void) {
  static const guint order[] = {0, 3, 1, 2, 6, 4, 5, 9, 7, 8, 12, 10, 11};
  static const struct {
    double start, end;
    const char *frames;
  } cases[] = {{0.1, 0.1, "|0 3 1"},
               {0.4, 0.4, "|0 3 1-2 6 4"},
               {0.7, 0.8, "|6 9 7-8"},
               {0.9, 0.9, "|6 9 7-8"},
               {1.2, 1.2, "|12"}};
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = gate_new("pre-roll=0 post-roll=0", CODED_CAPS);
    say_event(rig, cases[i].start, cases[i].end);
    rig_end(rig->second);
    for (gsize j = 0; j < G_N_ELEMENTS(order); j++) push_frames(rig, order[j], order[j], 6);
    rig_end(rig);
    ASSERT_FRAMES(rig, cases[i].frames);
  }
}

static void test_missing_timestamps(void) {
  for (int has_dts = 0; has_dts < 2; has_dts++) {
    g_autoptr(Rig) rig = gate_new("pre-roll=0.3 post-roll=0.2", CODED_CAPS);
    GstSegment bytes;
    gst_segment_init(&bytes, GST_FORMAT_BYTES);
    if (!has_dts) gst_pad_push_event(rig->src, gst_event_new_segment(&bytes));
    for (guint i = 0; i < 40; i++) {
      GstBuffer *buffer = new_frame(i);
      buffer->dts = has_dts ? buffer->pts : NONE;
      buffer->pts = buffer->duration = NONE;
      if (i % 5) GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DELTA_UNIT);
      gst_pad_push(rig->src, buffer);
    }
    say_event(rig, 2, 2.5);
    end_both(rig);
    ASSERT_FRAMES(rig, "|15-27");
  }
}

/* The two pads agree in running time alone. */
static void test_segments(void) {
  g_autoptr(Rig) rig = gate_new("pre-roll=0.1 post-roll=0.1", RAW_CAPS);
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.start = 10 * GST_SECOND;
  gst_pad_push_event(rig->src, gst_event_new_segment(&segment));
  segment.start = 50 * GST_SECOND, segment.time = 70 * GST_SECOND, segment.base = GST_SECOND;
  gst_pad_push_event(rig->second->src, gst_event_new_segment(&segment));
  push_frames(rig, 100, 140, 1);
  say(rig, 51 * GST_SECOND, "{\"event\":\"start\",\"time\":null}\n");
  say(rig, 52 * GST_SECOND, "{\"event\":\"end\",\"time\":71.5}\n");
  end_both(rig);
  ASSERT_FRAMES(rig, "|119-126");
}

static void test_time_jumps_back(void) {
  g_autoptr(Rig) rig = gate_new("pre-roll=0.2 post-roll=0", RAW_CAPS);
  for (guint lap = 0; lap < 2; lap++) {
    for (guint i = 0; i < 50; i++) {
      push_frames(rig, i, i, 1);
      if (i != (lap ? 10 : 40))
        say_gap(rig, i * TICK);
      else
        say(rig, i * TICK, "{\"event\":\"start\"}\n{\"event\":\"end\"}\n");
    }
  }
  for (guint i = 0; i < 6; i++) expect_frame(rig, i < 3 ? 38 + i : 5 + i);
  end_both(rig);
  ASSERT_FRAMES(rig, "");
}

static void test_lines(void) {
  const char *text =
      "\xef\xbb\xbf\r\n{\"element\":\"lamp\",\"time\":0.0,\"min\":[1]}\r\n"
      "{\"element\":\"a\",\"event\":\"end\",\"time\":0.2}\n"
      "{\"element\":\"a\",\"event\":\"update\",\"time\":0.5}\n"
      "{\"element\":\"a\",\"zone\":\"\\\"[\",\"event\":\"start\",\"time\":1}\r\n"
      "{\"element\":\"a\",\"zone\":\"y\",\"event\":\"start\",\"time\":1.2}\n"
      "{\"element\":\"a\",\"zone\":\"\\\"[\",\"event\":\"end\",\"time\":1.5}\n"
      "{\"element\":\"b\",\"zone\":\"y\",\"event\":\"end\",\"time\":1.6}\n"
      "{\"element\":\"a\",\"zone\":\"y\",\"event\":\"end\",\"time\":2}";
  for (gsize step = 1; step < 1000; step *= 9) {
    g_autoptr(Rig) rig = gate_new("pre-roll=0 post-roll=0", RAW_CAPS);
    push_frames(rig, 0, 30, 1);
    for (gsize at = 0; at < strlen(text); at += step) {
      g_autofree char *part = g_strndup(text + at, step);
      g_assert_cmpint(say(rig, NONE, part), ==, GST_FLOW_OK);
    }
    end_both(rig);
    ASSERT_FRAMES(rig, "|10-20");
  }
}

static void test_malformed_lines(void) {
  g_autofree char *brackets = g_strnfill(100000, '[');
  g_autofree char *hidden = g_strconcat("{\"a\":'\"',\"b\":", brackets, NULL);
  const char *cases[][2] = {
      {"motion %s \xff", "Line 2 on the control pad is not a JSON object: 'motion %s *gpuevents*"},
      {"[1]", "*not a JSON object*"},
      {brackets, "*not a JSON object*"},
      {hidden, "*not a JSON object*"},
      {"{\"event\":\"start\",\"time\":1}{\"event\":\"end\",\"time\":2}", "*not a JSON object*"},
      {"{\"event\":\"start\",\"time\":\"noon\"}", "*time that is not in seconds*"},
      {"{\"event\":\"start\",\"time\":1e300}", "*time that is not in seconds*"},
      {"{\"event\":\"start\",\"time\":1,\"hold\":-1}", "*hold that is not in seconds*"},
      {"{\"event\":\"start\"}", "*neither a time nor a timestamp*"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = gate_new("", RAW_CAPS);
    g_autofree char *text = g_strdup_printf("{}\n%s\n", cases[i][0]);
    g_assert_cmpint(say(rig, NONE, text), ==, GST_FLOW_ERROR);
    rig_expect_error(rig, cases[i][1]);
  }
}

/* Frames leave while the event is open, but none that its end might disown. */
static void test_hold(void) {
  g_autoptr(Rig) rig = gate_new("pre-roll=0 post-roll=0.2", RAW_CAPS);
  push_frames(rig, 0, 60, 1);
  say(rig, 10 * TICK, "{\"event\":\"start\",\"time\":1,\"hold\":2}\n");
  say_gap(rig, 40 * TICK);
  for (guint i = 10; i <= 22; i++) expect_frame(rig, i);
  say(rig, 41 * TICK, "{\"element\":\"lamp\"}\n");
  say(rig, 41 * TICK, "{\"event\":\"end\",\"time\":2}\n");
  end_both(rig);
  ASSERT_FRAMES(rig, "");
}

static void test_control_ends_first(void) {
  g_autoptr(Rig) rig = gate_new("pre-roll=0", RAW_CAPS);
  say(rig, NONE, "{\"event\":\"start\",\"time\":1}\n");
  rig_end(rig->second);
  push_frames(rig, 0, 90, 1);
  rig_end(rig);
  ASSERT_FRAMES(rig, "|10-90");
}

static void test_live_properties(void) {
  g_autoptr(Rig) rig = gate_new("pre-roll=0 post-roll=0", RAW_CAPS);
  push_frames(rig, 0, 60, 1);
  say_event(rig, 1, 1);
  expect_frame(rig, 10);
  say_event(rig, 3, 3);
  expect_frame(rig, 30);
  g_object_set(rig_element(rig, "gate"), "pre-roll", 0.3, NULL);
  say_event(rig, 5, 5);
  end_both(rig);
  ASSERT_FRAMES(rig, "|47-50");
}

static void test_new_caps(void) {
  g_autoptr(Rig) rig = gate_new("pre-roll=0.1 post-roll=0", RAW_CAPS);
  push_frames(rig, 0, 9, 1);
  rig_set_caps(rig, gst_caps_from_string("video/x-raw,format=GRAY16_LE,width=2,height=1"));
  push_frames(rig, 10, 19, 1);
  say_event(rig, 1, 1);
  for (gint expected = 4; expected >= 2; expected -= 2) {
    g_autoptr(GstSample) sample = rig_pull(rig, "sink");
    gint width = 0;
    gst_structure_get_int(gst_caps_get_structure(gst_sample_get_caps(sample), 0), "width", &width);
    g_assert_cmpint(width, ==, expected);
  }
}

static void test_planar_signal(void) {
  g_autoptr(Rig) rig =
      gate_new("pre-roll=0.1 post-roll=0", "audio/x-raw,format=U8,rate=10,channels=3,layout=non-interleaved");
  rig_push_buffer(rig, gst_buffer_new_memdup("abcdeABCDE01234", 15));
  say_event(rig, 0.2, 0.3);
  g_autoptr(GstSample) sample = rig_pull(rig, "sink");
  GstBuffer *buffer = gst_sample_get_buffer(sample);
  GstAudioBuffer audio;
  g_assert_true(gst_audio_buffer_map(&audio, &gst_buffer_get_audio_meta(buffer)->info, buffer, GST_MAP_READ));
  g_assert_cmpmem(audio.planes[2], 2, "12", 2);
  gst_audio_buffer_unmap(&audio);
}

static void test_broken_frame(void) {
  g_autoptr(Rig) rig = gate_new("", "audio/x-raw,format=U8,rate=10,channels=3,layout=interleaved");
  g_assert_cmpint(gst_pad_push(rig->src, new_frame(0)), ==, GST_FLOW_ERROR);
  rig_expect_error(rig, "*4 bytes ends in the middle of a frame of 3*");
}

static void test_device_memory(void) {
  g_autoptr(Rig) rig = rig_new(
      "identity name=second ! gate.control gpuupload ! gpuadd value=100 ! gpugate name=gate pre-roll=0.2 "
      "post-roll=0 ! gpuadd value=1 ! gpudownload ! SINK name=sink");
  begin_stream(rig, RAW_CAPS);
  begin_control(rig);
  push_frames(rig, 0, 30, 1);
  say_event(rig, 1, 2);
  end_both(rig);
  ASSERT_FRAMES(rig, "|109-121");
}

int main(int argc, char **argv) {
  feed_init(&argc, &argv);
  g_test_add_func("/gate/rolls", test_rolls);
  g_test_add_func("/gate/reordered", test_reordered);
  g_test_add_func("/gate/missing-timestamps", test_missing_timestamps);
  g_test_add_func("/gate/segments", test_segments);
  g_test_add_func("/gate/time-jumps-back", test_time_jumps_back);
  g_test_add_func("/gate/lines", test_lines);
  g_test_add_func("/gate/malformed-lines", test_malformed_lines);
  g_test_add_func("/gate/hold", test_hold);
  g_test_add_func("/gate/control-ends-first", test_control_ends_first);
  g_test_add_func("/gate/live-properties", test_live_properties);
  g_test_add_func("/gate/new-caps", test_new_caps);
  g_test_add_func("/gate/planar-signal", test_planar_signal);
  g_test_add_func("/gate/broken-frame", test_broken_frame);
  g_test_add_func("/gate/device-memory", test_device_memory);
  return g_test_run();
}
