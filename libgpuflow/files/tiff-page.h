/* The samples of one page of a TIFF file. */
#pragma once

#include <tiffio.h>

#include "formats.h"

typedef struct {
  guint32 width, height, channels;
  guint16 bits, format; /* format is a SAMPLEFORMAT */
  guint16 interleaved;  /* samples for each pixel of a block, alpha included */
  gboolean is_planar, is_tiled;
  guint32 block_width, block_height; /* a block is a strip or a tile */
} GpuflowTiffPage;

/* Describes the current page, or refuses a kind that can't be read. */
gboolean gpuflow_tiff_page_describe(TIFF *tiff, GpuflowTiffPage *page, GError **error);

/* Adds the current page to `sums`, which is laid out as a picture's samples are. Where libtiff fails, this
 * returns FALSE and leaves `error` unset: the cause has gone to the handle's error handler. */
gboolean gpuflow_tiff_page_add(TIFF *tiff, const GpuflowTiffPage *page, double *sums, GError **error);
