#include "reference.h"

#include "regions.h"

#include <math.h>
#include <string.h>

typedef struct {
  GstStructure *settings; /* all strings */
  gboolean wraps;
  const Frame *operand;
  double position; /* the frames of a signal so far */
  Frame *memory;   /* the previous buffer, or the mean */
} Step;

struct Reference {
  guint n_steps;
  Step steps[];
};

GstStructure *parse_step(const char *step) {
  g_auto(GStrv) words = g_strsplit(step, " ", 0);
  GstStructure *settings = gst_structure_new_empty(words[0]);
  for (guint i = 1; words[i]; i++) {
    g_auto(GStrv) pair = g_strsplit(words[i], "=", 2);
    gst_structure_set(settings, pair[0], G_TYPE_STRING, g_strstrip(g_strdelimit(pair[1], "\"", ' ')), NULL);
  }
  return settings;
}

Reference *reference_new(const char *steps) {
  g_auto(GStrv) list = g_strsplit(steps, "!", 0);
  Reference *reference = g_malloc0(sizeof(Reference) + g_strv_length(list) * sizeof(Step));
  for (char **step = list; *step; step++) {
    GstStructure *settings = parse_step(g_strstrip(*step));
    gboolean wraps = g_strcmp0(gst_structure_get_string(settings, "overflow"), "wrap") == 0;
    reference->steps[reference->n_steps++] = (Step){settings, wraps};
  }
  return reference;
}

void reference_free(Reference *reference) {
  for (guint i = 0; i < reference->n_steps; i++) {
    gst_structure_free(reference->steps[i].settings);
    g_clear_pointer(&reference->steps[i].memory, frame_free);
  }
  g_free(reference);
}

void reference_set(Reference *reference, guint step, const char *property, double value) {
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  gst_structure_set(reference->steps[step].settings, property, G_TYPE_STRING,
                    g_ascii_dtostr(text, sizeof text, value), NULL);
}

static gboolean is(const Step *step, const char *property, const char *value) {
  return g_strcmp0(gst_structure_get_string(step->settings, property), value) == 0;
}

static double number(const Step *step, const char *property, double otherwise) {
  const char *text = gst_structure_get_string(step->settings, property);
  return text ? g_ascii_strtod(text, NULL) : otherwise;
}

/* One number for each channel from a list such as <1,2,3>, or NULL. */
static double *numbers(const Step *step, const char *property, int count) {
  char *text = (char *)gst_structure_get_string(step->settings, property);
  double *list = text ? g_new(double, count) : NULL;
  for (int i = 0; list && i < count; i++) list[i] = g_ascii_strtod(text + 1, &text);
  return list;
}

/* A double holds the exact sum or product of two floats closely enough that rounding it gives float
 * arithmetic. */
static gboolean is_narrow(const Frame *frame) {
  return frame->bits <= 16 || (frame->is_float && frame->bits == 32);
}

static double in_precision(const Frame *frame, double x) { return is_narrow(frame) ? (float)x : x; }

/* The same, where an operand has a say. */
static double in_step(const Step *step, const Frame *frame, double x) {
  return step->operand && ((step->wraps && !frame->is_float) || !is_narrow(step->operand))
             ? x
             : in_precision(frame, x);
}

static double operand_at(const Step *step, const Frame *in, int plane, int x, int y, gboolean from_first) {
  const Frame *operand = step->operand;
  const Plane *theirs = &operand->planes[operand->n_planes == 1 || from_first ? 0 : plane];
  if (theirs->role != CHROMA && in->planes[plane].role == CHROMA) {
    if (in->planes[plane].width < in->width) x *= 2;
    if (in->planes[plane].height < in->height) y *= 2;
  }
  return theirs->samples[y * theirs->width + x];
}

static double wrapped(const Frame *frame, __int128 whole) {
  __int128 span = (__int128)1 << frame->bits, low = (__int128)frame->lowest;
  return (double)(((whole - low) % span + span) % span + low);
}

static double to_sample(const Frame *frame, double x, gboolean wraps) {
  if (frame->is_float) return in_precision(frame, x);
  if (isnan(x) || (wraps && isinf(x))) return 0;
  if (wraps) x = fmod(nearbyint(x), 0x1p64);
  return wraps ? wrapped(frame, (__int128)nearbyint(x))
               : CLAMP(nearbyint(x), frame->lowest, frame->highest) + 0.0;
}

#define EACH_SAMPLE(frame)                                     \
  for (int p = 0; p < (frame)->n_planes; p++)                  \
    for (int y = 0, i = 0; y < (frame)->planes[p].height; y++) \
      for (int x = 0; x < (frame)->planes[p].width; x++, i++)  \
        if ((frame)->planes[p].role != ALPHA)

static Frame *multiply(Step *step, const Frame *in) {
  Frame *out = frame_copy(in);
  g_autofree double *factors = numbers(step, "factors", in->n_channels);
  double common = number(step, "factor", 1);
  gboolean wraps = step->wraps && !in->is_float;
  EACH_SAMPLE(in) {
    Role role = in->planes[p].role;
    double factor = factors ? factors[frame_channel_at(in, p, x, y)] : common,
           *sample = &out->planes[p].samples[i];
    double pivot = (role == CHROMA                           ? 128
                    : role == LUMA && !in->format.full_range ? 16
                                                             : 0) *
                   pow(2, in->bits - 8);
    if (step->operand)
      factor = in_step(step, in, operand_at(step, in, p, x, y, role != PLAIN) * in_step(step, in, factor));
    double product = in_step(step, in, (*sample - pivot) * in_step(step, in, factor));
    if (wraps && factor == floor(factor) && isfinite(factor))
      *sample = wrapped(in, (__int128)(*sample - pivot) * (__int128)fmod(factor, 0x1p64) + (__int128)pivot);
    else
      *sample = to_sample(in, role == PLAIN ? product : in_step(step, in, product + pivot), wraps);
  }
  return out;
}

static Frame *add(Step *step, const Frame *in) {
  Frame *out = frame_copy(in);
  g_autofree double *values = numbers(step, "values", in->n_channels);
  double common = number(step, "value", 0), sign = gst_structure_has_name(step->settings, "gpuadd") ? 1 : -1;
  gboolean wraps = step->wraps && !in->is_float;
  EACH_SAMPLE(in) {
    if (in->planes[p].role == CHROMA && !values) continue;
    double value = sign * (values ? values[frame_channel_at(in, p, x, y)] : common);
    double *sample = &out->planes[p].samples[i];
    if (step->operand && in->planes[p].role != CHROMA)
      value = in_step(step, in, sign * operand_at(step, in, p, x, y, FALSE) + in_step(step, in, value));
    if (wraps && value == floor(value) && fabs(value) < 0x1p53)
      *sample = wrapped(in, (__int128)*sample + (__int128)value);
    else
      *sample = to_sample(in, in_step(step, in, *sample + in_step(step, in, value)), wraps);
  }
  return out;
}

static Frame *magnitude(Step *step, const Frame *in) {
  Frame *out = frame_copy(in);
  EACH_SAMPLE(in) out->planes[p].samples[i] = to_sample(in, fabs(in->planes[p].samples[i]), FALSE);
  return out;
}

/* It knows only the expressions in the tests' cases. */
static Frame *expression(Step *step, const Frame *in) {
  Frame *out = frame_copy(in);
  gboolean is_signal = format_is_signal(&in->format);
  double a = in_step(step, in, number(step, "a", 0)), b = number(step, "b", 0), c = number(step, "c", 0),
         d = number(step, "d", 0);
  EACH_SAMPLE(in) {
    double *sample = &out->planes[p].samples[i], result;
    double column = is_signal ? step->position + x : x * (in->planes[p].width < in->width ? 2 : 1);
    double row = y * (in->planes[p].height < in->height ? 2 : 1);
    if (is(step, "expression", EXPRESSION_OF_LETTERS)) {
      result = in_step(step, in, in_step(step, in, *sample - b) * a);
      result = isnan(result) ? c : CLAMP(result, c, d);
    } else if (is(step, "expression", EXPRESSION_OF_PLACES)) {
      result = *sample > 50 ? column + 3 * row : 7 * frame_channel_at(in, p, x, y);
    } else {
      g_assert_true(is(step, "expression", EXPRESSION_OF_OPERAND));
      result = in_step(step, in, *sample / 2 - in_step(step, in, operand_at(step, in, p, x, y, FALSE)));
    }
    *sample = to_sample(in, result, FALSE);
  }
  step->position += in->width;
  return out;
}

static gboolean is_stack(const Frame *frame) {
  return frame->format.family == TENSOR_PLANES && frame->n_planes > 4;
}

static Frame *new_mask(const Frame *in) {
  if (format_is_signal(&in->format)) return frame_new(&in->format, in->width, 1);
  return frame_new(&(Format){VIDEO, "GRAY8", .interlaced = in->format.interlaced}, in->width,
                   in->height * (is_stack(in) ? in->n_planes : 1));
}

static void mark(Frame *mask, const Frame *in, int plane, int index) {
  if (format_is_signal(&in->format))
    mask->planes[plane].samples[index] = 1;
  else
    mask->planes[0].samples[index + (is_stack(in) ? plane * in->width * in->height : 0)] = 255;
}

static Frame *threshold(Step *step, const Frame *in) {
  Frame *mask = new_mask(in);
  double low = number(step, "low", -INFINITY), high = number(step, "high", INFINITY);
  if (in->is_float) low = in_precision(in, low), high = in_precision(in, high);
  gboolean is_rgb =
      !format_is_signal(&in->format) && !is_stack(in) && in->n_planes >= 3 && in->planes[0].role == PLAIN;
  EACH_SAMPLE(in) {
    if (in->planes[p].role == CHROMA || (is_rgb && p > 0)) continue;
    double sample = in->planes[p].samples[i];
    if (is_rgb) {
      double green = in->planes[1].samples[i];
      double red = in_precision(in, in_precision(in, 0.299) * in_precision(in, sample - green));
      double blue =
          in_precision(in, in_precision(in, 0.114) * in_precision(in, in->planes[2].samples[i] - green));
      sample = to_sample(in, in_precision(in, green + in_precision(in, red + blue)), FALSE);
    }
    if (sample >= low && sample <= high) mark(mask, in, p, i);
  }
  return mask;
}

static gboolean differs(const Frame *frame, double a, double b, double threshold) {
  if (isnan(a) || isnan(b)) return TRUE;
  return a != b && in_precision(frame, fabs(a - b)) > threshold;
}

static gboolean is_hole(const Step *step, double sample) {
  const char *text = gst_structure_get_string(step->settings, "invalid");
  return text && (g_str_equal(text, "nan") ? isnan(sample) : sample == g_ascii_strtod(text, NULL));
}

static Frame *adjacent(Step *step, const Frame *in, double level) {
  Frame *mask = new_mask(in);
  const Frame *earlier = format_is_signal(&in->format) ? step->memory : NULL;
  EACH_SAMPLE(in) {
    const double *samples = in->planes[p].samples;
    if (in->planes[p].role == CHROMA || (x == 0 && !earlier)) continue;
    double before = x ? samples[i - 1] : earlier->planes[p].samples[earlier->width - 1];
    if (!is_hole(step, samples[i]) && !is_hole(step, before) && differs(in, samples[i], before, level))
      mark(mask, in, p, i);
  }
  g_clear_pointer(&step->memory, frame_free);
  step->memory = frame_copy(in);
  return mask;
}

static Frame *changes(Step *step, const Frame *in) {
  gboolean averages = is(step, "method", "average");
  double level = number(step, "threshold", 0), rate = in_precision(in, number(step, "rate", 0.05));
  if (in->is_float || averages) level = in_precision(in, level);
  if (!averages && !is(step, "method", "previous")) return adjacent(step, in, level);

  Frame *mask = new_mask(in);
  if (!step->memory || in->width > step->memory->width) {
    g_clear_pointer(&step->memory, frame_free);
    step->memory = frame_copy(in);
    EACH_SAMPLE(in)
    if (averages && is_hole(step, in->planes[p].samples[i])) step->memory->planes[p].samples[i] = NAN;
    return mask;
  }
  EACH_SAMPLE(in) {
    double sample = in->planes[p].samples[i], *kept = &step->memory->planes[p].samples[i];
    if (is_hole(step, sample)) continue;
    if (averages && !isfinite(*kept)) *kept = sample;
    if (in->planes[p].role != CHROMA && (averages || !is_hole(step, *kept)) &&
        differs(in, sample, *kept, level))
      mark(mask, in, p, i);
    double moved = in_precision(in, *kept + in_precision(in, rate * in_precision(in, sample - *kept)));
    if (!averages || isfinite(moved)) *kept = averages ? moved : sample;
  }
  return mask;
}

static Frame *change_detect(Step *step, const Frame *in) {
  if (is(step, "output", "input")) return frame_copy(in);
  g_autoptr(Frame) mask = changes(step, in);
  if (!is(step, "output", "overlay")) return g_steal_pointer(&mask);
  g_autoptr(Regions) found =
      regions_find(mask, gst_structure_get_string(step->settings, "zones"),
                   gst_structure_get_string(step->settings, "ignore"), number(step, "min-area", 0.001));
  return regions_paint(found, mask, in);
}

/* The nearest sample that the plane has. */
static double sample_near(const Plane *plane, int x, int y) {
  return plane->samples[CLAMP(y, 0, plane->height - 1) * plane->width + CLAMP(x, 0, plane->width - 1)];
}

static Frame *blur(Step *step, const Frame *in) {
  Frame *out = frame_copy(in);
  int size = (int)number(step, "size", 3), radius = size / 2;
  double sigma = number(step, "sigma", 0.35 + 0.15 * size), weights[31], total = 0;
  for (int i = 0; i < size; i++)
    total += weights[i] = is(step, "method", "box") ? 1 : exp(-pow((i - radius) / sigma, 2) / 2);
  for (int i = 0; i < size; i++) weights[i] = in_precision(in, weights[i] / total);
  EACH_SAMPLE(in) {
    double sum = 0;
    for (int dx = 0; dx < size; dx++) {
      double column = 0;
      for (int dy = 0; dy < size; dy++) {
        double sample = sample_near(&in->planes[p], x + dx - radius, y + dy - radius);
        column = in_precision(in, column + in_precision(in, sample * weights[dy]));
      }
      sum = in_precision(in, sum + in_precision(in, column * weights[dx]));
    }
    if (radius) out->planes[p].samples[i] = to_sample(in, sum, FALSE);
  }
  return out;
}

/* The greatest of each square for a `sign` of 1, and the least for -1. */
static Frame *extremes(const Frame *in, int radius, double sign) {
  Frame *out = frame_copy(in);
  EACH_SAMPLE(in) {
    double best = NAN;
    for (int dx = -radius; dx <= radius; dx++) {
      for (int dy = -radius; dy <= radius; dy++) {
        double sample = sample_near(&in->planes[p], x + dx, y + dy);
        if (isnan(best) || sign * sample > sign * best) best = sample;
      }
    }
    if (in->planes[p].role != CHROMA) out->planes[p].samples[i] = best;
  }
  return out;
}

static Frame *morphology(Step *step, const Frame *in) {
  int radius = (int)number(step, "size", 3) / 2;
  double sign = is(step, "operation", "dilate") || is(step, "operation", "close") ? 1 : -1;
  g_autoptr(Frame) first = extremes(in, radius, sign);
  gboolean has_two = is(step, "operation", "open") || is(step, "operation", "close");
  return has_two ? extremes(first, radius, -sign) : g_steal_pointer(&first);
}

static Frame *pass_on(Step *step, const Frame *in) { return frame_copy(in); }

void reference_set_operand(Reference *reference, guint step, const Frame *operand) {
  reference->steps[step].operand = operand;
}

Frame *reference_run(Reference *reference, const Frame *input) {
  static const struct {
    const char *element;
    Frame *(*run)(Step *step, const Frame *in);
  } elements[] = {{"gpumultiply", multiply},   {"gpuadd", add},
                  {"gpusubtract", add},        {"gpuabs", magnitude},
                  {"gputhreshold", threshold}, {"gpuchangedetect", change_detect},
                  {"gpuexpr", expression},     {"gpustats", pass_on},
                  {"gpublur", blur},           {"gpumorphology", morphology}};
  Frame *frame = frame_copy(input);
  for (Step *step = reference->steps; step < reference->steps + reference->n_steps; step++) {
    guint i = 0;
    while (!gst_structure_has_name(step->settings, elements[i].element))
      g_assert_cmpuint(++i, <, G_N_ELEMENTS(elements));
    g_autoptr(Frame) in = frame;
    frame = elements[i].run(step, in);
  }
  return frame;
}
