#include "operations/images.h"

#define GPUFLOW_ARITHMETIC "kernels/formulas/sort.h"
#include "cpu/define-selection.h"

GPUFLOW_DEFINE_FORMULA(orderly, 1, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_SELECTION(lesser, 2)
GPUFLOW_DEFINE_SELECTION(greater, 2)
GPUFLOW_DEFINE_SELECTION(least_of_three, 3)
GPUFLOW_DEFINE_SELECTION(middle_of_three, 3)
GPUFLOW_DEFINE_SELECTION(greatest_of_three, 3)

enum { SIZE };

static const GpuflowParameter parameters[] = {
    [SIZE] = {"size", "The side of the square: 3 or 5", GPUFLOW_PARAMETER_INTEGER, 3, 5, 3},
};

/* Batcher's odd-even merge sort, of values that are not NaN. Those that go unused cost nothing. */
static void sort(GpuflowBuilder *builder, GpuflowValue *values, guint count) {
  const GpuflowFormat *format = &gpuflow_builder_layout(builder)->format;
  if (count == 3 && gpuflow_format_lowest(format) == 0 && !gpuflow_type_is_wide(format->type)) {
    const GpuflowFormula *const ranks[] = {&least_of_three_formula, &middle_of_three_formula,
                                           &greatest_of_three_formula};
    const GpuflowValue a = values[0], b = values[1], c = values[2];
    for (guint i = 0; i < 3; i++)
      values[i] = gpuflow_builder_apply(builder, &(GpuflowCall){ranks[i], {a, b, c}});
    return;
  }
  for (guint run = 1; run < count; run *= 2) {
    for (guint gap = run; gap; gap /= 2) {
      for (guint i = gap % run; i + gap < count; i++) {
        if ((i - gap % run) / gap % 2 || i / (2 * run) != (i + gap) / (2 * run)) continue;
        const GpuflowValue a = values[i], b = values[i + gap];
        values[i] = gpuflow_builder_apply(builder, &(GpuflowCall){&lesser_formula, {a, b}});
        values[i + gap] = gpuflow_builder_apply(builder, &(GpuflowCall){&greater_formula, {a, b}});
      }
    }
  }
}

/* Columns are sorted first, since neighbouring pixels share them, and then rows. A sample then lies above all
 * those to its upper left and below all those to its lower right, which rules out most. */
static GpuflowValue median(GpuflowBuilder *builder, GpuflowValue value, int size) {
  const int radius = size / 2, half = size * size / 2 + 1;
  GpuflowValue square = gpuflow_builder_around(builder, value, radius, FALSE), rows[5][5],
               candidates[25] = {0};
  for (int x = 0; x < size; x++) {
    GpuflowValue column[5];
    for (int y = 0; y < size; y++) column[y] = gpuflow_builder_near(builder, square, x - radius, y - radius);
    sort(builder, column, size);
    for (int y = 0; y < size; y++) rows[y][x] = column[y];
  }
  guint count = 0;
  for (int y = 0; y < size; y++) {
    sort(builder, rows[y], size);
    for (int x = 0; x < size; x++)
      if ((x + 1) * (y + 1) <= half && (size - x) * (size - y) <= half) candidates[count++] = rows[y][x];
  }
  sort(builder, candidates, count);
  return candidates[count / 2];
}

static gboolean build(GpuflowBuilder *builder, GError **error) {
  const GpuflowFormat *format = &gpuflow_builder_layout(builder)->format;
  const int size = (int)gpuflow_builder_number(builder, SIZE);
  if (size == 4) return GPUFLOW_REFUSE(error, "\"size\" must be 3 or 5: it is 4");
  if (!gpuflow_check_image(builder, TRUE, error)) return FALSE;
  for (guint i = 0; i < format->n_components; i++) {
    if (format->components[i].role == GPUFLOW_ROLE_ALPHA) continue;
    GpuflowValue value = gpuflow_builder_input(builder, i);
    if (gpuflow_type_is_float(format->type))
      value = gpuflow_builder_apply(builder, &(GpuflowCall){&orderly_formula, {value}});
    gpuflow_builder_output(builder, i, median(builder, value, size));
  }
  return TRUE;
}

const GpuflowOperation gpuflow_median_operation = {
    .name = "median",
    .summary = "Replaces each sample by the median of the square around it",
    .details =
        "It takes any image but Bayer, and filters each channel by itself. Edges repeat. NaN counts as "
        "infinity.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .build = build,
};
