/* gpumedian, gpudebayer, gpucalibrate, gpuaverage and gpucolormap against their models. */
#include <math.h>

#include "trial.h"

static const Format grey16 = {VIDEO, "GRAY16_LE"}, floats = {TENSOR_PIXELS, "float32", 1};

static void test_median(void) {
  guint count = 0;
  EACH_IMAGE_FORMAT(format) {
    if (format->family == BAYER) continue;
    trial_add((Trial){*format, USUAL_SIZES, .is_extra = count % 3 != 0}, "gpumedian");
    trial_add((Trial){*format, USUAL_SIZES, .is_extra = count % 3 != 1}, "gpumedian size=5");
    count++;
  }
  trials_run();
}

static void test_debayer(void) {
  guint count = 0;
  EACH_IMAGE_FORMAT(format) {
    if (format->family != BAYER) continue;
    trial_add((Trial){*format, USUAL_SIZES, .is_extra = count % 3 == 0}, "gpudebayer");
    trial_add((Trial){*format, USUAL_SIZES, .is_extra = count % 3 != 0}, "gpudebayer method=bilinear");
    count++;
  }
  trials_run();
}

static void test_calibrate(void) {
  static const char *const files[] = {"dark=DARK flat=FLAT", "dark=DARK", "flat=FLAT"};
  guint count = 0;
  EACH_IMAGE_FORMAT(format) {
    g_autoptr(Frame) frame = frame_new(format, 1, 1);
    if (frame_is_yuv(frame) || (format_is_tensor(format) && !g_str_equal(format->name, "float32"))) continue;
    for (guint i = 0; i < G_N_ELEMENTS(files); i++) {
      const char *sizes = i ? "37x11" : "37x11 1x1 1x7 2x2 2055x3";
      trial_add((Trial){*format, sizes, .is_extra = i ? count % 12 != i : count % 3}, "gpucalibrate %s",
                files[i]);
      if (frame->n_planes == 1)
        trial_add((Trial){*format, "37x11", .is_extra = count % 12 != i}, "gpucalibrate %s format=GRAY_F32",
                  files[i]);
    }
    count++;
  }
  trial_add((Trial){{VIDEO, "GRAY16_BE"}, FEW_SIZES}, "gpucalibrate %s format=GRAY16_LE", files[0]);
  trial_add((Trial){{VIDEO, "GRAY8"}, FEW_SIZES}, "gpucalibrate %s format=GRAY16_BE", files[0]);
  trial_add((Trial){{VIDEO, "BGR"}, FEW_SIZES}, "gpucalibrate %s format=RGB_F32", files[0]);
  trials_run();
}

static void test_average(void) {
  static const char *const settings[] = {"frames=2", "rate=0.25", "frames=3"};
  guint count = 0;
  EACH_IMAGE_FORMAT(format) {
    for (guint i = 0; i < G_N_ELEMENTS(settings); i++) {
      const gboolean is_extra = i != count % (format->family == BAYER ? 13 : 4);
      trial_add((Trial){*format, is_extra ? FEW_SIZES : USUAL_SIZES, .is_extra = is_extra}, "gpuaverage %s",
                settings[i]);
    }
    count++;
  }
  trial_add((Trial){grey16, FEW_SIZES}, "gpuaverage frames=1");
  trial_add((Trial){grey16, FEW_SIZES}, "gpuaverage frames=100");
  trial_add((Trial){grey16, FEW_SIZES}, "gpuaverage rate=1");
  trials_run();
}

static double push_level(Rig *rig, const Format *format, double level) {
  g_autoptr(Frame) frame = frame_new(format, 5, 2);
  frame->planes[0].samples[0] = level;
  rig_push(rig, frame);
  g_autoptr(Frame) out = pull_frame(rig);
  return out->planes[0].samples[0];
}

/* A sample that has left the window leaves no rounding error behind. */
static void test_average_forgets(void) {
  g_autoptr(Rig) rig = rig_new_steps("gpuaverage frames=4");
  push_level(rig, &floats, 0.5);
  push_level(rig, &floats, 1e30);
  for (int i = 0; i < 3; i++) g_assert_cmpfloat(push_level(rig, &floats, 0.25), >, 2e29);
  for (int i = 0; i < 9; i++) g_assert_cmpfloat(push_level(rig, &floats, 0.25), ==, 0.25);
}

/* The sums pass 2^24, which a float can't count. */
static void test_average_of_many(void) {
  g_autoptr(Rig) rig = rig_new_steps("gpuaverage frames=300");
  for (int i = 0; i < 700; i++) g_assert_cmpfloat(push_level(rig, &grey16, 65533), ==, 65533);
}

static void test_colormap(void) {
  static const char *const maps[] = {"gray", "viridis", "inferno"};
  static const char *const types[] = {"uint8", "int8",   "int16",   "uint16",
                                      "int32", "uint32", "float32", "float64"};
  static const char *const greys[] = {"GRAY8", "GRAY16_LE", "GRAY16_BE"};
  for (guint i = 0; i < G_N_ELEMENTS(types) + G_N_ELEMENTS(greys); i++) {
    const Format format = i < 3 ? format_named(greys[i]) : (Format){TENSOR_PIXELS, types[i - 3], 1};
    for (guint j = 0; j < G_N_ELEMENTS(maps); j++)
      trial_add((Trial){format, USUAL_SIZES, .is_extra = j != i % 3}, "gpucolormap map=%s %s", maps[j],
                format.name[0] == 'f' ? "low=-0.75 high=1.125 invalid=1" : "low=-3.5 high=110 invalid=0");
  }
  trials_run();
}

static void test_luminance_rises(void) {
  g_autoptr(Frame) ramp = frame_new(&grey16, 65, 1);
  EACH_PLACE(ramp) { ramp->planes[0].samples[i] = x; }
  for (int map = 0; map < 2; map++) {
    g_autoptr(Rig) rig =
        rig_new_steps(map ? "gpucolormap map=inferno high=64" : "gpucolormap map=viridis high=64");
    rig_push(rig, ramp);
    g_autoptr(Frame) out = pull_frame(rig);
    double last = -1;
    EACH_PLACE(out) {
      const double luminance = 0.2126 * pow(out->planes[0].samples[i], 2.2) +
                               0.7152 * pow(out->planes[1].samples[i], 2.2) +
                               0.0722 * pow(out->planes[2].samples[i], 2.2);
      g_assert_cmpfloat(luminance, >, last);
      last = luminance;
    }
  }
}

/* Even noise over `span` from `low`, with holes in a third of it, and a few hot and dead pixels. */
static void check_automatic_range(Rig *rig, const Format *format, double low, double span) {
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  g_autoptr(Frame) in = frame_new(format, 321, 243);
  double *samples = in->planes[0].samples;
  EACH_PLACE(in) {
    const double sample = i % 1009 == 0 ? 65535 : i % 1009 == 500 ? 1 : low + span * g_rand_double(random);
    samples[i] = in->is_float ? (float)sample : floor(sample);
    if (g_rand_int_range(random, 0, 3) == 0) samples[i] = in->is_float && i % 2 ? NAN : 0;
  }
  rig_push(rig, in);
  g_autoptr(Frame) out = pull_frame(rig);
  double worst = 0;
  EACH_PLACE(in) {
    const double t = isnan(samples[i]) || !samples[i] ? 0 : ((samples[i] - low) / span - 0.01) / 0.98;
    worst = MAX(worst, fabs(out->planes[0].samples[i] - 255 * CLAMP(t, 0, 1)));
  }
  g_assert_cmpfloat(worst, <, 4);
}

static void test_automatic_range(void) {
  g_autoptr(Rig) rig = rig_new_steps("gpucolormap map=gray invalid=0");
  check_automatic_range(rig, &grey16, 2000, 40000);
  check_automatic_range(rig, &grey16, 29000, 300); /* as from a thermal camera */
  check_automatic_range(rig, &floats, -0.004, 0.01);
  check_automatic_range(rig, &floats, 293, 0.5);
  g_assert_cmpfloat(push_level(rig, &floats, NAN), ==, 0);

  /* One warm pixel, which the samples are unlikely to meet. */
  g_autoptr(Frame) in = frame_new(&grey16, 1000, 1000);
  EACH_PLACE(in) in->planes[0].samples[i] = i == 123456 ? 901 : 900;
  rig_push(rig, in);
  g_autoptr(Frame) out = pull_frame(rig);
  EACH_PLACE(in) g_assert_cmpfloat(out->planes[0].samples[i], ==, i == 123456 ? 255 : 0);
}

static void test_large(void) {
  trial_add((Trial){grey16, LARGE_SIZE}, "gpumedian");
  trial_add((Trial){{BAYER, "grbg12le"}, LARGE_SIZE}, "gpudebayer");
  trial_add((Trial){grey16, LARGE_SIZE}, "gpucalibrate dark=DARK flat=FLAT");
  trial_add((Trial){grey16, LARGE_SIZE}, "gpuaverage frames=2");
  trial_add((Trial){grey16, LARGE_SIZE}, "gpucolormap map=viridis low=100 high=60000");
  trials_run();
}

int main(int argc, char **argv) {
  trials_init(&argc, &argv);
  g_test_add_func("/filters/median", test_median);
  g_test_add_func("/filters/debayer", test_debayer);
  g_test_add_func("/filters/calibrate", test_calibrate);
  g_test_add_func("/filters/average", test_average);
  g_test_add_func("/filters/average-forgets", test_average_forgets);
  g_test_add_func("/filters/average-of-many", test_average_of_many);
  g_test_add_func("/filters/colormap", test_colormap);
  g_test_add_func("/filters/luminance-rises", test_luminance_rises);
  g_test_add_func("/filters/automatic-range", test_automatic_range);
  g_test_add_func("/filters/large", test_large);
  return g_test_run();
}
