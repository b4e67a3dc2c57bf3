/* Each signal element against its model; and the same bytes however the stream is cut, and on either back
 * end. */
#include <math.h>

#include "../support/cases.h"
#include "models.h"

static void compare(const char *what, const GArray *actual, const GArray *expected, const GArray *bounds) {
  g_assert_cmpuint(actual->len, ==, expected->len);
  for (guint i = 0; i < actual->len; i++) {
    const double a = value_at(actual, i), b = value_at(expected, i);
    if (isnan(b) ? isnan(a) : fabs(a - b) <= (bounds ? value_at(bounds, i) : 0)) continue;
    g_error("%s: value %u is %.17g, not %.17g", what, i, a, b);
  }
}

static void check_times(const Take *take, guint each, guint every) {
  for (guint i = 0; i < take->times->len; i++)
    g_assert_cmpuint(g_array_index(take->times, GstClockTime, i), ==,
                     time_of(g_array_index(take->starts, guint, i) / each * every));
}

static void check_peaks(const Take *take, const Expectation *model, const GstStructure *step) {
  const int size = (int)step_number(step, "size", 0), bins = size / 2 + 1;
  g_assert_cmpuint(take->reports->len, ==, take->times->len);
  for (guint i = 0; i < take->values->len / bins; i++) {
    const GstStructure *report = take->reports->pdata[i * bins / model->each];
    g_assert_cmpuint(g_value_get_uint64(gst_structure_get_value(report, "stream-time")), ==,
                     time_of(i * bins / model->each * model->every));
    const double peak = g_value_get_double(gst_value_array_get_value(
        gst_structure_get_value(report, "peak-frequency"), i % (model->each / bins)));
    g_assert_cmpint(!isnan(peak), ==, !isnan(value_at(model->values, i * bins)));
    for (int bin = 0; !isnan(peak) && bin < bins; bin++)
      g_assert_cmpfloat(value_at(take->values, i * bins + bin), <=,
                        value_at(take->values, i * bins + lround(peak * size / RATE)) * (1 + 1e-6));
  }
}

static void check(const char *steps, const Format *format, int length, const int *cuts, guint n_cuts) {
  g_autoptr(GstStructure) step = parse_step(steps);
  g_autoptr(Frame) signal = signal_new(format, length, format->channels + length);
  g_autoptr(Expectation) model = expect(steps, signal);
  g_autoptr(Take) whole = take_new("device=cpu", steps, signal, length);
  g_autofree char *name = format_describe(format);
  compare(name, whole->values, model->values, model->bounds);
  for (guint i = 0; i < n_cuts; i++) {
    static const char *const settings[] = {"", "graph=false", "batch-size=1", "fuse=false batch-size=3"};
    g_autoptr(Take) take =
        take_new(settings[(i + format->channels) % G_N_ELEMENTS(settings)], steps, signal, cuts[i]);
    if (on_gpu() && gst_structure_has_name(step, "gpuspectrum"))
      compare(name, take->values, model->values, model->bounds);
    else
      compare(name, take->values, whole->values, NULL);
    check_times(take, model->each, model->every);
    if (step_says(step, "report", "all")) check_peaks(take, model, step);
  }
}

static void check_format(gpointer data, gpointer steps) {
  Format format = *(const Format *)data;
  if (format.family != AUDIO && format.family != PLANAR_AUDIO) return;
  if (strstr(steps, "complex=true")) format.channels += format.channels % 2;
  check(steps, &format, format.channels > 4 ? 300 : 1100, (const int[]){0, 7, 1024, 1},
        format.channels == 1 ? 4 : 2);
}

static void test_case(gconstpointer steps) {
  run_side_by_side(check_format, all_formats()->data, sizeof(Format), all_formats()->len, (gpointer)steps);
}

static void check_channels(gpointer steps, gpointer unused) {
  static const Format formats[] = {
      {AUDIO, "F32LE", 128}, {PLANAR_AUDIO, "S16LE", 10}, {AUDIO, "S16LE", 4096}};
  for (guint i = 0; i < G_N_ELEMENTS(formats); i++)
    check(*(const char **)steps, &formats[i], i < 2 ? 400 : 70, (const int[]){33}, 1);
}

static void test_many_channels(void) {
  static const char *const cases[] = {"gpufir low=1000 length=17",
                                      "gpufir taps=<1,2,3> decimate=2",
                                      "gpurms window=9 complex=true",
                                      "gpuaverage rate=0.5",
                                      "gpuchangedetect method=energy short-window=4 long-window=12",
                                      "gpuspectrum size=16 overlap=0 average=2"};
  run_side_by_side(check_channels, cases, sizeof *cases, G_N_ELEMENTS(cases), NULL);
}

/* These go through copies, several blocks and, for the last, cuts of the element's own. */
static void test_large(void) {
  check("gpufir low=1000 high=2500", &(Format){AUDIO, "F32LE", 128}, 2048, (const int[]){1024}, 1);
  check("gpuspectrum size=1024 overlap=0", &(Format){AUDIO, "F32LE", 128}, 2048, (const int[]){1024}, 1);
  check("gpuaverage rate=0.01", &(Format){AUDIO, "F32LE", 19}, 700, (const int[]){0, 100}, 2);
  check("gpurms window=40", &(Format){AUDIO, "F32LE", 19}, 700, (const int[]){0, 100}, 2);
  check("gpurms", &(Format){AUDIO, "U8", 2}, 40000, (const int[]){0}, 1);
  for (Family family = AUDIO; family <= PLANAR_AUDIO; family++) {
    const char *steps = "gpuabs ! gpuspectrum size=1024 overlap=0.999 average=500";
    g_autoptr(Frame) signal = signal_new(&(Format){family, "S16LE", 2}, 20000, 1);
    g_autoptr(Take) whole = take_new("", steps, signal, 20000), cut = take_new("", steps, signal, 500);
    g_autoptr(GArray) bounds = g_array_copy(cut->values);
    for (guint i = 0; i < bounds->len; i++) g_array_index(bounds, double, i) = 0.01;
    g_assert_cmpuint(whole->times->len, ==, 37);
    compare(steps, whole->values, cut->values, bounds);
    check_times(whole, 2 * 513, 500);
  }
}

/* Steps after a spectrum see each one by itself, and the steps around a routine fuse as they would anywhere.
 */
static void test_chain(void) {
  static const char *const steps[] = {"gpumultiply factor=0.5",
                                      "gpufir high=900 length=21 decimate=2",
                                      "gpuabs",
                                      "gpurms window=3",
                                      "gpuspectrum size=16",
                                      "gpuadd value=1",
                                      "gpuaverage frames=2",
                                      NULL};
  g_autofree char *joined = g_strjoinv(" ! ", (char **)steps),
                  *apart = g_strjoinv(" ! gpudownload ! queue ! gpuupload ! ", (char **)steps);
  g_autoptr(Frame) signal = signal_new(&(Format){AUDIO, "S16LE", 3}, 900, 2);
  g_autoptr(Take) expected = take_new("", apart, signal, 16);
  g_assert_cmpuint(expected->times->len, ==, 55);
  g_autoptr(GArray) bounds = g_array_copy(expected->values);
  for (guint i = 0; i < bounds->len; i++) g_array_index(bounds, double, i) = on_gpu() ? 0.01 : 0;
  for (int cut = 0; cut < 1000; cut = 9 * cut + 1) {
    g_autoptr(Take) take = take_new("", joined, signal, cut);
    compare(joined, take->values, expected->values, bounds);
    check_times(take, 3 * 9, 16);
  }
}

/* The model's levels go through gpucolormap, which has tests of its own. */
static void test_picture(gconstpointer steps) {
  enum { WIDTH = 20, HEIGHT = 9, FIRST_BIN = 4, SHOWN = 21, BINS = 33, EVERY = 45 };
  g_autoptr(Frame) signal = signal_new(&(Format){AUDIO, "S16LE", 2}, 1500, 3),
                   levels = frame_new(&(Format){TENSOR_PIXELS, "float32", 1}, WIDTH, HEIGHT);
  g_autoptr(Expectation) model = expect(steps, signal);
  g_autoptr(Take) take = take_new("", steps, signal, 0);
  g_autoptr(Rig) colours = rig_new_steps("gpucolormap map=inferno low=-50 high=0");
  g_assert_cmpuint(take->times->len, ==, (model->values->len / model->each - 1) / EVERY + 1);
  check_times(take, WIDTH * HEIGHT * 3, EVERY * model->every);
  for (int picture = 0; picture < (int)take->times->len; picture++) {
    double *pixels = memset(levels->planes[0].samples, 0, sizeof(double) * WIDTH * HEIGHT), top = 0;
    for (int i = 0; i < WIDTH * HEIGHT; i++) {
      const int column = picture * EVERY - (WIDTH - 1) + i % WIDTH, row = HEIGHT - 1 - i / WIDTH;
      for (int at = row * 2 * SHOWN / HEIGHT; column >= 0 && at < (row + 1) * 2 * SHOWN / HEIGHT; at++)
        pixels[i] = MAX(pixels[i], value_at(model->values, column * model->each + at / SHOWN * BINS +
                                                               FIRST_BIN + at % SHOWN));
      top = MAX(top, pixels[i]);
    }
    for (int i = 0; i < WIDTH * HEIGHT; i++) pixels[i] = (float)MAX(20 * log10(pixels[i] / top), -99);
    rig_push(colours, levels);
    g_autoptr(GstSample) sample = rig_pull(colours, "sink");
    g_autoptr(Frame) expected = frame_from_sample(sample);
    for (int i = 0; i < WIDTH * HEIGHT * 3; i++)
      g_assert_cmpfloat_with_epsilon(value_at(take->values, picture * WIDTH * HEIGHT * 3 + i),
                                     expected->planes[i % 3].samples[i / 3], 1.5);
  }
}

int main(int argc, char **argv) {
  rig_init_in_folder(&argc, &argv);
  for (guint i = 0; signal_cases[i]; i++) {
    g_autofree char *path = g_strdelimit(g_strconcat("/samples/case/", signal_cases[i], NULL), " ", '_');
    g_test_add_data_func(path, signal_cases[i], strstr(path, "picture") ? test_picture : test_case);
  }
  g_test_add_func("/samples/many-channels", test_many_channels);
  g_test_add_func("/samples/large", test_large);
  g_test_add_func("/samples/chain", test_chain);
  return g_test_run();
}
