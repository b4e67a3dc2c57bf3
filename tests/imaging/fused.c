/* The imaging elements among others: fused, they must give the bytes that they give one at a time. */
#include "../support/cases.h"
#include "trial.h"

#define DETECT "gpuchangedetect method=average threshold=20 rate=0.25"
#define CROP "gpucrop left=3 right=1 top=1 bottom=2"
#define SIZES "37x11 9x7 2055x7 64x8"

static void test_cases(void) {
  for (const ImagingCase *one = imaging_cases; one->steps; one++)
    for (const Format *format = one->formats; format->name; format++)
      trial_add((Trial){*format, "37x11"}, "%s", one->steps);
  trials_run();
}

/* A GPU has a quarter of these. */
static void test_every_pair(void) {
  static const char *const steps[] = {"gpumultiply factor=1.5",
                                      DETECT,
                                      "gpublur",
                                      "gpuconvert format=YUY2",
                                      "gpuconvert format=RGBA64_LE",
                                      "gpuscale width=23 height=14",
                                      CROP,
                                      "gpumedian",
                                      "gpuaverage frames=3"};
  static const char *const formats[] = {"NV12", "BGR", "GRAY16_LE", "I420"};
  const guint count = G_N_ELEMENTS(steps);
  for (guint i = 0; i < count * count; i++) {
    if (on_gpu() && i % 4) continue;
    if (i / count < 3 && i % count < 3) continue;
    trial_add((Trial){format_named(formats[(i + i / count) % G_N_ELEMENTS(formats)]), SIZES}, "%s ! %s",
              steps[i / count], steps[i % count]);
  }
  trials_run();
}

static void test_pipelines(void) {
  static const char *const cases[][2] = {
      {"NV12",
       "gpuscale width=32 height=32 add-borders=true ! gpuconvert format=RGBP_F32 ! gpusubtract "
       "values=<0.485,0.456,0.406> ! gpumultiply factors=<4.4,4.5,4.4>"},
      {"I420", CROP " ! gpuconvert format=RGB ! gpuscale width=50 height=9 method=nearest ! " CROP},
      {"UYVY",
       "gpumultiply factor=0.8 ! gpuconvert format=GRAY8 ! gpuscale width=16 height=6 ! gpublur ! " DETECT},
      {"P010_10LE", DETECT " output=overlay ! gpuconvert format=BGRx ! gpuscale width=20 height=20"},
      {"RGBA", "gpuconvert format=NV12 ! gpumultiply factor=1.5 ! gpuconvert format=ABGR"},
      {"RGB", CROP " ! gpuexpr expression=x+3*column-row ! gpuscale width=40 height=7 ! gpuexpr "
                   "expression=x-column+5*row"},
      {"Y42B", "gpuscale width=45 height=12 ! gpuchangedetect method=adjacent threshold=9 ! " CROP
               " ! gpumorphology"},
      {"rggb10le",
       "gpusubtract value=64 ! gpumultiply factors=<1.9,1,1.6> ! gpudebayer ! gpuconvert format=NV12"},
      {"gbrg", CROP " ! gpumultiply factors=<1.9,1,1.6> ! gpudebayer method=bilinear ! gpumedian ! " DETECT},
      {"bggr12le",
       "gpucalibrate dark=DARK flat=FLAT ! gpuaverage rate=0.5 ! gpudebayer ! gpuscale width=18 height=5"},
      {"grbg16le", "gpuconvert format=grbg ! gpudebayer ! gpublur ! " CROP},
      {"GRAY16_LE",
       "gpuadd value=3 ! gpucalibrate dark=DARK flat=FLAT format=GRAY_F32 ! gpumedian size=5 ! gpucolormap "
       "map=inferno low=0 high=2"},
      {"GRAY16_BE", "gpumedian ! gpucalibrate dark=DARK flat=FLAT ! gpumultiply factor=0.5 ! " DETECT},
      {"GRAY16_LE",
       "gpumultiply factor=0.5 ! " CROP " ! gpucolormap map=viridis invalid=0 ! gpuconvert format=I420"},
      {"GRAY_F32", "gpuaverage frames=2 ! gpuscale width=30 height=9 ! gpucolormap map=gray ! " DETECT},
  };
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
    trial_add((Trial){format_named(cases[i][0]), i ? SIZES : SIZES " " LARGE_SIZE}, "%s", cases[i][1]);
  trial_add((Trial){{VIDEO, "I420", .interlaced = TRUE}, SIZES},
            "gpuconvert format=RGB ! gpuconvert format=NV12");
  trial_add((Trial){{AUDIO, "U8", 2}, SIZES},
            "gpuconvert format=F32LE ! gpumultiply factor=1.5 ! gpuconvert format=S16LE ! gpuchangedetect "
            "threshold=900");
  trials_run();
}

int main(int argc, char **argv) {
  trials_init(&argc, &argv);
  g_test_add_func("/fused/cases", test_cases);
  g_test_add_func("/fused/every-pair", test_every_pair);
  g_test_add_func("/fused/pipelines", test_pipelines);
  return g_test_run();
}
