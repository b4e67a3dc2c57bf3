/* gpuconvert, from ITU-R BT.601, BT.709 and BT.2020; and gpucolormap. */
#include <math.h>

#include "model.h"

/* The weights of red and blue in luma. */
typedef struct {
  double red, blue;
} Weights;

static Weights weights(const Frame *frame) {
  const int matrix = frame_is_yuv(frame) ? frame_matrix(frame) : 601;
  return matrix == 601   ? (Weights){0.299, 0.114}
         : matrix == 709 ? (Weights){0.2126, 0.0722}
                         : (Weights){0.2627, 0.0593};
}

/* A sample is zero + span * x, where x runs from 0 to 1, or for chroma from -0.5 to 0.5. */
typedef struct {
  double zero, span;
} Range;

static Range range(const Frame *frame, int plane, gboolean normalizes) {
  const Role role = frame->planes[plane].role;
  const double unit = ldexp(1, frame->bits - 8);
  if (frame->is_float || (!normalizes && role != ALPHA)) return (Range){0, 1};
  if (format_is_signal(&frame->format)) return (Range){frame->is_signed ? 0 : 128 * unit, 128 * unit};
  if (role == CHROMA) return (Range){128 * unit, frame->format.full_range ? frame->highest : 224 * unit};
  if (role == LUMA && !frame->format.full_range) return (Range){16 * unit, 219 * unit};
  return (Range){0, frame->highest};
}

static void to_rgb(Weights k, double pixel[3]) {
  const double red = pixel[0] + 2 * (1 - k.red) * pixel[2], blue = pixel[0] + 2 * (1 - k.blue) * pixel[1];
  pixel[1] = (pixel[0] - k.red * red - k.blue * blue) / (1 - k.red - k.blue);
  pixel[0] = red;
  pixel[2] = blue;
}

static void to_yuv(Weights k, double pixel[3]) {
  const double luma = k.red * pixel[0] + (1 - k.red - k.blue) * pixel[1] + k.blue * pixel[2];
  pixel[1] = (pixel[2] - luma) / (2 * (1 - k.blue));
  pixel[2] = (pixel[0] - luma) / (2 * (1 - k.red));
  pixel[0] = luma;
}

/* Each pixel in the output's terms, with no subsampling. */
static Frame *convert_pixels(const Frame *in, const Frame *out, gboolean normalizes) {
  Frame *full = frame_new(&(Format){TENSOR_PLANES, "float64", 4}, in->width, in->height);
  const gboolean is_grey = in->n_planes == 1, is_yuv = is_grey || frame_is_yuv(in);
  const int n_planes = is_grey ? 1 : frame_has_alpha(in) ? 4 : 3;
  const Weights from = weights(in), to = weights(out);
  Range ranges[4];
  for (int p = 0; p < n_planes; p++) ranges[p] = range(in, p, normalizes);
  EACH_PLACE(in) {
    double pixel[4] = {0, 0, 0, 1};
    for (int p = 0; p < n_planes; p++) {
      const Plane *plane = &in->planes[p];
      const double sample =
          plane_at(plane, plane->width < in->width ? x / 2 : x, plane->height < in->height ? y / 2 : y);
      pixel[p] = (sample - ranges[p].zero) / ranges[p].span;
    }
    if (!is_yuv || out->n_planes > 1) {
      if (is_yuv) to_rgb(from, pixel);
      if (out->n_planes == 1 || frame_is_yuv(out)) to_yuv(to, pixel);
    }
    for (int p = 0; p < 4; p++) full->planes[p].samples[i] = pixel[p];
  }
  return full;
}

static Frame *convert_signal(const Frame *in, const char *name, gboolean normalizes) {
  Frame *out = frame_new(&(Format){in->format.family, name, in->format.channels}, in->width, 1);
  const Range from = range(in, 0, normalizes), to = range(out, 0, normalizes);
  for (int p = 0; p < in->n_planes; p++)
    for (int i = 0; i < in->width; i++)
      out->planes[p].samples[i] = to.zero + to.span * (in->planes[p].samples[i] - from.zero) / from.span;
  return out;
}

Frame *model_convert(Model *model, const Frame *in) {
  const gboolean normalizes = g_str_equal(model_text(model, "normalize", "true"), "true");
  const char *name = model_text(model, "format", NULL);
  if (format_is_signal(&in->format)) return convert_signal(in, name, normalizes);
  Frame *out =
      frame_new(model->wanted ? model->wanted : (Format[]){format_named(name)}, in->width, in->height);
  if (!model->wanted && frame_is_yuv(in) && frame_is_yuv(out)) {
    out->format.matrix = frame_matrix(in);
    out->format.full_range = in->format.full_range;
  }
  g_autoptr(Frame) full = convert_pixels(in, out, normalizes);
  for (int p = 0; p < out->n_planes; p++) {
    const Plane *plane = &out->planes[p], *source = &full->planes[p];
    const int across = plane->width < out->width, down = plane->height < out->height;
    const gboolean is_padding = p == 3 && !frame_has_alpha(out);
    const Range to = range(out, p, normalizes);
    EACH_PLACE(plane) {
      double sum = 0;
      for (int j = 0; j < 4; j++)
        sum += plane_at(source, (x << across) + (j & across), (y << down) + (j / 2 & down));
      plane->samples[i] = is_padding ? 255 : to.zero + to.span * sum / 4;
    }
  }
  return out;
}

/* Every fifth of matplotlib's 256 colours (CC0, by Smith, van der Walt and Firing). Lines between them stay
 * within 1.2 levels of the rest. */
static const guint32 viridis[] = {
    0x440154, 0x46085c, 0x471063, 0x481769, 0x481d6f, 0x482475, 0x472a7a, 0x46307e, 0x453781,
    0x433d84, 0x414287, 0x3f4889, 0x3d4e8a, 0x3a538b, 0x38598c, 0x355e8d, 0x33638d, 0x31688e,
    0x2e6d8e, 0x2c718e, 0x2a768e, 0x297b8e, 0x27808e, 0x25848e, 0x23898e, 0x218e8d, 0x20928c,
    0x1f978b, 0x1e9c89, 0x1fa188, 0x21a585, 0x24aa83, 0x28ae80, 0x2eb37c, 0x35b779, 0x3dbc74,
    0x46c06f, 0x50c46a, 0x5ac864, 0x65cb5e, 0x70cf57, 0x7cd250, 0x89d548, 0x95d840, 0xa2da37,
    0xb0dd2f, 0xbddf26, 0xcae11f, 0xd8e219, 0xe5e419, 0xf1e51d, 0xfde725};
static const guint32 inferno[] = {
    0x000004, 0x02020c, 0x050417, 0x0a0722, 0x10092d, 0x160b39, 0x1e0c45, 0x260c51, 0x2f0a5b,
    0x380962, 0x400a67, 0x490b6a, 0x510e6c, 0x59106e, 0x61136e, 0x69166e, 0x71196e, 0x781c6d,
    0x801f6c, 0x88226a, 0x902568, 0x982766, 0xa02a63, 0xa82e5f, 0xb0315b, 0xb73557, 0xbf3952,
    0xc63d4d, 0xcc4248, 0xd34743, 0xd94d3d, 0xdf5337, 0xe45a31, 0xe9612b, 0xed6925, 0xf1711f,
    0xf47918, 0xf78212, 0xf98b0b, 0xfa9407, 0xfb9d07, 0xfca60c, 0xfcb014, 0xfbba1f, 0xfac42a,
    0xf8cd37, 0xf6d746, 0xf4e156, 0xf2ea69, 0xf2f27d, 0xf5f992, 0xfcffa4};

static double look_up(const guint32 *map, double t, int channel) {
  const int n_steps = G_N_ELEMENTS(viridis) - 1, step = MIN((int)(t * n_steps), n_steps - 1);
  const double below = map[step] >> (16 - 8 * channel) & 255,
               above = map[step + 1] >> (16 - 8 * channel) & 255;
  return below + (above - below) * (t * n_steps - step);
}

/* Only for a given range. */
Frame *model_colormap(Model *model, const Frame *in) {
  const char *name = model_text(model, "map", "");
  const guint32 *map = g_str_equal(name, "gray") ? NULL : g_str_equal(name, "viridis") ? viridis : inferno;
  const double low = model_number(model, "low", 0), high = model_number(model, "high", 0),
               invalid = model_number(model, "invalid", NAN);
  Frame *out = frame_new(&(Format){VIDEO, map ? "RGBx" : "GRAY8"}, in->width, in->height);
  if (map) model->tolerance = 8;
  for (int p = 0; p < out->n_planes; p++) {
    EACH_PLACE(in) {
      const double sample = in->planes[0].samples[i], t = CLAMP((sample - low) / (high - low), 0, 1);
      out->planes[p].samples[i] = p == 3                               ? 255
                                  : isnan(sample) || sample == invalid ? 0
                                  : map                                ? look_up(map, t, p)
                                                                       : 255 * t;
    }
  }
  return out;
}
