/* The settings and the memory that the background model's phases share.
 *
 * The model works on cells, which are block means of the frame. It keeps them in the samples' own units, and
 * compares them in levels: a level is 1/255 of the range of video, and is measured for other data. */
#ifndef GPUFLOW_KERNELS_ROUTINES_BACKGROUND_STATE_H
#define GPUFLOW_KERNELS_ROUTINES_BACKGROUND_STATE_H

#include "kernels/real.h"
#include "kernels/routine.h"
#include "kernels/samples.h"

enum {
  MARGIN = 16, /* cells on each side of a row that repeat its ends, so that loops need no special case */
  BLOCK = 8,   /* cells a side that share a verdict on ghosts */
  /* Light is judged on tiles, each from a few points, at a cost that does not grow with the frame. */
  TILES_ACROSS = 16,
  TILES_DOWN = 12,
  TILES = TILES_ACROSS * TILES_DOWN,
  TILE_SIDE = 5,
  KNOT_SPACING = 16, /* levels from one knot of the tone curve to the next */
  KNOTS = 256 / KNOT_SPACING + 1,
  BINS = 128,
  WARM_UP = 50, /* frames in which to see how far each cell strays by itself */
};

/* There is a histogram of changes for each knot, and then these. */
enum {
  FOR_U = KNOTS,
  FOR_V,
  FOR_SWAY,   /* shake from side to side */
  FOR_BOUNCE, /* and up and down */
  HISTOGRAMS,
};

enum { WHOLE_EDGE = 64 }; /* what the last two hold for a change of an edge's full height */

typedef struct {
  int plane, offset, step, x_shift, y_shift;
} Component;

typedef struct {
  double invalid;    /* NaN for none */
  float threshold;   /* below 0 to measure it */
  float video_level; /* the size of a level; 0 to measure it */
  float least_level; /* for data that shows neither noise nor contrast */
  float black, grey; /* what luma and chroma hold for zero */
  int type;          /* GpuflowType */
  int n_components;  /* 1 to 3 */
  int is_rgb;        /* the components are colours, not luma and chroma */
  int is_lit;        /* the samples are amounts of light, so there can be shadows */
  Component components[3];
  int width, height; /* of the mask */
  int cell_width, cell_height;
  int columns, rows; /* of cells. Pixels that are left over take the verdict of the last */
  int pitch;         /* floats from one row of cells to the next */
  int block_columns, block_rows;
} Settings;

/* Each holds a float for each cell. Y, U and V follow one another. */
typedef enum {
  FRAME_Y,
  FRAME_U,
  FRAME_V,
  VALID, /* 1 where the frame has a value, else 0 */

  MODEL_Y,
  MODEL_U,
  MODEL_V,
  SEEN,   /* frames in which the model was confirmed; 0 until it holds anything */
  KEPT_Y, /* the model from before the light last jumped */
  KEPT_U,
  KEPT_V,
  KEPT_NOISE_Y,
  KEPT_NOISE_UV,
  KEPT_NOISE_AREA,
  KEPT_NOISE_TEXTURE,
  KEPT_JITTER,
  LAST_Y,

  /* These start at zero, and again when the light jumps. */
  HIDDEN,  /* frames for which the model has been covered, more or less without a break */
  RIVAL_Y, /* what covers it, and may replace it */
  RIVAL_U,
  RIVAL_V,
  RIVAL_SEEN,

  /* These start at zero. */
  NOISE_Y, /* the background's mean distance from the model */
  NOISE_UV,
  NOISE_AREA,
  NOISE_TEXTURE,
  JITTER, /* the median step in luma from one frame to the next */
  WAS_CHANGED,
  UNREST, /* the share of frames in which the verdict flips */

  /* These pass from one phase to another. Distances are in levels. */
  SHIFT,     /* what the tone curve adds to the model's luma */
  SLACK,     /* the frame's spread about the curve there */
  RESIDUAL,  /* the frame's luma less the model's and the shift */
  AREA,      /* the size of its mean nearby */
  TEXTURE,   /* the size of its slope */
  SCORE,     /* above 0 for a change */
  SPARE,     /* the scores between two passes of smoothing */
  VERDICT,   /* the smoothed score */
  OPEN,      /* 1 where the frame may teach the model, else 0 */
  STILL_FOR, /* RIVAL_SEEN where the frame shows the rival, else 0 */
  GHOST,     /* from 1 in a ghost to -1 in an object */
  PLANES,

} Plane;

/* What the size of a level is measured from. */
typedef struct {
  float low, high; /* the quartiles of the tiles' means */
  float texture;   /* the median of their textures */
} Range;

typedef enum { TILE_EMPTY, TILE_COVERED, TILE_SAME, TILE_RELIT } TileKind;

typedef struct {
  int kind;            /* TileKind */
  float mean, texture; /* of the model */
} Tile;

/* Sums over the slopes of one picture in a tile. */
typedef struct {
  float across, down, squares, products; /* the last with the frame's */
} Pattern;

/* Of one point, or summed over a tile. It holds only floats. */
typedef struct {
  Pattern frame, model, kept;
  float points, mean, texture;
  float distance;      /* from the model as it was last lit, beyond the noise */
  float change, noise; /* the same with its sign, and the noise */
  float u_change, v_change;
  float frame_colour, model_colour; /* distances from grey */
  float no_colour;                  /* how much of that noise and rounding explain */
  float dim;                        /* points that are dark in the frame or in the model */
  float covered, steady, steady_dark, steady_bright, darker, brighter;
} Survey;

enum { SURVEY_NUMBERS = TILES * sizeof(Survey) / sizeof(float) };

/* Counts of tiles, or of points, in this frame. */
typedef enum {
  N_TILES,
  N_ALIKE,      /* the frame has the model's pattern */
  N_RELIT,      /* and another brightness or colour */
  N_FAR,        /* and much more or much less contrast */
  N_COLOURED,   /* the frame has the model's pattern, and either has colour */
  N_RECOLOURED, /* but not both */
  N_REPLACED,   /* each has a pattern, and not the same */
  N_LOST,       /* the model has a pattern, and the frame has not that one */
  N_SMOOTH,     /* the frame differs from the model by a smooth surface */
  N_ABRUPT,     /* it differs by more, and has not its pattern */
  N_LIKE_KEPT,  /* the frame has the pattern of the kept model, and about its contrast */
  N_KEPT_BETTER,
  N_POINTS,
  N_COVERED, /* in the last frame */
  N_STEADY,  /* points that kept their brightness, and are neither dark nor bright */
  N_STEADY_DARK,
  N_STEADY_BRIGHT,
  N_DARKER,
  N_BRIGHTER,
  COUNTS,
} Count;

typedef struct {
  float weight, median, spread;

} Summary;

typedef struct {
  float shift, slack;
} Knot;

/* What to do about the light in this frame. */
typedef struct {
  int jumped;  /* start the model again */
  int recalls; /* from the kept model, not from the frame */
  int keeps;   /* and keep the old one */
  int has_kept;
  int calm;     /* frames since the last jump */
  int blind;    /* frames for which the mask stays empty */
  float spread; /* the usual spread about the curve, in levels */
  float upset;  /* the recent size of the curve, in levels */

  float rate; /* how fast the model follows */
} Light;

typedef struct {
  double origin;   /* taken from wide samples, so that a float holds what is left */
  Range ranges[2]; /* by the parity of the age: one is measured while the other is in use */
  Light light;
  int counts[COUNTS];
  Knot curve[HISTOGRAMS];
  Summary summaries[HISTOGRAMS];
  Tile tiles[TILES];
  int histograms[HISTOGRAMS][BINS];
  Survey points[TILE_SIDE * TILE_SIDE][TILES], surveys[TILES];
} Scene;

typedef struct {
  float votes, voters;
} Pool;

/* Votes on whether what covers a block is a ghost. */
typedef struct {
  int votes, voters, is_covered; /* in this frame */
  Pool pools[2];                 /* with earlier frames' and neighbours'; they take turns as ranges do */
} Block;

enum { SCENE_BYTES = (sizeof(Scene) + 255) / 256 * 256 };

GPUFLOW_INLINE float least(float a, float b) { return gpuflow_min_f32(a, b); }
GPUFLOW_INLINE float most(float a, float b) { return gpuflow_max_f32(a, b); }

/* NaN gives `low`. */
GPUFLOW_INLINE float within(float x, float low, float high) { return least(most(x, low), high); }

GPUFLOW_INLINE int index_within(int i, int count) { return i < 0 ? 0 : i < count ? i : count - 1; }

GPUFLOW_INLINE const Settings *settings_of(const GpuflowWork *work) {
  return (const Settings *)work->settings;
}

GPUFLOW_INLINE Scene *scene_of(const GpuflowWork *work) { return (Scene *)work->memory; }

/* Row `y` of a plane, or the nearest that there is. */
GPUFLOW_INLINE float *row_of(const GpuflowWork *work, int plane, int y) {
  const Settings *s = settings_of(work);
  float *rows = (float *)(work->memory + SCENE_BYTES) + MARGIN +
                (int64_t)index_within(y, s->rows) * (PLANES * s->pitch);
  return rows + plane * s->pitch;
}

/* The rows of a cell's colour. */
typedef struct {
  float *y, *u, *v;
} Colours;

GPUFLOW_INLINE Colours colours_of(const GpuflowWork *work, int plane, int y) {
  const Colours colours = {row_of(work, plane, y), row_of(work, plane + 1, y), row_of(work, plane + 2, y)};
  return colours;
}

GPUFLOW_INLINE Block *blocks_of(const GpuflowWork *work, int y) {
  const Settings *s = settings_of(work);
  float *after_planes = (float *)(work->memory + SCENE_BYTES) + (int64_t)s->rows * PLANES * s->pitch;
  return (Block *)after_planes + (int64_t)index_within(y, s->block_rows) * s->block_columns;
}

/* Whoever wrote an end of the row repeats it into the margin. */
GPUFLOW_INLINE void fill_margins(const GpuflowWork *work, float *row, int first, int end) {
  if (first == 0)
    for (int i = 1; i <= MARGIN; i++) row[-i] = row[0];
  if (end == settings_of(work)->columns)
    for (int i = 0; i < MARGIN; i++) row[end + i] = row[end - 1];
}

typedef struct {
  float level, per_level; /* the size of a level in the samples' units, and its inverse */
  float zero;             /* the value at level 0 */
} Scale;

/* An ordinary picture in 8 bits has about this many levels between its tiles' quartiles and in their texture.
 */
#define USUAL_CONTRAST 96.0F

GPUFLOW_INLINE Scale scale_of(const GpuflowWork *work) {
  const Settings *s = settings_of(work);
  Scale scale = {s->video_level > 0 ? s->video_level : 1, 1, 0};
  if (s->video_level == 0 && work->age > 0) {
    const Range *range = &scene_of(work)->ranges[work->age & 1];
    const float middle = (range->low + range->high) / 2, rounding = fabs(middle) / (1 << 20);
    scale.level = most((range->high - range->low + 4 * range->texture) / USUAL_CONTRAST,
                       most(s->least_level, rounding));
    scale.zero = s->is_lit ? 0 : middle - 128 * scale.level;
  }
  scale.per_level = 1 / scale.level;
  return scale;
}

/* Squares of levels are summed, so they are held to this. */
#define MOST_LEVELS 1e6F

GPUFLOW_INLINE float in_levels(float difference, const Scale *scale) {
  return within(difference * scale->per_level, -MOST_LEVELS, MOST_LEVELS);
}

/* The larger step from a value to those on its two sides. */
GPUFLOW_INLINE float steepness(float before, float own, float after) {
  return most(fabs(before - own), fabs(after - own));
}

/* A change in the colour of the light shifts chroma in proportion to brightness. The curve has it for
 * mid-grey. */
GPUFLOW_INLINE float tint_at(float luma, const Scale *scale) {
  return within((luma - scale->zero) * scale->per_level + 16, 16, 272) / 144;
}

/* The tone curve at a brightness in levels. */
GPUFLOW_INLINE Knot curve_at(const Knot *curve, float brightness) {
  const float place = within(brightness * (1.0F / KNOT_SPACING), 0, KNOTS - 1.001F);
  const int i = (int)place;
  const float part = place - (float)i;
  const Knot knot = {curve[i].shift + part * (curve[i + 1].shift - curve[i].shift),
                     curve[i].slack + part * (curve[i + 1].slack - curve[i].slack)};
  return knot;
}

#endif
