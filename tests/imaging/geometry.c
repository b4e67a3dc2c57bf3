/* gpuscale and gpucrop against their models. */
#include <gst/video/video.h>

#include "trial.h"

static const char *const methods[] = {"auto", "nearest", "bilinear", "area"};

/* The sizes shrink and grow, each axis apart, by whole factors and by others. */
static void test_scale(void) {
  guint count = 0;
  EACH_IMAGE_FORMAT(format) {
    if (format->family == BAYER) continue;
    for (guint i = 0; i < G_N_ELEMENTS(methods); i++)
      trial_add((Trial){*format, "37x11 1x1 1x23 38x18 5x3 2055x3 19x9 76x2", .is_extra = i != count % 4},
                "gpuscale width=19 height=9 method=%s", methods[i]);
    count++;
  }
  trials_run();
}

/* At 16 bits, a place that is out by a float's last bit shows. */
static void test_scale_extremes(void) {
  for (guint i = 0; i < G_N_ELEMENTS(methods); i++) {
    trial_add((Trial){{VIDEO, "I420"}, "1x1 2x2 301x203", .is_extra = TRUE},
              "gpuscale width=1 height=1 method=%s", methods[i]);
    trial_add((Trial){{VIDEO, "YUY2"}, FEW_SIZES, .is_extra = TRUE}, "gpuscale width=1 height=40 method=%s",
              methods[i]);
    trial_add((Trial){{VIDEO, "GRAY16_LE"}, "1x1 4099x2 8191x5 3000x3"},
              "gpuscale width=4001 height=3 method=%s", methods[i]);
    trial_add((Trial){{VIDEO, "GRAY16_LE"}, "2x4099 3x3000 100003x1"},
              "gpuscale width=3 height=4001 method=%s", methods[i]);
  }
  trials_run();
}

static void test_level_stays(void) {
  g_autoptr(Rig) rig = rig_new_steps("gpuscale width=7 height=5");
  g_autoptr(Frame) in = frame_new(&(Format){TENSOR_PIXELS, "uint32", 1}, 31, 17),
                   out = frame_new(&in->format, 7, 5);
  EACH_PLACE(in) in->planes[0].samples[i] = 4000000001;
  EACH_PLACE(out) out->planes[0].samples[i] = 4000000001;
  rig_push(rig, in);
  rig_expect(rig, "sink", out);
}

/* Under mixed caps only a frame with the flag has fields, which are black and white here. */
static void test_mixed_fields(void) {
  g_autoptr(Rig) rig = rig_new_steps("gpuscale width=4 height=4");
  g_autoptr(Frame) in = frame_new(&(Format){VIDEO, "GRAY8"}, 8, 8), out = frame_new(&in->format, 4, 4);
  EACH_PLACE(in) in->planes[0].samples[i] = y % 2 * 200;
  GstCaps *caps = frame_caps(in);
  gst_caps_set_simple(caps, "interlace-mode", G_TYPE_STRING, "mixed", NULL);
  g_assert_true(rig_set_caps(rig, caps));
  for (int turn = 0; turn < 4; turn++) {
    GstBuffer *buffer = frame_to_buffer(in);
    if (turn % 2) GST_BUFFER_FLAG_SET(buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED);
    EACH_PLACE(out) out->planes[0].samples[i] = turn % 2 ? y % 2 * 200 : 100;
    g_assert_cmpint(rig_push_buffer(rig, buffer), ==, GST_FLOW_OK);
    rig_expect(rig, "sink", out);
  }
}

static void test_borders(void) {
  guint count = 0;
  EACH_IMAGE_FORMAT(format) {
    if (format->family == BAYER) continue;
    trial_add((Trial){*format, "10x5 9x27 48x48 120x20", .is_extra = count % 5 != 1},
              "gpuscale width=24 height=24 add-borders=true method=%s", methods[count % 4]);
    count++;
  }
  trials_run();
}

static void test_crop(void) {
  guint count = 0;
  EACH_IMAGE_FORMAT(format) {
    const char *sizes = format_is_tensor(format) ? "37x11 2055x7 64x8" : "37x11 6x5 7x6 6x12 1031x7 64x8";
    for (guint i = 0; i < 4; i++)
      trial_add((Trial){*format, sizes, .is_extra = i != count % (format->family == BAYER ? 13 : 5)},
                "gpucrop left=%u right=%u top=%u bottom=%u", 2 + i % 2, 2 - i / 2, 2 + i / 2, i % 2);
    count++;
  }
  trial_add((Trial){{VIDEO, "I420"}, USUAL_SIZES}, "gpucrop");
  trial_add((Trial){{VIDEO, "RGB"}, "1100x40"}, "gpucrop left=1057 top=33");
  trials_run();
}

/* These also cross the 576 rows at which the default matrix changes, which must not change the colours. */
static void test_large(void) {
  trial_add((Trial){{VIDEO, "NV12"}, LARGE_SIZE}, "gpuscale width=640 height=360");
  /* A GPU reads whole ratios in words. */
  static const char *const names[] = {"NV12", "I420", "YUY2", "RGB", "GRAY16_BE"};
  for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
    trial_add((Trial){{VIDEO, names[i]}, "128x24 192x36 256x30"}, "gpuscale width=64 height=12");
    trial_add((Trial){{VIDEO, names[i]}, "88x48"}, "gpuscale width=64 height=24 add-borders=true");
  }
  trial_add((Trial){{VIDEO, "NV12", .interlaced = TRUE}, "128x24 192x38 64x6"},
            "gpuscale width=64 height=12");
  trial_add((Trial){{VIDEO, "I420"}, "321x240"}, "gpuscale width=1283 height=721");
  trial_add((Trial){{VIDEO, "YUY2"}, LARGE_SIZE}, "gpucrop left=101 right=7 top=133 bottom=50");
  trials_run();
}

int main(int argc, char **argv) {
  trials_init(&argc, &argv);
  g_test_add_func("/geometry/scale", test_scale);
  g_test_add_func("/geometry/scale-extremes", test_scale_extremes);
  g_test_add_func("/geometry/level-stays", test_level_stays);
  g_test_add_func("/geometry/mixed-fields", test_mixed_fields);
  g_test_add_func("/geometry/borders", test_borders);
  g_test_add_func("/geometry/crop", test_crop);
  g_test_add_func("/geometry/large", test_large);
  return g_test_run();
}
