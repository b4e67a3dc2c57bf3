#include "cases.h"

#include "reference.h"

const char *const all_cases[] = {
    "gpumultiply factor=1.5",
    "gpumultiply factor=-0.3",
    "gpumultiply factors=LIST",
    "gpumultiply factor=2654435761 overflow=wrap",
    "gpumultiply factors=LIST overflow=wrap",
    "gpuadd value=10.5",
    "gpuadd values=LIST",
    "gpuadd value=4000000001 overflow=wrap",
    "gpusubtract value=77",
    "gpusubtract values=LIST overflow=wrap",
    "gpuabs",
    "gpuexpr expression=" EXPRESSION_OF_LETTERS " a=1.75 b=20 c=-30 d=99.5",
    "gpuexpr expression=" EXPRESSION_OF_PLACES " ! gpuchangedetect method=adjacent threshold=2",
    "gputhreshold low=9 ! gpuexpr expression=" EXPRESSION_OF_PLACES,
    "gputhreshold",
    "gputhreshold low=20.5 high=100",
    "gpuchangedetect method=adjacent",
    "gpuchangedetect method=adjacent threshold=30.5",
    "gpuchangedetect method=previous threshold=0",
    "gpuchangedetect method=previous threshold=30",
    "gpuchangedetect method=average threshold=25 rate=0.3",
    "gpuchangedetect method=average threshold=12 report=none",
    "gpuchangedetect method=adjacent threshold=3 invalid=0 report=all trigger=0.5 hold=2",
    "gpuchangedetect method=previous threshold=3 invalid=nan",
    "gpuchangedetect method=previous threshold=3 invalid=0 report=none",
    "gpuchangedetect method=average threshold=3 invalid=0 report=none",
    "gpuchangedetect method=previous threshold=30 output=input",
    "gpuchangedetect method=background cell-size=2 output=input",
    "gpuchangedetect method=background invalid=0 output=input",
    "gpuadd value=2 ! gpuchangedetect method=previous threshold=30 output=input ! gpumultiply factor=1.5",
    "gpuchangedetect method=previous threshold=30 output=overlay",
    "gpuabs ! gpuchangedetect method=adjacent threshold=9 output=overlay min-area=0.0137 "
    "zones=\"z,a=<0.013,0.021,0.93,0.11,0.47,0.99>\" ignore=\"i,a=<0.41,0.0,0.607,0.0,0.513,0.77>\" ! gpuadd "
    "value=1",
    "gpumultiply factor=1.25 ! gpuadd values=LIST ! gpuabs ! gpusubtract value=3.5",
    "gpumultiply factors=LIST ! gpuabs ! gpuchangedetect method=adjacent threshold=15 ! gpumultiply factor=3",
    "gpuchangedetect method=previous threshold=9 ! gpuchangedetect method=adjacent ! gpuchangedetect "
    "method=average threshold=0.7",
    "gpuadd value=2 ! gpustats bins=3 low=-4 high=9",
    "gpublur",
    "gpublur method=gaussian size=7 sigma=2.5",
    "gpumultiply factors=LIST ! gpublur method=box ! gpuchangedetect method=average threshold=6 ! "
    "gpumorphology "
    "operation=dilate",
    "gpublur method=box size=5 ! gpumultiply factor=0.75",
    "gpublur method=box size=15",
    "gpublur method=box size=17",
    "gputhreshold low=90 ! gpumorphology operation=dilate ! gpustats",
    "gpumorphology size=9 ! gpumultiply factor=0.5",
    "gpumorphology ! gpublur size=1",
    "gpuexpr expression=" EXPRESSION_OF_PLACES " ! gpumorphology operation=close",
    "gpuadd value=3 ! gpumorphology operation=open size=5",
    NULL,
};

const ImagingCase imaging_cases[] = {
    {"gpuconvert format=RGBP_F32", {{VIDEO, "NV12"}, {VIDEO, "YUY2"}}},
    {"gpuconvert format=P010_10LE", {{VIDEO, "BGRA"}, {VIDEO, "Y42B"}}},
    {"gpuconvert format=GRAY8 normalize=false", {{VIDEO, "GRAY16_BE"}, {BAYER, "grbg12le"}}},
    {"gpuconvert format=S24LE", {{AUDIO, "F64LE", 3}}},
    {"gpuscale width=16 height=23", {{VIDEO, "I420"}, {VIDEO, "RGB"}, {TENSOR_PLANES, "float32", 3}}},
    {"gpuscale width=74 height=30 method=nearest add-borders=true", {{VIDEO, "UYVY"}, {VIDEO, "ARGB"}}},
    {"gpuscale width=3 height=2 method=area", {{VIDEO, "NV12"}, {TENSOR_PIXELS, "float64", 2}}},
    {"gpucrop left=3 right=2 top=1 bottom=4", {{VIDEO, "NV21"}, {BAYER, "rggb10le"}}},
    {"gpumedian size=3", {{VIDEO, "YUY2"}, {TENSOR_PIXELS, "float64", 4}}},
    {"gpumedian size=5", {{VIDEO, "GRAY16_LE"}, {VIDEO, "GRAY16_BE"}, {VIDEO, "RGB"}}},
    {"gpudebayer method=malvar", {{BAYER, "gbrg"}, {BAYER, "rggb12le"}}},
    {"gpudebayer method=bilinear", {{BAYER, "bggr16le"}}},
    {"gpucalibrate dark=DARK flat=FLAT", {{BAYER, "bggr14le"}, {VIDEO, "BGRx"}}},
    {"gpucalibrate dark=DARK flat=FLAT format=GRAY_F32", {{VIDEO, "GRAY16_LE"}}},
    {"gpuaverage frames=3", {{VIDEO, "NV12"}, {TENSOR_PIXELS, "float32", 1}}},
    {"gpuaverage rate=0.25", {{VIDEO, "RGBA64_LE"}}},
    {"gpucolormap map=inferno low=20 high=40000 invalid=65535", {{VIDEO, "GRAY16_LE"}}},
    {"gpucolormap map=gray low=-0.5 high=1", {{TENSOR_PIXELS, "float32", 1}}},
    {"gpumedian ! gpucolormap map=viridis", {{VIDEO, "GRAY16_LE"}}},
    {NULL},
};

const char *const signal_cases[] = {
    "gpufir taps=<0.25,-1.5,0.75,3,0.125>",
    "gpufir taps=<2> decimate=5",
    "gpufir low=1000 high=2500 length=31",
    "gpufir high=700 length=40 decimate=4",
    "gpufir low=1500",
    "gpurms window=50",
    "gpurms window=1",
    "gpurms window=7 complex=true",
    "gpuaverage frames=12",
    "gpuaverage rate=0.125",
    "gpuchangedetect method=energy short-window=13 long-window=61 threshold=2.5 longest-burst=0.01",
    "gpuchangedetect method=energy short-window=5 long-window=31 complex=true invalid=0",
    "gpuspectrum size=64",
    "gpuspectrum size=30 overlap=0 window=hamming scale=power detrend=false report=all",
    "gpuspectrum size=32 overlap=0.75 window=blackman-harris average=3 complex=true scale=db",
    "gpuspectrum size=2 window=rectangular",
    "gpuspectrum size=98 overlap=0.3 window=flat-top average=2",
    "gpuspectrum size=64 overlap=0.9 output=picture width=20 height=9 range=50 low=500 high=3000",
    NULL,
};

gboolean case_takes(const char *steps, const Format *format) {
  if (format_is_signal(format) && strstr(steps, "method=background")) return FALSE;
  if (format_is_signal(format) && g_regex_match_simple("overlay", steps, 0, 0)) return FALSE;
  return !(format_is_signal(format) || format->family == BAYER) ||
         !g_regex_match_simple("gpublur|gpumorphology", steps, 0, 0);
}

char *case_for_format(const char *steps, const Format *format) {
  static const char *const numbers[] = {"3", "0.5", "-2", "1.75", "0", "-17.5", "1"};
  g_autoptr(Frame) frame = frame_new(format, 1, 1);
  g_autoptr(GString) list = g_string_new(NULL);
  for (int i = 0; i < frame->n_channels; i++)
    g_string_append_printf(list, "%c%s", i ? ',' : '<', numbers[i % G_N_ELEMENTS(numbers)]);
  GString *text = g_string_new(steps);
  g_string_replace(text, "LIST", g_string_append_c(list, '>')->str, 0);
  return g_string_free(text, FALSE);
}
