/* Every kind of file that the reader takes gives the numbers that were stored. */
#include "write.h"

static void expect_tiff(const char *mode, Page page) {
  write_tiff(mode, &page, 1);
  expect_mean(&page, 1);
}

static void test_tiff_types(void) {
  static const guint types[][2] = {
      {SAMPLEFORMAT_UINT, 1},    {SAMPLEFORMAT_UINT, 8},   {SAMPLEFORMAT_UINT, 10}, {SAMPLEFORMAT_UINT, 12},
      {SAMPLEFORMAT_UINT, 14},   {SAMPLEFORMAT_UINT, 16},  {SAMPLEFORMAT_UINT, 32}, {SAMPLEFORMAT_UINT, 64},
      {SAMPLEFORMAT_INT, 8},     {SAMPLEFORMAT_INT, 16},   {SAMPLEFORMAT_INT, 32},  {SAMPLEFORMAT_INT, 64},
      {SAMPLEFORMAT_IEEEFP, 32}, {SAMPLEFORMAT_IEEEFP, 64}};
  static const char *const modes[] = {"wl", "wb", "w8l", "w8b"};
  for (guint type = 0; type < G_N_ELEMENTS(types); type++)
    for (guint mode = 0; mode < G_N_ELEMENTS(modes); mode++)
      for (guint samples = 1; samples <= 4; samples++)
        for (guint layout = 0; layout < 4; layout++)
          expect_tiff(modes[mode], (Page){.format = types[type][0],
                                          .bits = types[type][1],
                                          .samples = samples,
                                          .is_tiled = layout & 1,
                                          .is_planar = layout >> 1});
}

static void test_tiff_compression(void) {
  for (int is_tiled = 0; is_tiled < 2; is_tiled++) {
    expect_tiff("wb", (Page){.is_tiled = is_tiled, .compression = COMPRESSION_PACKBITS});
    expect_tiff(
        "wb",
        (Page){.is_tiled = is_tiled, .compression = COMPRESSION_LZW, .predictor = PREDICTOR_HORIZONTAL});
    expect_tiff("w", (Page){.is_tiled = is_tiled,
                            .compression = COMPRESSION_ADOBE_DEFLATE,
                            .bits = 32,
                            .format = SAMPLEFORMAT_IEEEFP,
                            .predictor = PREDICTOR_FLOATINGPOINT});
  }
}

static void test_tiff_lookup_tables(void) {
  expect_tiff("wb", (Page){.is_inverted = TRUE});
  expect_tiff("wb", (Page){.photometric = PHOTOMETRIC_PALETTE, .bits = 8});
}

/* Floats would lose the low bits of this many 16-bit samples. */
static void test_long_stack(void) {
  g_autofree Page *pages = g_new(Page, 700);
  for (guint i = 0; i < 700; i++) pages[i] = (Page){.width = 5, .height = 3, .seed = i, .is_tiled = i == 9};
  write_tiff("w", pages, 700);
  expect_mean(pages, 700);
}

static void test_thumbnails(void) {
  Page thumbnail = {.width = 8, .height = 4, .samples = 3, .bits = 8, .is_thumbnail = TRUE};
  Page pages[] = {thumbnail, {.seed = 1}, {.seed = 2}, thumbnail};
  write_tiff("w", pages, 4);
  expect_mean(pages + 1, 2);
  write_tiff("w", pages, 1);
  expect_refusal(PICTURE, "it has a thumbnail, and no page *");
}

/* Three images are written as one tall page, whose height is then cut to a third. */
static void test_imagej_single_page(void) {
  Page tall = with_defaults((Page){.height = 15, .description = "ImageJ=1.54f\nimages=3\nslices=3\n"});
  write_tiff("wb", &tall, 1);
  TIFF *tiff = TIFFOpen(PICTURE, "r+");
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, 5);
  TIFFClose(tiff);
  g_autoptr(GpuflowPicture) picture = gpuflow_picture_read(PICTURE, NULL);
  g_assert_cmpuint(picture->height, ==, 5);
  for (guint i = 0; i < 5 * tall.width; i++) {
    double sum = 0;
    for (guint y = i / tall.width; y < 15; y += 5) sum += stored(&tall, i % tall.width, y, 0);
    g_assert_cmpfloat(picture->samples[i], ==, (float)(sum / 3));
  }
  write_tiff("wb", &tall, 1);
  expect_refusal(PICTURE, "it is cut short*");
}

static void test_imagej_channels(void) {
  Page pages[6];
  for (guint i = 0; i < 6; i++)
    pages[i] =
        with_defaults((Page){.seed = i, .description = "ImageJ=1.54f\nimages=6\nchannels=3\nframes=2\n"});
  write_tiff("wb", pages, 6);
  g_autoptr(GpuflowPicture) picture = gpuflow_picture_read(PICTURE, NULL);
  g_assert_cmpuint(picture->channels, ==, 3);
  for (guint colour = 0; colour < 3; colour++)
    g_assert_cmpfloat(picture->samples[colour * picture->width * picture->height], ==,
                      (stored(&pages[colour], 0, 0, 0) + stored(&pages[colour + 3], 0, 0, 0)) / 2);
  write_tiff("wb", pages, 3);
  expect_refusal(PICTURE, "it is cut short: it should hold 6 images");
  pages[0].description = "ImageJ=1.54f\nimages=6\nchannels=2\nframes=3\n";
  write_tiff("wb", pages, 6);
  expect_refusal(PICTURE, "it is a hyperstack of 2 channels*");
}

/* In a small interlaced picture, some passes are empty. */
static void test_png_types(void) {
  static const guint sizes[][2] = {{37, 21}, {1, 1}, {1, 9}, {9, 1}, {3, 4}};
  for (guint size = 0; size < G_N_ELEMENTS(sizes); size++)
    for (guint samples = 1; samples <= 4; samples++)
      for (guint bits = samples == 1 ? 1 : 8; bits <= 16; bits *= 2)
        for (int is_interlaced = 0; is_interlaced < 2; is_interlaced++) {
          Page page = {sizes[size][0], sizes[size][1], samples, bits, .is_interlaced = is_interlaced};
          write_png(page);
          expect_mean(&page, 1);
        }
}

static void test_png_palettes(void) {
  png_color palette[256];
  for (int i = 0; i < 256; i++) palette[i] = (png_color){255 - i, 255 - i, 255 - i};
  Page page = with_defaults((Page){.bits = 8, .palette = palette, .palette_length = 256});
  write_png(page);
  expect_mean(&page, 1);

  page.bits = 4;
  page.palette_length = 16;
  for (guint channels = 1; channels <= 3; channels += 2) {
    write_png(page);
    g_autoptr(GpuflowPicture) picture = gpuflow_picture_read(PICTURE, NULL);
    g_assert_cmpuint(picture->channels, ==, channels);
    for (guint x = 0; x < page.width; x++)
      g_assert_cmpfloat(picture->samples[x], ==, 255 - stored(&page, x, 0, 0));
    palette[3].blue = 0;
  }
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/picture/tiff/types", test_tiff_types);
  g_test_add_func("/picture/tiff/compression", test_tiff_compression);
  g_test_add_func("/picture/tiff/lookup-tables", test_tiff_lookup_tables);
  g_test_add_func("/picture/tiff/long-stack", test_long_stack);
  g_test_add_func("/picture/tiff/thumbnails", test_thumbnails);
  g_test_add_func("/picture/imagej/single-page", test_imagej_single_page);
  g_test_add_func("/picture/imagej/channels", test_imagej_channels);
  g_test_add_func("/picture/png/types", test_png_types);
  g_test_add_func("/picture/png/palettes", test_png_palettes);
  return run_in_scratch();
}
