/* Gives each value a strip, reusing those whose values are dead. */
#include "cpu/schedule.h"

void gpuflow_schedule_init(GpuflowSchedule *schedule, const GpuflowPass *pass) {
  guint count = pass->instructions->len;
  GpuflowScheduled *scheduled = g_new0(GpuflowScheduled, count);
  g_autofree guint *last_use = g_new0(guint, count);
  for (guint i = 0; i < count; i++) {
    const GpuflowInstruction *instruction = gpuflow_instruction_at(pass->instructions, i);
    for (guint j = 0; j < instruction->n_inputs; j++) {
      last_use[instruction->inputs[j]] = i;
      gboolean takes_number = instruction->opcode == GPUFLOW_APPLY && j > 0 && j + 1 == instruction->n_inputs;
      scheduled[instruction->inputs[j]].needs_strip |= !takes_number;
    }
    if (instruction->opcode == GPUFLOW_BEFORE)
      scheduled[i].slice = gpuflow_pass_slice(pass, instruction->inputs[0]);
  }

  g_autofree guint *free_registers = g_new(guint, count);
  guint n_free = 0, n_registers = 0;
  for (guint i = 0; i < count; i++) {
    const GpuflowInstruction *instruction = gpuflow_instruction_at(pass->instructions, i);
    /* A formula may write over its first input. The others move or widen their lanes, so they may not. */
    gboolean in_place = instruction->opcode == GPUFLOW_APPLY && last_use[instruction->inputs[0]] == i;
    if (in_place) {
      scheduled[i].reg = scheduled[instruction->inputs[0]].reg;
      last_use[instruction->inputs[0]] = 0;
    } else if (instruction->opcode != GPUFLOW_STORE) {
      scheduled[i].reg = n_free ? free_registers[--n_free] : n_registers++;
    }
    for (guint j = 0; j < instruction->n_inputs; j++) {
      if (last_use[instruction->inputs[j]] != i) continue;
      free_registers[n_free++] = scheduled[instruction->inputs[j]].reg;
      last_use[instruction->inputs[j]] = 0;
    }
  }
  *schedule = (GpuflowSchedule){pass, scheduled, n_registers + 1};
}

void gpuflow_schedule_clear(gpointer data) {
  GpuflowSchedule *schedule = data;
  for (guint i = 0; i < schedule->pass->instructions->len; i++)
    g_clear_pointer(&schedule->instructions[i].slice, g_array_unref);
  g_free(schedule->instructions);
}
