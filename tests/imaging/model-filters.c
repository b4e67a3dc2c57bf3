/* gpumedian, gpudebayer, gpucalibrate and gpuaverage. */
#include <math.h>

#include "model.h"

/* Sorts them. Of an even number it is the mean of the middle two, and of none 0. */
static double median(double *values, int count) {
  for (int i = 1; i < count; i++) {
    const double value = values[i];
    int j = i;
    for (; j > 0 && values[j - 1] > value; j--) values[j] = values[j - 1];
    values[j] = value;
  }
  return !count ? 0 : count % 2 ? values[count / 2] : (values[count / 2 - 1] + values[count / 2]) / 2;
}

Frame *model_median(Model *model, const Frame *in) {
  const int size = (int)model_number(model, "size", 3);
  Frame *out = frame_copy(in);
  model->tolerance = 0;
  for (int p = 0; p < in->n_channels; p++) {
    EACH_PLACE(&in->planes[p]) {
      double square[25] = {0};
      for (int j = 0; j < size * size; j++) {
        const double sample = plane_at(&in->planes[p], x + j % size - size / 2, y + j / size - size / 2);
        square[j] = isnan(sample) ? INFINITY : sample;
      }
      out->planes[p].samples[i] = median(square, size * size);
    }
  }
  return out;
}

static int mirror(int at, int size) {
  while (size > 1 && (at < 0 || at >= size)) at = at < 0 ? -at : 2 * (size - 1) - at;
  return size > 1 ? at : 0;
}

static double mirrored_at(const Plane *plane, int x, int y) {
  return plane_at(plane, mirror(x, plane->width), mirror(y, plane->height));
}

/* Where the nearest samples of the wanted colour lie. */
typedef enum { HERE, CROSS, BESIDE, ABOVE, DIAGONAL } Nearest;

/* In eighths, for the rows and columns 0, 1 and 2 from the centre. The second is figure 2 of Malvar, He and
 * Cutler, "High-quality linear interpolation for demosaicing of Bayer-patterned color images", 2004. */
static const double bilinear[5][3][3] = {[HERE] = {{8}},
                                         [CROSS] = {{0, 2}, {2}},
                                         [BESIDE] = {{0, 4}},
                                         [ABOVE] = {{0}, {4}},
                                         [DIAGONAL] = {{0}, {0, 2}}};
static const double malvar[5][3][3] = {[HERE] = {{8}},
                                       [CROSS] = {{4, 2, -1}, {2}, {-1}},
                                       [BESIDE] = {{5, 4, -1}, {0, -1}, {0.5}},
                                       [ABOVE] = {{5, 0, 0.5}, {4, -1}, {-1}},
                                       [DIAGONAL] = {{6, 0, -1.5}, {0, 2}, {-1.5}}};

static Nearest nearest(const Frame *in, int colour, int x, int y) {
  if (frame_channel_at(in, 0, x, y) == colour) return HERE;
  if (colour == 1) return CROSS;
  if (frame_channel_at(in, 0, x + 1, y) == colour) return BESIDE;
  return frame_channel_at(in, 0, x, y + 1) == colour ? ABOVE : DIAGONAL;
}

Frame *model_debayer(Model *model, const Frame *in) {
  const gboolean is_malvar = g_str_equal(model_text(model, "method", "malvar"), "malvar");
  Frame *out = frame_new(&(Format){VIDEO, in->bits == 8 ? "RGB" : "RGBA64_LE"}, in->width, in->height);
  EACH_PLACE(in) {
    double folded[3][3] = {0};
    for (int dy = -2; dy <= 2; dy++)
      for (int dx = -2; dx <= 2; dx++) folded[ABS(dy)][ABS(dx)] += mirrored_at(in->planes, x + dx, y + dy);
    for (int colour = 0; colour < 3; colour++) {
      const double(*taps)[3] = (is_malvar ? malvar : bilinear)[nearest(in, colour, x, y)];
      double sum = 0;
      for (int j = 0; j < 9; j++) sum += taps[j / 3][j % 3] * folded[j / 3][j % 3];
      out->planes[colour].samples[i] = sum / 8 * out->highest / in->highest;
    }
    if (out->n_planes == 4) out->planes[3].samples[i] = out->highest;
  }
  return out;
}

static double good_neighbours(const Plane *ratios, int x, int y, gboolean is_bayer) {
  double good[8];
  int count = 0;
  for (int j = 0; j < 9; j++) {
    const int dx = j % 3 - 1, dy = j / 3 - 1;
    const double ratio =
        is_bayer ? mirrored_at(ratios, x + 2 * dx, y + 2 * dy) : plane_at(ratios, x + dx, y + dy);
    if (j != 4 && !isnan(ratio)) good[count++] = ratio;
  }
  return median(good, count);
}

/* Only for finite samples, since NaN marks the bad pixels. */
Frame *model_calibrate(Model *model, const Frame *in) {
  const Frame *dark = model->stills->dark, *flat = model->stills->flat;
  const char *name = model_text(model, "format", NULL);
  Frame *out = name ? frame_new((Format[]){format_named(name)}, in->width, in->height) : frame_copy(in);
  g_autoptr(Frame) ratios = frame_copy(in);
  for (int p = 0; p < MIN(in->n_planes, 3); p++) {
    double sums[3] = {0}, counts[3] = {0}, *ratio = ratios->planes[p].samples;
    EACH_PLACE(in) {
      const double offset = dark ? dark->planes[p].samples[i] : 0,
                   gain = flat ? flat->planes[p].samples[i] - offset : 1;
      const int channel = frame_channel_at(in, p, x, y);
      ratio[i] = gain > 0 ? (ratio[i] - offset) / gain : NAN;
      if (gain > 0) sums[channel] += gain, counts[channel]++;
    }
    EACH_PLACE(in) {
      const int channel = frame_channel_at(in, p, x, y);
      out->planes[p].samples[i] =
          (isnan(ratio[i]) ? good_neighbours(&ratios->planes[p], x, y, in->format.family == BAYER)
                           : ratio[i]) *
          (out->is_float ? 1 : sums[channel] / MAX(counts[channel], 1));
    }
  }
  return out;
}

static double sample_of(const Model *model, guint frame, int plane, int index) {
  return ((const Frame *)model->history->pdata[frame])->planes[plane].samples[index];
}

static double sliding_mean(const Model *model, guint frames, int plane, int index) {
  const guint count = MIN(frames, model->history->len);
  double sum = 0;
  for (guint i = model->history->len - count; i < model->history->len; i++)
    sum += sample_of(model, i, plane, index);
  return sum / count;
}

static double exponential_mean(const Model *model, double rate, int plane, int index) {
  double mean = NAN, sample = NAN;
  for (guint i = 0; i < model->history->len; i++) {
    sample = sample_of(model, i, plane, index);
    if (isfinite(sample)) mean = isnan(mean) ? sample : mean + rate * (sample - mean);
  }
  return isfinite(sample) ? mean : sample;
}

Frame *model_average(Model *model, const Frame *in) {
  const guint frames = (guint)model_number(model, "frames", 0);
  const double rate = model_number(model, "rate", 0);
  Frame *out = frame_copy(in);
  if (frames == 2 && !in->is_float) model->tolerance = 0; /* half of these are ties */
  for (int p = 0; p < in->n_planes; p++) {
    if (in->planes[p].role == ALPHA) continue;
    EACH_PLACE(&in->planes[p]) {
      out->planes[p].samples[i] =
          frames ? sliding_mean(model, frames, p, i) : exponential_mean(model, rate, p, i);
    }
  }
  return out;
}
