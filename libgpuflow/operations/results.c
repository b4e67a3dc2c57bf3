/* The calls of `build` that finish a result with a formula: rounding, and joining masks. */
#include "engine/builder.h"

#define GPUFLOW_ARITHMETIC "kernels/formulas/results.h"
#include <gpuflow/define-formula.h>

GPUFLOW_DEFINE_FORMULA(either, 2, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(same, 1, 0, GPUFLOW_STATELESS)

GpuflowValue gpuflow_builder_round(GpuflowBuilder *builder, GpuflowValue value) {
  if (gpuflow_type_is_float(builder->program->output.format.type)) return value;
  return gpuflow_builder_apply(builder, &(GpuflowCall){&same_formula, {value}, .rounds = TRUE});
}

double gpuflow_builder_true(GpuflowBuilder *builder) {
  return gpuflow_builder_layout(builder)->format.kind == GPUFLOW_IMAGE ? 255 : 1;
}

void gpuflow_builder_output_mask(GpuflowBuilder *builder, const GpuflowValue *masks, guint n_masks) {
  GpuflowValue any = masks[0];
  for (guint i = 1; i < n_masks; i++)
    any =
        gpuflow_builder_apply(builder, &(GpuflowCall){.formula = &either_formula, .inputs = {any, masks[i]}});
  builder->program->output = gpuflow_layout_mask(&builder->program->input);
  gpuflow_builder_output(builder, 0, any);
}
