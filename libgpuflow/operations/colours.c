#include "operations/colours.h"

#include <math.h>
#include <string.h>

#include "operations/images.h"

typedef enum { GREY, RGB, YUV, OTHER } Model;

typedef struct {
  double at[3][3];
} Matrix;

static const Matrix identity = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

/* The shares of red and of blue in luma. */
static const double shares[][2] = {
    [GPUFLOW_BT601] = {0.299, 0.114},    [GPUFLOW_BT709] = {0.2126, 0.0722},
    [GPUFLOW_BT2020] = {0.2627, 0.0593}, [GPUFLOW_SMPTE240M] = {0.212, 0.087},
    [GPUFLOW_FCC] = {0.30, 0.11},
};

static Model model_of(const GpuflowLayout *layout) {
  if (layout->format.kind == GPUFLOW_SIGNAL) return OTHER;
  if (layout->format.components[0].role == GPUFLOW_ROLE_LUMA) return YUV;
  if (layout->channels == 1 || layout->format.weave == GPUFLOW_WEAVE_MOSAIC) return GREY;
  return layout->channels == 3 || layout->channels == 4 ? RGB : OTHER;
}

static Matrix from_rgb(guint matrix) {
  const double r = shares[matrix % G_N_ELEMENTS(shares)][0], b = shares[matrix % G_N_ELEMENTS(shares)][1],
               g = 1 - r - b;
  return (Matrix){
      {{r, g, b}, {-r / (2 - 2 * b), -g / (2 - 2 * b), 0.5}, {0.5, -g / (2 - 2 * r), -b / (2 - 2 * r)}}};
}

static Matrix to_rgb(guint matrix) {
  const double r = shares[matrix % G_N_ELEMENTS(shares)][0], b = shares[matrix % G_N_ELEMENTS(shares)][1],
               g = 1 - r - b;
  return (Matrix){{{1, 0, 2 - 2 * r}, {1, -b * (2 - 2 * b) / g, -r * (2 - 2 * r) / g}, {1, 2 - 2 * b, 0}}};
}

static Matrix product(Matrix a, Matrix b) {
  Matrix result = {0};
  for (guint i = 0; i < 27; i++) result.at[i / 9][i / 3 % 3] += a.at[i / 9][i % 3] * b.at[i % 3][i / 3 % 3];
  return result;
}

/* On samples that run from 0 to 1, and chroma that runs from -0.5 to 0.5. Grey is luma. */
static Matrix find_matrix(const GpuflowLayout *from, const GpuflowLayout *to) {
  const Model ours = model_of(from), theirs = model_of(to);
  const guint old = from->format.matrix, new = to->format.matrix;
  if (ours == GREY) return (Matrix){{{1}, {theirs == RGB}, {theirs == RGB}}};
  if (ours == RGB) return theirs == RGB ? identity : from_rgb(theirs == YUV ? new : GPUFLOW_BT601);
  if (ours == YUV && theirs == RGB) return to_rgb(old);
  return ours == YUV && theirs == YUV && old != new ? product(from_rgb(new), to_rgb(old)) : identity;
}

/* A sample is `zero` plus `span` times its value. */
typedef struct {
  double zero, span;
} Range;

/* `scale` has the type whose range is used. */
static Range range_of(const GpuflowFormat *format, guint component, const GpuflowFormat *scale) {
  const GpuflowRole role = format->components[component].role;
  const double level = ldexp(1, scale->depth - 8), half = 128 * level;
  if (gpuflow_type_is_float(scale->type)) return (Range){0, 1};
  if (format->kind == GPUFLOW_SIGNAL)
    return (Range){gpuflow_type_is_signed_integer(scale->type) ? 0 : half, half};
  if (role == GPUFLOW_ROLE_CHROMA)
    return (Range){half, format->limited_range ? 224 * level : gpuflow_format_highest(scale)};
  return role == GPUFLOW_ROLE_LUMA && format->limited_range ? (Range){16 * level, 219 * level}
                                                            : (Range){0, gpuflow_format_highest(scale)};
}

static gboolean check(const GpuflowLayout *from, const GpuflowLayout *to, GError **error) {
  const GpuflowFormat *a = &from->format, *b = &to->format;
  const gboolean was_bayer = a->weave == GPUFLOW_WEAVE_MOSAIC, is_bayer = b->weave == GPUFLOW_WEAVE_MOSAIC;
  if (is_bayer && (!was_bayer || memcmp(a->mosaic, b->mosaic, sizeof a->mosaic) != 0))
    return GPUFLOW_REFUSE(error, "Only Bayer of the same pattern converts to Bayer");
  if (was_bayer && model_of(to) != GREY)
    return GPUFLOW_REFUSE(error, "Bayer converts only to Bayer or to grey: gpudebayer makes colour of it");
  if ((model_of(from) != OTHER && model_of(to) != OTHER) ||
      (a->kind == b->kind && from->channels == to->channels && a->weave == b->weave))
    return TRUE;
  g_autofree char *ours = gpuflow_layout_describe(from), *theirs = gpuflow_layout_describe(to);
  return GPUFLOW_REFUSE(error, "It can't convert %s to %s", ours, theirs);
}

static gboolean has_fourth(const GpuflowLayout *layout) {
  return layout->format.has_alpha || layout->channels == 4;
}

gboolean gpuflow_conversion_init(GpuflowConversion *conversion, const GpuflowLayout *from,
                                 const GpuflowLayout *to, gboolean normalizes, GError **error) {
  if (!check(from, to, error)) return FALSE;
  const GpuflowFormat *a = &from->format, *b = &to->format;
  const GpuflowFormat *common = gpuflow_type_is_float(a->type) ? b : a, *a_scale = normalizes ? a : common,
                      *b_scale = normalizes ? b : common;
  const gboolean is_luma_alone =
      (model_of(from) == YUV && model_of(to) == GREY) || (model_of(from) == GREY && model_of(to) == YUV);
  const Matrix matrix = find_matrix(from, to);
  *conversion = (GpuflowConversion){0};
  for (guint i = 0; i < b->n_components; i++) {
    double *row = conversion->rows[i];
    const Range out = range_of(b, i, b_scale);
    if (i == 3) {
      const gboolean keeps = has_fourth(from) && has_fourth(to);
      row[0] = keeps ? 0 : range_of(b, i, b).span;
      row[1 + i] = keeps ? range_of(b, i, b).span / range_of(a, i, a).span : 0;
      if (keeps && !normalizes && !b->has_alpha) row[1 + i] = 1;
    } else if (is_luma_alone && !normalizes) {
      row[0] = i ? range_of(b, i, b).zero : 0;
      row[1] = i == 0;
    } else {
      row[0] = out.zero;
      for (guint j = 0; j < MIN(a->n_components, 3); j++) {
        const Range in = range_of(a, j, a_scale);
        row[1 + j] = fabs(matrix.at[i][j]) < 1e-9 ? 0 : matrix.at[i][j] * out.span / in.span;
        row[0] -= row[1 + j] * in.zero;
      }
    }
  }
  return TRUE;
}
