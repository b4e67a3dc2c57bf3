#include "cpu/schedule.h"

void gpuflow_schedule_init(GpuflowSchedule *schedule, const GpuflowPass *pass) {
  const GArray *instructions = pass->instructions;
  g_autofree guint *registers = g_new(guint, instructions->len);
  GpuflowScheduled *scheduled = g_new0(GpuflowScheduled, instructions->len);
  *schedule = (GpuflowSchedule){pass, scheduled, gpuflow_instructions_allocate(instructions, registers) + 1};
  for (guint i = instructions->len; i-- > 0;) {
    const GpuflowInstruction *instruction = gpuflow_instruction_at(instructions, i);
    scheduled[i].reg = registers[i];
    scheduled[i].runs |= instruction->opcode == GPUFLOW_STORE || gpuflow_instruction_reports(instruction) ||
                         instruction->remembers;
    for (guint j = 0; j < instruction->n_inputs; j++) {
      gboolean takes_number = instruction->opcode == GPUFLOW_APPLY && j > 0 && j + 1 == instruction->n_inputs;
      scheduled[instruction->inputs[j]].needs_strip |= !takes_number;
      scheduled[instruction->inputs[j]].runs |=
          scheduled[i].runs &&
          (instruction->opcode == GPUFLOW_BEFORE || !gpuflow_instruction_gathers(instruction));
    }
    scheduled[i].first_row = schedule->n_rows;
    if (instruction->opcode == GPUFLOW_WINDOW || instruction->opcode == GPUFLOW_AROUND)
      schedule->n_rows += 2 * instruction->radius + 1;
    /* A pass that resizes has no squares, and keeps its taps there instead: two registers for each of two
     * grids. */
    if (instruction->opcode == GPUFLOW_RESIZE) schedule->n_rows = 4;
    if (gpuflow_instruction_gathers(instruction))
      scheduled[i].slice = gpuflow_instructions_slice(instructions, instruction->inputs[0]);
  }
}

void gpuflow_schedule_clear(gpointer data) {
  GpuflowSchedule *schedule = data;
  for (guint i = 0; i < schedule->pass->instructions->len; i++)
    g_clear_pointer(&schedule->instructions[i].slice, g_array_unref);
  g_free(schedule->instructions);
}
