#include "cpu/box.h"

#include <gpuflow/toolchain.h>

/* Each sweep is a call of its own, or GCC joins those that follow each other into a loop that it can't
 * vectorise. */

GPUFLOW_VECTORISED static void add_rows(const guint8 *a, const guint8 *b, const guint8 *c, int count,
                                        guint16 *restrict sums) {
  for (int i = 0; a && i < count; i++) sums[i] = a[i] + b[i] + c[i];
  for (int i = 0; !a && i < count; i++) sums[i] += b[i] + c[i];
}

void gpuflow_box_sum_down(const void *const *rows, int size, int count, guint16 *sums) {
  for (int y = 1; y < size; y += 2) add_rows(y == 1 ? rows[0] : NULL, rows[y], rows[y + 1], count, sums);
}

GPUFLOW_VECTORISED static void add_columns(const guint16 *so_far, const guint16 *next, int count,
                                           guint16 *sums) {
  GPUFLOW_INDEPENDENT_LANES for (int i = 0; i < count; i++) sums[i] = so_far[i] + next[i] + next[i + 1];
}

GPUFLOW_VECTORISED static void finish(const guint16 *so_far, const guint16 *next, int count, float share,
                                      float *restrict means) {
  const float no_fraction = 0x1p23F;
  for (int i = 0; i < count; i++)
    means[i] = ((float)(guint16)(so_far[i] + next[i] + next[i + 1]) * share + no_fraction) - no_fraction;
}

void gpuflow_box_find_means(const guint16 *sums, int size, int count, guint16 *room, float *means) {
  const guint16 *so_far = sums;
  for (int x = 1; x + 2 < size; x += 2, so_far = room) add_columns(so_far, sums + x, count, room);
  finish(so_far, sums + size - 2, count, 1 / (float)(size * size), means);
}
