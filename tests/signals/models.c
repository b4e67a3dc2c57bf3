#include "models.h"

#include <complex.h>
#include <math.h>

double step_number(const GstStructure *step, const char *name, double otherwise) {
  const char *text = gst_structure_get_string(step, name);
  return text ? g_ascii_strtod(text, NULL) : otherwise;
}

gboolean step_says(const GstStructure *step, const char *name, const char *value) {
  return g_strcmp0(gst_structure_get_string(step, name), value) == 0;
}

static void add(Expectation *out, long double value, long double bound) {
  g_array_append_vals(out->values, &(double){(double)value}, 1);
  g_array_append_vals(out->bounds, &(double){(double)bound}, 1);
}

static long double sample_at(const Frame *in, int channel, int frame) {
  return frame < 0 ? 0 : in->planes[channel].samples[frame];
}

static long double complex response(const double *taps, int length, double frequency) {
  long double complex sum = 0;
  for (int i = 0; i < length; i++) sum += taps[i] * cexpl(-2 * I * G_PI * frequency * i / RATE);
  return sum;
}

static void add_low_pass(double *taps, int length, double edge, double sign) {
  double shape[200], middle = (length - 1) / 2.0;
  for (int i = 0; i < length; i++) {
    const double ideal =
        i == middle ? 2 * edge / RATE : sin(2 * G_PI * edge / RATE * (i - middle)) / G_PI / (i - middle);
    shape[i] = ideal * (0.54 - 0.46 * cos(2 * G_PI * i / (length - 1)));
  }
  for (int i = 0; i < length; i++) taps[i] += sign * shape[i] / (double)cabsl(response(shape, length, 0));
}

static int find_taps(const GstStructure *step, double *taps) {
  char *text = (char *)gst_structure_get_string(step, "taps");
  int length = text ? 0 : (int)step_number(step, "length", 129);
  while (text && *text != '>') taps[length++] = g_ascii_strtod(text + 1, &text);
  const double low = step_number(step, "low", 0), high = step_number(step, "high", RATE / 2.0);
  if (!text) add_low_pass(taps, length, high, 1);
  if (low == 0) return length;
  add_low_pass(taps, length, low, -1);
  const double gain = (double)cabsl(response(taps, length, high < RATE / 2.0 ? (low + high) / 2 : high));
  for (int i = 0; i < length; i++) taps[i] /= gain;
  return length;
}

static void fir(const GstStructure *step, const Frame *in, Expectation *out) {
  double taps[200] = {0};
  const int length = find_taps(step, taps);
  out->every = (guint)step_number(step, "decimate", 1);
  for (int frame = 0; frame < in->width; frame += (int)out->every) {
    for (int c = 0; c < in->n_channels; c++) {
      long double sum = 0, size = 0, slack = 0;
      for (int i = 0; i < length; i++) {
        sum += taps[i] * sample_at(in, c, frame - i);
        size += fabsl(taps[i] * sample_at(in, c, frame - i)),
            slack += 1e-14 * fabsl(sample_at(in, c, frame - i));
      }
      /* Wide samples are rounded to floats once, at the end. The slack is for the last bits of the design. */
      add(out, sum,
          slack + (in->bits > 16 && !(in->is_float && in->bits == 32) ? fabsl(sum) * 1e-7 : size * 2e-6));
    }
  }
}

static void sliding(const GstStructure *step, const Frame *in, Expectation *out) {
  const gboolean is_rms = gst_structure_has_name(step, "gpurms");
  const int window = (int)step_number(step, is_rms ? "window" : "frames", 512),
            parts = 1 + step_says(step, "complex", "true");
  out->each /= parts;
  for (int frame = 0; frame < in->width; frame++) {
    for (int c = 0; c < in->n_channels; c += parts) {
      const int count = MIN(frame + 1, window);
      long double sum = 0, size = 0;
      for (int i = 0; i < count * parts; i++) {
        const long double x = sample_at(in, c + i % parts, frame - i / parts);
        sum += is_rms ? x * x : x, size += fabsl(x);
      }
      if (is_rms)
        add(out, sqrtl(sum / count), sqrtl(sum / count) * 1e-7);
      else
        add(out, in->is_float ? sum / count : rintl(sum / count),
            !in->is_float ? 0 : size * (in->bits == 32 ? 1e-7 : 1e-15));
    }
  }
}

static void fading(const GstStructure *step, const Frame *in, Expectation *out) {
  g_autofree long double *means = g_new(long double, in->n_channels);
  for (int frame = 0; frame < in->width; frame++) {
    for (int c = 0; c < in->n_channels; c++) {
      const long double x = sample_at(in, c, frame);
      if (!frame || isnan(means[c])) means[c] = x;
      if (!isnan(x)) means[c] += step_number(step, "rate", 0) * (x - means[c]);
      add(out, isnan(x) ? x : means[c], in->is_float ? fabsl(means[c]) * 1e-7 + 1e-12 : 0.50001);
    }
  }
}

typedef struct {
  long double count, mean, squares;
} Sums;

/* Over the valid samples in the `length` frames up to each of the last `most` of `ends`. */
static Sums sum_up(const GstStructure *step, const Frame *in, int channel, const GArray *ends, guint most,
                   int length, long double about) {
  const double hole = step_number(step, "invalid", NAN);
  Sums sums = {0};
  for (guint i = ends->len - MIN(most, ends->len); i < ends->len; i++) {
    for (int frame = MAX(g_array_index(ends, int, i) + 1 - length, 0); frame <= g_array_index(ends, int, i);
         frame++) {
      const long double x = sample_at(in, channel, frame);
      if (isnan(x) || x == hole) continue;
      sums.count++, sums.mean += x, sums.squares += (x - about) * (x - about);
    }
  }
  return (Sums){sums.count, sums.mean / sums.count, sums.squares / sums.count};
}

static void find_bursts(const GstStructure *step, const Frame *in, int first, int parts, double *mask) {
  const int shorter = (int)step_number(step, "short-window", 512), stride = MAX(shorter / 4, 1);
  const guint longer = (guint)ceil(step_number(step, "long-window", 8192) / stride);
  g_autoptr(GArray) seen = g_array_new(FALSE, FALSE, sizeof(int)),
                    quiet = g_array_new(FALSE, FALSE, sizeof(int));
  for (int frame = 0, burst = 0; frame < in->width; frame++) {
    g_array_append_val(seen, frame);
    long double power = 0, quiet_power = 0, spread = 0, count = 0;
    gboolean is_ready = TRUE, has_hole = FALSE, has_nan = FALSE;
    for (int c = first; c < first + parts; c++) {
      const Sums level = sum_up(step, in, c, quiet, longer, stride, 0),
                 recent = sum_up(step, in, c, seen, 1, shorter, level.mean);
      is_ready &= level.count >= shorter && recent.count > 0;
      const long double noise = sum_up(step, in, c, quiet, longer, stride, level.mean).squares;
      power += noise + (recent.squares - noise) * recent.count / shorter;
      quiet_power += noise;
      spread += sum_up(step, in, c, seen, 1, shorter, recent.mean).squares;
      count += sum_up(step, in, c, seen, 1, stride, 0).count;
      has_hole |= sample_at(in, c, frame) == step_number(step, "invalid", NAN),
          has_nan |= isnan(sample_at(in, c, frame)) != 0;
    }
    const gboolean is_burst = is_ready && power > step_number(step, "threshold", 4) * quiet_power;
    mask[frame] = !has_hole && (has_nan || is_burst);
    if ((frame + 1) % stride) continue;
    burst = is_burst ? burst + 1 : 0;
    if (count > 0 && (!is_ready || (!is_burst && spread > 0))) g_array_append_val(quiet, frame);
    if (burst == (int)ceil(step_number(step, "longest-burst", 300) * RATE / stride))
      g_array_set_size(quiet, 0);
  }
}

static void energy(const GstStructure *step, const Frame *in, Expectation *out) {
  const int parts = 1 + step_says(step, "complex", "true");
  g_autofree double *masks = g_new0(double, (gsize)in->width * in->n_channels);
  for (int c = 0; c < in->n_channels; c += parts) find_bursts(step, in, c, parts, masks + c * in->width);
  for (int frame = 0; frame < in->width; frame++)
    for (int c = 0; c < in->n_channels; c++) add(out, masks[(c - c % parts) * in->width + frame], 0);
}

/* As in Harris, "On the use of windows for harmonic analysis", 1978; the flat top is D'Antona and Ferrero's.
 */
static double weight(const GstStructure *step, double turn) {
  const double a = cos(2 * G_PI * turn), b = cos(4 * G_PI * turn), c = cos(6 * G_PI * turn);
  if (step_says(step, "window", "hamming")) return 0.54 - 0.46 * a;
  if (step_says(step, "window", "blackman-harris")) return 0.35875 - 0.48829 * a + 0.14128 * b - 0.01168 * c;
  if (step_says(step, "window", "flat-top"))
    return 0.21557895 - 0.41663158 * a + 0.277263158 * b - 0.083578947 * c +
           0.006947368 * cos(8 * G_PI * turn);
  return step_says(step, "window", "rectangular") ? 1 : pow(sin(G_PI * turn), 2);
}

/* Adds one window's powers, and returns the mean square of its samples as stored. */
static double add_powers(const GstStructure *step, const Frame *in, int channel, int start, int size,
                         double *powers) {
  const gboolean is_complex = step_says(step, "complex", "true");
  g_autofree double complex *x = g_new(double complex, size), *turns = g_new(double complex, size);
  double complex mean = 0;
  double total = 0, squares = 0;
  for (int i = 0; i < size; i++) {
    x[i] = (double)sample_at(in, channel, start + i) +
           (is_complex ? I * (double)sample_at(in, channel + 1, start + i) : 0);
    mean += step_says(step, "detrend", "false") ? 0 : x[i] / size;
    squares += pow(cabs(x[i]), 2) / size;
    turns[i] = cexp(-2 * I * G_PI * i / size);
  }
  for (int i = 0; i < size; i++)
    x[i] = (x[i] - mean) * weight(step, (double)i / size), total += weight(step, (double)i / size);
  for (int bin = 0; bin < (is_complex ? size : size / 2 + 1); bin++) {
    const gint64 k = is_complex ? bin + size / 2 : bin;
    double complex sum = 0;
    for (int i = 0; i < size; i++) sum += x[i] * turns[i * k % size];
    powers[bin] += pow(cabs(sum) / total * (is_complex || bin == 0 || 2 * bin == size ? 1 : 2), 2);
  }
  return squares;
}

static void spectrum(const GstStructure *step, const Frame *in, Expectation *out) {
  const int size = (int)step_number(step, "size", 4096), average = (int)step_number(step, "average", 1),
            hop = (int)round(size * (1 - step_number(step, "overlap", 0.5))),
            parts = 1 + step_says(step, "complex", "true"), bins = parts == 2 ? size : size / 2 + 1;
  out->each = bins * in->n_channels / parts, out->every = hop * average;
  for (int start = 0; start + (average - 1) * hop + size <= in->width; start += hop * average) {
    for (int c = 0; c < in->n_channels; c += parts) {
      g_autofree double *powers = g_new0(double, bins);
      double squares = 0;
      for (int i = 0; i < average; i++) squares += add_powers(step, in, c, start + i * hop, size, powers);
      for (int bin = 0; bin < bins; bin++) {
        const double magnitude = sqrt(powers[bin] / average), bound = 1e-6 * sqrt(squares / average);
        if (step_says(step, "scale", "db"))
          add(out, isnan(magnitude) ? NAN : MAX(20 * log10(magnitude), -300),
              magnitude > bound ? 1e-4 - 20 * log10(1 - bound / magnitude) : 1e3);
        else if (step_says(step, "scale", "power"))
          add(out, pow(magnitude, 2), pow(magnitude + bound, 2) - pow(magnitude, 2));
        else
          add(out, magnitude, bound);
      }
    }
  }
}

Expectation *expect(const char *text, const Frame *signal) {
  g_autoptr(GstStructure) step = parse_step(text);
  Expectation *out = g_new(Expectation, 1);
  *out = (Expectation){g_array_new(FALSE, FALSE, sizeof(double)), g_array_new(FALSE, FALSE, sizeof(double)),
                       signal->n_channels, 1};
  (gst_structure_has_name(step, "gpufir")            ? fir
   : gst_structure_has_name(step, "gpuspectrum")     ? spectrum
   : gst_structure_has_name(step, "gpuchangedetect") ? energy
   : gst_structure_has_field(step, "rate")           ? fading
                                                     : sliding)(step, signal, out);
  return out;
}

void expectation_free(Expectation *expectation) {
  g_array_unref(expectation->values);
  g_array_unref(expectation->bounds);
  g_free(expectation);
}
