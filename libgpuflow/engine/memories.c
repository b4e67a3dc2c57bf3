/* The calls of `build` that give values which are kept on the device: tables, earlier frames and a routine's
 * figures. */
#include <string.h>

#include "engine/builder.h"
#include "engine/launch.h"

static GpuflowValue add_kept(GpuflowBuilder *builder, GpuflowInstruction *instruction, GpuflowType type) {
  gpuflow_builder_require(builder, builder->program->input.format.kind == GPUFLOW_IMAGE,
                          "kept frames of a signal");
  instruction->wide = gpuflow_type_is_wide(type);
  instruction->remembers = builder->program->keeps_places = TRUE;
  instruction->memo = builder->program->n_memos++;
  instruction->memo_type = type;
  return gpuflow_builder_cast(builder, gpuflow_builder_append(builder, instruction), builder->wide);
}

GpuflowValue gpuflow_builder_table(GpuflowBuilder *builder, const float *numbers, GError **error) {
  GpuflowProgram *program = builder->program;
  GpuflowInstruction instruction = {.opcode = GPUFLOW_TABLE, .memo_type = GPUFLOW_F32};
  GpuflowGeometry grid;
  gpuflow_layout_measure(&program->input, &grid);
  const gsize pitch = gpuflow_memo_pitch(&instruction, grid.columns);
  guint8 *rows = g_try_malloc0_n(grid.rows, pitch);
  if (!rows) {
    g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_MEMORY,
                        "Out of host memory for a table of the image's size");
    return 0;
  }
  for (gsize y = 0; y < grid.rows; y++)
    memcpy(rows + y * pitch, numbers + y * grid.columns, grid.columns * sizeof(float));
  if (!program->tables) program->tables = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
  g_ptr_array_set_size(program->tables, (gint)program->n_memos);
  g_ptr_array_add(program->tables, g_bytes_new_take(rows, grid.rows * pitch));
  return add_kept(builder, &instruction, GPUFLOW_F32);
}

static GpuflowValue add_earlier(GpuflowBuilder *builder, guint component, guint count, gboolean sums) {
  GpuflowProgram *program = builder->program;
  gboolean is_sound = component < program->input.format.n_components && count >= 1 && count <= 65536 &&
                      (!program->period || program->period == count) &&
                      (!sums || gpuflow_type_is_float(program->input.format.type));
  if (!gpuflow_builder_require(builder, is_sound, "asked for an impossible earlier frame")) return 0;
  GpuflowInstruction instruction = gpuflow_builder_like(builder, GPUFLOW_EARLIER, component);
  instruction.inputs[instruction.n_inputs++] = component;
  instruction.sums = sums;
  program->period = count;
  return add_kept(builder, &instruction, program->input.format.type);
}

GpuflowValue gpuflow_builder_earlier(GpuflowBuilder *builder, guint component, guint count) {
  return add_earlier(builder, component, count, FALSE);
}

GpuflowValue gpuflow_builder_last_round(GpuflowBuilder *builder, guint component, guint count) {
  return add_earlier(builder, component, count, TRUE);
}

static gboolean has_figure(const GpuflowProgram *program, guint index) {
  return program->from_input && program->operand.format.type == GPUFLOW_F32 &&
         index < MIN(program->operand.width, G_MAXUINT8);
}

GpuflowValue gpuflow_builder_figure(GpuflowBuilder *builder, guint index) {
  if (!gpuflow_builder_require(builder, has_figure(builder->program, index),
                               "read a figure that no routine gave"))
    return 0;
  GpuflowInstruction instruction = {.opcode = GPUFLOW_FIGURE, .component = index, .from_operand = TRUE};
  return gpuflow_builder_cast(builder, gpuflow_builder_append(builder, &instruction), builder->wide);
}

GpuflowValue gpuflow_builder_patch(GpuflowBuilder *builder, GpuflowValue value, GpuflowValue gap,
                                   GpuflowValue index) {
  if (!gpuflow_builder_require(builder, has_figure(builder->program, 0), "patched with no routine's figures"))
    return 0;
  GpuflowInstruction instruction = gpuflow_builder_like(builder, GPUFLOW_PATCH, value);
  const GpuflowValue inputs[] = {value, gap, index};
  for (guint i = 0; i < G_N_ELEMENTS(inputs); i++)
    instruction.inputs[instruction.n_inputs++] = gpuflow_builder_cast(builder, inputs[i], builder->wide);
  instruction.from_operand = TRUE;
  return gpuflow_builder_append(builder, &instruction);
}
