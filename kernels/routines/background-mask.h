/* Makes the full-size mask from the cells' verdicts. They are interpolated before they are compared with
 * zero, so outlines do not follow the grid. */
#ifndef GPUFLOW_KERNELS_ROUTINES_BACKGROUND_MASK_H
#define GPUFLOW_KERNELS_ROUTINES_BACKGROUND_MASK_H

#include "kernels/routines/background-state.h"

/* From the middle of a cell to the middle of its pixel `i`, in cells. */
GPUFLOW_INLINE float from_middle(int i, int size) { return (float)(2 * i + 1 - size) / (float)(2 * size); }

typedef struct {
  const float *own, *other; /* the two nearest rows of verdicts */
  float part;               /* the share of the second */
  uint8_t *mask;
  uint8_t changed; /* what to write for a change */
} MaskRow;

GPUFLOW_INLINE float verdict_at(const MaskRow *row, int x) {
  return row->own[x] + row->part * (row->other[x] - row->own[x]);
}

/* With a constant for `size`, it is vectorised. */
GPUFLOW_INLINE void draw_cells(MaskRow row, int first, int end, int size) {
  GPUFLOW_EACH_COLUMN(x) {
    const float left = verdict_at(&row, x - 1), own = verdict_at(&row, x), right = verdict_at(&row, x + 1);

    for (int i = 0; i < size; i++) {
      const float away = from_middle(i, size);
      row.mask[(int64_t)x * size + i] =
          (uint8_t)(-(int)(own + away * (away < 0 ? own - left : right - own) > 0) & row.changed);
    }
  }
}

/* Most of a mask is far from any outline, and a CPU fills that without interpolating. */
GPUFLOW_INLINE void draw_runs(MaskRow row, int first, int end, int size) {
#ifndef __CUDACC__
  enum { RUN = 14 }; /* with a neighbour at each end, it fills a vector */
  for (; first + RUN <= end; first += RUN) {
    const float *own = row.own + first - 1, *other = row.other + first - 1;
    int changed = 0;
#pragma GCC unroll 1
    for (int i = 0; i < RUN + 2; i++) changed += (own[i] > 0) + (other[i] > 0);
    if (changed % (2 * (RUN + 2)))
      draw_cells(row, first, first + RUN, size);
    else
      __builtin_memset(row.mask + (int64_t)first * size, changed ? row.changed : 0, RUN * size);
  }
#endif
  draw_cells(row, first, end, size);
}

/* A place for each column of cells in each row of pixels. */
GPUFLOW_PHASE(background_draw) {
  const Settings *s = settings_of(work);
  const GpuflowPort *port = &work->outputs[0];
  const int cell = index_within(y / s->cell_height, s->rows);
  const float away = from_middle(y - cell * s->cell_height, s->cell_height);
  const MaskRow row = {row_of(work, VERDICT, cell), row_of(work, VERDICT, away < 0 ? cell - 1 : cell + 1),
                       fabs(away), port->data + y * port->pitch,
                       (uint8_t)(scene_of(work)->light.blind ? 0 : 255)};
  if (s->cell_width == 1)
    draw_cells(row, first, end, 1);
  else if (s->cell_width == 2)
    draw_cells(row, first, end, 2);
  else
    draw_runs(row, first, end, s->cell_width);

  if (end < s->columns) return;
  for (int x = end * s->cell_width; x < s->width; x++) row.mask[x] = row.mask[x - 1];
  gpuflow_port_pad(port, y, y == s->height - 1);
}

#endif
