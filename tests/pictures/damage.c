/* A file that can't be used is refused with its cause, and nothing is printed. */
#include <glib/gstdio.h>
#include <sys/stat.h>

#include "write.h"

static void test_other_files(void) {
  expect_refusal("absent.tif", "there is no such file");
  expect_refusal(".", "it is a folder*");
  g_assert_no_errno(mkfifo("pipe", 0600));
  expect_refusal("pipe", "it is a pipe*");
  g_unlink("pipe");
  write_bytes("", 0);
  expect_refusal(PICTURE, "it is empty");
  write_bytes("P5 1 1 255 x", 12);
  expect_refusal(PICTURE, "it is neither TIFF nor PNG");
  g_assert_null(gpuflow_picture_read(PICTURE, NULL));
}

static void test_other_pages(void) {
  write_tiff("w", (Page[]){{0}, {0}, {.width = 40}}, 3);
  expect_refusal(PICTURE, "page 3 is 40x21, and those before it are 37x21");
  write_tiff("w", (Page[]){{0}, {.samples = 3, .bits = 8}}, 2);
  expect_refusal(PICTURE, "page 2 is 8-bit RGB, and those before it are 16-bit grey");
  write_tiff("w", &(Page){.samples = 3, .photometric = PHOTOMETRIC_CIELAB}, 1);
  expect_refusal(PICTURE, "its colours are neither grey nor RGB");
  write_tiff("w", &(Page){.format = SAMPLEFORMAT_IEEEFP}, 1);
  expect_refusal(PICTURE, "its samples are 16-bit float*");
  write_tiff("w", &(Page){.description = "{\"shape\": [5, 21, 37], \"truncated\": true}"}, 1);
  expect_refusal(PICTURE, "its stack has no pages*");
}

/* A header, and 16 bytes of its one strip. */
static void write_claim(guint32 width, guint32 height) {
  TIFF *tiff = TIFFOpen(PICTURE, "w");
  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, width);
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, height);
  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8);
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  TIFFWriteRawStrip(tiff, 0, (char[16]){0}, 16);
  TIFFClose(tiff);
}

static void test_absurd_sizes(void) {
  write_claim(1048577, 1);
  expect_refusal(PICTURE, "it claims to be 1048577x1, and the limits are *");
  write_claim(65536, 65536);
  expect_refusal(PICTURE, "it claims to be 65536x65536, *");
  write_claim(4000, 4000);
  expect_refusal(PICTURE, "it is cut short");

  FILE *file = fopen(PICTURE, "wb");
  if (!file) g_error("Can't write " PICTURE);
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
  png_init_io(png, file);
  png_write_sig(png);
  png_write_chunk(png, (png_const_bytep) "IHDR",
                  (guint8[]){127, 255, 255, 255, 127, 255, 255, 255, 16, 2, 0, 0, 0}, 13);
  png_write_chunk(png, (png_const_bytep) "IDAT", (guint8[16]){0}, 16);
  png_destroy_write_struct(&png, NULL);
  g_assert_no_errno(fclose(file));
  expect_refusal(PICTURE, "it claims to be 2147483647x2147483647, *");
}

enum { SPECIMENS = 6 };

static GBytes *specimen(int index) {
  Page page = {.width = 9, .height = 18, .is_tiled = index == 2, .is_interlaced = index == 5};
  if (index == 1 || index == 2) page.compression = index == 1 ? COMPRESSION_LZW : COMPRESSION_ADOBE_DEFLATE;
  if (index == 3) page = (Page){.width = 9, .height = 5, .samples = 3, .bits = 12, .is_planar = TRUE};
  if (index < 4)
    write_tiff(index == 1 ? "w8b" : "w", (Page[]){page, page}, 2);
  else
    write_png(page);
  return read_bytes();
}

/* Runs the test again in a process of its own, and returns TRUE there. */
static gboolean in_silence(void) {
  if (g_test_subprocess()) return TRUE;
  g_test_trap_subprocess(NULL, 0, G_TEST_SUBPROCESS_DEFAULT);
  g_test_trap_assert_passed();
  g_test_trap_assert_stderr("");
  return FALSE;
}

static void test_truncation(void) {
  if (!in_silence()) return;
  for (int index = 0; index < SPECIMENS; index++) {
    g_autoptr(GBytes) whole = specimen(index);
    for (gsize size = 4; size < g_bytes_get_size(whole); size++) {
      write_bytes(g_bytes_get_data(whole, NULL), size);
      expect_refusal(PICTURE, "it is cut short");
    }
  }
}

/* TIFF has no checksums, so a changed file may still be a picture. */
static void test_corruption(void) {
  if (!in_silence()) return;
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  for (int index = 0; index < SPECIMENS; index++) {
    g_autoptr(GBytes) whole = specimen(index);
    g_autoptr(GpuflowPicture) original = gpuflow_picture_read(PICTURE, NULL);
    gsize size = g_bytes_get_size(whole);
    for (int round = 0; round < 1000; round++) {
      g_autofree guint8 *bytes = g_memdup2(g_bytes_get_data(whole, NULL), size);
      for (int i = 0; i <= round % 3; i++)
        bytes[g_rand_int_range(random, 0, size)] = g_rand_int(random) >> round % 32;
      write_bytes(bytes, size);
      g_autoptr(GError) error = NULL;
      g_autoptr(GpuflowPicture) picture = gpuflow_picture_read(PICTURE, &error);
      g_assert_true(!picture != !error);
      if (error) g_assert_true(error->domain == GPUFLOW_ERROR && g_utf8_validate(error->message, -1, NULL));
      if (picture && index >= 4)
        g_assert_cmpmem(picture->samples, sizeof(float) * picture->width * picture->height, original->samples,
                        sizeof(float) * original->width * original->height);
    }
  }
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/picture/other-files", test_other_files);
  g_test_add_func("/picture/other-pages", test_other_pages);
  g_test_add_func("/picture/absurd-sizes", test_absurd_sizes);
  g_test_add_func("/picture/truncation", test_truncation);
  g_test_add_func("/picture/corruption", test_corruption);
  return run_in_scratch();
}
