/* gpustats against sums taken sample by sample, and the way of its reports to the bus and to gpuevents. */
#include <json-glib/json-glib.h>
#include <math.h>

#include "support/rig.h"

enum { BINS = 7 };

#define STATS "gpustats name=stats bins=7"

static const Format gray = {VIDEO, "GRAY8"};

typedef struct {
  double least, greatest;
  long double count, nonzero, sum, magnitudes, squares;
  guint64 bins[BINS];
} Expected;

static void add_frame(Expected *channels, const Frame *frame) {
  double low = !frame->is_float ? frame->lowest : format_is_signal(&frame->format) ? -1 : 0;
  double span = (frame->is_float ? 1 : frame->highest + 1) - low;
  for (int p = 0; p < frame->n_planes; p++) {
    const Plane *plane = &frame->planes[p];
    for (int i = 0; plane->role != ALPHA && i < plane->width * plane->height; i++) {
      double x = plane->samples[i];
      if (isnan(x)) continue;
      Expected *ours = &channels[frame_channel_at(frame, p, i % plane->width, i / plane->width)];
      ours->least = ours->count ? fmin(ours->least, x) : x;
      ours->greatest = ours->count ? fmax(ours->greatest, x) : x;
      ours->count++;
      ours->nonzero += x != 0;
      ours->sum += x;
      ours->magnitudes += fabs(x);
      ours->squares += (long double)x * x;
      ours->bins[(int)fmin(fmax(floor((x - low) * BINS / span), 0), BINS - 1)]++;
    }
  }
}

static const GValue *entry(const GstStructure *report, const char *field, int channel) {
  return gst_value_array_get_value(gst_structure_get_value(report, field), channel);
}

static double number(const GstStructure *report, const char *field, int channel) {
  return g_value_get_double(entry(report, field, channel));
}

static void check_channel(const GstStructure *report, int channel, const Expected *ours) {
  g_assert_cmpuint(g_value_get_uint64(entry(report, "nonzero", channel)), ==, ours->nonzero);
  for (int i = 0; gst_structure_has_field(report, "histogram") && i < BINS; i++)
    g_assert_cmpuint(g_value_get_uint64(gst_value_array_get_value(entry(report, "histogram", channel), i)),
                     ==, ours->bins[i]);
  if (!ours->count) {
    g_assert_true(isnan(number(report, "min", channel)) && isnan(number(report, "mean", channel)));
    return;
  }
  g_assert_cmpfloat(number(report, "min", channel), ==, ours->least);
  g_assert_cmpfloat(number(report, "max", channel), ==, ours->greatest);
  /* Where a double overflows, the result depends on the order. */
  double rms = (double)sqrtl(ours->squares / ours->count);
  if (ours->magnitudes < 1e300)
    g_assert_cmpfloat(fabsl(number(report, "mean", channel) * ours->count - ours->sum), <=,
                      1e-12 * ours->magnitudes + 1e-300);
  if (ours->squares < 1e300)
    g_assert_cmpfloat_with_epsilon(number(report, "rms", channel), rms, 1e-12 * rms + 1e-150);
}

/* The next report, which must be on the bus already; or NULL. */
static GstStructure *pop_report(Rig *rig) {
  g_autoptr(GstMessage) message = gst_bus_pop_filtered(GST_ELEMENT_BUS(rig->pipeline), GST_MESSAGE_ELEMENT);
  return message ? gst_structure_copy(gst_message_get_structure(message)) : NULL;
}

static void expect_report(Rig *rig, const GPtrArray *frames, guint first, guint count, GstClockTime time) {
  const Frame *frame = frames->pdata[first];
  g_autofree Expected *channels = g_new0(Expected, frame->n_channels);
  for (guint i = first; i < first + count; i++) add_frame(channels, frames->pdata[i]);
  g_autoptr(GstStructure) report = pop_report(rig);
  g_assert_nonnull(report);
  g_assert_cmpstr(gst_structure_get_name(report), ==, "gpustats");
  g_assert_cmpuint(g_value_get_uint64(gst_structure_get_value(report, "stream-time")), ==, time);
  g_assert_cmpuint(gst_value_array_get_size(gst_structure_get_value(report, "min")), ==, frame->n_channels);
  for (int i = 0; i < frame->n_channels; i++) check_channel(report, i, &channels[i]);
}

/* Sends EOS, and gives the text that came out. */
static char *read_lines(Rig *rig) {
  rig_end(rig);
  GString *text = g_string_new(NULL);
  for (GstSample *sample; (sample = rig_pull(rig, "sink")); gst_sample_unref(sample)) {
    GstMapInfo map;
    g_assert_true(gst_buffer_map(gst_sample_get_buffer(sample), &map, GST_MAP_READ));
    g_string_append_len(text, (const char *)map.data, (gssize)map.size);
    gst_buffer_unmap(gst_sample_get_buffer(sample), &map);
  }
  return g_string_free(text, FALSE);
}

static void check_clip(const Format *format, int width, int height, const char *before) {
  enum { COUNT = 4 };
  g_autoptr(Clip) clip = clip_new(format, width, format_is_signal(format) ? 1 : height, COUNT, before);
  g_autoptr(Rig) rig = rig_new("gpuupload name=upload ! %s ! " STATS " ! gpuevents ! SINK name=sink", before);
  rig_push_clip(rig, clip);
  g_free(read_lines(rig));
  for (guint i = 0; i < COUNT; i++) expect_report(rig, clip->outputs, i, 1, i * GST_MSECOND);
  g_assert_cmpuint(rig_stat(rig, "kernels"), ==, rig_stat(rig, "launches"));
  g_assert_cmpuint(rig_stat(rig, "bytes-downloaded"), ==, 0);
}

static void check_format(gpointer format, gpointer unused) {
  check_clip(format, 5, 2, "gpumultiply");
  check_clip(format, 37, 5, "gpumultiply");
  check_clip(format, 1031, 7, "gpumultiply");
}

static void test_formats(void) {
  run_side_by_side(check_format, all_formats()->data, sizeof(Format), all_formats()->len, NULL);
}

static void test_large(void) {
  check_clip(&(Format){VIDEO, "NV12"}, 1920, 1080, STATEFUL_STEPS " report=none");
  check_clip(&(Format){VIDEO, "I420"}, 1279, 719, "gpublur");
  check_clip(&(Format){AUDIO, "S16LE", 4096}, 67, 1, "gpuadd value=-5");
  check_clip(&(Format){AUDIO, "S24LE", 2}, 100003, 1, "gpuadd value=-5");
  check_clip(&(Format){PLANAR_AUDIO, "S8", 130}, 301, 1, "gpuadd value=-5");
}

/* With no histogram, a GPU counts stretches of 0 and 255 in a way of their own. */
static void test_masks(void) {
  g_autoptr(Rig) rig = rig_new("gpuupload ! gpustats ! gpuevents ! SINK name=sink");
  g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func((GDestroyNotify)frame_free);
  for (int kind = 0; kind < 4; kind++) {
    Frame *frame = frame_new(&gray, kind % 2 ? 1283 : 1024, 40);
    for (int i = 0; kind && i < frame->width * 40; i++)
      frame->planes[0].samples[i] = kind == 3 && i % 4099 == 7 ? 254 : kind == 1 || i % 7 < 2 ? 255 : 0;
    g_ptr_array_add(frames, frame);
    rig_push(rig, frame);
  }
  g_free(read_lines(rig));
  for (guint i = 0; i < frames->len; i++) expect_report(rig, frames, i, 1, i * GST_MSECOND);
}

static void push_at(Rig *rig, const Frame *frame, GstClockTime time) {
  GstBuffer *buffer = frame_to_buffer(frame);
  GST_BUFFER_PTS(buffer) = time;
  GST_BUFFER_DURATION(buffer) = 250 * GST_MSECOND;
  rig_set_caps(rig, frame_caps(frame));
  g_assert_cmpint(rig_push_buffer(rig, buffer), ==, GST_FLOW_OK);
}

static void test_intervals(gconstpointer between) {
  g_autoptr(Clip) clip = clip_new(&gray, 33, 5, 10, "gpuabs");
  g_autoptr(Rig) rig =
      rig_new("gpuupload ! " STATS " interval=1 ! %s ! gpuevents ! SINK name=sink", (const char *)between);
  for (guint i = 0; i < 10; i++) push_at(rig, clip->inputs->pdata[i], 250 * GST_MSECOND * i);
  g_autofree char *text = read_lines(rig);
  g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
  g_assert_cmpuint(g_strv_length(lines), ==, 4);
  for (guint i = 0; i < 3; i++) {
    guint count = i < 2 ? 4 : 2;
    expect_report(rig, clip->inputs, 4 * i, count, i * GST_SECOND);
    Expected ours = {0};
    for (guint j = 0; j < count; j++) add_frame(&ours, clip->inputs->pdata[4 * i + j]);
    g_autoptr(JsonNode) root = json_from_string(lines[i], NULL);
    JsonObject *line = json_node_get_object(root);
    g_assert_cmpstr(json_object_get_string_member(line, "element"), ==, "stats");
    g_assert_cmpfloat(json_object_get_double_member(line, "time"), ==, i);
    g_assert_cmpfloat(json_object_get_double_member(line, "duration"), ==, count / 4.0);
    g_assert_cmpint(json_array_get_int_element(json_object_get_array_member(line, "nonzero"), 0), ==,
                    ours.nonzero);
    g_assert_false(json_object_has_member(line, "utc"));
  }
  g_assert_null(pop_report(rig));
}

/* A flush forgets the open interval, and new caps end it. */
static void test_interruptions(void) {
  g_autoptr(Clip) clip = clip_new(&gray, 33, 5, 3, "gpuabs"), other = clip_new(&gray, 8, 8, 1, "gpuabs");
  g_autoptr(Rig) rig = rig_new("gpuupload ! " STATS " interval=9 ! gpuevents ! SINK name=sink");
  push_at(rig, clip->inputs->pdata[0], 0);
  rig_flush(rig);
  push_at(rig, clip->inputs->pdata[1], GST_SECOND);
  push_at(rig, clip->inputs->pdata[2], 2 * GST_SECOND);
  push_at(rig, other->inputs->pdata[0], 3 * GST_SECOND);
  g_free(read_lines(rig));
  expect_report(rig, clip->inputs, 1, 2, GST_SECOND);
  expect_report(rig, other->inputs, 0, 1, 3 * GST_SECOND);
  g_assert_null(pop_report(rig));
}

/* The segment starts inside the second buffer, and ends with no EOS. */
static void test_segment(void) {
  g_autoptr(Clip) clip = clip_new(&gray, 33, 5, 3, "gpuabs");
  g_autoptr(Rig) rig = rig_new_steps(STATS " interval=9");
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.start = segment.time = 300 * GST_MSECOND;
  rig_set_caps(rig, frame_caps(clip->inputs->pdata[0]));
  rig->has_segment = gst_pad_push_event(rig->src, gst_event_new_segment(&segment));
  for (guint i = 0; i < 3; i++) push_at(rig, clip->inputs->pdata[i], 250 * GST_MSECOND * i);
  gst_pad_push_event(rig->src, gst_event_new_segment_done(GST_FORMAT_TIME, GST_SECOND));
  expect_report(rig, clip->inputs, 1, 2, 300 * GST_MSECOND);
}

static void test_new_bins_end_an_interval(void) {
  g_autoptr(Clip) clip = clip_new(&gray, 33, 5, 2, "gpuabs");
  g_autoptr(Rig) rig = rig_new("gpuupload ! " STATS " interval=9 ! gpuevents ! SINK name=sink");
  push_at(rig, clip->inputs->pdata[0], 0);
  g_object_set(rig_element(rig, "stats"), "high", 1000.0, NULL);
  push_at(rig, clip->inputs->pdata[1], GST_SECOND);
  g_free(read_lines(rig));
  expect_report(rig, clip->inputs, 0, 1, 0);
}

static GstPadProbeReturn refuse_as_flushing(GstPad *pad, GstPadProbeInfo *info, gpointer unused) {
  gst_buffer_unref(info->data);
  GST_PAD_PROBE_INFO_FLOW_RETURN(info) = GST_FLOW_FLUSHING;
  return GST_PAD_PROBE_HANDLED;
}

/* What the sink said of a line before a seek does not stop the stream after it. */
static void test_flushed_line(void) {
  g_autoptr(Frame) frame = frame_new(&gray, 4, 4);
  g_autoptr(Rig) rig = rig_new("gpuupload ! gpustats interval=9 ! gpuevents ! SINK name=sink");
  gst_pad_add_probe(rig_pad(rig, "sink", "sink"), GST_PAD_PROBE_TYPE_BUFFER, refuse_as_flushing, NULL, NULL);
  push_at(rig, frame, 0);
  rig_end(rig);
  rig_flush(rig);
  for (guint i = 0; i < 3; i++) push_at(rig, frame, i * GST_SECOND);
}

static GstPadProbeReturn drop_most(GstPad *pad, GstPadProbeInfo *info, gpointer unused) {
  return GST_BUFFER_PTS(info->data) / GST_MSECOND % 5 == 1 ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
}

static void test_dropped_buffers(void) {
  g_autoptr(Clip) clip = clip_new(&gray, 33, 5, 200, "gpuabs");
  g_autoptr(Rig) rig = rig_new_steps(STATS);
  gst_pad_add_probe(rig_pad(rig, "stats", "src"), GST_PAD_PROBE_TYPE_BUFFER, drop_most, NULL, NULL);
  rig_push_clip(rig, clip);
  rig_end(rig);
  for (guint i = 0; i < 200; i++) expect_report(rig, clip->inputs, i, 1, i * GST_MSECOND);
  for (guint i = 1; i < 200; i += 5) rig_expect(rig, "sink", clip->inputs->pdata[i]);
}

static void test_json_stays_valid(void) {
  const char *name = "a \"b\"\\\n";
  g_autoptr(Frame) frame = frame_new(&(Format){AUDIO, "F32LE", 2}, 1, 1);
  frame->planes[0].samples[0] = NAN;
  frame->planes[1].samples[0] = INFINITY;
  g_autoptr(Rig) rig = rig_new("gpuupload ! gpustats name=stats ! gpuevents ! SINK name=sink");
  GstObject *stats = GST_OBJECT(rig_element(rig, "stats"));
  g_free(stats->name); /* gst-launch's syntax has no such name, and a child can't be renamed. */
  stats->name = g_strdup(name);
  rig_push(rig, frame);
  g_autofree char *text = read_lines(rig);
  g_autoptr(JsonNode) root = json_from_string(text, NULL);
  g_assert_cmpstr(json_object_get_string_member(json_node_get_object(root), "element"), ==, name);
  g_assert_nonnull(strstr(text, "\"max\":[null,null]"));
  g_assert_cmpstr(strchr(text, '\n'), ==, "\n");
}

static GstPadProbeReturn count_gaps(GstPad *pad, GstPadProbeInfo *info, gpointer count) {
  *(guint *)count += GST_EVENT_TYPE(info->data) == GST_EVENT_GAP;
  return GST_PAD_PROBE_OK;
}

static void test_gaps(void) {
  g_autoptr(Frame) frame = frame_new(&gray, 4, 4);
  g_autoptr(Rig) rig = rig_new("gpuupload ! gpustats interval=1 ! gpuevents ! SINK name=sink");
  guint count = 0;
  gst_pad_add_probe(rig_pad(rig, "sink", "sink"), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, count_gaps, &count,
                    NULL);
  for (guint i = 0; i < 8; i++) push_at(rig, frame, 250 * GST_MSECOND * i);
  g_free(read_lines(rig));
  g_assert_cmpuint(count, ==, 6);
}

static void test_live_source_has_utc(void) {
  g_autoptr(GDateTime) start = g_date_time_new_now_utc();
  g_autoptr(Rig) rig =
      rig_new("audiotestsrc is-live=true num-buffers=1 ! gpuupload ! gpustats ! gpuevents ! SINK name=sink");
  g_autoptr(GstSample) sample = rig_pull(rig, "sink");
  char text[1000] = {0};
  gst_buffer_extract(gst_sample_get_buffer(sample), 0, text, sizeof text - 1);
  g_autoptr(JsonNode) root = json_from_string(text, NULL);
  g_autoptr(GDateTime) utc =
      g_date_time_new_from_iso8601(json_object_get_string_member(json_node_get_object(root), "utc"), NULL);
  g_assert_cmpint(ABS(g_date_time_difference(utc, start)), <, 2 * G_TIME_SPAN_MINUTE);
}

static void test_no_timestamps(void) {
  g_autoptr(Rig) rig = rig_new(
      "fakesrc sizetype=fixed sizemax=100 filltype=zero num-buffers=3 ! "
      "audio/x-raw,format=U8,layout=interleaved,rate=200,channels=1 ! gpuupload ! gpustats ! gpuevents ! "
      "SINK name=sink");
  for (guint i = 0; i < 3; i++) {
    g_autoptr(GstSample) sample = rig_pull(rig, "sink");
    g_autoptr(GstStructure) report = pop_report(rig);
    g_assert_cmpuint(g_value_get_uint64(gst_structure_get_value(report, "timestamp")), ==,
                     i * GST_SECOND / 2);
  }
}

static void test_untimed_gaps_preroll(void) {
  g_autoptr(Rig) rig = rig_new(
      "fakesrc sizetype=fixed sizemax=100 filltype=zero ! "
      "audio/x-raw,format=U8,layout=interleaved,rate=1000000,channels=1 ! "
      "gpuupload ! gpustats interval=86400 ! gpuevents ! fakesink");
  g_assert_cmpint(gst_element_get_state(rig->pipeline, NULL, NULL, 120 * GST_SECOND), ==,
                  GST_STATE_CHANGE_SUCCESS);
}

static void test_refusals(void) {
  static const char *const cases[][2] = {{"gpustats bins=65536", "*5 channels*limit of 262144*"},
                                         {"gpustats bins=2 low=3 high=1", "*\"high\" must be above*"}};
  g_autoptr(Frame) frame = frame_new(&(Format){AUDIO, "U8", 5}, 4, 1);
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = rig_new_steps(cases[i][0]);
    rig_set_caps(rig, frame_caps(frame));
    g_assert_cmpint(rig_push_buffer(rig, frame_to_buffer(frame)), <, GST_FLOW_EOS);
    rig_expect_error(rig, cases[i][1]);
  }
}

int main(int argc, char **argv) {
  rig_init(&argc, &argv);
  g_test_add_func("/reports/formats", test_formats);
  g_test_add_func("/reports/large", test_large);
  g_test_add_func("/reports/masks", test_masks);
  g_test_add_data_func("/reports/intervals/in-one-segment", "gpuadd value=1", test_intervals);
  g_test_add_data_func("/reports/intervals/across-a-queue", "queue", test_intervals);
  g_test_add_data_func("/reports/intervals/through-the-host", "gpudownload ! videoconvert ! gpuupload",
                       test_intervals);
  g_test_add_func("/reports/interruptions", test_interruptions);
  g_test_add_func("/reports/dropped-buffers", test_dropped_buffers);
  g_test_add_func("/reports/json-stays-valid", test_json_stays_valid);
  g_test_add_func("/reports/gaps", test_gaps);
  g_test_add_func("/reports/live-source-has-utc", test_live_source_has_utc);
  g_test_add_func("/reports/no-timestamps", test_no_timestamps);
  g_test_add_func("/reports/untimed-gaps-preroll", test_untimed_gaps_preroll);
  g_test_add_func("/reports/segment", test_segment);
  g_test_add_func("/reports/new-bins-end-an-interval", test_new_bins_end_an_interval);
  g_test_add_func("/reports/flushed-line", test_flushed_line);
  g_test_add_func("/reports/refusals", test_refusals);
  return g_test_run();
}
