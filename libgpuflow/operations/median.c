#include "operations/images.h"

enum { SIZE };

static const GpuflowParameter parameters[] = {
    [SIZE] = {"size", "The side of the square: 3 or 5", GPUFLOW_PARAMETER_INTEGER, 3, 5, 3},
};

/* Columns are sorted first, since neighbouring pixels share them, and then rows. A sample then lies above all
 * those to its upper left and below all those to its lower right, which rules out most. */
static GpuflowValue median(GpuflowBuilder *builder, GpuflowValue value, int size) {
  const int radius = size / 2, half = size * size / 2 + 1;
  GpuflowValue square = gpuflow_builder_around(builder, value, radius, FALSE), rows[5][5], candidates[25];
  for (int x = 0; x < size; x++) {
    GpuflowValue column[5];
    for (int y = 0; y < size; y++) column[y] = gpuflow_builder_near(builder, square, x - radius, y - radius);
    gpuflow_build_sort(builder, column, size);
    for (int y = 0; y < size; y++) rows[y][x] = column[y];
  }
  guint count = 0;
  for (int y = 0; y < size; y++) {
    gpuflow_build_sort(builder, rows[y], size);
    for (int x = 0; x < size; x++)
      if ((x + 1) * (y + 1) <= half && (size - x) * (size - y) <= half) candidates[count++] = rows[y][x];
  }
  gpuflow_build_sort(builder, candidates, count);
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
    if (gpuflow_type_is_float(format->type)) value = gpuflow_build_orderly(builder, value);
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
