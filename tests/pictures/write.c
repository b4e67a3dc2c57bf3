#include "write.h"

#include <glib/gstdio.h>
#include <math.h>

int run_in_scratch(void) {
  g_autofree char *folder = g_dir_make_tmp("gpuflow-pictures-XXXXXX", NULL);
  g_assert_no_errno(g_chdir(folder));
  int status = g_test_run();
  g_unlink(PICTURE);
  g_rmdir(folder);
  return status;
}

Page with_defaults(Page page) {
  if (!page.width) page.width = 37;
  if (!page.height) page.height = 21;
  if (!page.samples) page.samples = 1;
  if (!page.bits) page.bits = 16;
  if (!page.format) page.format = SAMPLEFORMAT_UINT;
  if (!page.compression) page.compression = COMPRESSION_NONE;
  if (!page.photometric) page.photometric = page.samples < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB;
  return page;
}

double stored(const Page *page, guint x, guint y, guint channel) {
  guint32 hash = (x + 1009 * y + 100003 * channel + 7919 * page->seed) * 2654435761U;
  if (page->format == SAMPLEFORMAT_IEEEFP) return (float)((gint32)hash / 1e5);
  double value = floor(ldexp(hash, (int)page->bits - 32));
  return page->format == SAMPLEFORMAT_INT ? value - ldexp(1, (int)page->bits - 1) : value;
}

static guint64 bits_of(const Page *page, double value) {
  union {
    float single;
    double twice;
    guint32 word;
    guint64 bits;
  } as = {.twice = value};
  if (page->format != SAMPLEFORMAT_IEEEFP) return value < 0 ? (guint64)(gint64)value : (guint64)value;
  if (page->bits == 64) return as.bits;
  as.single = value;
  return as.word;
}

/* Into a row of zeros, from the top bit down; or, for libtiff's whole words, in the host's order. */
static void put(guint8 *row, gsize index, guint bits, guint64 value, gboolean is_native) {
  if (is_native && bits % 8 == 0 && G_BYTE_ORDER == G_LITTLE_ENDIAN) {
    memcpy(row + index * bits / 8, &value, bits / 8);
    return;
  }
  for (gsize i = 0, at = index * bits; i < bits; i++, at++)
    row[at / 8] |= (value >> (bits - 1 - i) & 1) << (7 - at % 8);
}

static void write_block(TIFF *tiff, const Page *page, guint plane, guint left, guint top, guint width,
                        guint height) {
  guint interleaved = page->is_planar ? 1 : page->samples;
  gsize stride = (width * interleaved * page->bits + 7) / 8;
  g_autofree guint8 *block = g_malloc0(stride * height);
  for (guint y = 0; y < height; y++)
    for (guint i = 0; i < width * interleaved; i++)
      put(block + y * stride, i, page->bits,
          bits_of(page, stored(page, left + i / interleaved, top + y, plane + i % interleaved)), TRUE);
  tmsize_t written =
      page->is_tiled
          ? TIFFWriteEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), block, stride * height)
          : TIFFWriteEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), block, stride * height);
  g_assert_cmpint(written, >, 0);
}

static void write_page(TIFF *tiff, Page page) {
  guint width = page.is_tiled ? 32 : page.width, height = 16;
  guint16 alpha = EXTRASAMPLE_UNASSALPHA, colours[256] = {65535, 300, 40000};
  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, page.width);
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, page.height);
  TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, page.samples);
  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, page.bits);
  TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, page.format);
  TIFFSetField(tiff, TIFFTAG_COMPRESSION, page.compression);
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, page.is_inverted ? PHOTOMETRIC_MINISWHITE : page.photometric);
  TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, page.is_planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
  TIFFSetField(tiff, page.is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, height);
  if (page.is_tiled) TIFFSetField(tiff, TIFFTAG_TILEWIDTH, width);
  if (page.predictor) TIFFSetField(tiff, TIFFTAG_PREDICTOR, page.predictor);
  if (page.is_thumbnail) TIFFSetField(tiff, TIFFTAG_SUBFILETYPE, FILETYPE_REDUCEDIMAGE);
  if (page.description) TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, page.description);
  if (page.samples % 2 == 0) TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &alpha);
  if (page.photometric == PHOTOMETRIC_PALETTE)
    TIFFSetField(tiff, TIFFTAG_COLORMAP, colours, colours, colours);
  for (guint plane = 0; plane < (page.is_planar ? page.samples : 1); plane++)
    for (guint top = 0; top < page.height; top += height)
      for (guint left = 0; left < page.width; left += width)
        write_block(tiff, &page, plane, left, top, width,
                    page.is_tiled ? height : MIN(height, page.height - top));
  g_assert_true(TIFFWriteDirectory(tiff));
}

void write_tiff(const char *mode, const Page *pages, guint count) {
  g_unlink(PICTURE);
  TIFF *tiff = TIFFOpen(PICTURE, mode);
  for (guint i = 0; i < count; i++) write_page(tiff, with_defaults(pages[i]));
  TIFFClose(tiff);
}

void write_png(Page page) {
  static const int types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_RGB,
                              PNG_COLOR_TYPE_RGBA};
  page = with_defaults(page);
  g_unlink(PICTURE);
  FILE *file = fopen(PICTURE, "wb");
  if (!file) g_error("Can't write " PICTURE);
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
  png_infop info = png_create_info_struct(png);
  png_init_io(png, file);
  png_set_IHDR(png, info, page.width, page.height, page.bits,
               page.palette ? PNG_COLOR_TYPE_PALETTE : types[page.samples - 1], page.is_interlaced, 0, 0);
  if (page.palette) png_set_PLTE(png, info, page.palette, page.palette_length);
  png_set_gAMA(png, info, 0.45); /* which the reader must not apply */
  png_write_info(png, info);
  for (int passes = png_set_interlace_handling(png); passes > 0; passes--)
    for (guint y = 0; y < page.height; y++) {
      g_autofree guint8 *row = g_malloc0(png_get_rowbytes(png, info));
      for (guint i = 0; i < page.width * page.samples; i++)
        put(row, i, page.bits, stored(&page, i / page.samples, y, i % page.samples), FALSE);
      png_write_row(png, row);
    }
  png_write_end(png, NULL);
  png_destroy_write_struct(&png, &info);
  g_assert_no_errno(fclose(file));
}

void write_bytes(const void *bytes, gsize size) {
  g_unlink(PICTURE);
  g_assert_true(g_file_set_contents_full(PICTURE, bytes, size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

GBytes *read_bytes(void) {
  char *bytes = NULL;
  gsize size = 0;
  g_assert_true(g_file_get_contents(PICTURE, &bytes, &size, NULL));
  return g_bytes_new_take(bytes, size);
}

void expect_mean(const Page *pages, guint count) {
  g_autoptr(GError) error = NULL;
  g_autoptr(GpuflowPicture) picture = gpuflow_picture_read(PICTURE, &error);
  g_assert_no_error(error);
  Page first = with_defaults(pages[0]);
  g_assert_cmpuint(picture->width, ==, first.width);
  g_assert_cmpuint(picture->height, ==, first.height);
  g_assert_cmpuint(picture->channels, ==, first.samples < 3 ? 1 : 3);
  for (guint i = 0; i < picture->channels * first.height * first.width; i++) {
    double sum = 0;
    for (guint j = 0; j < count; j++) {
      Page page = with_defaults(pages[j]);
      sum += stored(&page, i % page.width, i / page.width % page.height, i / page.width / page.height);
    }
    g_assert_cmpfloat(picture->samples[i], ==, (float)(sum / count));
  }
}

void expect_refusal(const char *path, const char *cause) {
  g_autoptr(GError) error = NULL;
  g_assert_null(gpuflow_picture_read(path, &error));
  g_assert_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID);
  g_autofree char *pattern = g_strdup_printf("Can't read \"%s\": %s", path, cause);
  if (!g_pattern_match_simple(pattern, error->message)) g_assert_cmpstr(error->message, ==, pattern);
}
