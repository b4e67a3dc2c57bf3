#include "stills.h"

#include <math.h>
#include <png.h>
#include <string.h>
#include <tiffio.h>

#include "process.h"

static Frame *still_new(const Frame *like, gboolean is_flat) {
  const Format format = {TENSOR_PIXELS,
                         like->is_float   ? "float32"
                         : like->bits > 8 ? "uint16"
                                          : "uint8",
                         like->n_planes < 3 ? 1 : 3};
  Frame *still = frame_new(&format, like->width, like->height);
  g_autoptr(GRand) random = g_rand_new_with_seed(2 * like->width + is_flat);
  for (int p = 0; p < still->n_planes; p++) {
    for (int i = 0; i < like->width * like->height; i++) {
      const int x = i % like->width, y = i / like->width;
      const gboolean is_bad = (x >= 9 && x < 15 && y < 5) || g_rand_int_range(random, 0, 6) == 0;
      double share = g_rand_double_range(random, 0.05, 0.1);
      if (is_flat) share = is_bad ? 0.05 * (i % 2) : 4 * share + 0.2 * frame_channel_at(like, p, x, y) + 0.1;
      if (!is_flat && i % 7 == 0) share = 0.05; /* so that some flats equal their dark */
      still->planes[p].samples[i] = like->is_float ? (float)share : floor(share * like->highest);
    }
  }
  return still;
}

static void write_png(const Frame *still, const char *path, const guint8 *data) {
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = still->width,
                     .height = still->height,
                     .format = still->n_planes == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB};
  g_assert_true(png_image_write_to_file(&image, path, FALSE, data, 0, NULL));
}

static void write_tiff(const Frame *still, const char *path, guint8 *data, gsize size) {
  TIFF *tiff = TIFFOpen(path, "w");
  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, still->width);
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, still->height);
  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, still->bits);
  TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, still->n_planes);
  TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, still->is_float ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT);
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, still->n_planes == 1 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
  TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  g_assert_cmpint(TIFFWriteEncodedStrip(tiff, 0, data, (tmsize_t)size), ==, size);
  TIFFClose(tiff);
}

static Frame *add_still(Stills *stills, GString *steps, const char *word, const Frame *like) {
  if (!strstr(steps->str, word)) return NULL;
  if (!stills->folder) stills->folder = make_scratch_folder();
  Frame *still = still_new(like, g_str_equal(word, "=FLAT"));
  g_autofree char *setting =
      g_strdup_printf("=%s/%c.%s", stills->folder, word[1], still->bits == 8 ? "png" : "tif");
  g_autoptr(GstBuffer) buffer = frame_to_buffer(still);
  GstMapInfo map;
  g_assert_true(gst_buffer_map(buffer, &map, GST_MAP_READWRITE));
  if (still->bits == 8)
    write_png(still, setting + 1, map.data);
  else
    write_tiff(still, setting + 1, map.data, map.size);
  gst_buffer_unmap(buffer, &map);
  g_string_replace(steps, word, setting, 0);
  return still;
}

Stills *stills_new(const char *steps, const Frame *like) {
  Stills *stills = g_new0(Stills, 1);
  GString *text = g_string_new(steps);
  stills->dark = add_still(stills, text, "=DARK", like);
  stills->flat = add_still(stills, text, "=FLAT", like);
  stills->steps = g_string_free(text, FALSE);
  return stills;
}

void stills_free(Stills *stills) {
  if (stills->folder) remove_scratch_folder(stills->folder);
  g_clear_pointer(&stills->dark, frame_free);
  g_clear_pointer(&stills->flat, frame_free);
  g_free(stills->folder);
  g_free(stills->steps);
  g_free(stills);
}
