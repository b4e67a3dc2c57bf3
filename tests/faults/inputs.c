/* Each element, with buffers as sources really make them. */
#include <gst/video/video.h>

#include "../support/arrange.h"
#include "subjects.h"

static GPtrArray *run_steps(const Subject *subject, const GPtrArray *frames) {
  g_autoptr(Rig) rig = rig_new_steps(subject->steps);
  push_all(rig, frames);
  rig_end(rig);
  return pull_all(rig, "sink");
}

static void check_strides(const Subject *subject) {
  static const Arrangement arrangements[] = {{0}, {61}, {7, .split = TRUE}, {2, 6, 4}};
  for (guint i = 0; i < 2 * subject->formats->len; i++) {
    if (format_of(subject, i / 2)->family != VIDEO) continue;
    g_autoptr(GPtrArray) frames =
        frames_new(format_of(subject, i / 2), i % 2 ? 321 : WIDTH, HEIGHT, G_N_ELEMENTS(arrangements)),
                         is_taken = run_plain(subject, frames);
    if (i % 2 && !is_taken) continue;
    g_autoptr(Rig) rig = rig_new_steps(subject->steps);
    rig_set_caps(rig, frame_caps(frames->pdata[0]));
    for (guint j = 0; j < frames->len; j++)
      g_assert_cmpint(rig_push_buffer(rig, rearrange(frames->pdata[j], arrangements[j])), ==, GST_FLOW_OK);
    expect_plain(subject, rig, frames);
  }
}

/* Fused with a step before it, which changes no sample. */
static void check_odd_sizes(const Subject *subject) {
  static const int sizes[][2] = {{1, 1}, {1, 4097}, {1279, 719}};
  g_autofree char *steps = g_strconcat("gpuexpr expression=x ! ", subject->steps, NULL);
  for (guint i = 0; i < subject->formats->len * G_N_ELEMENTS(sizes); i++) {
    const Format *format = format_of(subject, i / G_N_ELEMENTS(sizes));
    const int *size = sizes[i % G_N_ELEMENTS(sizes)];
    if (!strstr("I420 NV12 YUY2 rggb", format->name)) continue;
    g_autoptr(GPtrArray) frames = frames_new(format, size[0], size[1], 1),
                         expected = run_plain(subject, frames);
    if (!expected) continue;
    g_autoptr(Rig) rig = rig_new_steps(steps);
    push_all(rig, frames);
    rig_end(rig);
    g_autoptr(GPtrArray) actual = pull_all(rig, "sink");
    assert_same(subject, expected, actual);
  }
}

static GstBuffer *zeros(gsize size) { return gst_buffer_new_wrapped(g_malloc0(size), size); }

static void check_buffer_sizes(const Subject *subject) {
  const gboolean is_signal = format_is_signal(format_of(subject, 0));
  g_autoptr(GPtrArray) frames = frames_new(format_of(subject, 0), WIDTH, HEIGHT, 2);
  g_autoptr(Rig) rig = rig_new_steps(subject->steps);
  GstBuffer *first = frame_to_buffer(frames->pdata[0]);
  const gsize size = gst_buffer_get_size(first);
  rig_set_caps(rig, frame_caps(frames->pdata[0]));
  g_assert_cmpint(rig_push_buffer(rig, is_signal ? first : gst_buffer_append(first, zeros(312))), ==,
                  GST_FLOW_OK);
  g_assert_cmpint(rig_push_buffer(rig, gst_buffer_new()), ==, GST_FLOW_OK);
  rig_push(rig, frames->pdata[1]);
  expect_plain(subject, rig, frames);

  const gsize wrong_sizes[] = {size - 1, 12 * size + is_signal};
  for (guint i = 0; i < G_N_ELEMENTS(wrong_sizes); i++) {
    g_autoptr(Rig) refuser = rig_new_steps(subject->steps);
    g_autofree char *pattern = g_strdup_printf("*%zu bytes*%zu*", wrong_sizes[i], is_signal ? 6 : size);
    rig_set_caps(refuser, frame_caps(frames->pdata[0]));
    g_assert_cmpint(rig_push_buffer(refuser, zeros(wrong_sizes[i])), ==, GST_FLOW_ERROR);
    rig_expect_error(refuser, pattern);
  }
}

static void assert_same_numbers(GstSample *a, GstSample *b) {
  g_autoptr(Frame) first = frame_from_sample(a), second = frame_from_sample(b);
  for (int i = 0; i < first->n_planes; i++) {
    const gsize size = sizeof(double) * first->planes[i].width * first->planes[i].height;
    g_assert_cmpmem(first->planes[i].samples, size, second->planes[i].samples, size);
  }
}

/* With 12 bits of data. */
static void check_byte_order(const Subject *subject) {
  if (is_mirror(subject->operation)) return;
  g_autoptr(GPtrArray) big = frames_new(&(Format){VIDEO, "GRAY16_BE"}, WIDTH, HEIGHT, 4),
                       little = frames_new(&(Format){VIDEO, "GRAY16_LE"}, WIDTH, HEIGHT, 4);
  for (guint i = 0; i < big->len * WIDTH * HEIGHT; i++) {
    double *sample = ((Frame *)big->pdata[i % big->len])->planes[0].samples + i / big->len;
    ((Frame *)little->pdata[i % big->len])->planes[0].samples[i / big->len] = *sample = (int)*sample % 4096;
  }
  g_autoptr(GPtrArray) from_little = run_plain(subject, little);
  if (!from_little) return;
  g_autoptr(GPtrArray) from_big = run_steps(subject, big);
  for (guint i = 0; i < big->len; i++) assert_same_numbers(from_big->pdata[i], from_little->pdata[i]);
}

/* With a rate of 0/1: no timestamps in a segment of bytes, and then ones that jump either way. */
static void check_no_fixed_rate(const Subject *subject) {
  static const GstClockTime times[] = {5, 6, 900, 2, 2, 3};
  g_autoptr(GPtrArray) frames = frames_new(format_of(subject, 0), WIDTH, HEIGHT, G_N_ELEMENTS(times));
  for (gboolean is_timed = FALSE; is_timed <= TRUE; is_timed++) {
    g_autoptr(Rig) rig = rig_new_steps(subject->steps);
    GstCaps *caps = frame_caps(frames->pdata[0]);
    if (!format_is_signal(format_of(subject, 0)))
      gst_caps_set_simple(caps, "framerate", GST_TYPE_FRACTION, 0, 1, NULL);
    rig_set_caps(rig, caps);
    GstSegment segment;
    gst_segment_init(&segment, is_timed ? GST_FORMAT_TIME : GST_FORMAT_BYTES);
    gst_pad_push_event(rig->src, gst_event_new_segment(&segment));
    for (guint i = 0; i < frames->len; i++) {
      GstBuffer *buffer = frame_to_buffer(frames->pdata[i]);
      buffer->dts = times[i] * GST_SECOND;
      buffer->pts = is_timed ? buffer->dts : GST_CLOCK_TIME_NONE;
      g_assert_cmpint(gst_pad_push(rig->src, buffer), ==, GST_FLOW_OK);
    }
    expect_plain(subject, rig, frames);
    int open = 0, started = 0;
    for (GstMessage *message;
         (message = gst_bus_pop_filtered(GST_ELEMENT_BUS(rig->pipeline), GST_MESSAGE_ELEMENT));
         gst_message_unref(message)) {
      const char *event = gst_structure_get_string(gst_message_get_structure(message), "event");
      started += !g_strcmp0(event, "start");
      open += !g_strcmp0(event, "start") - !g_strcmp0(event, "end");
    }
    g_assert_cmpint(open, ==, 0);
    if (strstr(subject->steps, "method=")) g_assert_cmpint(started, >, 0);
  }
}

static void check_metadata(const Subject *subject) {
  g_autoptr(GstCaps) clock = gst_caps_new_empty_simple("timestamp/x-test");
  g_autoptr(Frame) frame =
      frame_new(format_of(subject, 0), WIDTH, format_is_signal(format_of(subject, 0)) ? 1 : HEIGHT);
  g_autoptr(Rig) rig = rig_new_steps(subject->steps);
  GstBuffer *in = frame_to_buffer(frame);
  gst_buffer_add_custom_meta(in, "TestMeta");
  gst_buffer_add_reference_timestamp_meta(in, clock, 15, 16);
  gst_buffer_add_video_region_of_interest_meta(in, "face", 8, 2, 20, 6);
  rig_set_caps(rig, frame_caps(frame));
  rig_push_buffer(rig, in);
  g_autoptr(GstSample) sample = rig_pull(rig, "sink");
  GstBuffer *out = gst_sample_get_buffer(sample);
  g_assert_nonnull(gst_buffer_get_custom_meta(out, "TestMeta"));
  g_assert_cmpuint(gst_buffer_get_reference_timestamp_meta(out, clock)->timestamp, ==, 15);
  g_assert_cmpint(gst_buffer_get_video_region_of_interest_meta(out)->x != 8, ==,
                  subject->operation->result == GPUFLOW_RESULT_RESIZED);
}

/* The source overwrites its two buffers, and the sink keeps all that it gets. */
static void check_small_pool(const Subject *subject) {
  g_autoptr(GPtrArray) frames = frames_new(format_of(subject, 0), WIDTH, HEIGHT, 100);
  g_autoptr(Rig) rig = rig_new_steps(subject->steps);
  g_autoptr(GstBuffer) first = frame_to_buffer(frames->pdata[0]);
  g_autoptr(GstBufferPool) pool = gst_buffer_pool_new();
  GstStructure *config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, NULL, gst_buffer_get_size(first), 2, 2);
  g_assert_true(gst_buffer_pool_set_config(pool, config));
  rig_set_caps(rig, frame_caps(frames->pdata[0]));
  push_from_pool(rig, pool, frames);
  expect_plain(subject, rig, frames);
}

/* One channel, or all with -1, of `count` frames from `first` on. */
static Frame *cut_out(const Frame *signal, int channel, int first, int count) {
  Format format = signal->format;
  if (channel >= 0) format.channels = 1;
  Frame *part = frame_new(&format, count, 1);
  for (int i = 0; i < part->n_planes; i++)
    memcpy(part->planes[i].samples, signal->planes[MAX(channel, 0) + i].samples + first,
           count * sizeof(double));
  return part;
}

/* The method `average` compares whole buffers. */
static gboolean follows_samples(const Subject *subject) {
  return format_is_signal(format_of(subject, 0)) && !strstr(subject->steps, "method=average");
}

static void check_signal_history(const Subject *subject) {
  static const int cuts[] = {1, 7, 1024, 0};
  if (!follows_samples(subject)) return;
  g_autoptr(GPtrArray) whole = frames_new(format_of(subject, 0), 2500, 1, 1);
  for (guint i = 0; i < G_N_ELEMENTS(cuts); i++) {
    g_autoptr(Rig) rig = rig_new_steps(subject->steps);
    for (int first = 0, count; first < 2500; first += count) {
      count = MIN(cuts[i] ? cuts[i] : 1 + first * 31 % 97, 2500 - first);
      g_autoptr(Frame) part = cut_out(whole->pdata[0], -1, first, count);
      rig_push(rig, part);
    }
    expect_plain(subject, rig, whole);
  }
}

/* The last channel gives what it gives alone. */
static void check_many_channels(const Subject *subject) {
  static const int counts[] = {3, 9, 65, 128, 4096};
  for (guint i = 0; format_is_signal(format_of(subject, 0)) && i < G_N_ELEMENTS(counts); i++) {
    g_autoptr(GPtrArray) all = frames_new(&(Format){AUDIO, "S16LE", counts[i]}, WIDTH, 1, 2),
                         last = g_ptr_array_new_with_free_func((GDestroyNotify)frame_free);
    for (guint j = 0; j < all->len; j++)
      g_ptr_array_add(last, cut_out(all->pdata[j], counts[i] - 1, 0, WIDTH));
    g_autoptr(GPtrArray) from_all = run_steps(subject, all), from_last = run_plain(subject, last);
    g_assert_cmpuint(from_all->len, ==, from_last->len);
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)gst_sample_unref);
    for (guint j = 0; j < from_all->len; j++) {
      GstBuffer *buffer = gst_sample_get_buffer(from_all->pdata[j]);
      const gsize size = gst_buffer_get_size(buffer) / counts[i];
      g_autoptr(Frame) signal =
          subject->operation->gives_parts ? NULL : frame_from_sample(from_all->pdata[j]),
                       channel = signal ? cut_out(signal, counts[i] - 1, 0, signal->width) : NULL;
      g_autoptr(GstBuffer) part =
          channel ? frame_to_buffer(channel)
                  : gst_buffer_copy_region(buffer, GST_BUFFER_COPY_MEMORY, (counts[i] - 1) * size, size);
      g_ptr_array_add(parts, gst_sample_new(part, NULL, NULL, NULL));
    }
    assert_same(subject, from_last, parts);
  }
}

int main(int argc, char **argv) {
  rig_init_in_folder(&argc, &argv);
  gst_meta_register_custom("TestMeta", (const char *[]){NULL}, NULL, NULL, NULL);
  add_fault("/inputs/strides", check_strides);
  add_fault("/inputs/odd-sizes", check_odd_sizes);
  add_fault("/inputs/buffer-sizes", check_buffer_sizes);
  add_fault("/inputs/byte-order", check_byte_order);
  add_fault("/inputs/no-fixed-rate", check_no_fixed_rate);
  add_fault("/inputs/metadata", check_metadata);
  add_fault("/inputs/small-pool", check_small_pool);
  add_fault("/inputs/signal-history", check_signal_history);
  add_fault("/inputs/many-channels", check_many_channels);
  return g_test_run();
}
