#include <gpuflow/operation.h>

#define GPUFLOW_ARITHMETIC "kernels/formulas/abs.h"
#include <gpuflow/define-formula.h>

GPUFLOW_DEFINE_FORMULA(magnitude, 1, 0, GPUFLOW_STATELESS)

static gboolean build(GpuflowBuilder *builder, GError **error) {
  if (gpuflow_format_lowest(&gpuflow_builder_layout(builder)->format) < 0)
    gpuflow_builder_map(builder, &(GpuflowCall){&magnitude_formula, .rounds = TRUE});
  return TRUE;
}

const GpuflowOperation gpuflow_abs_operation = {
    .name = "abs",
    .summary = "Gives the magnitude of each sample",
    .details = "Unsigned samples pass as they are. A signed integer's lowest value gives its highest.",
    .build = build,
};
