/* Copies on the host. One thread moves a fifth of what the link to a GPU can take, so large ones are shared
 * out. */
#include <string.h>

#include "base/numbers.h"
#include "base/parallel.h"
#include "engine/job.h"

enum { PIECE = 256 << 10, MAX_THREADS = 8 };

typedef struct {
  const GpuflowView *from, *to;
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
  if (pitch == row_bytes && pitch == copy->from->pitch[i]) pitch = row_bytes = pitch * rows, rows = 1;

  while (at < end) {
    gsize row = at / pitch, column = at % pitch;
    gboolean is_padding = row >= rows || column >= row_bytes;
    gsize count = MIN((is_padding ? pitch : row_bytes) - column, end - at);
    if (is_padding)
      memset(to + at, 0, count);
    else
      memcpy(to + at, from + row * copy->from->pitch[i] + column, count);
    at += count;
  }
}

GpuflowBlock *gpuflow_copy_planes(GpuflowChain *chain, const GpuflowLayout *layout, guint planes,
                                  GpuflowView *view, GError **error) {
  Copy copy = {.from = view};
  gpuflow_layout_measure(layout, &copy.geometry);
  guint n_planes = MIN(copy.geometry.n_planes, g_bit_storage(planes));
  const GpuflowPlane *last = &copy.geometry.planes[n_planes - 1];
  gsize size = last->offset + last->size;
  GpuflowBlock *block = gpuflow_block_new(chain, size, error);
  if (!block) return NULL;

  GpuflowView to = gpuflow_view_packed(layout, gpuflow_block_get_place(block), gpuflow_block_get_data(block));
  copy.to = &to;
  for (guint i = 0; i < n_planes; i++)
    copy.first_piece[i + 1] =
        copy.first_piece[i] + (planes >> i & 1 ? gpuflow_divide_up(copy.geometry.planes[i].size, PIECE) : 0);
  gpuflow_parallel_for(copy.first_piece[n_planes], CLAMP(size / PIECE / 2, 1, MAX_THREADS), copy_piece,
                       &copy);
  *view = to;
  return block;
}
