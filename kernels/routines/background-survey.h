/* Tells light from objects, tile by tile. Light changes a tile's brightness and leaves its pattern; an object
 * replaces the pattern. Only tiles that keep theirs say anything about the light, so an object can fill most
 * of the frame and not be taken for it. */
#ifndef GPUFLOW_KERNELS_ROUTINES_BACKGROUND_SURVEY_H
#define GPUFLOW_KERNELS_ROUTINES_BACKGROUND_SURVEY_H

#include "kernels/routines/background-state.h"

/* The correlation of two patterns that are the same. Unrelated ones seldom reach it in 50 slopes. */
#define ALIKE 0.7F
/* Levels by which a point may differ beyond its noise, and be unchanged. */
#define STEADY 4.0F
/* A change of contrast by this factor loses or reveals too much for a tone curve to follow. */
#define FAR_GAIN 1.8F
/* A change of colourfulness by this factor is a camera that switches to or from infrared. */
#define FAR_COLOUR 3.0F
/* The mean slope, in levels, of a tile that has a pattern. */
#define PATTERNED 3.0F
/* Levels from either end of the range, in which a point may be clipped, and so not follow the light. */
#define CLIPPED 24.0F

/* The cell of one of the points along a side. */
GPUFLOW_INLINE int point_place(int point, int tiles, int cells) {
  return (int)((uint32_t)(2 * point + 1) * cells / (2 * tiles * TILE_SIDE));
}

/* The change in a cell's luma, in levels, beyond what the light did to it in the last frame. */
GPUFLOW_INLINE float new_change(const GpuflowWork *work, int x, int y, const Scale *scale) {
  return in_levels(row_of(work, FRAME_Y, y)[x] - row_of(work, MODEL_Y, y)[x], scale) -
         row_of(work, SHIFT, y)[x];
}

typedef struct {
  int x, y, right, below; /* the point, and the cells to which its slopes are taken */
} Point;

GPUFLOW_INLINE bool point_is_set(const GpuflowWork *work, int plane, const Point *p) {
  const float *row = row_of(work, plane, p->y);
  return least(least(row[p->x], row[p->right]), row_of(work, plane, p->below)[p->x]) > 0;
}

GPUFLOW_INLINE void add_slopes(const GpuflowWork *work, int plane, const Point *p, const Scale *scale,
                               Pattern *pattern) {
  const float *row = row_of(work, plane, p->y), *frame = row_of(work, FRAME_Y, p->y);
  const float across = in_levels(row[p->right] - row[p->x], scale),
              down = in_levels(row_of(work, plane, p->below)[p->x] - row[p->x], scale);
  pattern->across += across;
  pattern->down += down;
  pattern->squares += across * across + down * down;
  pattern->products += across * in_levels(frame[p->right] - frame[p->x], scale) +
                       down * in_levels(row_of(work, FRAME_Y, p->below)[p->x] - frame[p->x], scale);
}

GPUFLOW_INLINE void add_point(const GpuflowWork *work, const Point *p, const Scale *scale, Survey *survey) {
  const Scene *scene = scene_of(work);
  const int x = p->x, y = p->y;
  const float model = row_of(work, MODEL_Y, y)[x], brightness = in_levels(model - scale->zero, scale);
  const float change = new_change(work, x, y, scale);
  const float distance = fabs(change) - 2 * in_levels(row_of(work, NOISE_Y, y)[x], scale);
  survey->change += change;
  survey->noise += fabs(change) - distance;
  survey->covered += row_of(work, VERDICT, y)[x] > 0 ? 1 : 0;
  survey->distance += most(distance, 0);
  const float tint = scene->light.jumped ? 0 : tint_at(model, scale);
  survey->u_change += in_levels(row_of(work, FRAME_U, y)[x] - row_of(work, MODEL_U, y)[x], scale) -
                      tint * scene->curve[FOR_U].shift;
  survey->v_change += in_levels(row_of(work, FRAME_V, y)[x] - row_of(work, MODEL_V, y)[x], scale) -
                      tint * scene->curve[FOR_V].shift;
  survey->frame_colour += fabs(row_of(work, FRAME_U, y)[x]) + fabs(row_of(work, FRAME_V, y)[x]);
  survey->model_colour += fabs(row_of(work, MODEL_U, y)[x]) + fabs(row_of(work, MODEL_V, y)[x]);
  survey->no_colour += row_of(work, NOISE_UV, y)[x] + scale->level / 2;
  const bool is_steady = distance < STEADY, is_dark = brightness < CLIPPED,
             is_bright = brightness + settings_of(work)->black * scale->per_level > 255 - CLIPPED;
  survey->dim += is_dark || in_levels(row_of(work, FRAME_Y, y)[x] - scale->zero, scale) < CLIPPED ? 1 : 0;
  survey->steady += is_steady && !is_dark && !is_bright ? 1 : 0;
  survey->steady_dark += is_steady && is_dark ? 1 : 0;
  survey->steady_bright += is_steady && is_bright ? 1 : 0;
  survey->darker += !is_steady && change < 0 ? 1 : 0;
  survey->brighter += !is_steady && change > 0 ? 1 : 0;
  add_slopes(work, FRAME_Y, p, scale, &survey->frame);
  add_slopes(work, MODEL_Y, p, scale, &survey->model);
  if (scene->light.has_kept) add_slopes(work, KEPT_Y, p, scale, &survey->kept);
}

/* Without the mean slope, which any two smooth surfaces may share. */
GPUFLOW_INLINE float covariance(const Pattern *a, const Pattern *frame, float products, float points) {
  return (products - (a->across * frame->across + a->down * frame->down) / points) / points;
}

/* Rounding alone makes a pattern of a smooth slope, so there is a floor. */
GPUFLOW_INLINE float strength(const Pattern *pattern, float points) {
  return sqrt(most(covariance(pattern, pattern, pattern->squares, points), 0.25F));
}

GPUFLOW_INLINE bool is_alike(const Pattern *a, const Pattern *frame, float points) {
  return covariance(a, frame, a->products, points) > ALIKE * strength(a, points) * strength(frame, points);
}

GPUFLOW_INLINE bool is_far(float a, float b, float factor) { return a > factor * b || b > factor * a; }

GPUFLOW_INLINE void count(const GpuflowWork *work, Count which, int amount) {
  if (amount) gpuflow_atomic_add(&scene_of(work)->counts[which], amount);
}

/* Noise cancels in a tile's mean, so the mean is held to less of it than the points are. */
GPUFLOW_INLINE bool is_same(const Survey *survey) {
  const float mean = most(fabs(survey->change), most(fabs(survey->u_change), fabs(survey->v_change)));
  return most(survey->distance, mean - survey->noise / 4) < STEADY * survey->points;
}

GPUFLOW_INLINE void count_points(const GpuflowWork *work, const Survey *survey) {
  count(work, N_POINTS, (int)survey->points);
  count(work, N_COVERED, (int)survey->covered);
  count(work, N_STEADY, (int)survey->steady);
  count(work, N_STEADY_DARK, (int)survey->steady_dark);
  count(work, N_STEADY_BRIGHT, (int)survey->steady_bright);
  count(work, N_DARKER, (int)survey->darker);
  count(work, N_BRIGHTER, (int)survey->brighter);
}

GPUFLOW_INLINE TileKind judge_tile(const GpuflowWork *work, const Survey *survey) {
  const float n = survey->points, frame = strength(&survey->frame, n), model = strength(&survey->model, n),
              kept = strength(&survey->kept, n);
  const float shared = covariance(&survey->model, &survey->frame, survey->model.products, n);
  const float patterned = PATTERNED + 2 * survey->noise / n;
  const bool alike = is_alike(&survey->model, &survey->frame, n), same = is_same(survey),
             smooth = frame * frame + model * model - 2 * shared < patterned * patterned;
  count(work, N_TILES, 1);
  count(work, N_ALIKE, alike);
  count(work, N_RELIT, alike && !same);
  count(work, N_FAR, alike && !same && is_far(frame, model, FAR_GAIN));
  count(work, N_COLOURED,
        alike && most(survey->frame_colour, survey->model_colour) > (FAR_COLOUR - 1) * survey->no_colour);
  count(work, N_RECOLOURED,
        alike && is_far(survey->frame_colour + survey->no_colour, survey->model_colour + survey->no_colour,
                        FAR_COLOUR));
  count(work, N_REPLACED, !alike && !same && least(frame, model) > patterned && 2 * survey->dim < n);
  count(work, N_LOST, !alike && !same && model > PATTERNED);
  count(work, N_SMOOTH, !same && smooth);
  count(work, N_ABRUPT, !alike && !smooth);
  count(work, N_LIKE_KEPT, is_alike(&survey->kept, &survey->frame, n) && !is_far(frame, kept, FAR_GAIN));
  count(work, N_KEPT_BETTER, kept > FAR_GAIN * model);
  count_points(work, survey);
  /* A plain object has the brightness of some tiles by chance. */
  if (same) return alike || model < PATTERNED || model < 2 * frame ? TILE_SAME : TILE_COVERED;
  return alike ? TILE_RELIT : TILE_COVERED;
}

/* A place for each point. */
GPUFLOW_PHASE(background_survey) {
  const Settings *s = settings_of(work);
  const Scale scale = scale_of(work);
  /* Slopes reach the next point, so that no edge falls between two, and far enough to outlast blur. */
  const int right = (int)most((float)s->columns / (TILES_ACROSS * TILE_SIDE) + 0.99F, 3),
            down = (int)most((float)s->rows / (TILES_DOWN * TILE_SIDE) + 0.99F, 3);
  for (int x = first; x < end; x++) {
    Survey survey = {{0}};
    Point p;
    p.x = point_place(x, TILES_ACROSS, s->columns);
    p.y = point_place(y, TILES_DOWN, s->rows);
    p.right = index_within(p.x + right, s->columns);
    p.below = p.y + down;
    if (point_is_set(work, VALID, &p) && (work->age == 0 || point_is_set(work, SEEN, &p))) {
      const int known = work->age > 0 ? MODEL_Y : FRAME_Y;
      const float *row = row_of(work, known, p.y);
      survey.points = 1;
      survey.mean = row[p.x];
      survey.texture =
          (fabs(row[p.right] - row[p.x]) + fabs(row_of(work, known, p.below)[p.x] - row[p.x])) / 2;
      if (work->age > 0) add_point(work, &p, &scale, &survey);
    }
    scene_of(work)
        ->points[y % TILE_SIDE * TILE_SIDE + x % TILE_SIDE][y / TILE_SIDE * TILES_ACROSS + x / TILE_SIDE] =
        survey;
  }
}

/* A place for each number of each tile's survey. */
GPUFLOW_PHASE(background_add_surveys) {
  const float *points = (const float *)scene_of(work)->points;
  float *sums = (float *)scene_of(work)->surveys;
  GPUFLOW_EACH_COLUMN(x) {
    float sum = 0;
    GPUFLOW_UNROLLED
    for (int i = 0; i < TILE_SIDE * TILE_SIDE; i++) sum += points[i * SURVEY_NUMBERS + x];
    sums[x] = sum;
  }
}

/* A place for each tile. */
GPUFLOW_PHASE(background_judge) {
  for (int x = first; x < end; x++) {
    const Survey survey = scene_of(work)->surveys[x];
    Tile *tile = &scene_of(work)->tiles[x];
    tile->kind = survey.points < TILE_SIDE ? TILE_EMPTY
                 : work->age > 0           ? judge_tile(work, &survey)
                                           : TILE_COVERED;
    tile->mean = survey.mean / most(survey.points, 1);
    tile->texture = survey.texture / most(survey.points, 1);
  }
}

#endif
