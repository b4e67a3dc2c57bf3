#include "tiff-page.h"

static guint16 short_field(TIFF *tiff, guint32 tag, guint16 fallback) {
  TIFFGetField(tiff, tag, &fallback);
  return fallback;
}

static guint32 long_field(TIFF *tiff, guint32 tag, guint32 fallback) {
  TIFFGetField(tiff, tag, &fallback);
  return fallback;
}

/* 0 for colours that are neither grey nor RGB. */
static guint32 choose_channels(TIFF *tiff, guint16 samples) {
  switch (short_field(tiff, TIFFTAG_PHOTOMETRIC, samples < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB)) {
  case PHOTOMETRIC_MINISBLACK:
  case PHOTOMETRIC_MINISWHITE:
  case PHOTOMETRIC_PALETTE:
  case PHOTOMETRIC_CFA: return 1;
  case PHOTOMETRIC_RGB: return 3;
  case PHOTOMETRIC_YCBCR:
    if (short_field(tiff, TIFFTAG_COMPRESSION, 0) != COMPRESSION_JPEG ||
        short_field(tiff, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE)
      return 0;
    return TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB) ? 3 : 0;
  default: return 0;
  }
}

static gboolean check_type(const GpuflowTiffPage *page, GError **error) {
  gboolean is_word = page->bits == 8 || page->bits == 16 || page->bits == 32 || page->bits == 64;
  const char *kind = "complex";
  switch (page->format) {
  case SAMPLEFORMAT_VOID:
  case SAMPLEFORMAT_UINT:
    if (is_word || (page->bits > 0 && page->bits < 16)) return TRUE;
    kind = "unsigned";
    break;
  case SAMPLEFORMAT_INT:
    if (is_word) return TRUE;
    kind = "signed";
    break;
  case SAMPLEFORMAT_IEEEFP:
    if (page->bits == 32 || page->bits == 64) return TRUE;
    kind = "float";
    break;
  default: break;
  }
  return gpuflow_picture_refuse(
      error, "its samples are %u-bit %s: save it as 16-bit integers or 32-bit floats", page->bits, kind);
}

gboolean gpuflow_tiff_page_describe(TIFF *tiff, GpuflowTiffPage *page, GError **error) {
  guint16 samples = short_field(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
  *page = (GpuflowTiffPage){
      .width = long_field(tiff, TIFFTAG_IMAGEWIDTH, 0),
      .height = long_field(tiff, TIFFTAG_IMAGELENGTH, 0),
      .channels = choose_channels(tiff, samples),
      .bits = short_field(tiff, TIFFTAG_BITSPERSAMPLE, 1),
      .format = short_field(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT),
      .is_planar = short_field(tiff, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE,
      .is_tiled = TIFFIsTiled(tiff),
  };
  page->interleaved = page->is_planar ? 1 : samples;
  page->block_width = page->is_tiled ? long_field(tiff, TIFFTAG_TILEWIDTH, 0) : page->width;
  page->block_height = page->is_tiled
                           ? long_field(tiff, TIFFTAG_TILELENGTH, 0)
                           : MIN(long_field(tiff, TIFFTAG_ROWSPERSTRIP, G_MAXUINT32), page->height);

  guint16 compression = short_field(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  if (!TIFFIsCODECConfigured(compression))
    return gpuflow_picture_refuse(error, "libtiff lacks its compression, number %u: save it uncompressed",
                                  compression);
  if (page->channels == 0) return gpuflow_picture_refuse(error, "its colours are neither grey nor RGB");
  if (samples != page->channels && samples != page->channels + 1)
    return gpuflow_picture_refuse(error, "it is %s, yet has %u samples a pixel",
                                  page->channels == 1 ? "grey" : "RGB", samples);
  if (long_field(tiff, TIFFTAG_IMAGEDEPTH, 1) > 1)
    return gpuflow_picture_refuse(error, "it is a volume: save it as a stack of pages");
  return check_type(page, error);
}

/* Samples of under 16 bits are packed from each byte's top bit down, in either byte order. */
static guint32 packed_sample(const guint8 *row, gsize index, guint bits) {
  gsize start = index * bits, end = start + bits;
  guint32 window = 0;
  for (gsize byte = start / 8; byte * 8 < end; byte++) window = window << 8 | row[byte];
  return window >> (-end % 8) & ((1U << bits) - 1);
}

/* libtiff has put whole words in the host's byte order. */
static double sample(const GpuflowTiffPage *page, const void *row, gsize i) {
  if (page->format == SAMPLEFORMAT_IEEEFP)
    return page->bits == 32 ? ((const float *)row)[i] : ((const double *)row)[i];
  gboolean is_signed = page->format == SAMPLEFORMAT_INT;
  switch (page->bits) {
  case 8: return is_signed ? ((const gint8 *)row)[i] : ((const guint8 *)row)[i];
  case 16: return is_signed ? ((const gint16 *)row)[i] : ((const guint16 *)row)[i];
  case 32: return is_signed ? (double)((const gint32 *)row)[i] : (double)((const guint32 *)row)[i];
  case 64: return is_signed ? (double)((const gint64 *)row)[i] : (double)((const guint64 *)row)[i];
  default: return packed_sample(row, i, page->bits);
  }
}

static guint64 row_bytes(const GpuflowTiffPage *page) {
  return ((guint64)page->block_width * page->interleaved * page->bits + 7) / 8;
}

static gboolean add_block(TIFF *tiff, const GpuflowTiffPage *page, guint32 plane, guint32 left, guint32 top,
                          guint8 *block, double *sums) {
  guint32 columns = MIN(page->block_width, page->width - left),
          rows = MIN(page->block_height, page->height - top);
  guint32 index =
      page->is_tiled ? TIFFComputeTile(tiff, left, top, 0, plane) : TIFFComputeStrip(tiff, top, plane);
  /* For a block that was never written, libtiff would give the file's header as samples. */
  if (!TIFFGetStrileOffset(tiff, index) || !TIFFGetStrileByteCount(tiff, index)) {
    TIFFErrorExtR(tiff, "", "%s %u is missing", page->is_tiled ? "tile" : "strip", index);
    return FALSE;
  }
  tmsize_t size = row_bytes(page) * (page->is_tiled ? page->block_height : rows);
  if ((page->is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, index, block, size) != size)
    return FALSE;

  for (gsize channel = 0; channel < (page->is_planar ? 1 : page->channels); channel++)
    for (gsize y = 0; y < rows; y++) {
      const guint8 *from = block + y * row_bytes(page);
      double *to = sums + ((plane + channel) * page->height + top + y) * page->width + left;
      for (gsize x = 0; x < columns; x++) to[x] += sample(page, from, x * page->interleaved + channel);
    }
  return TRUE;
}

gboolean gpuflow_tiff_page_add(TIFF *tiff, const GpuflowTiffPage *page, double *sums, GError **error) {
  /* A tile may overhang a small picture, but not by gigabytes. */
  guint64 area = (guint64)page->block_width * page->block_height;
  if (area == 0 || area > MAX(4 * (guint64)page->width * page->height, 1U << 24))
    return gpuflow_picture_refuse(error, "it is damaged (%ux%u in blocks of %ux%u)", page->width,
                                  page->height, page->block_width, page->block_height);
  g_autofree guint8 *block = gpuflow_picture_allocate(row_bytes(page) * page->block_height, error);
  if (!block) return FALSE;
  for (guint32 plane = 0; plane < (page->is_planar ? page->channels : 1); plane++)
    for (guint64 top = 0; top < page->height; top += page->block_height)
      for (guint64 left = 0; left < page->width; left += page->block_width)
        if (!add_block(tiff, page, plane, left, top, block, sums)) return FALSE;
  return TRUE;
}
