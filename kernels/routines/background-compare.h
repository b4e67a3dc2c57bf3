/* Lights the model as the frame is lit, and takes it from the frame. */
#ifndef GPUFLOW_KERNELS_ROUTINES_BACKGROUND_COMPARE_H
#define GPUFLOW_KERNELS_ROUTINES_BACKGROUND_COMPARE_H

#include "kernels/routines/background-ghosts.h"
#include "kernels/routines/background-state.h"

/* The frames for which a recalled model counts as seen. */
#define RECALLED_TRUST 500.0F

GPUFLOW_INLINE void set_cells(const GpuflowWork *work, int plane, int y, int first, int end, float value) {
  float *row = row_of(work, plane, y);
  GPUFLOW_EACH_COLUMN(x) row[x] = value;
}

/* Gives a plane the values of `fresh`, or the kept ones, and keeps what it had if that is wanted. */
GPUFLOW_INLINE void restart_plane(const GpuflowWork *work, int plane, int kept_plane, int fresh_plane, int y,
                                  int first, int end) {
  const Light light = scene_of(work)->light;
  const float *fresh = row_of(work, fresh_plane, y), *seen = row_of(work, SEEN, y);
  float *row = row_of(work, plane, y), *kept = row_of(work, kept_plane, y);
  for (int x = first; x < end; x++) {
    const float next = light.recalls ? kept[x] : fresh[x];
    if (light.keeps) kept[x] = seen[x] > 0 ? row[x] : fresh[x];
    row[x] = next;
  }
}

/* Starts the model again, from the frame or from the kept one. */
GPUFLOW_INLINE void restart_cells(const GpuflowWork *work, int y, int first, int end) {
  const Light light = scene_of(work)->light;
  const float *valid = row_of(work, VALID, y), *luma = row_of(work, FRAME_Y, y);
  float *seen = row_of(work, SEEN, y), *last = row_of(work, LAST_Y, y);
  for (int c = 0; c < 3; c++) restart_plane(work, MODEL_Y + c, KEPT_Y + c, FRAME_Y + c, y, first, end);
  for (int i = 0; i <= JITTER - NOISE_Y && work->age > 0; i++)
    restart_plane(work, NOISE_Y + i, KEPT_NOISE_Y + i, NOISE_Y + i, y, first, end);

  const float trust = light.recalls ? RECALLED_TRUST : 1;
  GPUFLOW_EACH_COLUMN(x) seen[x] = valid[x] * trust, last[x] = luma[x];
  set_cells(work, VERDICT, y, first, end, -1);
  for (int plane = HIDDEN; plane <= (work->age > 0 ? RIVAL_SEEN : UNREST); plane++)
    set_cells(work, plane, y, first, end, 0);
}

GPUFLOW_PHASE(background_compare) {
  const Scene *scene = scene_of(work);
  if (scene->light.jumped) restart_cells(work, y, first, end);
  if (y % BLOCK == 0) /* too small a job for a phase of its own */
    for (int x = (first + BLOCK - 1) / BLOCK; x * BLOCK < end; x++) pool_votes(work, x, y / BLOCK);

  const Scale scale = scale_of(work);
  const Knot *curve = scene->curve;
  const float *frame = row_of(work, FRAME_Y, y), *valid = row_of(work, VALID, y),
              *seen = row_of(work, SEEN, y);
  const float *model = row_of(work, MODEL_Y, y);
  float *residual = row_of(work, RESIDUAL, y), *shift = row_of(work, SHIFT, y),
        *slack = row_of(work, SLACK, y);
  const float follows = scene->light.jumped ? 0 : 1;
  GPUFLOW_EACH_COLUMN(x) {
    const Knot knot = curve_at(curve, (model[x] - scale.zero) * scale.per_level);
    shift[x] = follows * knot.shift;
    slack[x] = follows * knot.slack;
    residual[x] = least(valid[x], seen[x]) * (in_levels(frame[x] - model[x], &scale) - shift[x]);
  }
  fill_margins(work, residual, first, end);
  for (int c = 0; c < 3; c++) fill_margins(work, row_of(work, MODEL_Y + c, y), first, end);
}

#endif
