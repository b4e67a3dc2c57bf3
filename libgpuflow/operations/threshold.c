#include <gpuflow/operation.h>

#define GPUFLOW_ARITHMETIC "kernels/formulas/threshold.h"
#include <gpuflow/define-formula.h>

GPUFLOW_DEFINE_FORMULA(luma, 3, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(between, 1, 3, GPUFLOW_STATELESS)

enum { LOW, HIGH };

static const GpuflowParameter parameters[] = {
    [LOW] = {"low", "The lowest value that counts", GPUFLOW_PARAMETER_NUMBER, -INFINITY, INFINITY, -INFINITY},
    [HIGH] = {"high", "The highest value that counts", GPUFLOW_PARAMETER_NUMBER, -INFINITY, INFINITY,
              INFINITY},
};

static gboolean build(GpuflowBuilder *builder, GError **error) {
  const GpuflowFormat *format = &gpuflow_builder_layout(builder)->format;
  double low = gpuflow_builder_number(builder, LOW), high = gpuflow_builder_number(builder, HIGH);
  if (!gpuflow_type_is_float(format->type)) low = ceil(low), high = floor(high);

  GpuflowValue values[2] = {gpuflow_builder_input(builder, 0)};
  guint count = 1;
  if (format->n_components == 2) {
    values[count++] = gpuflow_builder_input(builder, 1);
  } else if (format->n_components > 2 && format->components[0].role == GPUFLOW_ROLE_VALUE) {
    GpuflowCall call = {&luma_formula,
                        {values[0], gpuflow_builder_input(builder, 1), gpuflow_builder_input(builder, 2)},
                        .rounds = TRUE};
    values[0] = gpuflow_builder_apply(builder, &call);
  }
  for (guint i = 0; i < count; i++) {
    GpuflowCall call = {
        &between_formula, {values[i]}, .constants = {low, high, gpuflow_builder_true(builder)}};
    values[i] = gpuflow_builder_apply(builder, &call);
  }
  gpuflow_builder_output_mask(builder, values, count);
  return TRUE;
}

const GpuflowOperation gpuflow_threshold_operation = {
    .name = "threshold",
    .summary = "Gives a mask of the samples between two bounds",
    .details =
        "Both bounds are inclusive, and NaN is never between them. Colour is judged by its luma: for RGB, "
        "0.299 R + 0.587 G + 0.114 B, rounded to the samples' type. In an image of two channels, either "
        "counts.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .result = GPUFLOW_RESULT_MASK,
    .build = build,
};
