/* Buffers as sources really make them: strides, sizes, metas and pools. */
#include <gst/audio/audio.h>
#include <gst/video/video.h>
#include <string.h>

#include "support/arrange.h"
#include "support/rig.h"

/* Between them they pass an array on untouched, rewrite every plane, read one plane, and gather. */
static const char *const chains[] = {"gpuabs", "gpumultiply factor=1.5", STATEFUL_STEPS,
                                     "gpuchangedetect method=adjacent"};

static void check_strides(const Format *format, const char *steps, int width, int height) {
  static const Arrangement arrangements[] = {{0}, {61}, {7, .split = TRUE}, {2, 6, 4}};
  g_autoptr(Clip) clip = clip_new(format, width, height, G_N_ELEMENTS(arrangements), steps);
  g_autoptr(Rig) rig = rig_new_steps(steps);
  rig_set_caps(rig, frame_caps(clip->inputs->pdata[0]));
  for (guint i = 0; i < G_N_ELEMENTS(arrangements); i++) {
    g_assert_cmpint(rig_push_buffer(rig, rearrange(clip->inputs->pdata[i], arrangements[i])), ==,
                    GST_FLOW_OK);
    g_autoptr(GstSample) sample = rig_pull(rig, "sink");
    ASSERT_FRAME(clip->outputs->pdata[i], gst_sample_get_buffer(sample));
    g_assert_null(gst_buffer_get_video_meta(gst_sample_get_buffer(sample)));
    g_assert_null(gst_buffer_get_video_crop_meta(gst_sample_get_buffer(sample)));
  }
}

static void test_strides(void) {
  static const char *const formats[] = {"GRAY8", "RGB", "I420", "NV12", "YUY2", "GRAY16_BE", "RGBP", "BGRx"};
  for (guint i = 0; i < G_N_ELEMENTS(chains); i++) {
    for (guint j = 0; j < G_N_ELEMENTS(formats); j++)
      check_strides(&(Format){VIDEO, formats[j]}, chains[i], 321, 5);
    check_strides(&(Format){VIDEO, "I420"}, chains[i], 1023, 601);
  }
}

static void test_audio_offsets(void) {
  static const gsize offsets[][3] = {{10, 50, 90}, {100, 0, 44}};
  const Format format = {PLANAR_AUDIO, "S16LE", 3};
  g_autoptr(Clip) clip = clip_new(&format, 17, 1, 2, SIGNAL_STEPS);
  g_autoptr(Rig) rig = rig_new_steps(SIGNAL_STEPS);
  rig_set_caps(rig, frame_caps(clip->inputs->pdata[0]));
  for (guint i = 0; i < 2; i++) {
    g_autoptr(GstBuffer) clean = frame_to_buffer(clip->inputs->pdata[i]);
    guint8 *data = g_malloc0(200);
    for (gsize channel = 0; channel < 3; channel++)
      gst_buffer_extract(clean, 34 * channel, data + offsets[i][channel], 34);
    GstBuffer *buffer = gst_buffer_new_wrapped(data, 200);
    gst_buffer_add_audio_meta(buffer, &gst_buffer_get_audio_meta(clean)->info, 17, (gsize *)offsets[i]);
    g_assert_cmpint(rig_push_buffer(rig, buffer), ==, GST_FLOW_OK);
  }
  rig_expect_clip(rig, "sink", clip);
}

static void test_sizes(void) {
  for (guint i = 0; i < G_N_ELEMENTS(chains); i++) {
    g_autoptr(Clip) clip = clip_new(&(Format){VIDEO, "I420"}, 32, 10, 2, chains[i]);
    g_autoptr(Rig) rig = rig_new_steps(chains[i]);
    rig_set_caps(rig, frame_caps(clip->inputs->pdata[0]));
    GstBuffer *too_long = gst_buffer_append(frame_to_buffer(clip->inputs->pdata[0]),
                                            gst_buffer_new_wrapped(g_malloc0(312), 312));
    g_assert_cmpint(rig_push_buffer(rig, too_long), ==, GST_FLOW_OK);
    g_assert_cmpint(rig_push_buffer(rig, gst_buffer_new()), ==, GST_FLOW_OK);
    rig_push(rig, clip->inputs->pdata[1]);
    g_assert_cmpint(rig_push_buffer(rig, gst_buffer_new_wrapped(g_malloc0(479), 479)), ==, GST_FLOW_ERROR);
    rig_expect_error(rig, "*479 bytes*480*");

    rig_expect(rig, "sink", clip->outputs->pdata[0]);
    g_autoptr(GstSample) empty = rig_pull(rig, "sink");
    g_assert_cmpuint(gst_buffer_get_size(gst_sample_get_buffer(empty)), ==, 0);
    rig_expect(rig, "sink", clip->outputs->pdata[1]);
  }
}

static void test_mid_frame(void) {
  g_autoptr(Rig) rig = rig_new_steps(SIGNAL_STEPS);
  rig_set_caps(rig, gst_caps_from_string("audio/x-raw,format=S16LE,layout=interleaved,rate=8000,channels=3"));
  g_assert_cmpint(rig_push_buffer(rig, gst_buffer_new_wrapped(g_malloc0(64), 64)), ==, GST_FLOW_ERROR);
  rig_expect_error(rig, "*64 bytes*frame of 6 bytes*66*");
}

static void test_meta_too_small(void) {
  g_autoptr(Rig) rig = rig_new_steps("gpuadd value=1");
  rig_set_caps(rig, gst_caps_from_string("video/x-raw,format=GRAY8,width=8,height=8,framerate=1/1"));
  GstBuffer *buffer = gst_buffer_new_wrapped(g_malloc0(64), 64);
  gst_buffer_add_video_meta_full(buffer, 0, GST_VIDEO_FORMAT_GRAY8, 8, 8, 1, (gsize[4]){0}, (gint[4]){16});
  g_assert_cmpint(rig_push_buffer(rig, buffer), ==, GST_FLOW_ERROR);
  rig_expect_error(rig, "*64 bytes*120*");
}

/* It has default strides, but stops at its last sample, and so can't go on as it is. */
static void test_no_padding_at_the_end(void) {
  g_autoptr(Clip) clip = clip_new(&(Format){VIDEO, "GRAY8"}, 321, 2, 1, "gpuabs");
  g_autoptr(Rig) rig = rig_new_steps("gpuabs");
  GstBuffer *buffer = frame_to_buffer(clip->inputs->pdata[0]);
  gst_buffer_memset(buffer, 645, 0xa5, 3);
  gst_buffer_set_size(buffer, 645);
  gst_buffer_add_video_meta(buffer, 0, GST_VIDEO_FORMAT_GRAY8, 321, 2);
  rig_set_caps(rig, frame_caps(clip->inputs->pdata[0]));
  rig_push_buffer(rig, buffer);
  rig_expect_clip(rig, "sink", clip);
}

/* As imagefreeze does, to a sink that keeps them all. */
static void test_one_memory_many_times(void) {
  g_autoptr(Frame) frame = frame_new(&(Format){VIDEO, "GRAY8"}, 8, 8);
  g_autoptr(GstBuffer) still = frame_to_buffer(frame);
  g_autoptr(Rig) rig = rig_new_steps("gpuabs");
  rig_set_caps(rig, frame_caps(frame));
  for (guint i = 0; i < 600; i++) rig_push_buffer(rig, gst_buffer_copy(still));
  for (guint i = 0; i < 600; i++) rig_expect(rig, "sink", frame);
}

static void test_metadata(void) {
  gst_meta_register_custom("TestMeta", (const char *[]){NULL}, NULL, NULL, NULL);
  g_autoptr(GstCaps) clock = gst_caps_new_empty_simple("timestamp/x-test");
  for (guint i = 0; i < G_N_ELEMENTS(chains); i++) {
    g_autoptr(Frame) frame = frame_new(&(Format){VIDEO, "NV12"}, 16, 16);
    g_autoptr(Rig) rig = rig_new_steps(chains[i]);
    GstBuffer *in = frame_to_buffer(frame);
    GST_BUFFER_PTS(in) = 11, GST_BUFFER_DTS(in) = 12, GST_BUFFER_DURATION(in) = 13,
    GST_BUFFER_OFFSET(in) = 14;
    GST_BUFFER_FLAG_SET(in, GST_BUFFER_FLAG_DISCONT | GST_BUFFER_FLAG_MARKER);
    gst_buffer_add_custom_meta(in, "TestMeta");
    gst_buffer_add_reference_timestamp_meta(in, clock, 15, 16);
    gst_buffer_add_video_region_of_interest_meta(in, "face", 1, 2, 3, 4);
    rig_set_caps(rig, frame_caps(frame));
    rig_push_buffer(rig, in);

    g_autoptr(GstSample) sample = rig_pull(rig, "sink");
    GstBuffer *out = gst_sample_get_buffer(sample);
    g_assert_true(out->pts == 11 && out->dts == 12 && out->duration == 13 && out->offset == 14);
    g_assert_true(GST_BUFFER_FLAG_IS_SET(out, GST_BUFFER_FLAG_DISCONT | GST_BUFFER_FLAG_MARKER));
    g_assert_nonnull(gst_buffer_get_custom_meta(out, "TestMeta"));
    g_assert_cmpuint(gst_buffer_get_reference_timestamp_meta(out, clock)->timestamp, ==, 15);
    g_assert_cmpuint(gst_buffer_get_video_region_of_interest_meta(out)->h, ==, 4);
  }
}

/* The sink keeps all hundred until the end. */
static void test_small_pool(void) {
  for (guint i = 0; i < 2 * G_N_ELEMENTS(chains); i++) {
    g_autoptr(Clip) clip = clip_new(&(Format){VIDEO, "GRAY8"}, 64, 48, 100, chains[i / 2]);
    g_autoptr(Rig) rig =
        rig_new("gpuupload ! %s %s ! SINK name=sink", chains[i / 2], i % 2 ? "! gpudownload" : "");
    g_autoptr(GstBufferPool) pool = gst_buffer_pool_new();
    GstStructure *config = gst_buffer_pool_get_config(pool);
    gst_buffer_pool_config_set_params(config, NULL, 64 * 48, 2, 2);
    g_assert_true(gst_buffer_pool_set_config(pool, config));
    rig_set_caps(rig, frame_caps(clip->inputs->pdata[0]));
    push_from_pool(rig, pool, clip->inputs);
    rig_expect_clip(rig, "sink", clip);
  }
}

static void check_offered_pool(const Format *format, int width, int height, gboolean on_device) {
  g_autoptr(Clip) clip = clip_new(format, width, height, 6, STATEFUL_STEPS);
  g_autoptr(Rig) rig = rig_new_steps(STATEFUL_STEPS);
  GstCaps *caps = frame_caps(clip->inputs->pdata[0]);
  if (on_device) gst_caps_set_features_simple(caps, gst_caps_features_from_string("memory:GpuflowMemory"));
  g_autoptr(GstQuery) query = gst_query_new_allocation(caps, TRUE);
  g_autoptr(GstBufferPool) pool = NULL;
  rig_set_caps(rig, caps);
  g_assert_true(gst_pad_peer_query(rig->src, query));
  gst_query_parse_nth_allocation_pool(query, 0, &pool, NULL, NULL, NULL);
  push_from_pool(rig, pool, clip->inputs);
  rig_expect_clip(rig, "sink", clip);
}

static void test_offered_pools(void) {
  for (gboolean on_device = FALSE; on_device <= TRUE; on_device++) {
    check_offered_pool(&(Format){VIDEO, "NV12"}, 1280, 720, on_device);
    check_offered_pool(&(Format){BAYER, "rggb12le"}, 33, 7, on_device);
    check_offered_pool(&(Format){TENSOR_PIXELS, "float32", 3}, 33, 7, on_device);
  }
}

static void test_parts_and_copies(void) {
  g_autoptr(Clip) clip = clip_new(&(Format){VIDEO, "GRAY8"}, 16, 4, 1, "gpuadd value=3");
  g_autoptr(Rig) rig = rig_new("gpuupload ! gpuadd value=3 ! SINK name=sink");
  rig_push_clip(rig, clip);
  g_autoptr(GstSample) sample = rig_pull(rig, "sink");
  g_autoptr(GstBuffer) expected = frame_to_buffer(clip->outputs->pdata[0]);
  guint8 bytes[64];
  gst_buffer_extract(expected, 0, bytes, sizeof bytes);

  g_autoptr(GstBuffer) part =
      gst_buffer_copy_region(gst_sample_get_buffer(sample), GST_BUFFER_COPY_MEMORY, 5, 20);
  g_autoptr(GstBuffer) copy = gst_buffer_copy_deep(gst_sample_get_buffer(sample));
  gst_buffer_memset(copy, 0, 0, 10);
  g_autoptr(GstBuffer) second_copy = gst_buffer_copy_deep(copy);
  gst_buffer_memset(copy, 0, 1, 64);
  g_assert_cmpint(gst_buffer_memcmp(part, 0, bytes + 5, 20), ==, 0);
  g_assert_cmpint(gst_buffer_memcmp(second_copy, 10, bytes + 10, 54), ==, 0);
  g_assert_cmpint(gst_buffer_memcmp(second_copy, 0, (guint8[10]){0}, 10), ==, 0);
  ASSERT_FRAME(clip->outputs->pdata[0], gst_sample_get_buffer(sample));
}

int main(int argc, char **argv) {
  rig_init(&argc, &argv);
  g_test_add_func("/buffers/strides", test_strides);
  g_test_add_func("/buffers/audio-offsets", test_audio_offsets);
  g_test_add_func("/buffers/sizes", test_sizes);
  g_test_add_func("/buffers/mid-frame", test_mid_frame);
  g_test_add_func("/buffers/meta-too-small", test_meta_too_small);
  g_test_add_func("/buffers/no-padding-at-the-end", test_no_padding_at_the_end);
  g_test_add_func("/buffers/one-memory-many-times", test_one_memory_many_times);
  g_test_add_func("/buffers/metadata", test_metadata);
  g_test_add_func("/buffers/small-pool", test_small_pool);
  g_test_add_func("/buffers/offered-pools", test_offered_pools);
  g_test_add_func("/buffers/parts-and-copies", test_parts_and_copies);
  return g_test_run();
}
