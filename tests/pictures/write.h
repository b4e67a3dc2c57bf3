/* Writes pictures with libtiff and libpng, in a scratch folder, and checks what the reader makes of them. */
#pragma once

#include <png.h>
#include <tiffio.h>

#include "libgpuflow/files/picture.h"

/* The one file that the tests write and read. Its name gives no format away. */
#define PICTURE "picture.dat"

/* Runs the tests that have been added, inside a scratch folder. */
int run_in_scratch(void);

/* A field left at 0 has its usual value: 37x21, one unsigned sample of 16 bits, in uncompressed strips. */
typedef struct {
  guint32 width, height, samples, bits;
  guint32 seed; /* picks the samples */
  /* TIFF */
  guint16 format, compression, predictor, photometric;
  gboolean is_inverted, is_planar, is_tiled, is_thumbnail;
  const char *description;
  /* PNG */
  gboolean is_interlaced;
  const png_color *palette;
  int palette_length;
} Page;

Page with_defaults(Page page);

/* The number that a page stores, spread over its type's whole range. */
double stored(const Page *page, guint x, guint y, guint channel);

/* `mode` is TIFFOpen()'s. */
void write_tiff(const char *mode, const Page *pages, guint count);
void write_png(Page page);
void write_bytes(const void *bytes, gsize size);
GBytes *read_bytes(void);

/* Asserts that the file reads as the mean of these pages. */
void expect_mean(const Page *pages, guint count);

/* Asserts that `path` is refused by name, with a cause that matches the glob. */
void expect_refusal(const char *path, const char *cause);
