/* Copies on the host. One thread moves a fifth of what the link to a GPU can take, so large ones are shared
 * out. */
#include <string.h>

#include "base/numbers.h"
#include "base/parallel.h"
#include "engine/job.h"

enum { PIECE = 256 << 10, MAX_THREADS = 8 };

typedef struct {
  const GpuflowView *from, *to;
  gboolean pads; /* `to` is packed, and its padding is to be zeroed */
  GpuflowGeometry geometry;
  guint first_piece[GPUFLOW_MAX_COMPONENTS + 1];
} Copy;

/* A piece is a range of the packed plane's bytes. */
static void copy_piece(gpointer data, guint index) {
  const Copy *copy = data;
  guint i = 0;
  while (index >= copy->first_piece[i + 1]) i++;
  const GpuflowPlane *plane = &copy->geometry.planes[i];
  const guint8 *from = copy->from->data[i];
  guint8 *to = copy->to->data[i];
  gsize at = (gsize)(index - copy->first_piece[i]) * PIECE, end = MIN(at + PIECE, plane->size);
  gsize pitch = plane->pitch, row_bytes = plane->row_bytes, rows = plane->rows;
  if (pitch == row_bytes && pitch == copy->from->pitch[i] && pitch == copy->to->pitch[i])
    pitch = row_bytes = pitch * rows, rows = 1;

  while (at < end) {
    gsize row = at / pitch, column = at % pitch;
    gboolean is_padding = row >= rows || column >= row_bytes;
    gsize count = MIN((is_padding ? pitch : row_bytes) - column, end - at);
    if (!is_padding)
      memcpy(to + row * copy->to->pitch[i] + column, from + row * copy->from->pitch[i] + column, count);
    else if (copy->pads)
      memset(to + at, 0, count);
    at += count;
  }
}

static void run(Copy *copy, guint planes, guint most_threads) {
  guint n_planes = copy->geometry.n_planes;
  for (guint i = 0; i < n_planes; i++)
    copy->first_piece[i + 1] =
        copy->first_piece[i] +
        (planes >> i & 1 ? gpuflow_divide_up(copy->geometry.planes[i].size, PIECE) : 0);
  guint count = copy->first_piece[n_planes];
  gpuflow_parallel_for(count, CLAMP((count - 1) / 2, 1, most_threads), copy_piece, copy);
}

void gpuflow_copy_samples(const GpuflowLayout *layout, const GpuflowView *from, const GpuflowView *to) {
  Copy copy = {from, to};
  gpuflow_layout_measure(layout, &copy.geometry);
  run(&copy, G_MAXUINT, MAX_THREADS);
}

gsize gpuflow_measure_planes(const GpuflowLayout *layout, guint planes) {
  GpuflowGeometry geometry;
  gpuflow_layout_measure(layout, &geometry);
  const GpuflowPlane *last = &geometry.planes[MIN(geometry.n_planes, g_bit_storage(planes)) - 1];
  return last->offset + last->size;
}

void gpuflow_copy_planes(const GpuflowLayout *layout, guint planes, const GpuflowView *from,
                         const GpuflowView *to, gboolean shares) {
  Copy copy = {from, to, .pads = TRUE};
  gpuflow_layout_measure(layout, &copy.geometry);
  run(&copy, planes, shares ? MAX_THREADS : 1);
}

GpuflowBlock *gpuflow_copy_to_block(GpuflowChain *chain, const GpuflowLayout *layout, GpuflowView *view,
                                    GError **error) {
  GpuflowBlock *block = gpuflow_block_new(chain, gpuflow_measure_planes(layout, G_MAXUINT), error);
  if (!block) return NULL;
  const GpuflowView from = *view;
  *view = gpuflow_view_of_block(layout, block);
  gpuflow_copy_planes(layout, G_MAXUINT, &from, view, TRUE);
  return block;
}
