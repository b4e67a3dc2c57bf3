/* Signal elements in a stream: their caps, their refusals, their latency, changes while playing, and time
 * that goes on. */
#include <math.h>

#include "take.h"

static const Format mono = {AUDIO, "F32LE", 1};

static void test_caps(void) {
  static const struct {
    Format format;
    const char *steps, *caps;
  } cases[] = {
      {{AUDIO, "S16LE", 3},
       "gpufir high=400 decimate=8",
       "audio/x-raw,format=F32LE,rate=1000,channels=3,channel-mask=(bitmask)0"},
      {{PLANAR_AUDIO, "U8", 2},
       "gpurms complex=true",
       "audio/x-raw,format=F32LE,rate=8000,channels=1,layout=non-interleaved"},
      {{AUDIO, "S24LE", 3},
       "gpuspectrum size=64",
       "other/tensors,types=float32,dimensions=(string)33:3,framerate=250/1"},
      {{AUDIO, "U8", 2},
       "gpuspectrum size=64 complex=true average=3",
       "other/tensors,dimensions=(string)64:1,framerate=250/3"},
      {{AUDIO, "U8", 2},
       "gpuspectrum size=64 output=picture",
       "video/x-raw,format=RGBx,width=800,height=512,framerate=250/9"},
      {{TENSOR_SIGNAL, "int16", 1},
       "gpufir high=400 decimate=4",
       "other/tensors,types=float32,dimensions=(string)50,framerate=30/1"},
      {{TENSOR_SIGNAL, "int16", 1},
       "gpuspectrum size=100 overlap=0",
       "other/tensors,dimensions=(string)51:1,framerate=60/1"},
  };
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Frame) signal = frame_new(&cases[i].format, 200, 1);
    g_autoptr(Take) take = take_new("", cases[i].steps, signal, 200);
    g_autoptr(GstCaps) expected = gst_caps_from_string(cases[i].caps);
    g_assert_true(gst_caps_is_subset(take->caps, expected));
  }
}

static void test_refusals(void) {
  static const char *const cases[][2] = {
      {"gpufir", "*\"taps\" is empty*"},
      {"gpufir taps=<1> high=5", "*\"taps\"*not both*"},
      {"gpufir high=4001", "*\"high\" is 4001 Hz*4000 Hz*"},
      {"gpufir low=4000", "*\"low\" is 4000 Hz*"},
      {"gpufir low=900 high=800", "*\"low\"*below \"high\"*"},
      {"gpufir low=900 length=128", "*odd \"length\"*"},
      {"gpufir low=1 high=2 length=9", "*\"length\" of 9 is too short*"},
      {"gpufir high=9 decimate=3", "*\"decimate\"*8000 Hz*"},
      {"gpurms complex=true", "*\"complex\"*has 9*"},
      {"gpurms window=16777216", "*\"window\"*limit*"},
      {"gpuspectrum complex=true", "*\"complex\"*has 9*"},
      {"gpuspectrum size=202", "*\"size\" is 202*try 256*"},
      {"gpuspectrum size=1048576 average=65536", "*\"average\"*limit*"},
      {"gpuspectrum output=picture low=5000 high=6000", "*\"low\" and \"high\"*from 0 to 4000 Hz*"},
      {"gpuchangedetect method=energy complex=true", "*\"complex\"*has 9*"},
      {"gpuchangedetect method=energy long-window=100", "*\"short-window\"*\"long-window\"*"},
      {"gpuspectrum ! audio/x-raw(memory:GpuflowMemory)", "*Downstream does not take*other/tensors*"},
      {"gpuspectrum ! gpufir taps=<1>", "*takes signals*"},
      {"gpuspectrum ! gpuchangedetect method=energy", "*needs a signal*"},
  };
  g_autoptr(Frame) signal = frame_new(&(Format){AUDIO, "S16LE", 9}, 1, 1);
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = rig_new_steps(cases[i][0]);
    rig_set_caps(rig, frame_caps(signal));
    rig_push_buffer(rig, frame_to_buffer(signal));
    rig_expect_error(rig, cases[i][1]);
  }
}

static Frame *new_tone(double frequency) {
  Frame *tone = frame_new(&mono, 4096, 1);
  for (int i = 0; i < tone->width; i++)
    tone->planes[0].samples[i] = (float)sin(2 * G_PI * frequency * i / RATE);
  return tone;
}

static void test_levels(void) {
  static const double gains[][3] = {
      {100, 0, 0.002}, {1000, 0.5, 0.01}, {1500, 1, 0.002}, {2000, 0.5, 0.01}, {2250, 0, 0.002}};
  for (guint i = 0; i < G_N_ELEMENTS(gains); i++) {
    g_autoptr(Frame) tone = new_tone(gains[i][0]);
    g_autoptr(Take) take = take_new("", "gpufir low=1000 high=2000 ! gpurms window=800", tone, 0);
    g_assert_cmpfloat_with_epsilon(value_at(take->values, 4095) * G_SQRT2, gains[i][1], gains[i][2]);
  }
  g_autoptr(Frame) tone = new_tone(1000);
  g_autoptr(Take) take = take_new("", "gpuspectrum", tone, 0);
  g_assert_cmpfloat_with_epsilon(value_at(take->values, 512), 1, 1e-5);
}

static void test_changes_while_playing(void) {
  g_autoptr(Frame) ramp = frame_new(&mono, 12, 1);
  for (int i = 0; i < ramp->width; i++) ramp->planes[0].samples[i] = i + 1;
  g_autoptr(Rig) rig = rig_new_steps("gpufir name=fir taps=<1,0>");
  push_frames(rig, ramp, 0, 3);
  gst_util_set_object_arg(G_OBJECT(rig_element(rig, "fir")), "taps", "<0,10>");
  push_frames(rig, ramp, 3, 2);
  g_object_set(rig_element(rig, "fir"), "decimate", 2, NULL);
  push_frames(rig, ramp, 5, 7);
  rig_end(rig);
  g_autoptr(Take) take = take_read(rig);
  const double expected[] = {1, 2, 3, 30, 40, 60, 80, 100};
  g_assert_cmpmem(take->values->data, take->values->len * sizeof(double), expected, sizeof expected);
  g_assert_cmpuint(g_array_index(take->times, GstClockTime, 2), ==, time_of(6));
}

static void test_flush_restarts(void) {
  g_autoptr(Frame) tone = new_tone(700);
  const char *steps = "gpufir high=900 decimate=2 ! gpuspectrum size=256";
  g_autoptr(Take) fresh = take_new("", steps, tone, 100);
  g_autoptr(Rig) rig = rig_new_steps(steps);
  push_frames(rig, tone, 1000, 333);
  rig_flush(rig);
  push_cut(rig, tone, 100);
  g_autoptr(Take) take = take_read(rig);
  g_assert_cmpuint(take->values->len, ==, fresh->values->len);
  for (guint i = 0; i < take->values->len; i++)
    g_assert_cmpfloat_with_epsilon(value_at(take->values, i), value_at(fresh->values, i), 1e-5);
}

static void test_other_reports_keep_windows(void) {
  g_autoptr(Frame) tone = new_tone(700);
  g_autoptr(Rig) rig = rig_new_steps("gpuspectrum name=spectrum size=256");
  push_frames(rig, tone, 0, 500);
  g_object_set(rig_element(rig, "spectrum"), "report", 1, "detrend", FALSE, NULL);
  push_frames(rig, tone, 500, 524);
  rig_end(rig);
  g_autoptr(Take) take = take_read(rig);
  g_assert_cmpuint(take->times->len, ==, 7);
  for (guint i = 0; i < 7; i++)
    g_assert_cmpuint(g_array_index(take->times, GstClockTime, i), ==, time_of(128L * i));
}

static void test_small_tone_on_offset(void) {
  g_autoptr(Frame) tone = frame_new(&(Format){AUDIO, "S32LE", 1}, 256, 1);
  for (int i = 0; i < tone->width; i++)
    tone->planes[0].samples[i] = (1 << 30) + round(10 * sin(G_PI * i / 2));
  g_autoptr(Take) take = take_new("", "gpuspectrum size=256", tone, 0);
  g_assert_cmpfloat_with_epsilon(value_at(take->values, 64), 10, 1e-4);
}

/* The first spectrum takes longer than the other branch's queue holds. */
static void test_prerolls_behind_tee(void) {
  g_autoptr(Rig) rig = rig_new(
      "audiotestsrc num-buffers=200 ! tee name=t ! queue ! fakesink "
      "t. ! queue ! gpuupload ! gpuspectrum size=131072 ! gpudownload ! appsink name=sink sync=false");
  g_autoptr(GstSample) sample = rig_pull(rig, "sink");
  g_assert_cmpuint(gst_buffer_get_size(gst_sample_get_buffer(sample)), ==, 65537 * sizeof(float));
}

static void test_silence_becomes_sound(void) {
  g_autoptr(Rig) rig = rig_new(
      "audiotestsrc wave=silence num-buffers=1 ! audio/x-raw,format=F32LE ! gpuupload ! "
      "gpuadd value=0.25 ! gpudownload ! audioconvert ! audio/x-raw,format=F64LE ! SINK name=sink");
  g_autoptr(GstSample) sample = rig_pull(rig, "sink");
  g_assert_cmpint(gst_buffer_memcmp(gst_sample_get_buffer(sample), 0, &(double){0.25}, sizeof(double)), ==,
                  0);
}

static void test_latency(void) {
  g_autoptr(Rig) rig = rig_new(
      "audiotestsrc is-live=true samplesperbuffer=80 ! audio/x-raw,rate=8000 ! gpuupload name=upload ! "
      "gpuspectrum size=800 ! gpudownload name=download ! SINK name=sink");
  g_autoptr(GstSample) sample = rig_pull(rig, "sink");
  GstClockTime least[2];
  for (guint i = 0; i < 2; i++) {
    g_autoptr(GstQuery) query = gst_query_new_latency();
    g_assert_true(gst_pad_query(rig_pad(rig, i ? "download" : "upload", "src"), query));
    gst_query_parse_latency(query, NULL, &least[i], NULL);
  }
  g_assert_cmpuint(least[1] - least[0], ==, time_of(799) - time_of(0));
}

/* With no timestamps, at a rate whose frames are no whole number of nanoseconds. Only the very last frame is
 * not 0. */
static GstClockTime time_of_last_frame(const char *steps, guint64 n_buffers, gsize frames) {
  g_autoptr(Rig) rig = rig_new("gpuupload ! %s ! gpuchangedetect ! gpuevents ! SINK name=sink", steps);
  g_autoptr(GstBuffer) zeros = gst_buffer_new_wrapped(g_malloc0(frames), frames),
                       last = gst_buffer_copy_deep(zeros);
  gst_buffer_memset(last, frames - 1, 100, 1);
  rig_set_caps(rig, gst_caps_from_string("audio/x-raw,format=S8,channels=1,layout=interleaved,rate=7001"));
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_BYTES);
  gst_pad_push_event(rig->src, gst_event_new_segment(&segment));
  for (guint64 i = 1; i <= n_buffers; i++)
    g_assert_cmpint(gst_pad_push(rig->src, gst_buffer_ref(i < n_buffers ? zeros : last)), ==, GST_FLOW_OK);
  rig_end(rig);
  g_autoptr(GstSample) line = rig_pull(rig, "sink");
  g_autoptr(GstMessage) message = gst_bus_pop_filtered(GST_ELEMENT_BUS(rig->pipeline), GST_MESSAGE_ELEMENT);
  return g_value_get_uint64(gst_structure_get_value(gst_message_get_structure(message), "stream-time"));
}

static void test_no_drift(void) {
  for (gsize frames = 2; frames <= 6; frames++)
    g_assert_cmpuint(time_of_last_frame("gpuabs", 60000 / frames, frames), ==, llround(59999 * 1e9 / 7001));
}

/* Eight days, and more than 2^32 frames. */
static void test_week(void) {
  if (!g_test_slow()) {
    g_test_skip("needs -m slow");
    return;
  }
  const GstClockTime time =
      time_of_last_frame("gpufir taps=<1,1> ! gpurms window=7 ! gpuaverage frames=3", 4700, 1 << 20);
  g_assert_cmpfloat_with_epsilon((double)time, ((double)(4700L << 20) - 1) * 1e9 / 7001, 1.5);
}

int main(int argc, char **argv) {
  rig_init_in_folder(&argc, &argv);
  g_test_add_func("/streams/caps", test_caps);
  g_test_add_func("/streams/refusals", test_refusals);
  g_test_add_func("/streams/levels", test_levels);
  g_test_add_func("/streams/changes-while-playing", test_changes_while_playing);
  g_test_add_func("/streams/flush-restarts", test_flush_restarts);
  g_test_add_func("/streams/other-reports-keep-windows", test_other_reports_keep_windows);
  g_test_add_func("/streams/small-tone-on-offset", test_small_tone_on_offset);
  g_test_add_func("/streams/prerolls-behind-tee", test_prerolls_behind_tee);
  g_test_add_func("/streams/silence-becomes-sound", test_silence_becomes_sound);
  g_test_add_func("/streams/latency", test_latency);
  g_test_add_func("/streams/no-drift", test_no_drift);
  g_test_add_func("/streams/week", test_week);
  return g_test_run();
}
