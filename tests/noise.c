/* gpuchangedetect's automatic threshold, which has no exact answer: a square crosses a still, noisy scene. */
#include <math.h>

#include "support/rig.h"

enum { SIDE = 96, SQUARE = 12, QUIET = 40, COUNT = QUIET + 6 };

typedef struct {
  Format format;
  double level, sigma, contrast;
} Scene;

static gboolean is_on_square(guint frame, guint index) {
  return frame >= QUIET && index % SIDE / SQUARE == frame - QUIET && index / SIDE / SQUARE == 3;
}

static Frame *draw(const Scene *scene, guint number, GRand *random) {
  Frame *frame = frame_new(&scene->format, SIDE, SIDE);
  for (guint i = 0; i < SIDE * SIDE; i++) {
    double gaussian = sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
    double sample =
        scene->level + scene->sigma * (gaussian + i % 7) + is_on_square(number, i) * scene->contrast;
    frame->planes[0].samples[i] = frame->is_float ? (float)sample : round(sample);
  }
  return frame;
}

static void check_scene(const Scene *scene, const char *method) {
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  g_autoptr(Rig) rig = rig_new(
      "tee name=t  t. ! gpuupload ! gpuchangedetect method=%s ! gpudownload ! SINK name=sink  "
      "t. ! gpuupload device=cpu fuse=false batch-size=1 ! gpuchangedetect method=%s ! gpudownload ! SINK "
      "name=cpu",
      method, method);
  for (guint n = 0; n < COUNT; n++) {
    g_autoptr(Frame) frame = draw(scene, n, random);
    rig_push(rig, frame);
  }
  for (guint n = 0; n < COUNT; n++) {
    g_autoptr(GstSample) sample = rig_pull(rig, "sink"), on_cpu = rig_pull(rig, "cpu");
    guint8 mask[SIDE * SIDE];
    gst_buffer_extract(gst_sample_get_buffer(sample), 0, mask, sizeof mask);
    g_assert_cmpint(gst_buffer_memcmp(gst_sample_get_buffer(on_cpu), 0, mask, sizeof mask), ==, 0);
    guint hits = 0, false_alarms = 0;
    for (guint i = 0; i < sizeof mask; i++) {
      hits += mask[i] && is_on_square(n, i);
      false_alarms += mask[i] && i / SIDE / SQUARE != 3;
    }
    g_assert_cmpuint(false_alarms, <, sizeof mask / (n < 4 ? 50 : 300));
    if (n >= QUIET) g_assert_cmpuint(hits, >=, SQUARE * SQUARE * 95 / 100);
  }
}

static void test_scenes(void) {
  static const Scene scenes[] = {
      {{VIDEO, "GRAY8"}, 60, 0, 20},
      {{VIDEO, "NV12"}, 60, 3, 45},
      {{VIDEO, "GRAY16_LE"}, 1000, 25, 375}, /* 12 bits in 16 */
      {{VIDEO, "GRAY16_BE"}, 29000, 4, 60},  /* a thermal camera */
      {{TENSOR_PIXELS, "float32", 1}, 0.5, 1e-4, 15e-4},
      {{TENSOR_PIXELS, "float64", 1}, -1e9, 1e3, 15e3}, /* in steps of 64, as if it had been integers */
  };
  for (guint i = 0; i < G_N_ELEMENTS(scenes); i++) {
    check_scene(&scenes[i], "average");
    check_scene(&scenes[i], "previous");
  }
}

int main(int argc, char **argv) {
  rig_init(&argc, &argv);
  g_test_add_func("/noise/scenes", test_scenes);
  return g_test_run();
}
