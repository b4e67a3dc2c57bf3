/* Follows the light: by a tone curve from the model to the frame while that can explain it, and by starting
 * the model again when it jumps further. */
#ifndef GPUFLOW_KERNELS_ROUTINES_BACKGROUND_LIGHT_H
#define GPUFLOW_KERNELS_ROUTINES_BACKGROUND_LIGHT_H

#include "kernels/routines/background-survey.h"

/* The share of the way that the model moves toward each frame: in steady light, and at most. */
#define SLOW_RATE 0.02F
#define FAST_RATE 0.2F
/* A spread about the curve of this many levels beyond twice the usual means that the light has changed
 * unevenly. */
#define UNEVEN 6.0F
/* Doubt about the curve fades by this with each frame, which is more slowly than the model catches up. */
#define UPSET_DECAY 0.9F
/* A mean shift of this many levels is a switch, not a drift. */
#define SWITCH 16.0F
/* Levels of an edge on which a shake shows above noise. */
#define STEEP 24.0F

enum {
  UNKNOWN_NOISE = 6, /* frames after a start in which noise may pass for objects everywhere */
  OPEN_VOTES = 8,    /* a point's votes, against one for a point that was covered in the last frame */
  SETTLING = 20,     /* frames without a mask after a jump, while exposure settles and the noise is learnt */
  SETTLING_KEPT = 8, /* the same, where the scene has been seen in this light */
};

/* A few tiles keep their pattern by chance under any large object. Light reaches many. */
GPUFLOW_INLINE bool is_relit(const int *counts) {
  return 16 * counts[N_RELIT] > counts[N_TILES] && 3 * counts[N_RELIT] > counts[N_LOST];
}

GPUFLOW_INLINE bool may_vote(const Scene *scene, int kind) {
  const int *n = scene->counts;
  return kind == TILE_SAME || (kind == TILE_RELIT && is_relit(n)) ||
         (scene->light.calm < UNKNOWN_NOISE && 2 * n[N_ABRUPT] > n[N_TILES]);
}

/* Bins widen as the square root, to be fine near zero and still reach 256 levels. */
GPUFLOW_INLINE int bin_of(float change) {
  const int from_middle = (int)least(4 * sqrt(fabs(change)), BINS / 2.0F - 1);
  return change < 0 ? BINS / 2 - 1 - from_middle : BINS / 2 + from_middle;
}

GPUFLOW_INLINE float change_at(float bin) {
  const float root = (bin - BINS / 2.0F) / 4;
  return root * fabs(root);
}

/* A shake changes each point on an edge by a share of the edge's height. */
GPUFLOW_INLINE void vote_on_shake(const GpuflowWork *work, int x, int y, const Scale *scale, int votes) {
  Scene *scene = scene_of(work);
  const float *model = row_of(work, MODEL_Y, y);
  /* Between edges a shake leaves the frame as it was, and a large object does not. */
  const int *n = scene->counts;
  if (2 * (n[N_DARKER] + n[N_BRIGHTER]) > n[N_POINTS]) return;
  if (x < 2 || x + 2 >= settings_of(work)->columns) return;
  const float across = steepness(model[x - 2], model[x], model[x + 2]),
              down = steepness(row_of(work, MODEL_Y, y - 2)[x], model[x], row_of(work, MODEL_Y, y + 2)[x]);
  const float step = in_levels(most(across, down), scale);
  if (step < STEEP) return;
  const float change = new_change(work, x, y, scale);
  gpuflow_atomic_add(
      &scene->histograms[across > down ? FOR_SWAY : FOR_BOUNCE][bin_of(WHOLE_EDGE * change / step)], votes);
}

/* A place for each point. */
GPUFLOW_PHASE(background_vote) {
  if (work->age == 0) return;
  const Settings *s = settings_of(work);
  Scene *scene = scene_of(work);
  const Scale scale = scale_of(work);
  const int row = point_place(y, TILES_DOWN, s->rows);
  for (int i = first; i < end; i++) {
    const int kind = scene->tiles[y / TILE_SIDE * TILES_ACROSS + i / TILE_SIDE].kind;
    const int x = point_place(i, TILES_ACROSS, s->columns);

    if (row_of(work, VALID, row)[x] == 0 || row_of(work, SEEN, row)[x] == 0) continue;
    const int votes = row_of(work, VERDICT, row)[x] > 0 ? 1 : OPEN_VOTES;
    vote_on_shake(work, x, row, &scale, votes);
    if (!may_vote(scene, kind)) continue;
    const float brightness = in_levels(row_of(work, MODEL_Y, row)[x] - scale.zero, &scale);
    const float tint = tint_at(row_of(work, MODEL_Y, row)[x], &scale);
    const int knot = (int)within(brightness / KNOT_SPACING + 0.5F, 0, KNOTS - 1);
    for (int c = 0; c < s->n_components; c++) {
      const float change =
          in_levels(row_of(work, FRAME_Y + c, row)[x] - row_of(work, MODEL_Y + c, row)[x], &scale);
      gpuflow_atomic_add(&scene->histograms[c ? FOR_U + c - 1 : knot][bin_of(c ? change / tint : change)],
                         votes);
    }
  }
}

/* The bin, with its fraction, below which lie `quarters` of the votes. `sums` has those in each bin and all
 * before it. */
GPUFLOW_INLINE float find_quartile(const int *sums, int quarters) {
  const int wanted = quarters * sums[BINS - 1];
  int bin = 0;
  for (int step = BINS / 2; step; step /= 2) bin += 4 * sums[bin + step - 1] < wanted ? step : 0;
  const int from = bin ? 4 * sums[bin - 1] : 0;
  return (float)bin + (float)(wanted - from) / (float)(4 * sums[bin] - from);
}

/* The spread is to the nearer quartile, since what is left of objects lies mostly on one side. */
GPUFLOW_INLINE Summary summarise(const int *bins) {
  int sums[BINS], total = 0;
  GPUFLOW_UNROLLED
  for (int i = 0; i < BINS; i++) sums[i] = total += bins[i];
  Summary summary = {(float)total / OPEN_VOTES, 0, 0};
  if (!total) return summary;
  summary.median = change_at(find_quartile(sums, 2));
  summary.spread = least(summary.median - change_at(find_quartile(sums, 1)),
                         change_at(find_quartile(sums, 3)) - summary.median);
  return summary;
}

/* A place for each histogram, which it empties for the next frame. */
GPUFLOW_PHASE(background_summarise) {
  Scene *scene = scene_of(work);
  for (int x = first; x < end; x++) {
    const Summary none = {0, 0, 0};
    scene->summaries[x] = work->age > 0 ? summarise(scene->histograms[x]) : none;
    for (int i = 0; i < BINS; i++) scene->histograms[x][i] = 0;
  }
}

/* A line through the medians near a knot, so that a brightness with few points follows its neighbours. */
GPUFLOW_INLINE Knot fit_knot(const Summary *summaries, int knot) {
  float total = 1, x = 0, xx = 0, shift = 0, x_shift = 0, spread = 0;
  for (int i = 0; i < KNOTS; i++) {
    const float away = (float)(i - knot), falloff = 1 + 2 * away * away;
    const float weight = summaries[i].weight / (falloff * falloff);
    total += weight;
    x += weight * away;
    xx += weight * away * away;
    shift += weight * summaries[i].median;
    x_shift += weight * away * summaries[i].median;
    spread += weight * summaries[i].spread;
  }
  x /= total, shift /= total;
  const float slope = (x_shift / total - x * shift) / (xx / total - x * x + 0.25F);
  const Knot fitted = {shift - slope * x, spread / total};
  return fitted;
}

/* A tile or two may agree with the model by chance, so they move nothing far. */
GPUFLOW_INLINE Knot weigh(const Summary *summary) {
  const float trust = least(summary->weight / (4 * TILE_SIDE * TILE_SIDE), 1);
  const Knot knot = {trust * summary->median, trust * summary->spread};
  return knot;
}

/* For a frame that still shows the scene's pattern: whether the light has changed more than a curve follows.
 */
GPUFLOW_INLINE bool outruns_curve(const int *n, float shift, float spread) {
  /* In a scene with little colour a few tiles must do, if no object explains them. */
  const int recoloured = n[N_RECOLOURED];
  const bool changed_colour =
      2 * recoloured > n[N_COLOURED] && (8 * recoloured > n[N_TILES] || recoloured > 4 * (n[N_LOST] + 1));
  const bool changed_contrast =
      2 * n[N_FAR] > n[N_ALIKE] && n[N_ALIKE] > n[N_REPLACED] && 2 * n[N_STEADY] < n[N_POINTS];
  const bool is_uneven = 3 * n[N_RELIT] > n[N_TILES] && spread > UNEVEN;
  /* A curve errs where colours clip, and with nothing in view, starting again loses nothing. */
  const bool is_empty = 100 * n[N_COVERED] < n[N_POINTS] && 8 * n[N_REPLACED] < n[N_TILES];
  return changed_colour || changed_contrast || is_uneven ||
         (is_empty && 2 * n[N_RELIT] > n[N_ALIKE] && shift > SWITCH);
}

/* On a plain scene, a wide change is light if it has no outline, which even a plain object has. */
GPUFLOW_INLINE bool has_no_outline(const int *n) {
  const int twentieths =
      2 * n[N_STEADY] < n[N_POINTS] ? 7 : 19; /* a change of colour alone must reach everywhere */
  return 20 * n[N_SMOOTH] > twentieths * n[N_TILES] && n[N_ABRUPT] < 3;
}

/* Into the dark or out of it, a change is light if it goes one way and leaves next to nothing as it was. What
 * was already clipped at that end can't go further, and is no witness. */
GPUFLOW_INLINE bool leaves_nothing(const int *n) {
  const bool is_darker = n[N_DARKER] > n[N_BRIGHTER];
  const int steady = n[N_STEADY] + n[is_darker ? N_STEADY_BRIGHT : N_STEADY_DARK];
  return 40 * steady < n[N_POINTS] && 20 * n[is_darker ? N_BRIGHTER : N_DARKER] < n[N_POINTS] &&
         2 * (n[N_DARKER] + n[N_BRIGHTER]) > n[N_POINTS] && 4 * n[N_ALIKE] < n[N_TILES] &&
         2 * n[N_REPLACED] < n[N_TILES];
}

GPUFLOW_INLINE bool has_jumped(const int *n, float shift, float spread) {
  return (8 * n[N_ALIKE] > n[N_TILES] ? outruns_curve(n, shift, spread) : has_no_outline(n)) ||
         leaves_nothing(n);
}

GPUFLOW_INLINE void decide_light(const GpuflowWork *work) {
  Scene *scene = scene_of(work);
  const int *n = scene->counts;
  Light light = {0};
  light.jumped = light.blind = 1, light.rate = SLOW_RATE; /* the first frame is a jump from nothing */
  if (work->age > 0) {
    float total = 1, shift = 0, spread = 0;
    for (int i = 0; i < KNOTS; i++) {
      const Summary *summary = &scene->summaries[i];
      total += summary->weight;
      shift += summary->weight * fabs(summary->median);
      spread += summary->weight * summary->spread;
    }
    const Light last = scene->light;
    const float usual = work->age > 1 ? last.spread : spread / total;
    light.jumped = has_jumped(n, shift / total, spread / total - 2 * usual);
    light.spread = usual + FAST_RATE / 2 * (spread / total - usual);
    light.recalls = light.jumped && 3 * n[N_LIKE_KEPT] > n[N_TILES];
    /* A view of the dark is not worth a view in good light. */
    light.keeps = light.jumped && last.calm >= WARM_UP && 2 * n[N_KEPT_BETTER] < n[N_TILES];
    light.has_kept = last.has_kept || light.keeps;
    light.calm = light.recalls ? WARM_UP / 2 : light.jumped ? 0 : last.calm + (last.calm < 1 << 20);
    light.blind = light.recalls ? SETTLING_KEPT : light.jumped ? SETTLING : last.blind - (last.blind > 0);
    const float tint =
        fabs(weigh(&scene->summaries[FOR_U]).shift) + fabs(weigh(&scene->summaries[FOR_V]).shift);
    const float size = shift / total + 2 * tint;
    light.upset = most(light.jumped ? 0 : size, UPSET_DECAY * last.upset);
    light.rate = within(SLOW_RATE * size, SLOW_RATE, FAST_RATE);
  }
  scene->light = light;
}

/* The tile that has the right rank writes each figure. */
GPUFLOW_INLINE void rank_tile(const GpuflowWork *work, int index) {
  Scene *scene = scene_of(work);
  const Tile *own = &scene->tiles[index];
  int total = 0, darker = 0, smoother = 0;
  for (int i = 0; i < TILES; i++) {
    const Tile *tile = &scene->tiles[i];
    const int counts = tile->kind != TILE_EMPTY, is_before = i < index;
    total += counts;
    darker += counts & ((tile->mean < own->mean) | ((tile->mean == own->mean) & is_before));
    smoother += counts & ((tile->texture < own->texture) | ((tile->texture == own->texture) & is_before));
  }
  Range *range = &scene->ranges[(work->age + 1) & 1];
  if (total == 0 && index == 0) range->low = range->high = range->texture = 0;
  if (own->kind == TILE_EMPTY) return;
  if (darker == total / 4) range->low = own->mean;
  if (darker == total * 3 / 4) range->high = own->mean;
  if (smoother == total / 2) range->texture = own->texture;
}

/* Three small jobs that share a launch, a row of TILES places for each. */
GPUFLOW_PHASE(background_fit) {
  Scene *scene = scene_of(work);
  for (int x = first; x < end; x++) {
    if (y == 0 && x < KNOTS) {
      scene->curve[x] = fit_knot(scene->summaries, x);
    } else if (y == 0 && x < HISTOGRAMS) {
      scene->curve[x] = weigh(&scene->summaries[x]);
    } else if (y == 1 && x == 0) {
      decide_light(work);
    } else if (y == 2 && settings_of(work)->video_level == 0) {
      rank_tile(work, x);
    }
  }
}

#endif
