/* gpuconvert against the standards' formulas. */
#include <string.h>

#include "trial.h"

static const char *const pictures[] = {
    "GRAY8", "GRAY16_LE", "GRAY16_BE", "I420", "YV12", "NV12", "NV21",      "Y42B",    "Y444",
    "YUY2",  "UYVY",      "P010_10LE", "RGB",  "BGR",  "RGBP", "RGBA64_LE", "RGBA",    "BGRA",
    "ARGB",  "ABGR",      "RGBx",      "BGRx", "xRGB", "xBGR", "GRAY_F32",  "RGB_F32", "RGBP_F32"};

/* A GPU has each format twice on each side. */
static void test_pairs(void) {
  const guint count = G_N_ELEMENTS(pictures);
  for (guint from = 0; from < count; from++) {
    for (guint to = 0; to < count; to++) {
      const gboolean is_extra = to != (from + 8) % count && to != (4 * from + 3) % count;
      if (from == to && strchr(pictures[to], 'x')) continue; /* which may keep its padding */
      trial_add(
          (Trial){format_named(pictures[from]), is_extra ? FEW_SIZES : USUAL_SIZES, .is_extra = is_extra},
          "gpuconvert format=%s", pictures[to]);
    }
  }
  trials_run();
}

static Format yuv(const char *name, guint colorimetry) {
  static const int matrices[] = {601, 709, 2020};
  return (Format){VIDEO, name, .full_range = colorimetry >= 3, .matrix = matrices[colorimetry % 3]};
}

static void test_colorimetry(void) {
  static const char *const pairs[][2] = {{"NV12", "RGB"}, {"P010_10LE", "RGBA64_LE"}, {"Y444", "GRAY16_LE"}};
  for (guint i = 0; i < 6; i++) {
    for (guint j = 0; j < G_N_ELEMENTS(pairs); j++) {
      trial_add((Trial){yuv(pairs[j][0], i), "131x33"}, "gpuconvert format=%s", pairs[j][1]);
      trial_add((Trial){format_named(pairs[j][1]), "131x33", yuv(pairs[j][0], i)}, "gpuconvert");
    }
    trial_add((Trial){yuv("I420", i), "131x33"}, "gpuconvert format=RGBP_F32");
    trial_add((Trial){yuv("UYVY", i), "131x33"}, "gpuconvert format=P010_10LE");
    for (guint j = 0; j < 6; j++) {
      trial_add((Trial){yuv("I420", i), FEW_SIZES, yuv("I420", j), j != (i + 4) % 6}, "gpuconvert");
      trial_add((Trial){yuv("P010_10LE", i), FEW_SIZES, yuv("YUY2", j), TRUE}, "gpuconvert format=YUY2");
    }
  }
  trials_run();
}

/* With no colorimetry in the caps, more than 576 rows are BT.709. */
static void test_default_colorimetry(void) {
  trial_add((Trial){{VIDEO, "NV12"}, "8x576 8x578 8x2160 8x6"}, "gpuconvert format=RGB");
  trial_add((Trial){{VIDEO, "RGB"}, "8x576 8x578 8x2160 8x6"}, "gpuconvert format=NV12");
  trials_run();
}

static void test_same_numbers(void) {
  static const char *const pairs[][2] = {
      {"GRAY8", "GRAY16_BE"}, {"GRAY16_LE", "GRAY8"},   {"GRAY16_BE", "GRAY_F32"},  {"GRAY_F32", "GRAY16_LE"},
      {"RGB", "RGBP_F32"},    {"BGRx", "RGB_F32"},      {"RGBA64_LE", "BGR"},       {"RGB_F32", "RGBP"},
      {"RGB", "RGBA64_LE"},   {"NV12", "GRAY8"},        {"P010_10LE", "GRAY16_LE"}, {"YUY2", "GRAY_F32"},
      {"RGB", "GRAY_F32"},    {"rggb12le", "rggb16le"}, {"gbrg10le", "GRAY16_LE"}};
  for (guint i = 0; i < G_N_ELEMENTS(pairs); i++)
    trial_add((Trial){format_named(pairs[i][0]), USUAL_SIZES}, "gpuconvert format=%s normalize=false",
              pairs[i][1]);
  trials_run();
}

static void test_bayer(void) {
  static const char *const depths[] = {"", "10le", "12le", "14le", "16le"};
  static const char *const greys[] = {"GRAY8", "GRAY16_LE", "GRAY_F32"};
  guint count = 0;
  EACH_IMAGE_FORMAT(format) {
    if (format->family != BAYER) continue;
    for (guint i = 0; i < 8; i++) {
      const Trial trial = {*format, FEW_SIZES, .is_extra = i != count % 8 || count % 2 != count / 8 % 2};
      trial_add(trial, "gpuconvert format=%.*s%s", i < 5 ? 4 : 0, format->name,
                i < 5 ? depths[i] : greys[i - 5]);
    }
    count++;
  }
  trials_run();
}

static void test_tensors(void) {
  trial_add((Trial){{TENSOR_PIXELS, "uint8", 3}, USUAL_SIZES}, "gpuconvert format=I420");
  trial_add((Trial){{TENSOR_PLANES, "uint8", 3}, USUAL_SIZES}, "gpuconvert format=RGB_F32");
  trial_add((Trial){{TENSOR_PIXELS, "uint16", 1}, USUAL_SIZES}, "gpuconvert format=GRAY8");
  trial_add((Trial){{TENSOR_PIXELS, "float64", 3}, USUAL_SIZES}, "gpuconvert format=RGBA64_LE");
  trials_run();
}

static void test_audio(void) {
  static const char *const names[] = {"S8",    "U8",    "S16LE", "U16LE", "S24LE",
                                      "S32LE", "U32LE", "F32LE", "F64LE"};
  const guint count = G_N_ELEMENTS(names);
  for (guint from = 0; from < count; from++) {
    for (guint to = 0; to < count; to++) {
      const Format format = {(from + to) % 2 ? AUDIO : PLANAR_AUDIO, names[from], to % 3 ? 3 : 65};
      trial_add((Trial){format, "37x1 1x1 2055x1", .is_extra = to != (from + 4) % count},
                "gpuconvert format=%s", names[to]);
      trial_add((Trial){format, "37x1", .is_extra = to != from + 6}, "gpuconvert format=%s normalize=false",
                names[to]);
    }
  }
  trials_run();
}

/* Each field has a colour of its own, which must survive the way up from 4:2:0 and down again. */
static void test_interlaced(void) {
  static const char *const steps[] = {"gpuconvert format=Y444",
                                      "gpuconvert format=YUY2 ! gpuconvert format=I420"};
  for (guint step = 0; step < G_N_ELEMENTS(steps); step++) {
    g_autoptr(Rig) rig = rig_new_steps(steps[step]);
    g_autoptr(Frame) in = frame_new(&(Format){VIDEO, "I420", .interlaced = TRUE}, 38, 12),
                     out = frame_new(&(Format){VIDEO, step ? "I420" : "Y444", .interlaced = TRUE}, 38, 12);
    for (int p = 1; p < 3; p++) {
      for (int i = 0; i < 19 * 6; i++) {
        const int row = i / 19, field = row % 2;
        in->planes[p].samples[i] = 20 * p + 100 * field + row - field;
        if (step) out->planes[p].samples[i] = in->planes[p].samples[i];
      }
      for (int i = 0; !step && i < 38 * 12; i++) {
        const int field = i / 38 % 2, pair_in_field = i / 38 / 4;
        out->planes[p].samples[i] = 20 * p + 100 * field + 2 * pair_in_field;
      }
    }
    rig_push(rig, in);
    rig_expect(rig, "sink", out);
  }
}

static void test_large(void) {
  trial_add((Trial){{VIDEO, "NV12"}, LARGE_SIZE}, "gpuconvert format=RGB");
  trial_add((Trial){{VIDEO, "RGB"}, LARGE_SIZE}, "gpuconvert format=NV12");
  trials_run();
}

int main(int argc, char **argv) {
  trials_init(&argc, &argv);
  g_test_add_func("/convert/pairs", test_pairs);
  g_test_add_func("/convert/colorimetry", test_colorimetry);
  g_test_add_func("/convert/default-colorimetry", test_default_colorimetry);
  g_test_add_func("/convert/same-numbers", test_same_numbers);
  g_test_add_func("/convert/bayer", test_bayer);
  g_test_add_func("/convert/tensors", test_tensors);
  g_test_add_func("/convert/audio", test_audio);
  g_test_add_func("/convert/interlaced", test_interlaced);
  g_test_add_func("/convert/large", test_large);
  return g_test_run();
}
