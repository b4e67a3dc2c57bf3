/* gpuexpr's language, through the C API. The C compiler works out what each expression should give. */
#include <gpuflow/gpuflow.h>
#include <math.h>

#include "support/rig.h"

static const double xs[] = {0, 1, -1, 2.5, -7.25, 3, 0.3, 100, 255, -0.5};
enum { COUNT = G_N_ELEMENTS(xs) };

static gboolean evaluate(const char *text, GpuflowType type, gconstpointer in, gpointer out, GError **error) {
  g_autoptr(GpuflowChain) chain = gpuflow_chain_new(NULL, NULL);
  g_autoptr(GpuflowStep) step = gpuflow_step_new(gpuflow_operation_find("expr"));
  g_assert_true(gpuflow_step_set_text(step, "expression", text, NULL) &&
                gpuflow_step_set(step, "a", &(double){1.5}, 1, NULL));
  GpuflowArray *array = gpuflow_array_wrap_vector(chain, type, COUNT, GPUFLOW_PLACE_HOST, in, NULL);
  return gpuflow_array_write(gpuflow_step_record(step, array, NULL, error),
                             &(GpuflowView){GPUFLOW_PLACE_HOST, {out}}, error);
}

static void check(const char *text, const double *expected, double tolerance) {
  double results[COUNT];
  g_autoptr(GError) error = NULL;
  evaluate(text, GPUFLOW_F64, xs, results, &error);
  g_assert_no_error(error);
  for (guint i = 0; i < COUNT; i++) {
    gboolean agrees = results[i] == expected[i] || (isnan(results[i]) && isnan(expected[i])) ||
                      fabs(results[i] - expected[i]) <= tolerance * fabs(expected[i]);
    if (!agrees)
      g_test_fail_printf("%.200s gives %.17g for %g, not %.17g", text, results[i], xs[i], expected[i]);
  }
}

/* The first is the expression, and the second the same in C. */
#define CHECK_AS(text, code, tolerance)       \
  G_STMT_START {                              \
    double expected[COUNT];                   \
    for (guint i = 0; i < COUNT; i++) {       \
      const double x = xs[i], a = 1.5;        \
      expected[i] = ((void)x, (void)a, code); \
    }                                         \
    check(text, expected, tolerance);         \
  }                                           \
  G_STMT_END
#define CHECK(code) CHECK_AS(#code, code, 0)

#pragma GCC diagnostic ignored "-Wparentheses"

static void test_operators(void) {
  CHECK(x);
  CHECK(4.5);
  CHECK(1 - x - 2 * -x / 4 + +a);
  CHECK(x / 0.0);
  // NOLINTNEXTLINE(bugprone-chained-comparison): the precedence is under test.
  CHECK(2 < x == x >= 3 != x <= 0 + (1 > x));
  CHECK(x > 0 && x < 50 || !x);
  CHECK(x < 0 ? -1 : x > 2 ? x > 50 ? 3 : 2 : a);
  CHECK(1e2 + .5 + 5. + 0x10 + 2.5F + x);
  CHECK_AS("\tx %\r\n 2 ", fmod(x, 2), 0);
  CHECK_AS("1/2 + pi", 0.5 + G_PI, 0);
  CHECK_AS("x & 6 | 1 << 4 ^ ~x >> 1", (double)((long)x & 6 | 1 << 4 ^ ~(long)x >> 1), 0);
  CHECK_AS("column + row + channel", (double)i, 0);
}

static void test_functions(void) {
  CHECK(fabs(x) + floor(x) * 10 + ceil(x) * 100 + trunc(x) * 1000 + round(x) * 10000);
  CHECK(fmin(x, 2) + fmax(sqrt(x), 1.25) + fmod(x, a));
  CHECK_AS("abs(x) + min(1, x) * max(x, 2) + clamp(x, -1, 3)",
           fabs(x) + fmin(1, x) * fmax(x, 2) + CLAMP(x, -1, 3), 0);
  CHECK_AS("sign(x) + 2 * isnan(sqrt(x))", (x > 0) - (x < 0) + 2 * (x < 0), 0);
#define CHECK_NEAR(code) CHECK_AS(#code, code, 1e-15)
  CHECK_NEAR(exp(x));
  CHECK_NEAR(log(x));
  CHECK_NEAR(log2(x));
  CHECK_NEAR(log10(x));
  CHECK_NEAR(sin(x));
  CHECK_NEAR(cos(x));
  CHECK_NEAR(tan(x));
  CHECK_NEAR(asin(x));
  CHECK_NEAR(acos(x));
  CHECK_NEAR(atan(x));
  CHECK_NEAR(tanh(x));
  CHECK_NEAR(atan2(x, a));
  CHECK_NEAR(hypot(x, a));
  CHECK_NEAR(pow(x, a));
}

static void test_integers_saturate(void) {
  const gint8 in[COUNT] = {0, 1, -1, 3, 5, 100, -100},
              expected[][COUNT] = {{0, 127, -128, 127, 127, 127, -128}, {0, 0, 0, 2, 2, 50, -50}};
  gint8 out[COUNT];
  for (guint i = 0; i < 2; i++) {
    g_assert_true(evaluate(i ? "x/2" : "x/0", GPUFLOW_S8, in, out, NULL));
    g_assert_cmpmem(out, COUNT, expected[i], COUNT);
  }
}

/* Writes a random expression with no more brackets than it needs, and works it out. */
static void grow(GString *text, double *values, guint size, guint precedence, GRand *random) {
  static const struct {
    const char *text;
    guint precedence;
  } operators[] = {{"+", 3}, {"-", 3}, {"*", 4}, {"/", 4}, {"<", 2}, {"&&", 1}};
  if (size == 0) {
    int number = g_rand_int_range(random, 0, 9);
    g_string_append_printf(text, number < 4 ? "x" : "%d", number);
    for (guint i = 0; i < COUNT; i++) values[i] = number < 4 ? xs[i] : number;
    return;
  }
  guint which = g_rand_int_range(random, 0, size > 8 ? 2 : G_N_ELEMENTS(operators)),
        left = g_rand_int_range(random, 0, (int)size);
  double right[COUNT];
  gboolean needs_brackets = operators[which].precedence < precedence;
  g_string_append(text, needs_brackets ? "(" : "");
  grow(text, values, left, operators[which].precedence, random);
  g_string_append(text, operators[which].text);
  grow(text, right, size - 1 - left, operators[which].precedence + 1, random);
  g_string_append(text, needs_brackets ? ")" : "");
  for (guint i = 0; i < COUNT; i++) {
    double a = values[i], b = right[i];
    values[i] = (double[]){a + b, a - b, a * b, a / b, a < b, a && b}[which];
  }
}

static void check_random(gpointer size, gpointer unused) {
  g_autoptr(GRand) random = g_rand_new_with_seed(*(guint *)size);
  g_autoptr(GString) text = g_string_new(NULL);
  double expected[COUNT];
  grow(text, expected, *(guint *)size, 0, random);
  check(text->str, expected, 0);
}

/* The long ones are a table on a GPU, not straight code. */
static void test_random(void) {
  guint sizes[48];
  for (guint i = 0; i < G_N_ELEMENTS(sizes); i++) sizes[i] = i < 40 ? i + 1 : 100U << (i - 40);
  run_side_by_side(check_random, sizes, sizeof sizes[0], G_N_ELEMENTS(sizes), NULL);
}

static void test_long_one_in_a_pipeline(void) {
  g_autoptr(GString) steps = g_string_new("gpumultiply factor=1.5 ! gpuexpr expression=x");
  for (guint i = 0; i < 300; i++) g_string_append(steps, i % 2 ? "-7" : "+a");
  g_string_append(steps, " a=8");
  for (guint i = 0; i < 2; i++) {
    g_autoptr(Clip) clip =
        clip_new(&(Format){VIDEO, "NV12"}, 37, 5, 2,
                 i ? "gpumultiply factor=1.5 ! gpuadd values=<150,150,150> ! gpuchangedetect method=adjacent"
                   : "gpumultiply factor=1.5 ! gpuadd values=<150,150,150>");
    if (i) g_string_append(steps, " ! gpuchangedetect method=adjacent");
    g_autoptr(Rig) rig = rig_new_steps(steps->str);
    rig_push_clip(rig, clip);
    rig_expect_clip(rig, "sink", clip);
  }
}

static void check_refusal(const char *text, const char *pattern) {
  g_autoptr(GError) error = NULL;
  double results[COUNT];
  g_assert_false(evaluate(text, GPUFLOW_F64, xs, results, &error));
  if (!g_pattern_match_simple(pattern, error->message)) g_assert_cmpstr(error->message, ==, pattern);
}

static void test_refusals(void) {
  static const char *const cases[][2] = {
      {"", "*column 1: expected a value*"},
      {"x + ", "*column 5: expected a value*"},
      {"x + foo", "*column 5: \"foo\" is not a known name"},
      {"x * y", "*column 5: \"y\" is the operand*"},
      {"(x + 1", "*column 7: *\")\"*"},
      {"x 2", "*column 3: expected an operator, not \"2\""},
      {"x = 1", "*column 3: *"},
      {"1,5", "*column 2: *"},
      {"x ? 1", "*column 6: *\":\"*"},
      {"1 + min(x)", "*column 5: min takes 2 arguments, not 1"},
      {"sqrt x", "*column 6: expected \"(\"*"},
      {"x +\n  .", "*line 2, column 3: *"},
      {"x \xe2\x88\x92 1", "*column 3: *U+2212"},
      {"x\xff", "*column 2: *0xff"},
      {"x; } __global__ void f() {", "*column 2: *"},
  };
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) check_refusal(cases[i][0], cases[i][1]);
  for (const char *opener = "(-!"; *opener; opener++) {
    g_autofree char *deep = g_strnfill(60000, *opener), *huge = g_strnfill(1 << 20, *opener);
    check_refusal(deep, "*limit of 256 levels");
    check_refusal(huge, "*limit of 64 KiB");
  }
  g_autofree char *open = g_strnfill(256, '('), *close = g_strnfill(256, ')'),
                  *deepest = g_strconcat(open, "x", close, NULL);
  check(deepest, xs, 0);
}

static void test_fails_at_start(void) {
  g_autoptr(Rig) rig = rig_new("appsrc ! gpuupload ! gpuexpr expression=x+*2 ! gpudownload ! SINK");
  g_assert_cmpint(GST_STATE_RETURN(rig->pipeline), ==, GST_STATE_CHANGE_FAILURE);
  rig_expect_error(rig, "*column 3*");
}

int main(int argc, char **argv) {
  rig_init(&argc, &argv);
  g_test_add_func("/expressions/operators", test_operators);
  g_test_add_func("/expressions/functions", test_functions);
  g_test_add_func("/expressions/integers-saturate", test_integers_saturate);
  g_test_add_func("/expressions/random", test_random);
  g_test_add_func("/expressions/long-one-in-a-pipeline", test_long_one_in_a_pipeline);
  g_test_add_func("/expressions/refusals", test_refusals);
  g_test_add_func("/expressions/fails-at-start", test_fails_at_start);
  return g_test_run();
}
