/* Events in signals: to the sample, however the stream is cut. */
#include <math.h>

#include "take.h"

/* As "start 12 channel 1, end 40, ". */
static char *list_events(const Take *take) {
  GString *text = g_string_new(NULL);
  for (guint i = 0; i < take->reports->len; i++) {
    const GstStructure *report = take->reports->pdata[i];
    const gint64 time =
        (gint64)(g_value_get_uint64(gst_structure_get_value(report, "stream-time")) - time_of(0));
    gint channel;
    g_assert_cmpint(time % (GST_SECOND / RATE), ==, 0);
    g_string_append_printf(text, "%s %d", gst_structure_get_string(report, "event"),
                           (int)(time / (GST_SECOND / RATE)));
    if (gst_structure_get_int(report, "channel", &channel))
      g_string_append_printf(text, " channel %d", channel);
    g_string_append(text, ", ");
  }
  return g_string_free(text, FALSE);
}

static char *events_of_steps(const Frame *signal, int hold) {
  GString *text = g_string_new(NULL);
  int last = -1;
  for (int frame = 1; frame < signal->width; frame++) {
    for (int c = 0; c < signal->n_channels; c++) {
      if (signal->planes[c].samples[frame] == signal->planes[c].samples[frame - 1]) continue;
      const gboolean is_new = last < 0 || frame - last - 1 >= MAX(hold, 1);
      if (is_new && last >= 0) g_string_append_printf(text, "end %d, ", last);
      if (is_new) g_string_append_printf(text, "start %d channel %d, ", frame, c);
      last = frame;
    }
  }
  if (last >= 0) g_string_append_printf(text, "end %d, ", last);
  return g_string_free(text, FALSE);
}

static void check_random(gpointer data, gpointer unused) {
  static const Format formats[] = {
      {AUDIO, "F32LE", 1}, {AUDIO, "U8", 3}, {PLANAR_AUDIO, "S16LE", 5}, {AUDIO, "S32LE", 130}};
  static const int holds[] = {0, 1, 2, 7, 40, 8000}, cuts[] = {0, 1, 7, 1024, 70000};
  const guint seed = *(guint *)data;
  g_autoptr(GRand) random = g_rand_new_with_seed(seed);
  const int hold = holds[seed / 4 % 6], cut = cuts[seed % 5];
  const Format *format = &formats[seed % 4];
  g_autoptr(Frame) signal = frame_new(format, cut > 1024 && format->channels < 9 ? cut : 1500, 1);
  for (int frame = 0; frame < signal->width; frame += g_rand_int_range(random, 1, MIN(2 * hold, 400) + 4)) {
    double *samples = signal->planes[g_rand_int_range(random, 0, format->channels)].samples;
    samples[frame] = 1;
    if (g_rand_boolean(random))
      signal->planes[g_rand_int_range(random, 0, format->channels)].samples[frame] = 2;
  }
  g_autofree char *steps = g_strdup_printf("gpuchangedetect hold=%de-6 output=%s", hold * (1000000 / RATE),
                                           seed % 3 ? "mask" : "input");
  g_autoptr(Take) take = take_new("", steps, signal, cut);
  g_autofree char *actual = list_events(take), *expected = events_of_steps(signal, hold);
  g_assert_cmpstr(actual, ==, expected);
}

static void test_random(void) {
  guint seeds[120];
  for (guint i = 0; i < G_N_ELEMENTS(seeds); i++) seeds[i] = i;
  run_side_by_side(check_random, seeds, sizeof *seeds, G_N_ELEMENTS(seeds), NULL);
}

/* Noise about `offset`, with a burst ten times as loud from frame 60,000 to 61,999. */
static Frame *new_noise(const char *name, double offset, double level) {
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  Frame *signal = frame_new(&(Format){AUDIO, name, 1}, 80000, 1);
  for (int i = 0; i < signal->width; i++)
    signal->planes[0].samples[i] =
        round(offset + level * (i / 2000 == 30 ? 10 : 1) * g_rand_double_range(random, -1, 1));
  return signal;
}

/* The burst must be the last event, and end within the short window. */
static void expect_burst(const Frame *signal, const char *properties, guint n_events) {
  g_autofree char *steps = g_strconcat("gpuchangedetect method=energy hold=0.1 ", properties, NULL);
  g_autoptr(Take) take = take_new("", g_strchomp(steps), signal, 0);
  g_assert_cmpuint(take->reports->len, ==, 2 * n_events);
  for (guint i = 0; i < 2; i++) {
    const GstClockTime time = g_value_get_uint64(
        gst_structure_get_value(take->reports->pdata[2 * n_events - 2 + i], "stream-time"));
    g_assert_cmpuint(time, >=, time_of(i ? 62000 : 60000));
    g_assert_cmpuint(time, <, time_of(i ? 62512 : 60064));
  }
}

static void test_offset(void) {
  g_autoptr(Frame) signal = new_noise("S32LE", 2e9, 5);
  expect_burst(signal, "", 1);
}

static void test_recovers(void) {
  static const struct {
    double offset, fault;
    int length;
    guint n_events;
  } cases[] = {
      {0, 0, 20000, 1}, {5000, 0, 20000, 2}, {0, NAN, 20000, 2}, {0, 3e38, 1, 2}, {0, INFINITY, 1, 2}};
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Frame) signal = new_noise("F32LE", cases[i].offset, 100);
    for (int j = 0; j < cases[i].length; j++) signal->planes[0].samples[20000 + j] = (float)cases[i].fault;
    expect_burst(signal, "", cases[i].n_events);
  }
}

/* The first sample after them is a loud one, alone in the short window. */
static void test_after_invalid_samples(void) {
  g_autoptr(Frame) signal = new_noise("F32LE", 0, 100);
  for (int i = 20000; i <= 22000; i++) signal->planes[0].samples[i] = i < 22000 ? -999 : 200;
  expect_burst(signal, "invalid=-999", 1);
}

/* A sensor that starts with zeros is in a burst until it has gone on for long enough. */
static void test_new_level(void) {
  g_autoptr(Frame) signal = new_noise("F32LE", 0, 100);
  memset(signal->planes[0].samples, 0, 3000 * sizeof(double));
  expect_burst(signal, "longest-burst=2", 2);
}

/* The time between two buffers is quiet. */
static void test_gap(void) {
  g_autoptr(Frame) signal = frame_new(&(Format){AUDIO, "S16LE", 1}, 9000, 1);
  signal->planes[0].samples[5] = signal->planes[0].samples[8505] = 1;
  g_autoptr(Rig) rig = rig_new_steps("gpuchangedetect report=all");
  push_frames(rig, signal, 0, 10);
  push_frames(rig, signal, 8500, 10);
  rig_end(rig);
  g_autoptr(Take) take = take_read(rig);
  g_autofree char *events = list_events(take);
  g_assert_cmpstr(events, ==,
                  "start 5 channel 0, update 0, end 6, start 8505 channel 0, update 8500, end 8506, ");
  g_assert_cmpfloat(g_value_get_double(gst_structure_get_value(take->reports->pdata[1], "fraction")), ==,
                    0.2);
}

int main(int argc, char **argv) {
  rig_init_in_folder(&argc, &argv);
  g_test_add_func("/bursts/random", test_random);
  g_test_add_func("/bursts/offset", test_offset);
  g_test_add_func("/bursts/recovers", test_recovers);
  g_test_add_func("/bursts/after-invalid-samples", test_after_invalid_samples);
  g_test_add_func("/bursts/new-level", test_new_level);
  g_test_add_func("/bursts/gap", test_gap);
  return g_test_run();
}
