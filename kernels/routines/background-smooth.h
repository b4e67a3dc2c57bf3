/* Turns scores into verdicts, by letting each cell hear its neighbours. */
#ifndef GPUFLOW_KERNELS_ROUTINES_BACKGROUND_SMOOTH_H
#define GPUFLOW_KERNELS_ROUTINES_BACKGROUND_SMOOTH_H

#include "kernels/routines/background-state.h"

/* The difference in colour, in levels, that halves a neighbour's say. One far away must be much alike; one
 * nearby nearly always counts, which removes specks. */
#define FAR_EDGE 14.0F
#define NEAR_EDGE 50.0F
/* What a cell gains by having changes all around it: enough to tip a doubtful one, but not a clear gap. */
#define ENCLOSED 0.5F

typedef struct {
  Colours colours;
  const float *scores;
} Neighbours;

typedef struct {
  float y, u, v, per_edge;
  float sum, total;
} Blend;

/* Chroma counts double, since it spans about half the range that luma does. */
GPUFLOW_INLINE void blend_in(Blend *blend, const Neighbours *row, int x) {
  const float chroma = fabs(row->colours.u[x] - blend->u) + fabs(row->colours.v[x] - blend->v);
  const float distance = (fabs(row->colours.y[x] - blend->y) + 2 * chroma) * blend->per_edge;
  const float weight = 1 / (1 + distance * distance);
  blend->sum += weight * row->scores[x];
  blend->total += weight;
}

/* Averages each score with eight others, `reach` cells away, the more as the frame's colours there are alike.
 * Evidence then spreads over an object and stops at its outline. */
GPUFLOW_INLINE void smooth(const GpuflowWork *work, int y, int first, int end, int from, int to, int reach,
                           float edge) {
  const Neighbours above = {colours_of(work, FRAME_Y, y - reach), row_of(work, from, y - reach)},
                   own = {colours_of(work, FRAME_Y, y), row_of(work, from, y)},
                   below = {colours_of(work, FRAME_Y, y + reach), row_of(work, from, y + reach)};
  const float per_edge = scale_of(work).per_level / edge;
  float *result = row_of(work, to, y);
  GPUFLOW_EACH_COLUMN(x) {
    Blend blend = {own.colours.y[x], own.colours.u[x], own.colours.v[x], per_edge, own.scores[x], 1};
    blend_in(&blend, &above, x - reach), blend_in(&blend, &above, x), blend_in(&blend, &above, x + reach);
    blend_in(&blend, &own, x - reach), blend_in(&blend, &own, x + reach);
    blend_in(&blend, &below, x - reach), blend_in(&blend, &below, x), blend_in(&blend, &below, x + reach);
    result[x] = blend.sum / blend.total;
  }
  fill_margins(work, result, first, end);
}

/* The rows that a line out from a cell is sampled in: 2, 5, 10 and MARGIN cells along it. */
typedef struct {
  const float *rows[4];
} Ray;

GPUFLOW_INLINE Ray ray_of(const GpuflowWork *work, int y, int down) {
  const Ray ray = {{row_of(work, SCORE, y + 2 * down), row_of(work, SCORE, y + 5 * down),
                    row_of(work, SCORE, y + 10 * down), row_of(work, SCORE, y + MARGIN * down)}};
  return ray;
}

GPUFLOW_INLINE float best_along(const Ray *ray, int x, int right) {
  return most(most(ray->rows[0][x + 2 * right], ray->rows[1][x + 5 * right]),
              most(ray->rows[2][x + 10 * right], ray->rows[3][x + MARGIN * right]));
}

GPUFLOW_INLINE float worst_side(const Ray *ray, int x) {
  return least(best_along(ray, x, -1), best_along(ray, x, 1));
}

GPUFLOW_PHASE(background_smooth_far) { smooth(work, y, first, end, SCORE, SPARE, 4, FAR_EDGE); }

GPUFLOW_PHASE(background_smooth) { smooth(work, y, first, end, SPARE, SCORE, 2, NEAR_EDGE); }

/* Fills the parts of an object that happen to look like what is behind it. */
GPUFLOW_PHASE(background_fill) {
  const Ray up = ray_of(work, y, -1), level = ray_of(work, y, 0), down = ray_of(work, y, 1);
  float *result = row_of(work, SPARE, y);
  GPUFLOW_EACH_COLUMN(x) {
    const float around = least(least(least(worst_side(&up, x), worst_side(&down, x)), worst_side(&level, x)),
                               least(best_along(&up, x, 0), best_along(&down, x, 0)));
    result[x] = level.rows[0][x] + within(2 * around, 0, ENCLOSED);
  }
  fill_margins(work, result, first, end);
}

GPUFLOW_PHASE(background_smooth_near) { smooth(work, y, first, end, SPARE, VERDICT, 1, NEAR_EDGE); }

#endif
