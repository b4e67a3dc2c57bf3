/* gpuchangedetect's `background` method. */
#include <math.h>

#include "support/film.h"

enum { LEARNT = 50 }; /* frames, after which a scene is known */

static const Camera usual = {{VIDEO, "I420"}, 128, 96, .noise = 0.008};
static const Box middle = {0.3, 0.35, 0.6, 0.8};

static void skip(Film *film, Shot shot, guint count) {
  shoot(film, shot, count);
  develop(film);
}

/* Under the share of a frame that can start an event. */
static void expect_quiet(Film *film, Shot shot, guint count) {
  shoot(film, shot, count);
  g_assert_cmpfloat(develop(film).stray, <, 0.002);
}

static void expect_found(Film *film, double least_found, double most_stray) {
  Result result = develop(film);
  g_assert_cmpfloat(result.found, >=, least_found);
  g_assert_cmpfloat(result.stray, <=, most_stray);
}

static void shoot_crossing(Film *film, Shot shot, guint count) {
  for (guint n = 0; n < count; n++) {
    shot.box = (Box){0.2 + 0.05 * n, 0.4, 0.45 + 0.05 * n, 0.8};
    shoot(film, shot, 1);
  }
}

static void check_crossing(const Camera *camera, double least_found) {
  g_autoptr(Film) film = film_new(camera);
  skip(film, (Shot){0}, 20);
  expect_quiet(film, (Shot){0}, 5);
  shoot_crossing(film, (Shot){.look = PLAIN_RED}, 4);
  expect_found(film, least_found, 0.04);
  expect_quiet(film, (Shot){0}, 2);
}

static void test_formats(void) {
  for (guint i = 0; i < all_formats()->len; i++) {
    Camera camera = {g_array_index(all_formats(), Format, i), 70, 54, .noise = 0.008};
    if (format_is_signal(&camera.format)) continue;
    g_autofree char *name = format_describe(&camera.format);
    g_test_message("%s", name);
    check_crossing(&camera, 0.85);
  }
}

static void test_measurements(void) {
  static const Camera cameras[] = {
      {{VIDEO, "GRAY16_LE"}, .span = 4095, .noise = 0.01},              /* 12 bits in 16 */
      {{VIDEO, "GRAY16_BE"}, .low = 29000, .span = 100, .noise = 0.02}, /* thermal */
      {{VIDEO, "GRAY16_LE"}, .low = 29000, .span = 40, .noise = 0.1, .is_flat = TRUE},
      {{VIDEO, "GRAY16_LE"},
       .low = 4000,
       .span = -3000,
       .noise = 0.003,
       .has_holes = TRUE,
       .properties = "invalid=0"},
      {{VIDEO, "GRAY8"}, .low = 10, .span = 240, .noise = 0.01, .has_holes = TRUE, .properties = "invalid=0"},
      {{VIDEO, "GRAY8"}, .is_flat = TRUE},
      {{TENSOR_PIXELS, "float32", 1}, .is_flat = TRUE},
      {{TENSOR_PIXELS, "float32", 1}, .span = 1e-20, .noise = 0.01},
      {{TENSOR_PIXELS, "float32", 1}, .low = -1e25, .span = 1e24, .noise = 0.01},
      {{TENSOR_PIXELS, "float32", 1}, .noise = 0.01, .has_holes = TRUE, .hole = NAN},
      {{TENSOR_PIXELS, "float64", 1}, .low = 1e12, .noise = 0.01, .has_holes = TRUE, .hole = -INFINITY},
      {{TENSOR_PIXELS, "uint32", 1}, .low = 4e9, .span = 200, .noise = 0.01},
  };
  for (guint i = 0; i < G_N_ELEMENTS(cameras); i++) {
    Camera camera = cameras[i];
    camera.width = usual.width, camera.height = usual.height;
    g_test_message("camera %u", i);
    check_crossing(&camera, camera.has_holes ? 0.8 : 0.95);
  }
}

/* What would be a shadow in video is an object in depth. */
static void test_shadows(void) {
  const Camera depth = {{VIDEO, "GRAY16_LE"}, 128, 96, .span = 8000, .noise = 0.002};
  g_autoptr(Film) lit = film_new(&usual), measured = film_new(&depth);
  skip(lit, (Shot){0}, LEARNT);
  skip(measured, (Shot){0}, LEARNT);
  shoot(lit, (Shot){middle, SHADOW}, 1);
  shoot(measured, (Shot){middle, SHADOW}, 1);
  g_assert_cmpfloat(develop(lit).found, <, 0.05);
  expect_found(measured, 0.95, 0.02);
}

static void test_threshold(void) {
  Camera camera = {{VIDEO, "GRAY16_LE"}, 64, 48, .low = 1000, .span = 1000, .is_flat = TRUE};
  for (guint i = 0; i < 3; i++) { /* the object is 42 above the scene */
    camera.properties = (const char *[]){"threshold=0", "threshold=35", "threshold=50"}[i];
    g_autoptr(Film) film = film_new(&camera);
    expect_quiet(film, (Shot){0}, 10);
    shoot(film, (Shot){middle, PLAIN_DARK}, 2);
    Result result = develop(film);
    g_assert_cmpfloat_with_epsilon(result.found, i < 2, 0.1);
    g_assert_cmpfloat(result.stray, <, 0.02);
  }
}

static void test_light(void) {
  static const Shot lights[] = {{.dimming = 0.15}, {.dimming = 0.4}, {.dimming = 0.8}, {.dimming = -0.3},
                                {.dimming = -1},   {.offset = 0.2},  {.offset = -0.1}, {.gamma = 0.8},
                                {.gamma = -0.5},   {.is_grey = TRUE}};
  for (guint i = 0; i < G_N_ELEMENTS(lights); i++) {
    g_test_message("light %u", i);
    g_autoptr(Film) film = film_new(&usual);
    Shot shot = lights[i];
    skip(film, (Shot){0}, LEARNT);
    expect_quiet(film, shot, 29);
    shot.look = PLAIN_DARK;
    shoot_crossing(film, shot, 2);
    expect_found(film, 0.9, 0.03);
    expect_quiet(film, (Shot){0}, 25);
  }
}

static void test_darkness_and_ramps(void) {
  g_autoptr(Film) film = film_new(&usual);
  skip(film, (Shot){0}, LEARNT);
  expect_quiet(film, (Shot){.dimming = 1}, LEARNT);
  /* The scene is recalled, so someone who came in the dark leaves no ghost. */
  skip(film, (Shot){{0, 0.4, 0.2, 0.8}, PLAIN_RED}, 2);
  expect_quiet(film, (Shot){0}, LEARNT);
  for (int n = 0; n < 60; n++) expect_quiet(film, (Shot){.dimming = 0.02 * MIN(n, 60 - n)}, 1);
}

static void test_large_objects(void) {
  static const Box boxes[] = {
      {0, 0, 0.3, 1}, {0.1, 0.1, 0.9, 0.85}, {0, 0.1, 1, 1}, {0.025, 0.025, 0.975, 0.975}};
  g_autoptr(Film) film = film_new(&usual);
  skip(film, (Shot){0}, LEARNT);
  for (guint i = 0; i < G_N_ELEMENTS(boxes); i++) {
    for (Look look = PATTERNED; look <= PLAIN_DARK; look++) {
      g_test_message("box %u, look %u", i, look);
      shoot(film, (Shot){boxes[i], look}, 4);
      g_assert_cmpfloat(develop(film).found, >, 0.95);
      expect_quiet(film, (Shot){0}, 10);
    }
  }
}

static void test_ghosts_clear(void) {
  for (Look look = PATTERNED; look <= PLAIN_DARK; look++) {
    g_autoptr(Film) film = film_new(&usual);
    skip(film, (Shot){middle, look}, 5);
    skip(film, (Shot){0}, 30);
    expect_quiet(film, (Shot){0}, 5);
    shoot_crossing(film, (Shot){.look = PLAIN_RED}, 2);
    expect_found(film, 0.95, 0.03);
  }
}

static void test_what_stays_is_absorbed(void) {
  g_autoptr(Film) film = film_new(&(Camera){{VIDEO, "I420"}, 64, 48});
  const Shot parked = {middle, PLAIN_RED};
  skip(film, (Shot){0}, LEARNT);
  shoot(film, parked, 600);
  expect_found(film, 0.95, 0.04);
  skip(film, parked, 1100);
  shoot(film, parked, 1);
  g_assert_cmpfloat(develop(film).found, ==, 0);
  skip(film, (Shot){0}, 200);
  expect_quiet(film, (Shot){0}, 1);
}

static void test_restless_scenes(void) {
  for (int shakes = 0; shakes < 2; shakes++) {
    g_test_message("%s", shakes ? "shake" : "waves");
    g_autoptr(Film) film = film_new(&usual);
    for (int n = 0; n < LEARNT + 30; n++) {
      shoot(film, (Shot){.shake = shakes * (n * n % 7 % 3 - 1), .has_waves = !shakes}, 1);
      if (n < LEARNT) develop(film);
    }
    expect_found(film, 1, shakes ? 0.005 : 0.002); /* a shake leaves specks where sharp edges cross */

    shoot_crossing(film, (Shot){.look = PLAIN_RED, .has_waves = !shakes}, 3);
    expect_found(film, 0.9, 0.03);
  }
}

/* At few frames a second, events may start long before the scene is learnt. */
static void test_noise(void) {
  for (guint i = 0; i < 4; i++) {
    const Camera camera = {{VIDEO, i / 2 ? "GRAY16_LE" : "RGB"}, 128, 96, .noise = 0.06, .is_flat = i % 2};
    g_autoptr(Film) film = film_new(&camera);
    skip(film, (Shot){.offset = 0.2}, 8);
    expect_quiet(film, (Shot){.offset = 0.2}, 10);
    shoot(film, (Shot){middle, PLAIN_RED, .offset = 0.2}, 1);
    expect_found(film, 0.9, 0.02);
  }
}

/* Noise gives each frame of a grey scene a colour that the model has not. That is no switch from infrared. */
static void test_grey_scene(void) {
  g_autoptr(Film) film = film_new(&usual);
  skip(film, (Shot){.is_grey = TRUE}, LEARNT);
  for (guint n = 0; n < 10; n++) {
    expect_quiet(film, (Shot){.is_grey = TRUE}, 8);
    shoot(film, (Shot){middle, PLAIN_DARK, .is_grey = TRUE}, 1);
    expect_found(film, 0.95, 0.02);
  }
}

static void test_sizes(void) {
  static const int sizes[][2] = {{1, 1}, {2, 1}, {1, 37}, {3, 3}, {301, 2}, {17, 9}, {67, 45}};
  static const char *const cells[] = {"cell-size=0", "cell-size=2", "cell-size=3", "cell-size=5",
                                      "cell-size=64"};
  static const Format formats[] = {{VIDEO, "NV12"}, {VIDEO, "YUY2"}, {VIDEO, "P010_10LE"}};
  for (guint i = 0; i < G_N_ELEMENTS(sizes) * G_N_ELEMENTS(cells) * G_N_ELEMENTS(formats); i++) {
    const int *size = sizes[i % G_N_ELEMENTS(sizes)];
    guint rest = i / G_N_ELEMENTS(sizes);
    g_autoptr(Film) film = film_new(&(Camera){formats[rest / G_N_ELEMENTS(cells)], size[0], size[1],
                                              .properties = cells[rest % G_N_ELEMENTS(cells)]});
    expect_quiet(film, (Shot){0}, 3);
    shoot_crossing(film, (Shot){.look = PLAIN_RED}, 2);
    double found = develop(film).found;
    if (size[0] == 67 && rest % G_N_ELEMENTS(cells) < 3) g_assert_cmpfloat(found, >, 0.8);
  }
}

/* Random samples, with each type's extremes, leave a model that still works. */
static void test_wild_samples(void) {
  static const Format formats[] = {
      {TENSOR_PIXELS, "float32", 3}, {TENSOR_PIXELS, "float32", 1}, {VIDEO, "GRAY16_LE"}};
  for (guint i = 0; i < G_N_ELEMENTS(formats); i++) {
    g_autoptr(Film) film = film_new(&(Camera){formats[i], 48, 36});
    for (int n = 0; n < 10; n++) {
      g_autoptr(Frame) frame = frame_new_random(&formats[i], 48, 36, NULL, film->random);
      rig_push(film->rig, frame);
      gst_sample_unref(pull_mask(film));
    }
    skip(film, (Shot){0}, 600);
    expect_quiet(film, (Shot){0}, 1);
    shoot_crossing(film, (Shot){.look = PLAIN_RED}, 2);
    expect_found(film, 0.8, 0.06);
  }
}

static void test_settings(void) {
  static const char *const uploads[] = {"fuse=false", "graph=false", "batch-size=1", "batch-size=3",
                                        "batch-size=64"};
  for (guint i = 0; i < G_N_ELEMENTS(uploads); i++) {
    Camera camera = usual;
    camera.upload = uploads[i];
    g_autoptr(Film) film = film_new(&camera);
    shoot_crossing(film, (Shot){.has_waves = TRUE}, 12);
    shoot(film, (Shot){.dimming = 0.1, .shake = 1}, 35);
    shoot(film, (Shot){.dimming = 0.8}, 3);
    shoot(film, (Shot){0}, 10);
    shoot_crossing(film, (Shot){0}, 8);
    develop(film);
  }
}

static void test_full_hd(void) {
  g_autoptr(Film) film = film_new(&(Camera){{VIDEO, "NV12"}, 1920, 1080});
  expect_quiet(film, (Shot){0}, 12);
  shoot_crossing(film, (Shot){.look = PLAIN_RED}, 2);
  expect_found(film, 0.98, 0.005);
}

static void test_signals_are_refused(void) {
  g_autoptr(Rig) rig = rig_new_steps("gpuchangedetect method=background");
  g_autoptr(Frame) frame = frame_new(&(Format){AUDIO, "F32LE", 1}, 16, 1);
  rig_set_caps(rig, frame_caps(frame));
  rig_push_buffer(rig, frame_to_buffer(frame));
  rig_expect_error(rig, "*background*images*signal*");
}

int main(int argc, char **argv) {
  rig_init(&argc, &argv);
  g_test_add_func("/background/formats", test_formats);
  g_test_add_func("/background/measurements", test_measurements);
  g_test_add_func("/background/shadows", test_shadows);
  g_test_add_func("/background/threshold", test_threshold);
  g_test_add_func("/background/light", test_light);
  g_test_add_func("/background/darkness-and-ramps", test_darkness_and_ramps);
  g_test_add_func("/background/large-objects", test_large_objects);
  g_test_add_func("/background/ghosts-clear", test_ghosts_clear);
  g_test_add_func("/background/what-stays-is-absorbed", test_what_stays_is_absorbed);
  g_test_add_func("/background/restless-scenes", test_restless_scenes);
  g_test_add_func("/background/noise", test_noise);
  g_test_add_func("/background/grey-scene", test_grey_scene);
  g_test_add_func("/background/sizes", test_sizes);
  g_test_add_func("/background/wild-samples", test_wild_samples);
  g_test_add_func("/background/settings", test_settings);
  g_test_add_func("/background/full-hd", test_full_hd);
  g_test_add_func("/background/signals-are-refused", test_signals_are_refused);
  return g_test_run();
}
