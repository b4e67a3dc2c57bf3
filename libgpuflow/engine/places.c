/* The calls of `build` that read other places than a sample's own. */
#include "engine/builder.h"

/* Whether a gather can work the value out again at another place. */
static gboolean can_be_recomputed(GpuflowBuilder *builder, GpuflowValue value) {
  g_autoptr(GArray) slice = gpuflow_instructions_slice(builder->program->instructions, value);
  for (guint i = 0; i < slice->len; i++) {
    const GpuflowInstruction *instruction =
        gpuflow_instruction_at(builder->program->instructions, g_array_index(slice, GpuflowValue, i));
    if (instruction->remembers || gpuflow_instruction_gathers(instruction)) return FALSE;
  }
  return TRUE;
}

GpuflowValue gpuflow_builder_before(GpuflowBuilder *builder, GpuflowValue value) {
  GpuflowInstruction instruction = gpuflow_builder_like(builder, GPUFLOW_BEFORE, value);
  if (builder->misuse ||
      !gpuflow_builder_require(
          builder, !instruction.x_shift && can_be_recomputed(builder, value),
          "asked for the neighbour of a value that is subsampled, or comes from a state or a neighbour"))
    return 0;
  instruction.inputs[instruction.n_inputs++] = gpuflow_builder_cast(builder, value, builder->wide);
  if (builder->program->input.format.kind == GPUFLOW_SIGNAL)
    gpuflow_builder_add_memo(builder, &instruction, GPUFLOW_STATE_REAL);
  instruction.woven = builder->program->input.format.weave == GPUFLOW_WEAVE_INTERLEAVED;
  builder->program->reach = MAX(builder->program->reach, 1);
  return gpuflow_builder_append(builder, &instruction);
}

/* Appends an instruction that computes `value` again, up to `reach` places away in an image. */
static GpuflowValue gather(GpuflowBuilder *builder, GpuflowInstruction *instruction, GpuflowValue value,
                           guint reach) {
  gpuflow_builder_require(builder, builder->program->input.format.kind == GPUFLOW_IMAGE,
                          "asked for an image's neighbours in a signal");
  if (builder->misuse ||
      !gpuflow_builder_require(builder, can_be_recomputed(builder, value),
                               "asked for the neighbours of a value that comes from a state or a neighbour"))
    return 0;
  instruction->inputs[instruction->n_inputs++] = gpuflow_builder_cast(builder, value, builder->wide);
  builder->program->reach = MAX(builder->program->reach, reach);
  return gpuflow_builder_append(builder, instruction);
}

GpuflowValue gpuflow_builder_window(GpuflowBuilder *builder, GpuflowValue value,
                                    const GpuflowWindow *window) {
  GpuflowProgram *program = builder->program;
  const GpuflowFormula *formula = window->formula;
  GpuflowInstruction instruction = gpuflow_builder_like(builder, GPUFLOW_WINDOW, value);
  gpuflow_builder_require(builder,
                          formula && formula->folds[0] && formula->n_inputs == (window->weights ? 3 : 2),
                          "gave a window a formula that does not fit it");
  gpuflow_builder_require(builder, window->radius >= 1 && window->radius <= GPUFLOW_MAX_RADIUS,
                          "gave a window a radius that is out of range");
  if (builder->misuse) return 0;
  instruction.formula = formula;
  instruction.radius = window->radius;
  instruction.start = window->start;
  instruction.constant = program->constants->len;
  for (guint i = 0; window->weights && i <= 2 * window->radius; i++)
    g_array_append_vals(program->constants,
                        (GpuflowConstant[]){gpuflow_builder_real(builder, window->weights[i])}, 1);
  return gather(builder, &instruction, value, window->radius);
}

GpuflowValue gpuflow_builder_around(GpuflowBuilder *builder, GpuflowValue value, guint radius,
                                    gboolean mirrors) {
  GpuflowInstruction instruction = gpuflow_builder_like(builder, GPUFLOW_AROUND, value);
  gpuflow_builder_require(builder, radius == 1 || radius == 2,
                          "asked for a square whose radius is not 1 or 2");
  instruction.radius = radius;
  instruction.mirrors = mirrors != FALSE;
  return gather(builder, &instruction, value, radius);
}

GpuflowValue gpuflow_builder_near(GpuflowBuilder *builder, GpuflowValue square, int right, int down) {
  GpuflowInstruction instruction = gpuflow_builder_like(builder, GPUFLOW_NEAR, square);
  if (builder->misuse) return 0;
  const GpuflowInstruction *around = gpuflow_instruction_at(builder->program->instructions, square);
  if (!gpuflow_builder_require(
          builder, around->opcode == GPUFLOW_AROUND && MAX(ABS(right), ABS(down)) <= around->radius,
          "looked outside a square"))
    return 0;
  instruction.inputs[instruction.n_inputs++] = square;
  instruction.near.column = right + around->radius;
  instruction.near.row = down + around->radius;
  return gpuflow_builder_append(builder, &instruction);
}

GpuflowValue gpuflow_builder_parity(GpuflowBuilder *builder, gboolean is_row, guint first) {
  GpuflowInstruction instruction = {.opcode = is_row ? GPUFLOW_ROW_PARITY : GPUFLOW_COLUMN_PARITY,
                                    .wide = builder->wide,
                                    .component = first % 2};
  builder->program->reach =
      MAX(builder->program->reach, 1); /* so that no gather computes it for an odd tile */
  return gpuflow_builder_append(builder, &instruction);
}

GpuflowValue gpuflow_builder_resample(GpuflowBuilder *builder, GpuflowValue value, guint x_shift,
                                      guint y_shift, gboolean by_fields) {
  GpuflowInstruction instruction = gpuflow_builder_like(builder, GPUFLOW_RESAMPLE, value);
  if (instruction.x_shift == x_shift && instruction.y_shift == y_shift) return value;
  gpuflow_builder_require(builder, x_shift <= 1 && y_shift <= 1, "subsampled by more than two");
  instruction.by_fields = by_fields && instruction.y_shift != y_shift;
  instruction.x_shift = x_shift;
  instruction.y_shift = y_shift;
  return gather(builder, &instruction, value, 1);
}
