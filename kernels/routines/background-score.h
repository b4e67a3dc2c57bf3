/* Scores each cell by how far its brightness, colour and texture are from the model's, each against a
 * tolerance. A tolerance is a floor, for what a camera or a codec does to a still scene, and then a part for
 * noise. */
#ifndef GPUFLOW_KERNELS_ROUTINES_BACKGROUND_SCORE_H
#define GPUFLOW_KERNELS_ROUTINES_BACKGROUND_SCORE_H

#include "kernels/routines/background-state.h"

/* Levels. Coded video stands still between keyframes and then jumps by a few, so its noise says too little.
 */
#define FLOOR 4.0F
/* The share of its brightness by which a surface changes when something passes near it. */
#define GLOW 0.06F
/* Tolerances in mean deviations. Brightness has the longest tails: on foliage it is far from Gaussian. */
#define LUMA_NOISES 4.5F
#define OTHER_NOISES 3.25F
/* No cell's noise is taken for less than this many of the frame's quartile distances, at its brightness. */
#define SLACKS 1.5F
/* Tolerances in median steps between frames, and in the frame's usual change on an edge. */
#define JITTERS 3.0F
#define SHAKES 4.0F
/* The share of a change of light that the tone curve may get wrong. */
#define LIGHT_ERROR 0.2F
/* A shadow takes up to this share of the light, and keeps colour and texture. So does a grey coat on a grey
 * wall, so such darkening still counts for a little. */
#define SHADOW_DEPTH 0.35F
#define SHADOW_WORTH 0.3F
/* Blur and ringing reach past an outline. A cell with under half its neighbour's change discounts this share.
 */
#define HALO 0.5F
/* What was a change in the last frame needs this much less evidence. */
#define HYSTERESIS 0.2F
/* Depth and heat have no glow, and seldom a codec. Their floor is this many of the frame's quartile
 * distances, from a share of video's to a little more than it. */
#define MEASURED_FLOOR 5.0F
#define LEAST_FLOOR 2.0F
#define MOST_FLOOR 6.0F
/* Levels of video above which one colour after another clips, so that chroma fades as the light grows. */
#define PALE 190.0F
/* Levels added to a brightness before dividing by it, since ratios near black are noise. */
#define NEAR_BLACK 8.0F

/* Rows of a plane around a cell's own. */
typedef struct {
  const float *far_above, *above, *own, *below, *far_below;
} Rows;

GPUFLOW_INLINE Rows rows_of(const GpuflowWork *work, int plane, int y) {
  const Rows rows = {row_of(work, plane, y - 2), row_of(work, plane, y - 1), row_of(work, plane, y),
                     row_of(work, plane, y + 1), row_of(work, plane, y + 2)};
  return rows;
}

/* What scoring a row reads and writes. */
typedef struct {
  Scale scale;
  Colours frame;
  Rows residual;
  Rows luma, model_u, model_v; /* the model's */
  const float *shift, *slack, *jitter, *noise_y, *noise_uv, *noise_area, *noise_texture;
  float *area, *texture;
  Knot u, v;
  float lit;  /* 1 or 0 */
  float pale; /* the brightness from which colours clip toward white */
  float sway, bounce, upset;
} Evidence;

/* What a cell's tolerances share, in levels. */
typedef struct {
  float brightness; /* 0 for data that is not light */
  float floor;
  float doubt;  /* from the light and from a halo */
  float motion; /* how far the background's own motion may change it */
} Allowance;

/* How far `x` lies outside the span from 0 to `end`. */
GPUFLOW_INLINE float beyond(float x, float end) { return x - within(x, least(end, 0), most(end, 0)); }

/* How far this frame's shake may change a cell of one of the model's planes. */
GPUFLOW_INLINE float shake_at(const Evidence *e, const Rows *m, int x) {
  return most(e->sway * steepness(m->own[x - 2], m->own[x], m->own[x + 2]),
              e->bounce * steepness(m->far_above[x], m->own[x], m->far_below[x]));
}

GPUFLOW_INLINE Allowance allowance_at(const Evidence *e, int x) {
  const Rows *r = &e->residual;
  const float beside =
      most(most(fabs(r->own[x - 1]), fabs(r->own[x + 1])), most(fabs(r->above[x]), fabs(r->below[x])));

  const Allowance allowance = {
      e->lit * most(in_levels(e->luma.own[x], &e->scale) + e->shift[x], 0),
      e->lit * FLOOR + (1 - e->lit) * within(MEASURED_FLOOR * e->slack[x], LEAST_FLOOR, MOST_FLOOR),
      most(HALO * (beside - 2 * fabs(r->own[x])), LIGHT_ERROR * most(fabs(e->shift[x]), e->upset)),
      in_levels(most(JITTERS * e->jitter[x], shake_at(e, &e->luma, x)), &e->scale)};
  return allowance;
}

GPUFLOW_INLINE float add_three(const float *row, int x) { return row[x - 2] + row[x] + row[x + 2]; }

/* A change must be more than shading, and stand out from the noise either alone or in the mean of its area,
 * where leaves and ripples cancel. That mean has under half their size. */
GPUFLOW_INLINE float luma_distance(const Evidence *e, const Allowance *a, int x) {
  const Rows *r = &e->residual;
  const float k = e->scale.per_level, slack = SLACKS * e->slack[x], cancelled = 0.4F;
  const float change = beyond(r->own[x], -e->shift[x]); /* a lamp or a screen does not follow the light */
  const float shade = within(-change, 0, SHADOW_DEPTH * a->brightness);
  const float area = (add_three(r->far_above, x) + add_three(r->own, x) + add_three(r->far_below, x)) / 9;
  e->area[x] = fabs(area);
  const float alone =
      fabs(change) / (a->floor + most(a->motion, LUMA_NOISES * most(e->noise_y[x] * k, slack)));
  const float together =
      least(fabs(area), fabs(change)) /
      (a->floor + most(cancelled * a->motion, LUMA_NOISES * most(e->noise_area[x] * k, cancelled * slack)));
  const float unshaded =
      (fabs(change) - (1 - SHADOW_WORTH) * shade) / (a->floor + GLOW * a->brightness + a->doubt);
  return least(unshaded, most(alone, together));
}

/* Chroma may grow and shrink with brightness. On leaves it moves about a fifth as far as luma does. */
GPUFLOW_INLINE float chroma_distance(const Evidence *e, const Allowance *a, int x) {
  const float k = e->scale.per_level, u = e->model_u.own[x], v = e->model_v.own[x];
  const float gain =
      e->lit * within((e->residual.own[x] + e->shift[x]) / (most(e->luma.own[x] * k, 0) + NEAR_BLACK), -1, 1);
  const float tint = tint_at(e->luma.own[x], &e->scale);
  const float distance =
      fabs(beyond(in_levels(e->frame.u[x] - u, &e->scale) - tint * e->u.shift, gain * u * k)) +
      fabs(beyond(in_levels(e->frame.v[x] - v, &e->scale) - tint * e->v.shift, gain * v * k));
  const float noise = most(e->noise_uv[x] * k, SLACKS * least(tint, 1) * (e->u.slack + e->v.slack));
  const float shake = in_levels(shake_at(e, &e->model_u, x) + shake_at(e, &e->model_v, x), &e->scale);
  const float bleached =
      within((e->frame.y[x] * k - e->pale) / 20, 0, 1) * in_levels(fabs(u) + fabs(v), &e->scale);
  return distance / (a->floor + a->doubt + bleached + most(most(a->motion / 5, shake), OTHER_NOISES * noise));
}

/* Slopes may grow and shrink with brightness too. They are halved to be per cell, and so is their floor. */
GPUFLOW_INLINE float texture_distance(const Evidence *e, const Allowance *a, int x) {
  const Rows *r = &e->residual, *m = &e->luma;
  const float gain = e->lit * within(r->own[x] / (a->brightness + NEAR_BLACK), -1, 1);
  const float across =
      beyond(r->own[x + 1] - r->own[x - 1], gain * in_levels(m->own[x + 1] - m->own[x - 1], &e->scale));
  const float down =
      beyond(r->below[x] - r->above[x], gain * in_levels(m->below[x] - m->above[x], &e->scale));
  const float distance = (fabs(across) + fabs(down)) / 2;
  e->texture[x] = distance;
  const float noise = most(e->noise_texture[x] * e->scale.per_level, SLACKS * e->slack[x]);
  return distance /
         ((a->floor + GLOW * a->brightness / 2) / 2 + a->doubt + most(a->motion, OTHER_NOISES * noise));
}

GPUFLOW_INLINE Evidence evidence_of(const GpuflowWork *work, int y) {
  const Scene *scene = scene_of(work);
  Evidence e;
  e.scale = scale_of(work);
  e.frame = colours_of(work, FRAME_Y, y);
  e.model_u = rows_of(work, MODEL_U, y), e.model_v = rows_of(work, MODEL_V, y);
  e.residual = rows_of(work, RESIDUAL, y), e.luma = rows_of(work, MODEL_Y, y);
  e.shift = row_of(work, SHIFT, y), e.slack = row_of(work, SLACK, y), e.jitter = row_of(work, JITTER, y);
  e.noise_y = row_of(work, NOISE_Y, y), e.noise_uv = row_of(work, NOISE_UV, y);
  e.noise_area = row_of(work, NOISE_AREA, y), e.noise_texture = row_of(work, NOISE_TEXTURE, y);
  e.area = row_of(work, AREA, y), e.texture = row_of(work, TEXTURE, y);
  e.pale = settings_of(work)->video_level > 0 ? PALE : MOST_LEVELS;
  e.u = scene->curve[FOR_U], e.v = scene->curve[FOR_V];
  if (scene->light.jumped) e.u.shift = e.v.shift = 0;
  e.lit = settings_of(work)->is_lit ? 1 : 0;
  const float most_shake = 1.5F; /* none does much more than swap an edge's sides */
  e.sway = least(SHAKES * scene->curve[FOR_SWAY].slack / WHOLE_EDGE, most_shake);
  e.bounce = least(SHAKES * scene->curve[FOR_BOUNCE].slack / WHOLE_EDGE, most_shake);

  e.upset = scene->light.upset;
  return e;
}

/* The user's threshold is a plain distance, so the score turns steeply there. */
GPUFLOW_INLINE void score_by_threshold(const GpuflowWork *work, const Evidence *e, float *score, int first,
                                       int end) {
  const float finest = 0.25F; /* levels: the curve itself is no more exact */
  const float threshold = most(in_levels(settings_of(work)->threshold, &e->scale), finest);
  GPUFLOW_EACH_COLUMN(x) {
    const float tint = tint_at(e->luma.own[x], &e->scale);
    const float u = in_levels(e->frame.u[x] - e->model_u.own[x], &e->scale) - tint * e->u.shift,
                v = in_levels(e->frame.v[x] - e->model_v.own[x], &e->scale) - tint * e->v.shift;
    score[x] = 8 * (most(fabs(e->residual.own[x]), most(fabs(u), fabs(v))) / threshold - 1);
  }
}

/* Scores run from -1 to 1, so that no cell outvotes many. A hole leans, barely, to no change. */
GPUFLOW_PHASE(background_score) {
  const Evidence e = evidence_of(work, y);
  const float *verdict = row_of(work, VERDICT, y), *valid = row_of(work, VALID, y),
              *seen = row_of(work, SEEN, y);
  float *score = row_of(work, SCORE, y);
  GPUFLOW_EACH_COLUMN(x) {
    const Allowance a = allowance_at(&e, x);
    const float luma = luma_distance(&e, &a, x), chroma = chroma_distance(&e, &a, x),
                texture = texture_distance(&e, &a, x);
    score[x] =
        sqrt(luma * luma + chroma * chroma + texture * texture) - (verdict[x] > 0 ? 1 - HYSTERESIS : 1);
  }
  if (settings_of(work)->threshold >= 0) score_by_threshold(work, &e, score, first, end);
  GPUFLOW_EACH_COLUMN(x) {
    const float counts = least(valid[x], seen[x]);
    score[x] = counts * within(score[x], -1, 1) - (1 - counts) / 16;
  }
  fill_margins(work, score, first, end);
}

#endif
