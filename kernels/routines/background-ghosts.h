/* Tells objects from ghosts, which are what the model still holds of something that has left. An object's
 * outline is an edge in the frame, and a ghost's is an edge in the model. */
#ifndef GPUFLOW_KERNELS_ROUTINES_BACKGROUND_GHOSTS_H
#define GPUFLOW_KERNELS_ROUTINES_BACKGROUND_GHOSTS_H

#include "kernels/routines/background-state.h"

/* Levels of an edge that says little either way. */
#define FAINT_EDGE 6.0F

/* What is left of a vote after it has moved a block, which takes a frame. */
#define VOTE_DECAY 0.96F

/* Levels beyond the noise within which a cell is plainly background. */
#define PLAIN_MATCH 6.0F

enum {
  SEAM_STEP = 2,   /* cells between the places that look for an outline */
  SEAM_REACH = 3,  /* how far the true edge may lie from the mask's */
  WHOLE_VOTE = 256 /* votes are integers, so that their order does not matter */
};

/* Cells along a line out of the mask. */
typedef struct {
  int x, y, right, down;
} Line;

GPUFLOW_INLINE float value_on(const GpuflowWork *work, const Line *line, int plane, int i) {
  return row_of(
      work, plane,
      line->y + i * line->down)[index_within(line->x + i * line->right, settings_of(work)->columns)];
}

GPUFLOW_INLINE float distance_on(const GpuflowWork *work, const Line *line, int plane, int i, int other_plane,
                                 int other) {
  float distance = 0;
  for (int c = 0; c < 3; c++)
    distance += fabs(value_on(work, line, plane + c, i) - value_on(work, line, other_plane + c, other));
  return distance;
}

/* Where an object merely resembles what is behind it, the mask's outline is not the object's, and would
 * mislead. */
GPUFLOW_INLINE bool is_plain_background(const GpuflowWork *work, const Line *line, int i, float level) {
  const float noise = value_on(work, line, NOISE_Y, i) + value_on(work, line, NOISE_UV, i);
  return distance_on(work, line, FRAME_Y, i, MODEL_Y, i) <
         (PLAIN_MATCH + fabs(value_on(work, line, SHIFT, i))) * level + 2 * noise;
}

/* From 1 for a ghost to -1 for an object, by the place where the frame's distance from the model falls most.
 */
GPUFLOW_INLINE float judge_outline(const GpuflowWork *work, const Line *line) {
  const float level = scale_of(work).level;
  float fall = 0, last = 0, before_last = 0;
  int outside = 0;
  bool is_known = true;
  for (int i = -SEAM_REACH; i <= SEAM_REACH; i++) {
    is_known &= least(value_on(work, line, VALID, i), value_on(work, line, SEEN, i)) > 0;
    const float distance = distance_on(work, line, FRAME_Y, i, MODEL_Y, i);
    if (before_last - 2 * distance > fall) fall = before_last - 2 * distance, outside = i;
    before_last = last, last = distance;
  }
  if (!is_known || fall == 0 || !is_plain_background(work, line, outside, level) ||
      !is_plain_background(work, line, outside + 2, level))
    return 0;
  const float in_frame = distance_on(work, line, FRAME_Y, outside - 2, FRAME_Y, outside),
              in_model = distance_on(work, line, MODEL_Y, outside - 2, MODEL_Y, outside);
  return (in_model - in_frame) / (in_model + in_frame + FAINT_EDGE * level);
}

/* A place for every SEAM_STEP cells, both ways. */
GPUFLOW_PHASE(background_trace) {
  const int row = y * SEAM_STEP;
  const float *verdict = row_of(work, VERDICT, row), *above = row_of(work, VERDICT, row - SEAM_STEP),
              *below = row_of(work, VERDICT, row + SEAM_STEP);
  Block *blocks = blocks_of(work, row / BLOCK);
  for (int x = first * SEAM_STEP; x < end * SEAM_STEP; x += SEAM_STEP) {
    if (verdict[x] <= 0) continue;
    Block *block = &blocks[x / BLOCK];
    if (!gpuflow_atomic_read(&block->is_covered)) gpuflow_atomic_or(&block->is_covered, 1);
    for (int side = 0; side < 4; side++) {
      const int right = (side == 0) - (side == 1), down = (side == 2) - (side == 3);
      if ((down < 0 ? above : down > 0 ? below : verdict)[x + right * SEAM_STEP] > 0) continue;
      const Line line = {x, row, right, down};
      const float vote = judge_outline(work, &line);
      if (vote == 0) continue;
      gpuflow_atomic_add(&block->votes, (int)(WHOLE_VOTE * vote));
      gpuflow_atomic_add(&block->voters, 1);
    }
  }
}

/* Pools a block's votes from the last frame with its neighbours', so that a verdict spreads through a region.
 */
GPUFLOW_INLINE void pool_votes(const GpuflowWork *work, int x, int y) {
  Block *block = &blocks_of(work, y)[x];
  Pool pool = {0, 0};
  if (!scene_of(work)->light.jumped && block->is_covered) {
    float n = 0;
    for (int i = 0; i < 9; i++) {
      const int column = index_within(x + i % 3 - 1, settings_of(work)->block_columns);
      const Pool last = blocks_of(work, y + i / 3 - 1)[column].pools[(work->age + 1) & 1];
      pool.votes += last.votes, pool.voters += last.voters, n += last.voters > 0 ? 1 : 0;
    }
    const float share = pool.voters > 1e-9F ? VOTE_DECAY / n : 0;
    pool.votes = share * pool.votes + (float)block->votes / WHOLE_VOTE;
    pool.voters = share * pool.voters + (float)block->voters;
  }
  block->pools[work->age & 1] = pool;
  block->votes = block->voters = block->is_covered = 0;
}

/* Gives each cell its block's mean vote. */
GPUFLOW_INLINE void spread_votes(const GpuflowWork *work, int y, int first, int end) {
  const Block *blocks = blocks_of(work, y / BLOCK);
  float *ghost = row_of(work, GHOST, y);
  for (int x = first; x < end;) {
    const Pool pool = blocks[x / BLOCK].pools[work->age & 1];
    const float mean = pool.voters > 0 ? pool.votes / pool.voters : 0;
    do ghost[x++] = mean;
    while (x % BLOCK && x < end);
  }
}

#endif
