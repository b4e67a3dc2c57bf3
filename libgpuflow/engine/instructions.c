/* Working with lists of instructions. */
#include "engine/program.h"

GpuflowInstruction gpuflow_instruction_load(const GpuflowFormat *format, guint component) {
  return (GpuflowInstruction){
      .opcode = GPUFLOW_LOAD,
      .component = component,
      .wide = gpuflow_type_is_wide(format->type),
      .x_shift = format->components[component].x_shift,
      .y_shift = format->components[component].y_shift,
  };
}

void gpuflow_instructions_mark_inputs(const GArray *instructions, gboolean *is_marked) {
  for (guint i = instructions->len; i-- > 0;) {
    const GpuflowInstruction *instruction = gpuflow_instruction_at(instructions, i);
    for (guint j = 0; is_marked[i] && j < instruction->n_inputs; j++)
      is_marked[instruction->inputs[j]] = TRUE;
  }
}

GArray *gpuflow_instructions_slice(const GArray *instructions, GpuflowValue value) {
  g_autofree gboolean *is_needed = g_new0(gboolean, instructions->len);
  is_needed[value] = TRUE;
  gpuflow_instructions_mark_inputs(instructions, is_needed);
  GArray *slice = g_array_new(FALSE, FALSE, sizeof(GpuflowValue));
  for (GpuflowValue i = 0; i <= value; i++)
    if (is_needed[i]) g_array_append_val(slice, i);
  return slice;
}

guint gpuflow_instructions_allocate(const GArray *instructions, guint *registers) {
  g_autofree guint *last_use = g_new0(guint, instructions->len),
                   *free_registers = g_new(guint, instructions->len);
  for (guint i = 0; i < instructions->len; i++) {
    const GpuflowInstruction *instruction = gpuflow_instruction_at(instructions, i);
    for (guint j = 0; j < instruction->n_inputs; j++) last_use[instruction->inputs[j]] = i;
  }
  guint n_free = 0, count = 0;
  for (guint i = 0; i < instructions->len; i++) {
    const GpuflowInstruction *instruction = gpuflow_instruction_at(instructions, i);
    /* A formula may write over its first input. The others move or widen their lanes, so they may not. */
    if (instruction->opcode == GPUFLOW_APPLY && last_use[instruction->inputs[0]] == i) {
      registers[i] = registers[instruction->inputs[0]];
      last_use[instruction->inputs[0]] = 0;
    } else {
      registers[i] = instruction->opcode == GPUFLOW_STORE ? 0 : n_free ? free_registers[--n_free] : count++;
    }
    for (guint j = 0; j < instruction->n_inputs; j++) {
      if (last_use[instruction->inputs[j]] != i) continue;
      free_registers[n_free++] = registers[instruction->inputs[j]];
      last_use[instruction->inputs[j]] = 0;
    }
  }
  return count;
}

gboolean gpuflow_instructions_tally_channels(const GArray *instructions) {
  for (guint i = 0; i < instructions->len; i++)
    if (gpuflow_instruction_at(instructions, i)->opcode == GPUFLOW_TALLY &&
        gpuflow_instruction_at(instructions, i)->woven)
      return TRUE;
  return FALSE;
}
