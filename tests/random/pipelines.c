/* Random pipelines give the same buffers whatever the device, `fuse`, `graph` and `batch-size` are.
 *
 *   build/tests/random/pipelines [--first=SEED] [--cases=COUNT]
 */
#include <math.h>

#include "draw.h"
#include "settings.h"

enum { QUICK_CASES = 200 };

static int first_seed = 1, n_cases = QUICK_CASES;

/* Each row is one channel's magnitudes. FFTs agree on nothing near the ends of a float's range, or with a
 * NaN. */
static char *compare_spectra(const Frame *expected, GstSample *sample) {
  g_autoptr(Frame) frame = frame_from_sample(sample);
  for (int y = 0; y < expected->height; y++) {
    const double *want = expected->planes[0].samples + y * expected->width,
                 *got = frame->planes[0].samples + y * expected->width;
    double greatest = 0;
    for (int x = 0; x < expected->width; x++) greatest = isnan(want[x]) ? INFINITY : MAX(greatest, want[x]);
    for (int x = 0; x < expected->width && greatest < 1e35; x++)
      if (!(fabs(got[x] - want[x]) <= 1e-5 * MAX(greatest, 1e-35)))
        return g_strdup_printf("bin %d of channel %d is %.9g, not %.9g, with a peak of %g", x, y, got[x],
                               want[x], greatest);
  }
  return NULL;
}

static char *describe_sample(GstSample *sample) {
  GstBuffer *buffer = gst_sample_get_buffer(sample);
  g_autofree char *caps = gst_caps_to_string(gst_sample_get_caps(sample));
  return g_strdup_printf("%zu bytes at %" GST_TIME_FORMAT " for %" GST_TIME_FORMAT " of %s",
                         gst_buffer_get_size(buffer), GST_TIME_ARGS(buffer->pts),
                         GST_TIME_ARGS(buffer->duration), caps);
}

/* These give the first difference, or NULL. */
static char *compare_samples(GstSample *plain, GstSample *other, gboolean is_inexact) {
  g_autofree char *want = describe_sample(plain), *got = describe_sample(other);
  if (!g_str_equal(want, got)) return g_strdup_printf("%s, not %s", got, want);
  GstMapInfo map;
  g_assert_true(gst_buffer_map(gst_sample_get_buffer(plain), &map, GST_MAP_READ));
  const gboolean is_same =
      !map.size || gst_buffer_memcmp(gst_sample_get_buffer(other), 0, map.data, map.size) == 0;
  gst_buffer_unmap(gst_sample_get_buffer(plain), &map);
  if (is_same) return NULL;
  g_autoptr(Frame) expected = frame_from_sample(plain);
  char *difference =
      is_inexact ? compare_spectra(expected, other) : frame_compare(expected, gst_sample_get_buffer(other));
  return difference || expected->is_float ? difference : g_strdup("the plain run's padding is not zero");
}

/* A flush may drop the end of what came before it, from either run. */
static char *compare_sinks(const GPtrArray *plain, const GPtrArray *other, gboolean is_inexact,
                           guint *n_compared) {
  guint i = 0, j = 0;
  while (i < plain->len && j < other->len) {
    GstSample *want = plain->pdata[i], *got = other->pdata[j];
    g_autofree char *difference = want && got ? compare_samples(want, got, is_inexact) : NULL;
    if (difference) return g_strdup_printf("buffer %u: %s", i, difference);
    *n_compared += want && got;
    i += want || !got;
    j += got || !want;
  }
  return i < plain->len ? g_strdup("too few buffers") : j < other->len ? g_strdup("too many buffers") : NULL;
}

static char *compare_runs(const Script *script, const char *upload, gboolean *has_output) {
  g_autoptr(Outcome) plain = script_play(script, PLAIN_UPLOAD), other = script_play(script, upload);
  *has_output = !plain->refusal;
  if (plain->refusal && other->refusal) return NULL;
  if (plain->refusal) return g_strdup_printf("only the plain run was refused: %s", plain->refusal);
  if (other->refusal) return g_strdup_printf("refused: %s", other->refusal);
  for (guint i = 0; i < script->n_sinks; i++) {
    guint n_compared = 0;
    g_autofree char *difference =
        compare_sinks(plain->samples[i], other->samples[i], script->is_inexact[i], &n_compared);
    if (difference) return g_strdup_printf("sink%u: %s", i, difference);
    *has_output &= n_compared > 0;
  }
  return NULL;
}

static void print_script(const Script *script, const char *upload) {
  g_autofree char *input = describe_sample(script->turns[0].input),
                  *operand = script->turns[0].operand ? describe_sample(script->turns[0].operand) : NULL;
  g_printerr("  %s\n  UPLOAD is %s\n  %u buffers, the first %s\n", script->pipeline->str, upload,
             script->n_turns, input);
  if (operand) g_printerr("  the operand's first is %s\n", operand);
  for (guint i = 0; i < script->n_turns; i++) {
    const Turn *turn = &script->turns[i];
    if (turn->flushes) g_printerr("  before buffer %u: a flush\n", i);
    if (turn->element)
      g_printerr("  before buffer %u: %s %s=%s\n", i, turn->element, turn->property, turn->value);
  }
}

/* Returns whether every sink had buffers to compare, and if so adds the operations to `used`. */
static gboolean run_case(int seed, GPtrArray *used) {
  static const int batch_sizes[] = {0, 0, 0, 1, 2, 3, 7};
  g_test_message("seed %d", seed); /* in case it crashes */
  g_autoptr(GRand) random = g_rand_new_with_seed(seed);
  g_autoptr(Script) script = draw_script(random);
  const gboolean fuse = !ONE_IN(random, 5), graph = !ONE_IN(random, 3);
  g_autofree char *upload =
      g_strdup_printf("fuse=%d graph=%d batch-size=%d", fuse, graph, PICK(random, batch_sizes));
  gboolean has_output;
  g_autofree char *difference = compare_runs(script, upload, &has_output);
  if (difference) {
    g_printerr("Seed %d: %s\n", seed, difference);
    print_script(script, upload);
    g_test_fail();
  }
  if (has_output) g_ptr_array_extend(used, script->operations, NULL, NULL);
  return has_output;
}

static void test_pipelines(void) {
  g_autoptr(GPtrArray) used = g_ptr_array_new();
  int n_with_output = 0;
  for (int i = 0; i < n_cases; i++) n_with_output += run_case(first_seed + i, used);
  g_test_message("%d of %d cases gave output, from %u steps", n_with_output, n_cases, used->len);
  if (n_cases < QUICK_CASES) return;
  g_assert_cmpint(n_with_output, >, n_cases * 3 / 4);
  for (const GpuflowOperation *const *operation = gpuflow_operations(); *operation; operation++)
    if (can_draw((*operation)->name) && !g_ptr_array_find(used, *operation, NULL))
      g_test_fail_printf("gpu%s was in no case that gave output", (*operation)->name);
}

int main(int argc, char **argv) {
  const GOptionEntry options[] = {
      {"first", 0, 0, G_OPTION_ARG_INT, &first_seed, "The first case's seed", "SEED"},
      {"cases", 0, 0, G_OPTION_ARG_INT, &n_cases, "How many cases to run", "COUNT"},
      {NULL}};
  rig_init_in_folder(&argc, &argv);
  g_autoptr(GOptionContext) context = g_option_context_new(NULL);
  g_option_context_add_main_entries(context, options, NULL);
  ASSERT_OK(g_option_context_parse(context, &argc, &argv, &error));
  g_test_add_func("/random/pipelines", test_pipelines);
  return g_test_run();
}
