/* What the operations that give a mask share. */
#include "engine/builder.h"

#define GPUFLOW_ARITHMETIC "kernels/formulas/mask.h"
#include <gpuflow/define-formula.h>

GPUFLOW_DEFINE_FORMULA(either, 2, 0, GPUFLOW_STATELESS)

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
