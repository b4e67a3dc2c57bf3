/* Real streams through gpugate and gpuclipsink, decoded again and compared frame by frame. */
#include "feed.h"

#define SCENE \
  "videotestsrc num-buffers=100 pattern=ball ! video/x-raw,format=I420,width=64,height=64,framerate=10/1"
/* A scene is encoded twice and compared, and with its macroblock tree x264 does not always give the same
 * bytes. */
#define X264 "x264enc threads=1 bframes=2 b-adapt=false mb-tree=false "
#define CLOSED X264 "key-int-max=10 option-string=scenecut=0"
#define GATE "gate.sink filesrc location=events ! gate.control gpugate name=gate pre-roll=0.5 post-roll=0.2"
#define DECODE "decodebin ! videoconvert ! video/x-raw,format=I420"

/* With the rolls, these ask for frames 23 to 34 and 66 to 77. */
static const guint wanted[][2] = {{23, 34}, {66, 77}};

static Folder *enter_with_events(void) {
  Folder *folder = enter_folder();
  ASSERT_OK(g_file_set_contents("events",
                                "{\"event\":\"start\",\"time\":2.8}\n{\"event\":\"end\",\"time\":3.2}\n"
                                "{\"event\":\"start\",\"time\":7.1}\n{\"event\":\"end\",\"time\":7.5}\n",
                                -1, &error));
  return folder;
}

static guint64 get(const GstStructure *report, const char *field) {
  guint64 value;
  g_assert_true(gst_structure_get_uint64(report, field, &value));
  return value;
}

static GstClockTime time_of(GstSample *sample) {
  return gst_segment_to_stream_time(gst_sample_get_segment(sample), GST_FORMAT_TIME,
                                    gst_sample_get_buffer(sample)->pts);
}

/* The sum of the bytes' differences. */
static guint64 distance(GstSample *a, GstSample *b) {
  GstMapInfo first, second;
  g_assert_true(gst_buffer_map(gst_sample_get_buffer(a), &first, GST_MAP_READ));
  g_assert_true(gst_buffer_map(gst_sample_get_buffer(b), &second, GST_MAP_READ));
  g_assert_cmpuint(first.size, ==, second.size);
  guint64 sum = 0;
  for (gsize i = 0; i < first.size; i++) sum += ABS(first.data[i] - second.data[i]);
  gst_buffer_unmap(gst_sample_get_buffer(a), &first);
  gst_buffer_unmap(gst_sample_get_buffer(b), &second);
  return sum;
}

/* Up to `slack` frames may follow `last`, as those before them need them. */
static void check_clip(const GstStructure *report, GPtrArray *originals, guint first, guint last, guint slack,
                       guint64 tolerance) {
  g_assert_cmpuint(get(report, "stream-time"), ==, first * TICK);
  g_assert_cmpuint(get(report, "running-time"), ==, first * TICK);
  g_assert_cmpuint(get(report, "duration"), >=, (last + 1 - first) * TICK);
  g_assert_cmpuint(get(report, "duration"), <=, (last + 1 + slack - first) * TICK);
  g_autoptr(GPtrArray) frames =
      collect("filesrc location=%s ! " DECODE, gst_structure_get_string(report, "location"));
  g_assert_cmpuint(frames->len, >, last - first);
  g_assert_cmpuint(frames->len, <=, last + 1 + slack - first);
  for (guint i = 0; i <= last - first; i++) {
    g_assert_cmpint(ABS(GST_CLOCK_DIFF(time_of(frames->pdata[i]), i * TICK)), <=, 2 * GST_MSECOND);
    g_assert_cmpuint(distance(frames->pdata[i], originals->pdata[first + i]), <=, tolerance);
  }
}

typedef struct {
  const char *name, *needs, *encoder, *after_gate, *extension;
  guint gop, slack;
  const char *before_gate;
} Coding;

static const Coding codings[] = {
    {"avc-mp4", "x264enc avdec_h264", CLOSED " ! video/x-h264,stream-format=avc", "queue", "mp4", 10, 2},
    {"avc-mkv", "x264enc avdec_h264 matroskamux", CLOSED " ! video/x-h264,stream-format=avc", "h264parse",
     "mkv", 10, 2},
    {"byte-stream", "x264enc avdec_h264", CLOSED " ! video/x-h264,stream-format=byte-stream", "identity",
     "mp4", 10, 2},
    {"units", "x264enc avdec_h264", CLOSED, "identity", "mp4", 10, 2,
     "h264parse ! video/x-h264,stream-format=byte-stream,alignment=nal"},
    /* Each keyframe's frame_num comes round to 0 here, or avdec_h264 would lose it: see test_open_gop(). */
    {"open-gop", "x264enc avdec_h264",
     X264 "key-int-max=48 option-string=scenecut=0:open-gop=1:b-pyramid=none", "identity", "mp4", 48, 2},
    {"h265", "x265enc avdec_h265",
     "x265enc key-int-max=10 speed-preset=ultrafast option-string=log-level=none:scenecut=0", "identity",
     "mp4", 10, 4},
    {"jpeg", "jpegenc matroskamux", "jpegenc", "jpegparse", "mkv", 1},
    {"vp8", "vp8enc matroskamux", "vp8enc deadline=1 keyframe-max-dist=10", "identity", "mkv", 10},
    {"vp9", "vp9enc vp9parse", "vp9enc deadline=1 cpu-used=8 lag-in-frames=0 keyframe-max-dist=10",
     "identity", "mp4", 10},
    {"raw", "matroskamux", "identity", "identity", "mkv", 1},
};

static void test_coding(gconstpointer data) {
  const Coding *coding = data;
  if (skip_without(coding->needs)) return;
  g_autoptr(Folder) folder = enter_with_events();
  g_autoptr(GPtrArray) originals = collect(SCENE " ! %s ! " DECODE, coding->encoder);
  g_autoptr(GPtrArray) reports = run_to_end(
      SCENE " ! %s ! %s ! " GATE " ! %s ! gpuclipsink location=%%d.%s", coding->encoder,
      coding->before_gate ? coding->before_gate : "identity", coding->after_gate, coding->extension);
  g_assert_cmpuint(reports->len, ==, 2);
  for (guint i = 0; i < 2; i++)
    check_clip(reports->pdata[i], originals, wanted[i][0] / coding->gop * coding->gop, wanted[i][1],
               coding->slack, 0);
}

/* A clip has the stream's own coded frames from a keyframe on, less those that are shown before that. These
 * are not decoded. FFmpeg makes stand-ins for the frames before such a keyframe, and when it frees one,
 * avdec_h264 forgets the keyframe. */
static void test_open_gop(void) {
  enum { GOP = 12 };
  static const char encoder[] =
      X264 "key-int-max=12 option-string=scenecut=0:open-gop=1 ! video/x-h264,stream-format=avc";
  if (skip_without("x264enc")) return;
  g_autoptr(Folder) folder = enter_with_events();
  g_autoptr(GPtrArray) originals = collect(SCENE " ! %s", encoder),
                       reports = run_to_end(SCENE " ! %s ! " GATE " ! gpuclipsink location=%%d.mp4", encoder);
  g_assert_cmpuint(reports->len, ==, 2);
  for (guint i = 0; i < 2; i++) {
    const guint first = wanted[i][0] / GOP * GOP, last = wanted[i][1];
    g_autoptr(GPtrArray) frames = collect("filesrc location=%u.mp4 ! qtdemux", i);
    guint n_found = 0, n_wanted = 0, n_left_out = 0;
    for (guint j = 0; j < originals->len && n_found < frames->len; j++) {
      const GstClockTime time = time_of(originals->pdata[j]);
      if (time < first * TICK) {
        n_left_out += n_found > 0;
        continue;
      }
      GstSample *frame = frames->pdata[n_found++];
      g_assert_cmpuint(time_of(frame), ==, time - first * TICK);
      g_assert_cmpuint(distance(frame, originals->pdata[j]), ==, 0);
      n_wanted += time <= last * TICK;
    }
    g_assert_cmpuint(n_left_out, ==, 2);
    g_assert_cmpuint(n_wanted, ==, last + 1 - first);
    g_assert_cmpuint(frames->len, <=, n_wanted + 2);
  }
}

/* Leaves the parameter sets, types 7 and 8, in the first frame alone, and takes away every DTS. */
static GstPadProbeReturn strip(GstPad *pad, GstPadProbeInfo *info, gpointer n_seen) {
  GstBuffer *buffer = info->data = gst_buffer_make_writable(info->data);
  buffer->dts = GST_CLOCK_TIME_NONE;
  GstMapInfo map;
  g_assert_true(gst_buffer_map(buffer, &map, GST_MAP_READ));
  const guint8 *slice = memmem(map.data, map.size, "\0\0\1\x65", 4);
  gssize offset = slice && (*(guint *)n_seen)++ ? slice - map.data : 0;
  gst_buffer_unmap(buffer, &map);
  gst_buffer_resize(buffer, offset, -1);
  return GST_PAD_PROBE_OK;
}

static void test_camera(void) {
  if (skip_without("x264enc avdec_h264")) return;
  g_autoptr(Folder) folder = enter_with_events();
  g_autoptr(GPtrArray) originals = collect(SCENE " ! " CLOSED " ! " DECODE);
  g_autoptr(Rig) rig =
      launch(SCENE " ! " CLOSED " ! video/x-h264,stream-format=byte-stream ! " GATE " ! gpuclipsink");
  guint n_seen = 0;
  gst_element_set_state(rig->pipeline, GST_STATE_NULL);
  gst_pad_add_probe(rig_pad(rig, "gate", "sink"), GST_PAD_PROBE_TYPE_BUFFER, strip, &n_seen, NULL);
  gst_element_set_state(rig->pipeline, GST_STATE_PLAYING);
  for (guint i = 0; i < 2; i++) {
    g_autoptr(GstMessage) message = wait_for(rig, GST_MESSAGE_ELEMENT);
    check_clip(gst_message_get_structure(message), originals, wanted[i][0] / 10 * 10, wanted[i][1], 2, 0);
  }
  gst_element_set_state(rig->pipeline, GST_STATE_NULL);
}

static void test_encoder_after_gate(void) {
  if (skip_without("x264enc avdec_h264")) return;
  g_autoptr(Folder) folder = enter_with_events();
  g_autoptr(GPtrArray) originals = collect(SCENE);
  g_autoptr(GPtrArray) reports = run_to_end(
      SCENE " ! " GATE
            " ! queue ! x264enc bframes=3 b-adapt=false pass=quant quantizer=4 ! h264parse ! gpuclipsink");
  g_assert_cmpuint(reports->len, ==, 2);
  for (guint i = 0; i < 2; i++) check_clip(reports->pdata[i], originals, wanted[i][0], wanted[i][1], 0, 1000);
}

/* Though the encoder sees no further frame, and the stream does not end. */
static void test_closes_behind_encoder(void) {
  if (skip_without("x264enc")) return;
  g_autoptr(Folder) folder = enter_folder();
  g_autoptr(Rig) rig =
      rig_new(CONTROLLED_GATE
              "pre-roll=0 post-roll=0 ! videoconvertscale ! video/x-raw,format=I420,width=32,height=32 ! "
              "x264enc tune=zerolatency ! queue ! gpuclipsink");
  begin_stream(rig, RAW_CAPS);
  begin_control(rig);
  push_frames(rig, 0, 30, 1);
  say_event(rig, 1, 2);
  say_gap(rig, 30 * TICK);
  g_autoptr(GstMessage) message = wait_for(rig, GST_MESSAGE_ELEMENT);
  g_assert_cmpuint(get(gst_message_get_structure(message), "duration"), ==, 11 * TICK);
}

static GByteArray *join(GPtrArray *samples) {
  GByteArray *bytes = g_byte_array_new();
  for (guint i = 0; i < samples->len; i++) {
    GstBuffer *buffer = gst_sample_get_buffer(samples->pdata[i]);
    gsize at = bytes->len, size = gst_buffer_get_size(buffer);
    gst_buffer_extract(buffer, 0, g_byte_array_set_size(bytes, at + size)->data + at, size);
  }
  return bytes;
}

static void test_signals(void) {
  static const struct {
    const char *format;
    guint channels, size;
    const char *steps;
    guint8 flip; /* WAV's 8 bits are unsigned */
  } cases[] = {{"S16LE", 1, 2, "identity"},  {"U8", 2, 1, "identity"},     {"S8", 2, 1, "identity", 0x80},
               {"S24LE", 3, 3, "gpuupload"}, {"S32LE", 65, 4, "identity"}, {"S8", 4096, 1, "identity", 0x80}};
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Folder) folder = enter_with_events();
    const gsize frame = cases[i].channels * cases[i].size;
    g_autofree guint8 *input = g_malloc(1000 * frame);
    for (gsize j = 0; j < 1000 * frame; j++) input[j] = g_test_rand_int();
    ASSERT_OK(g_file_set_contents("input", (char *)input, 1000 * frame, &error));
    g_autoptr(GPtrArray) reports = run_to_end(
        "filesrc location=input blocksize=%zu ! "
        "audio/x-raw,format=%s,channels=%u,rate=100,layout=interleaved ! %s ! " GATE
        " ! gpuclipsink location=%%d.wav",
        37 * frame, cases[i].format, cases[i].channels, cases[i].steps);
    for (gsize j = 0; j < 1000 * frame; j++) input[j] ^= cases[i].flip;
    g_assert_cmpuint(reports->len, ==, 2);
    for (guint j = 0; j < 2; j++) {
      g_autoptr(GPtrArray) samples = collect("filesrc location=%u.wav ! wavparse", j);
      g_autoptr(GByteArray) bytes = join(samples);
      g_assert_cmpmem(bytes->data, bytes->len, input + wanted[j][0] * 10 * frame, 111 * frame);
      g_assert_cmpuint(get(reports->pdata[j], "timestamp"), ==, wanted[j][0] * TICK);
      g_assert_cmpuint(get(reports->pdata[j], "duration"), ==, 1110 * GST_MSECOND);
    }
  }
}

int main(int argc, char **argv) {
  feed_init(&argc, &argv);
  for (gsize i = 0; i < G_N_ELEMENTS(codings); i++) {
    g_autofree char *path = g_strconcat("/clips/", codings[i].name, NULL);
    g_test_add_data_func(path, &codings[i], test_coding);
  }
  g_test_add_func("/clips/open-gop-coded", test_open_gop);
  g_test_add_func("/clips/camera", test_camera);
  g_test_add_func("/clips/encoder-after-gate", test_encoder_after_gate);
  g_test_add_func("/clips/closes-behind-encoder", test_closes_behind_encoder);
  g_test_add_func("/clips/signals", test_signals);
  return g_test_run();
}
