/* Regions follow crops and scales: rounded outward, clipped, and dropped if outside. */
#include <gst/video/video.h>

#include "trial.h"

/* Against a first frame of zeros, each frame is its own mask. */
#define DETECT "gpuchangedetect method=average rate=0 threshold=100 min-area=0 output=input"

/* In a frame of 100x60, the largest first. */
static const GstVideoRectangle boxes[] = {{11, 7, 30, 20}, {80, 45, 20, 15}, {0, 0, 3, 3}};

static const struct {
  const char *steps, *regions;
} cases[] = {
    {"gpuconvert format=RGB ! gpumedian", "11,7+30x20 80,45+20x15 0,0+3x3 "},
    {"gpucrop left=3 top=2", "8,5+30x20 77,43+20x15 "},
    {"gpucrop left=20 right=10 top=10 bottom=5", "0,0+21x17 60,35+10x10 "},
    {"gpucrop right=20 bottom=40", "11,7+30x13 0,0+3x3 "},
    {"gpucrop left=41 bottom=15", ""},
    {"gpuscale width=200 height=180", "22,21+60x60 160,135+40x45 0,0+6x9 "},
    {"gpuscale width=25 height=20", "2,2+9x7 20,15+5x5 0,0+1x1 "},
    {"gpuscale width=70 height=42", "7,4+22x15 56,31+14x11 0,0+3x3 "},
    {"gpuscale width=50 height=50 add-borders=true", "5,13+16x11 40,32+10x8 0,10+2x2 "},
    {"gpucrop left=20 top=10 ! gpumultiply factor=2 ! gpuscale width=40 height=25", "0,0+11x9 30,17+10x8 "},
    {"gpuscale width=50 height=30 ! gpuconvert format=NV12 ! gpucrop left=2 right=4", "3,3+16x11 38,22+6x8 "},
};

static char *pull_regions(Rig *rig, const char *sink, const char *type) {
  g_autoptr(GstSample) sample = rig_pull(rig, sink);
  GString *text = g_string_new(NULL);
  for (gint id = 0; id < (gint)G_N_ELEMENTS(boxes); id++) {
    const GstVideoRegionOfInterestMeta *meta =
        gst_buffer_get_video_region_of_interest_meta_id(gst_sample_get_buffer(sample), id);
    if (!meta) continue;
    g_assert_cmpstr(g_quark_to_string(meta->roi_type), ==, type);
    g_string_append_printf(text, "%u,%u+%ux%u ", meta->x, meta->y, meta->w, meta->h);
  }
  return g_string_free(text, FALSE);
}

static void expect_regions(Rig *rig, const char *sink, const char *type, const char *expected) {
  g_autofree char *regions = pull_regions(rig, sink, type);
  g_assert_cmpstr(regions, ==, expected);
}

static void push_with_metas(Rig *rig) {
  g_autoptr(Frame) frame = frame_new(&(Format){VIDEO, "GRAY8"}, 100, 60);
  GstBuffer *buffer = frame_to_buffer(frame);
  for (guint i = 0; i < G_N_ELEMENTS(boxes); i++)
    gst_buffer_add_video_region_of_interest_meta(buffer, "face", boxes[i].x, boxes[i].y, boxes[i].w,
                                                 boxes[i].h)
        ->id = (gint)i;
  rig_set_caps(rig, frame_caps(frame));
  g_assert_cmpint(rig_push_buffer(rig, buffer), ==, GST_FLOW_OK);
}

static void push_motion(Rig *rig) {
  g_autoptr(Frame) frame = frame_new(&(Format){VIDEO, "GRAY8"}, 100, 60);
  rig_push(rig, frame);
  expect_regions(rig, "sink", "motion", "");
  for (const GstVideoRectangle *box = boxes; box < boxes + G_N_ELEMENTS(boxes); box++)
    for (int i = 0; i < box->w * box->h; i++)
      frame->planes[0].samples[(box->y + i / box->w) * frame->width + box->x + i % box->w] = 255;
  rig_push(rig, frame);
}

static void test_from_upstream(void) {
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = rig_new_steps(cases[i].steps);
    push_with_metas(rig);
    expect_regions(rig, "sink", "face", cases[i].regions);
  }
}

/* With a queue, the detector is in a segment of its own. */
static void test_from_a_detector(void) {
  for (guint i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
    g_autofree char *steps = g_strdup_printf(DETECT " ! %s%s", i % 2 ? "queue ! " : "", cases[i / 2].steps);
    g_autoptr(Rig) rig = rig_new_steps(steps);
    push_motion(rig);
    expect_regions(rig, "sink", "motion", cases[i / 2].regions);
  }
}

static void test_only_later_steps_count(void) {
  g_autoptr(Rig) rig = rig_new_steps("gpucrop left=3 top=2 ! " DETECT " ! gpuscale width=194 height=58");
  push_motion(rig);
  expect_regions(rig, "sink", "motion", "16,5+60x20 154,43+40x15 ");
}

static void test_branches(void) {
  g_autoptr(Rig) rig = rig_new(
      "gpuupload ! gpuabs ! tee name=tee ! %s ! gpudownload ! SINK name=sink  tee. ! gpudownload ! SINK "
      "name=whole",
      cases[1].steps);
  push_with_metas(rig);
  expect_regions(rig, "sink", "face", cases[1].regions);
  expect_regions(rig, "whole", "face", cases[0].regions);
}

int main(int argc, char **argv) {
  trials_init(&argc, &argv);
  g_test_add_func("/region-metas/from-upstream", test_from_upstream);
  g_test_add_func("/region-metas/from-a-detector", test_from_a_detector);
  g_test_add_func("/region-metas/only-later-steps-count", test_only_later_steps_count);
  g_test_add_func("/region-metas/branches", test_branches);
  return g_test_run();
}
