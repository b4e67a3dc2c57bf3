/* The caps that the imaging elements settle on, their changes while playing, and what they refuse. */
#include <string.h>

#include "trial.h"

#define RAW "video/x-raw,"
#define TENSOR "other/tensors,format=static,num_tensors=1,"
#define SMALL ",width=64,height=48,framerate=30/1"
#define STEREO "audio/x-raw,rate=8000,channels=2,layout=interleaved,format="

static GstFlowReturn push_zeros(Rig *rig, const char *caps) {
  enum { ENOUGH = 48 * 2053 }; /* whole frames of a signal, and no whole number of images */
  rig_set_caps(rig, gst_caps_from_string(caps));
  return rig_push_buffer(rig, gst_buffer_new_wrapped(g_malloc0(ENOUGH), ENOUGH));
}

typedef struct {
  const char *in, *steps, *downstream, *out; /* `out` has some of the fields */
} Case;

static void check_caps(const Case *one) {
  g_autoptr(Rig) rig = rig_new("gpuupload device=cpu ! %s ! gpudownload ! SINK name=sink caps=\"%s\"",
                               one->steps, one->downstream);
  g_autoptr(GstSample) sample = push_zeros(rig, one->in) == GST_FLOW_OK ? rig_pull(rig, "sink") : NULL;
  g_autoptr(GstCaps) expected = gst_caps_from_string(one->out);
  if (sample && gst_caps_is_subset(gst_sample_get_caps(sample), expected)) return;
  g_autofree char *got = sample ? gst_caps_to_string(gst_sample_get_caps(sample)) : g_strdup("nothing");
  g_test_message("%s ! %s ! %s gives %s", one->in, one->steps, one->downstream, got);
  g_test_fail();
}

static void test_formats(void) {
  static const Case cases[] = {
      {RAW "format=YUY2" SMALL, "gpuconvert", "ANY", RAW "format=YUY2" SMALL},
      {RAW "format=BGR" SMALL, "gpuconvert", RAW "format={I420,RGB,BGR}", RAW "format=BGR"},
      {RAW "format=RGB" SMALL, "gpuconvert", RAW "format={GRAY8,I420,BGRx}", RAW "format=BGRx"},
      {RAW "format=RGBA" SMALL, "gpuconvert", RAW "format={RGB,BGRx,ABGR}", RAW "format=ABGR"},
      {RAW "format=Y42B" SMALL, "gpuconvert", RAW "format={GRAY8,NV12,UYVY}", RAW "format=UYVY"},
      {RAW "format=GRAY16_LE" SMALL, "gpuconvert", RAW "format={GRAY8,RGB,GRAY16_BE}",
       RAW "format=GRAY16_BE"},
      {RAW "format=P010_10LE" SMALL, "gpuconvert", RAW "format={GRAY16_LE,RGB,RGBA64_LE}",
       RAW "format=RGBA64_LE"},
      {RAW "format=I420,colorimetry=bt2020" SMALL, "gpuconvert format=NV12", "ANY",
       RAW "format=NV12,colorimetry=bt2020"},
      {RAW "format=I420,pixel-aspect-ratio=4/3" SMALL, "gpuconvert format=RGB", "ANY",
       RAW "pixel-aspect-ratio=4/3" SMALL},
      {RAW "format=I420" SMALL, "gpuconvert format=GRAY_F32", "ANY",
       TENSOR "types=float32,dimensions=(string)64:48,framerate=30/1"},
      {RAW "format=I420" SMALL, "gpuconvert format=RGB_F32", "ANY",
       TENSOR "types=float32,dimensions=(string)3:64:48"},
      {RAW "format=I420" SMALL, "gpuconvert format=RGBP_F32", "ANY",
       TENSOR "types=float32,dimensions=(string)64:48:3"},
      {RAW "format=RGB" SMALL, "gpuconvert", TENSOR "types=float32,dimensions=(string)64:48:3",
       TENSOR "types=float32"},
      {TENSOR "types=float32,dimensions=(string)64:48,framerate=30/1", "gpuconvert",
       RAW "format={GRAY8,GRAY16_LE}", RAW "format=GRAY16_LE" SMALL},
      {"video/x-bayer,format=grbg12le" SMALL, "gpuconvert", "video/x-bayer,format={rggb,grbg}",
       "video/x-bayer,format=grbg"},
      {STEREO "S24LE", "gpuconvert", STEREO "{U8,S16LE,S32LE}", STEREO "S32LE"},
  };
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) check_caps(&cases[i]);
}

static void test_sizes(void) {
  static const Case cases[] = {
      {RAW "format=NV12" SMALL, "gpuscale", "ANY", RAW "format=NV12" SMALL},
      {RAW "format=NV12" SMALL, "gpuscale width=32", "ANY", RAW "width=32,height=24,framerate=30/1"},
      {RAW "format=NV12" SMALL, "gpuscale height=96", "ANY", RAW "width=128,height=96"},
      {RAW "format=NV12" SMALL, "gpuscale", RAW "width=20,height=30", RAW "width=20,height=30"},
      {RAW "format=NV12" SMALL, "gpuscale", RAW "width=16", RAW "width=16,height=12"},
      {RAW "format=NV12" SMALL, "gpuscale", RAW "width=[1,32]", RAW "width=32,height=24"},
      {RAW "format=RGB,width=4000,height=2,framerate=0/1", "gpuscale width=10", "ANY",
       RAW "width=10,height=1"},
      {RAW "format=NV12" SMALL, "gpuscale ! gpuconvert", RAW "format=RGB,width=8,height=6",
       RAW "format=RGB,width=8"},
      {RAW "format=NV12" SMALL, "gpuconvert ! gpuabs ! gpuscale", RAW "format=RGB,height=6",
       RAW "format=RGB,width=8"},
      {RAW "format=NV12" SMALL, "gpuscale ! gpuchangedetect", RAW "width=32", RAW "format=GRAY8,height=24"},
      {RAW "format=NV12,pixel-aspect-ratio=4/3" SMALL, "gpucrop left=4", "ANY",
       RAW "width=60,height=48,pixel-aspect-ratio=4/3"},
      {"video/x-bayer,format=rggb10le" SMALL, "gpucrop left=1", "ANY",
       "video/x-bayer,format=grbg10le,width=63"},
      {"video/x-bayer,format=rggb" SMALL, "gpudebayer ! gpuconvert", RAW "format=I420",
       RAW "format=I420" SMALL},
      {RAW "format=GRAY16_LE" SMALL, "gpucolormap map=inferno ! gpuconvert", RAW "format=I420",
       RAW "format=I420" SMALL},
  };
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) check_caps(&cases[i]);
}

/* Each setting holds from the next buffer. */
static void test_live_properties(void) {
  static const struct {
    Format format;
    const char *steps[5];
  } cases[] = {
      {{VIDEO, "NV12"},
       {"gpuconvert format=RGB", "gpuconvert format=RGBP_F32", "gpuconvert format=NV12",
        "gpuconvert format=GRAY8", "gpuconvert format=GRAY8 normalize=false"}},
      {{VIDEO, "I420"},
       {"gpuscale width=19 height=9", "gpuscale width=37 height=11", "gpuscale width=74 height=30",
        "gpuscale width=74 height=30 method=nearest",
        "gpuscale width=74 height=30 method=nearest add-borders=true"}},
      {{BAYER, "rggb10le"},
       {"gpucrop left=2 right=2", "gpucrop left=4 right=0", "gpucrop left=3 right=1",
        "gpucrop left=0 right=0", "gpucrop top=5"}},
      {{VIDEO, "GRAY16_LE"}, {"gpumedian size=3", "gpumedian size=5"}},
      {{BAYER, "gbrg"}, {"gpudebayer method=malvar", "gpudebayer method=bilinear"}},
      {{VIDEO, "GRAY16_LE"},
       {"gpucolormap map=gray high=100", "gpucolormap map=gray low=50 high=9000",
        "gpucolormap map=viridis low=50 high=9000"}},
  };
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig =
        rig_new("gpuupload ! %s name=step ! gpudownload ! SINK name=sink", cases[i].steps[0]);
    for (guint j = 0; j < G_N_ELEMENTS(cases[i].steps) && cases[i].steps[j]; j++) {
      g_auto(GStrv) words = g_strsplit_set(cases[i].steps[j], " =", 0);
      for (char **word = words + 1; *word; word += 2)
        gst_util_set_object_arg(G_OBJECT(rig_element(rig, "step")), word[0], word[1]);
      expect_step(rig, &cases[i].format, 37, 11, cases[i].steps[j]);
    }
  }
}

static void test_changes_in_flight(void) {
  enum { COUNT = 40 };
  g_autoptr(Rig) rig =
      rig_new_steps("gpuscale name=scale height=6 ! gpuconvert name=convert ! gpucrop name=crop");
  g_autoptr(Frame) in = frame_new(&(Format){VIDEO, "NV12"}, 37, 11);
  for (int i = 0; i < COUNT; i++) {
    gst_util_set_object_arg(G_OBJECT(rig_element(rig, "convert")), "format", i / 3 % 2 ? "RGB" : "GRAY8");
    g_object_set(rig_element(rig, "scale"), "width", 20 + i / 2, NULL);
    g_object_set(rig_element(rig, "crop"), "top", i / 5 % 3, NULL);
    rig_push(rig, in);
  }
  for (int i = 0; i < COUNT; i++) {
    g_autoptr(Frame) out = pull_frame(rig);
    g_assert_cmpstr(out->format.name, ==, i / 3 % 2 ? "RGB" : "GRAY8");
    g_assert_cmpint(out->width, ==, 20 + i / 2);
    g_assert_cmpint(out->height, ==, 6 - i / 5 % 3);
  }
}

static void test_downstream_changes(void) {
  static const char *const wishes[] = {RAW "format=RGB,width=20,height=10",
                                       RAW "format=I420,width=8,height=30",
                                       RAW "format=NV12,width=37,height=11"};
  g_autoptr(Rig) rig =
      rig_new("gpuupload ! gpuscale ! gpuconvert ! gpudownload ! capsfilter name=filter ! SINK name=sink");
  g_autoptr(Frame) in = frame_new(&(Format){VIDEO, "NV12"}, 37, 11);
  for (guint i = 0; i < G_N_ELEMENTS(wishes); i++) {
    g_autoptr(GstCaps) caps = gst_caps_from_string(wishes[i]);
    g_object_set(rig_element(rig, "filter"), "caps", caps, NULL);
    rig_push(rig, in);
    g_autoptr(GstSample) sample = rig_pull(rig, "sink");
    g_autoptr(Frame) out = frame_from_sample(sample);
    g_assert_true(gst_caps_is_subset(gst_sample_get_caps(sample), caps));
  }
}

static void test_input_changes(void) {
  static const char *const steps[] = {"gpuconvert format=BGRx", "gpuscale width=19 height=9",
                                      "gpucrop left=3 top=1", "gpuaverage frames=3"};
  static const Format formats[] = {{VIDEO, "NV12", .matrix = 601},
                                   {VIDEO, "NV12", .matrix = 709},
                                   {VIDEO, "NV12", .full_range = TRUE},
                                   {TENSOR_PLANES, "float32", 3}};
  for (guint i = 0; i < G_N_ELEMENTS(steps); i++) {
    g_autoptr(Rig) rig = rig_new_steps(steps[i]);
    for (guint j = 0; j < G_N_ELEMENTS(formats); j++)
      expect_step(rig, &formats[j], strstr(steps[i], "average") ? 37 + (int)j : 37, 11, steps[i]);
  }
}

static void test_errors(void) {
  static const char *const cases[][3] = {
      {"gpucrop left=40 right=24", RAW "format=I420" SMALL, "*64*48*"},
      {"gpucrop top=1048576 bottom=1048576", RAW "format=I420" SMALL, "*64*48*"},
      {"gpucrop left=1", STEREO "U8", "*signal*"},
      {"gpuscale width=8", "video/x-bayer,format=rggb" SMALL, "*Bayer*"},
      {"gpuscale width=1000000 height=1000000", RAW "format=I420" SMALL, "*limit*"},
      {"gpumedian", "video/x-bayer,format=rggb" SMALL, "*Bayer*"},
      {"gpumedian size=4", RAW "format=I420" SMALL, "*size*"},
      {"gpudebayer", RAW "format=GRAY8" SMALL, "*x-bayer*"},
      {"gpuconvert format=RGB", "video/x-bayer,format=rggb" SMALL, "*Bayer*"},
      {"gpuconvert format=bggr", "video/x-bayer,format=rggb" SMALL, "*Bayer*"},
      {"gpuconvert format=rggb", RAW "format=RGB" SMALL, "*Bayer*"},
      {"gpuconvert format=S16LE", RAW "format=RGB" SMALL, "*"},
      {"gpuconvert format=RGB", STEREO "U8", "*"},
      {"gpuconvert format=RGBP_F32", RAW "format=RGB,width=4,height=8,framerate=1/1", "*"},
      {"gpucolormap", RAW "format=RGB" SMALL, "*channel*"},
      {"gpucolormap", "video/x-bayer,format=rggb" SMALL, "*Bayer*"},
      {"gpucolormap low=100", RAW "format=GRAY8" SMALL, "*high*0*above*low*100*"},

      {"gpucalibrate dark=DARK", RAW "format=GRAY8" SMALL, "*37*11*64*48*"},
      {"gpucalibrate flat=FLAT", RAW "format=GRAY8" SMALL, "*37*11*64*48*"},
      {"gpucalibrate dark=DARK.missing", RAW "format=GRAY8" SMALL, "*.missing*"},
      {"gpucalibrate dark=DARK", RAW "format=I420,width=37,height=11,framerate=1/1", "*grey, Bayer or RGB*"},
  };
  g_autoptr(Frame) like = frame_new(&(Format){VIDEO, "GRAY8"}, 37, 11);
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Stills) stills = stills_new(cases[i][0], like);
    g_autoptr(Rig) rig = rig_new_steps(stills->steps);
    const GstFlowReturn flow = push_zeros(rig, cases[i][1]);
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(GST_ELEMENT_BUS(rig->pipeline), GST_MESSAGE_ERROR);
    g_autoptr(GError) error = NULL;
    if (message) gst_message_parse_error(message, &error, NULL);
    gst_bus_set_flushing(GST_ELEMENT_BUS(rig->pipeline), TRUE);
    g_test_message("%s: %s", cases[i][0], error ? error->message : gst_flow_get_name(flow));
    if (flow == GST_FLOW_OK || !error || !g_pattern_match_simple(cases[i][2], error->message))
      g_test_fail_printf("%s should fail with %s", cases[i][0], cases[i][2]);
  }
}

static void test_calibration_depth(void) {
  g_autoptr(Frame) deep = frame_new(&(Format){VIDEO, "GRAY16_LE"}, 64, 48);
  g_autoptr(Stills) stills = stills_new("gpucalibrate flat=FLAT", deep);
  g_autoptr(Rig) rig = rig_new_steps(stills->steps);
  g_assert_cmpint(push_zeros(rig, RAW "format=GRAY8" SMALL), !=, GST_FLOW_OK);
  rig_expect_error(rig, "*flat frame*reaches*end at 255*");
}

int main(int argc, char **argv) {
  trials_init(&argc, &argv);
  g_test_add_func("/negotiation/formats", test_formats);
  g_test_add_func("/negotiation/sizes", test_sizes);
  g_test_add_func("/negotiation/live-properties", test_live_properties);
  g_test_add_func("/negotiation/changes-in-flight", test_changes_in_flight);
  g_test_add_func("/negotiation/downstream-changes", test_downstream_changes);
  g_test_add_func("/negotiation/input-changes", test_input_changes);
  g_test_add_func("/negotiation/errors", test_errors);
  g_test_add_func("/negotiation/calibration-depth", test_calibration_depth);
  return g_test_run();
}
