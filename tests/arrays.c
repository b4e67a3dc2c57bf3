/* Steps from C, with no pipeline. */
#include <gpuflow/gpuflow.h>
#include <math.h>
#include <string.h>

#include "support/rig.h"

/* Memory in any of the three places, with a copy on the host. */
typedef struct {
  GpuflowPlace place;
  gsize size;
  guint8 *host, *data;
  gpointer memory;
} Vector;

static GpuflowPlace last_place(void) { return on_gpu() ? GPUFLOW_PLACE_DEVICE : GPUFLOW_PLACE_HOST; }

static Vector vector_new(GpuflowPlace place, gconstpointer values, gsize size) {
  Vector vector = {place, size, g_memdup2(values, size)};
  vector.data = vector.host;
#if GPUFLOW_HAVE_CUDA
  if (place != GPUFLOW_PLACE_HOST) {
    vector.memory = gpuflow_memory_new_copy(gpuflow_device_get(0, NULL), place, values, size, NULL);
    vector.data = gpuflow_memory_get_data(vector.memory);
  }
#endif
  return vector;
}

/* Frees it too. */
static void vector_expect(Vector *vector, gconstpointer expected) {
#if GPUFLOW_HAVE_CUDA
  if (vector->memory) g_assert_true(gpuflow_memory_read(vector->memory, 0, vector->host, vector->size, NULL));
  g_clear_pointer(&vector->memory, gpuflow_memory_unref);
#endif
  g_assert_cmpmem(vector->host, vector->size, expected, vector->size);
  g_free(vector->host);
}

static GpuflowStep *new_step(const char *name) { return gpuflow_step_new(gpuflow_operation_find(name)); }

/* x = step(x, y), in place. */
static void run(GpuflowChain *chain, GpuflowStep *step, GpuflowType type, const Vector *x,
                GpuflowType operand_type, const Vector *y) {
  g_autoptr(GError) error = NULL;
  guint64 length = x->size / 4;
  g_autoptr(GpuflowArray) operand =
      y ? gpuflow_array_wrap_vector(chain, operand_type, length, y->place, y->data, &error) : NULL;
  GpuflowArray *array = gpuflow_array_wrap_vector(chain, type, length, x->place, x->data, &error);
  gpuflow_array_write(gpuflow_step_record(step, array, operand, &error), &(GpuflowView){x->place, {x->data}},
                      &error);
  g_assert_no_error(error);
}

typedef union {
  float f;
  guint32 u;
  gint32 i;
} Word;

static Word *random_words(GpuflowType type, gsize length, GRand *random) {
  Word *words = g_new(Word, length);
  for (gsize i = 0; i < length; i++) {
    words[i].u = g_rand_int(random) >> g_rand_int_range(random, 0, 32);
    if (type == GPUFLOW_S32 && g_rand_boolean(random)) words[i].u = ~words[i].u;
    if (type == GPUFLOW_F32) words[i].f = (float)g_rand_double_range(random, -1, 3);
    if (i && g_rand_boolean(random)) words[i] = words[i - 1];
  }
  return words;
}

static const gsize lengths[] = {1, 1027, 3000001};

static void test_multiply_in_place(void) {
  static const GpuflowType types[][2] = {{GPUFLOW_F32, GPUFLOW_F32},
                                         {GPUFLOW_U32, GPUFLOW_U32},
                                         {GPUFLOW_S32, GPUFLOW_S32},
                                         {GPUFLOW_U32, GPUFLOW_F32}};
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  g_autoptr(GpuflowChain) chain = gpuflow_chain_new(NULL, NULL);
  g_autoptr(GpuflowStep) step = new_step("multiply");
  for (guint n = 0; n < G_N_ELEMENTS(types) * G_N_ELEMENTS(lengths); n++) {
    GpuflowType ours = types[n % 4][0], theirs = types[n % 4][1];
    gsize length = lengths[n / 4];
    g_autofree Word *x = random_words(ours, length, random), *y = random_words(theirs, length, random),
                    *expected = g_new(Word, length);
    for (gsize i = 0; i < length; i++) {
      if (ours == GPUFLOW_F32) expected[i].f = x[i].f * y[i].f;
      if (ours == GPUFLOW_S32) expected[i].i = CLAMP((gint64)x[i].i * y[i].i, G_MININT32, G_MAXINT32);
      if (theirs == GPUFLOW_U32) expected[i].u = MIN((guint64)x[i].u * y[i].u, G_MAXUINT32);
      if (ours != theirs) expected[i].u = CLAMP(nearbyint((double)x[i].u * y[i].f), 0, G_MAXUINT32);
    }
    for (GpuflowPlace place = GPUFLOW_PLACE_HOST; place <= last_place(); place++) {
      Vector a = vector_new(place, x, 4 * length), b = vector_new(place, y, 4 * length);
      guint64 kernels = gpuflow_chain_get_stats(chain).kernels;
      run(chain, step, ours, &a, theirs, &b);
      if (place == last_place()) g_assert_cmpuint(gpuflow_chain_get_stats(chain).kernels, ==, kernels + 1);
      vector_expect(&a, expected);
      vector_expect(&b, y);
    }
  }
}

static void test_changes_in_place(void) {
  static const GpuflowType types[] = {GPUFLOW_F32, GPUFLOW_U32, GPUFLOW_S32};
  g_autoptr(GRand) random = g_rand_new_with_seed(2);
  g_autoptr(GpuflowChain) chain = gpuflow_chain_new(NULL, NULL);
  g_autoptr(GpuflowStep) step = new_step("changedetect");
  for (guint n = 0; n < G_N_ELEMENTS(types) * G_N_ELEMENTS(lengths); n++) {
    gsize length = lengths[n / 3];
    g_autofree Word *x = random_words(types[n % 3], length, random), *expected = g_new0(Word, length);
    for (gsize i = 1; i < length; i++)
      if (x[i].u != x[i - 1].u) expected[i] = types[n % 3] == GPUFLOW_F32 ? (Word){.f = 1} : (Word){.u = 1};
    for (GpuflowPlace place = GPUFLOW_PLACE_HOST; place <= last_place(); place++) {
      Vector a = vector_new(place, x, 4 * length);
      gpuflow_step_restart(step);
      run(chain, step, types[n % 3], &a, 0, NULL);
      vector_expect(&a, expected);
    }
  }
}

/* The destination overlaps the input, one row further down, and has bytes between its rows that are not its
 * own. */
static void test_pitched_overlap(void) {
  enum { WIDTH = 301, HEIGHT = 700, PITCH = 307, SIZE = PITCH * (HEIGHT + 1) };
  g_autofree guint8 *bytes = g_malloc(SIZE), *expected = g_malloc(SIZE);
  for (gsize i = 0; i < SIZE; i++) bytes[i] = i % 199;
  for (gsize i = 0; i < SIZE; i++)
    expected[i] = i >= PITCH && i % PITCH < WIDTH ? bytes[i - PITCH] + 5 : bytes[i];
  g_autoptr(GpuflowChain) chain = gpuflow_chain_new(NULL, NULL);
  g_autoptr(GpuflowStep) step = new_step("add");
  g_assert_true(gpuflow_step_set(step, "value", &(double){5}, 1, NULL));
  GpuflowLayout layout = gpuflow_layout_image(GPUFLOW_U8, WIDTH, HEIGHT, 1, FALSE);
  for (GpuflowPlace place = GPUFLOW_PLACE_HOST; place <= last_place(); place++) {
    Vector v = vector_new(place, bytes, SIZE);
    GpuflowArray *array =
        gpuflow_array_wrap(chain, &layout, &(GpuflowView){place, {v.data}, {PITCH}}, NULL, NULL);
    g_assert_true(gpuflow_array_write(gpuflow_step_record(step, array, NULL, NULL),
                                      &(GpuflowView){place, {v.data + PITCH}, {PITCH}}, NULL));
    vector_expect(&v, expected);
  }
}

/* Each dot becomes a square, and no square grows again from a neighbour that was already written. */
static void test_dilate_in_place(void) {
  enum { WIDTH = 2003, HEIGHT = 400, SIZE = WIDTH * HEIGHT };
  g_autofree guint8 *dots = g_malloc(SIZE), *squares = g_malloc(SIZE);
  for (gsize i = 0; i < SIZE; i++) {
    dots[i] = i % WIDTH % 5 == 1 && i / WIDTH % 5 == 1;
    squares[i] = i % WIDTH % 5 < 3 && i / WIDTH % 5 < 3;
  }
  g_autoptr(GpuflowChain) chain = gpuflow_chain_new(NULL, NULL);
  g_autoptr(GpuflowStep) step = new_step("morphology");
  g_assert_true(gpuflow_step_set_text(step, "operation", "dilate", NULL));
  ASSERT_REFUSED(gpuflow_step_set(step, "size", &(double){3.5}, 1, &error), "*whole number*");
  GpuflowLayout layout = gpuflow_layout_image(GPUFLOW_U8, WIDTH, HEIGHT, 1, FALSE);
  for (GpuflowPlace place = GPUFLOW_PLACE_HOST; place <= last_place(); place++) {
    Vector v = vector_new(place, dots, SIZE);
    GpuflowView view = {place, {v.data}, {WIDTH}};
    GpuflowArray *array = gpuflow_array_wrap(chain, &layout, &view, NULL, NULL);
    g_assert_true(gpuflow_array_write(gpuflow_step_record(step, array, NULL, NULL), &view, NULL));
    vector_expect(&v, squares);
  }
}

static gboolean build_badly(GpuflowBuilder *builder, GError **error) {
  gpuflow_builder_output(builder, 0, 1000);
  return TRUE;
}

static void test_refusals(void) {
  float x[4] = {0};
  const GpuflowPlace host = GPUFLOW_PLACE_HOST;
  g_autoptr(GpuflowChain) cpu = gpuflow_chain_new("cpu", NULL);
  g_autoptr(GpuflowStep) step = new_step("multiply"), abs = new_step("abs"),
                         bad = gpuflow_step_new(&(GpuflowOperation){"bad", .build = build_badly});
  g_autoptr(GpuflowArray) four = gpuflow_array_wrap_vector(cpu, GPUFLOW_F32, 4, host, x, NULL);
  g_autoptr(GpuflowArray) three = gpuflow_array_wrap_vector(cpu, GPUFLOW_F32, 3, host, x, NULL);
  ASSERT_REFUSED(gpuflow_array_wrap_vector(cpu, GPUFLOW_F32, 0, host, x, &error), "*no samples*");
  ASSERT_REFUSED(gpuflow_array_wrap_vector(cpu, GPUFLOW_F32, G_MAXUINT64, host, x, &error), "*limit*");
  ASSERT_REFUSED(gpuflow_array_wrap_vector(cpu, GPUFLOW_F32, 4, host, NULL, &error), "*NULL*");
  ASSERT_REFUSED(gpuflow_array_wrap_vector(cpu, GPUFLOW_F32, 4, GPUFLOW_PLACE_DEVICE, x, &error),
                 "*chain is on the CPU*");
  ASSERT_REFUSED(gpuflow_step_record(step, gpuflow_array_ref(four), three, &error), "*4 frames*3 frames*");
  ASSERT_REFUSED(gpuflow_step_record(abs, gpuflow_array_ref(four), four, &error), "*takes no operand*");
  ASSERT_REFUSED(gpuflow_step_record(bad, gpuflow_array_ref(four), NULL, &error), "*\"bad\" has a bug*");
  ASSERT_REFUSED(gpuflow_step_set(step, "gain", &(double){1}, 1, &error), "*\"gain\"*does not exist*");
  ASSERT_REFUSED(gpuflow_step_set(step, "factor", &(double){NAN}, 1, &error), "*out of range*");
  ASSERT_REFUSED(gpuflow_step_set_text(step, "overflow", "explode", &error), "*\"overflow\"*");
  g_assert_true(gpuflow_step_set_text(step, "overflow", "wrap", NULL));
  g_autoptr(GpuflowStep) unknown = new_step("gpumultiply");
  ASSERT_REFUSED(gpuflow_step_record(unknown, gpuflow_array_ref(four), NULL, &error),
                 "*operation was not found*");
}

#if GPUFLOW_HAVE_CUDA
/* All threes, with a five just past 2^32: squared in place, and then its changes found in place. */
static void test_past_2_to_the_32(void) {
  if (skip_without_gpu()) return;
  const gsize mark = (1UL << 32) + 1, length = mark + 1000;
  GpuflowDevice *device = gpuflow_device_get(0, NULL);
  gsize available;
  if (!gpuflow_device_get_free_memory(device, &available, NULL) || available < 9 * length) {
    g_test_skip("needs 39 GB of device memory");
    return;
  }
  g_autoptr(GpuflowMemory) memory = gpuflow_memory_new(device, GPUFLOW_PLACE_DEVICE, 4 * length, NULL);
  g_assert_true(gpuflow_device_run(device, GPUFLOW_FILL(gpuflow_memory_span(memory, 0), 3, 4, length), NULL));
  g_assert_true(gpuflow_memory_write(memory, 4 * mark, &(guint32){5}, 4, NULL));
  g_autoptr(GpuflowChain) chain = gpuflow_chain_new(NULL, NULL);
  Vector x = {GPUFLOW_PLACE_DEVICE, 4 * length, .data = gpuflow_memory_get_data(memory)};
  static const guint32 expected[][4] = {{9, 25, 9, 9}, {0, 1, 1, 0}};
  for (guint i = 0; i < 2; i++) {
    g_autoptr(GpuflowStep) step = new_step(i ? "changedetect" : "multiply");
    run(chain, step, GPUFLOW_U32, &x, GPUFLOW_U32, i ? NULL : &x);
    guint32 near_mark[4], at_start[2], at_end;
    g_assert_true(gpuflow_memory_read(memory, 4 * (mark - 1), near_mark, 16, NULL) &&
                  gpuflow_memory_read(memory, 0, at_start, 8, NULL) &&
                  gpuflow_memory_read(memory, 4 * (length - 1), &at_end, 4, NULL));
    g_assert_cmpmem(near_mark, 16, expected[i], 16);
    g_assert_true(at_start[0] == expected[i][0] && at_start[1] == expected[i][0] && at_end == expected[i][0]);
  }
}
#endif

int main(int argc, char **argv) {
  rig_init(&argc, &argv);
  g_test_add_func("/arrays/multiply-in-place", test_multiply_in_place);
  g_test_add_func("/arrays/changes-in-place", test_changes_in_place);
  g_test_add_func("/arrays/pitched-overlap", test_pitched_overlap);
  g_test_add_func("/arrays/dilate-in-place", test_dilate_in_place);
  g_test_add_func("/arrays/refusals", test_refusals);
#if GPUFLOW_HAVE_CUDA
  g_test_add_func("/arrays/past-2-to-the-32", test_past_2_to_the_32);
#endif
  return g_test_run();
}
