/* Frames that lie inside larger ones: those that come with strides and a crop meta, and those that gpucrop
 * gives. */
#include <gst/video/video.h>

#include "trial.h"

#define CROP "gpucrop left=6 right=3 top=2 bottom=1"

static Frame *run_model(const char *step, const Frame *in) {
  g_autoptr(Model) model = model_new(step, NULL, NULL);
  return model_run(model, in);
}

static void expect_model(Rig *rig, const char *sink, const char *step, const Frame *in) {
  g_autoptr(Model) model = model_new(step, NULL, NULL);
  g_autoptr(GstSample) sample = rig_pull(rig, sink);
  g_autoptr(Frame) expected = model_run(model, in), got = frame_from_sample(sample);
  g_autofree char *difference = model_compare(model, expected, got);
  if (difference) g_test_fail_printf("%s on %s: %s", step, in->format.name, difference);
}

static const char *const steps[] = {"gpuconvert format=Y42B", "gpuscale width=19 height=13",
                                    "gpucrop left=1 top=3", "gpumedian"};
static const char *const formats[] = {"NV12", "RGB", "I420", "GRAY16_LE"};

/* What lies around the picture must not leak in at its edges. */
static void check_view(gpointer number, gpointer unused) {
  const guint index = *(guint *)number;
  const char *step = steps[index % G_N_ELEMENTS(steps)];
  g_autoptr(GRand) random = g_rand_new_with_seed(index);
  g_autoptr(Frame) whole =
      frame_new_random(&(Format){VIDEO, formats[index / G_N_ELEMENTS(steps)]}, 46, 14, NULL, random),
                   part = run_model(CROP, whole);

  g_autoptr(Rig) rig = rig_new_steps(step);
  GstBuffer *buffer = frame_to_buffer(whole);
  gst_buffer_add_video_meta(buffer, GST_VIDEO_FRAME_FLAG_NONE,
                            gst_video_format_from_string(whole->format.name), whole->width, whole->height);
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(buffer);
  crop->x = 6, crop->y = 2, crop->width = part->width, crop->height = part->height;
  rig_set_caps(rig, frame_caps(part));
  g_assert_cmpint(rig_push_buffer(rig, buffer), ==, GST_FLOW_OK);
  expect_model(rig, "sink", step, part);

  g_autoptr(Rig) forked = rig_new("gpuupload ! " CROP
                                  " ! tee name=tee ! queue ! %s ! gpudownload ! SINK name=sink  "
                                  "tee. ! gpudownload ! SINK name=part",
                                  step);
  rig_push(forked, whole);
  expect_model(forked, "sink", step, part);
  rig_expect(forked, "part", part);
}

static void test_views(void) {
  guint numbers[G_N_ELEMENTS(steps) * G_N_ELEMENTS(formats)];
  for (guint i = 0; i < G_N_ELEMENTS(numbers); i++) numbers[i] = i;
  run_side_by_side(check_view, numbers, sizeof *numbers, G_N_ELEMENTS(numbers), NULL);
}

int main(int argc, char **argv) {
  trials_init(&argc, &argv);
  g_test_add_func("/views/edges", test_views);
  return g_test_run();
}
