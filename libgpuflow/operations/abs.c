#include <gpuflow/operation.h>

#define GPUFLOW_ARITHMETIC "kernels/formulas/abs.h"
#include <gpuflow/define-formula.h>

GPUFLOW_DEFINE_FORMULA(magnitude, 1, 0, GPUFLOW_STATELESS)

static gboolean build(GpuflowBuilder *builder, GError **error) {
  const GpuflowFormat *format = &gpuflow_builder_layout(builder)->format;
  if (gpuflow_format_lowest(format) == 0) return TRUE;
  for (guint i = 0; i < format->n_components; i++) {
    GpuflowCall call = {&magnitude_formula, {gpuflow_builder_input(builder, i)}, .rounds = TRUE};
    gpuflow_builder_output(builder, i, gpuflow_builder_apply(builder, &call));
  }
  return TRUE;
}

const GpuflowOperation gpuflow_abs_operation = {
    .name = "abs",
    .summary = "Gives the magnitude of each sample",
    .details = "Unsigned samples pass as they are. A signed integer's lowest value gives its highest.",
    .build = build,
};
