#include "cpu/schedule.h"

#include "cpu/lanes.h"

static void find_components(const GpuflowPassPort *port, const GpuflowInstruction *instruction,
                            GpuflowScheduled *scheduled) {
  scheduled->component = instruction->opcode == GPUFLOW_LOAD ? port->format.components[instruction->component]
                                                             : *gpuflow_port_component(port, 0);
  for (guint i = 0; i < instruction->n_inputs; i++)
    scheduled->places[i] = gpuflow_port_component(port, i)->offset / gpuflow_type_size(port->format.type);
}

void gpuflow_schedule_init(GpuflowSchedule *schedule, const GpuflowPass *pass) {
  GArray *instructions = gpuflow_choose_lanes(pass);
  g_autofree guint *registers = g_new(guint, instructions->len);
  GpuflowScheduled *scheduled = g_new0(GpuflowScheduled, instructions->len);
  *schedule = (GpuflowSchedule){pass, instructions, scheduled,
                                gpuflow_instructions_allocate(instructions, registers) + 1};
  gboolean has_reals = FALSE;
  for (guint i = instructions->len; i-- > 0;) {
    const GpuflowInstruction *instruction = gpuflow_instruction_at(instructions, i);
    scheduled[i].reg = registers[i];
    has_reals |= !gpuflow_lane_is_whole(instruction->lane);
    if (instruction->opcode == GPUFLOW_LOAD || instruction->opcode == GPUFLOW_STORE)
      find_components(gpuflow_pass_port(pass, instruction->port), instruction, &scheduled[i]);
    scheduled[i].runs |= instruction->opcode == GPUFLOW_STORE || gpuflow_instruction_reports(instruction) ||
                         instruction->remembers;
    for (guint j = 0; j < instruction->n_inputs; j++) {
      gboolean takes_number = instruction->opcode == GPUFLOW_APPLY && j > 0 && j + 1 == instruction->n_inputs;
      scheduled[instruction->inputs[j]].needs_strip |= !takes_number;
      scheduled[instruction->inputs[j]].runs |=
          scheduled[i].runs &&
          (instruction->opcode == GPUFLOW_BEFORE || !gpuflow_instruction_gathers(instruction));
    }
    if (instruction->opcode == GPUFLOW_TALLY) scheduled[i].tally = schedule->n_tallies++;
    scheduled[i].first_row = schedule->n_rows;
    if (instruction->opcode == GPUFLOW_WINDOW || instruction->opcode == GPUFLOW_AROUND)
      schedule->n_rows += 2 * instruction->radius + 1;
    /* A pass that resizes has no squares, and keeps its taps there instead: two registers for each of two
     * grids. */
    if (instruction->opcode == GPUFLOW_RESIZE) schedule->n_rows = 4;
    if (gpuflow_instruction_gathers(instruction))
      scheduled[i].slice = gpuflow_instructions_slice(instructions, instruction->inputs[0]);
  }
  /* A strip that goes down the image has more to set up, and its memory comes sooner in whole rows. */
  schedule->most_lanes = schedule->n_rows || !has_reals ? GPUFLOW_STRIP_LANES : GPUFLOW_STRIP_LANES / 2;
}

void gpuflow_schedule_clear(gpointer data) {
  GpuflowSchedule *schedule = data;
  for (guint i = 0; i < schedule->code->len; i++)
    g_clear_pointer(&schedule->instructions[i].slice, g_array_unref);
  g_free(schedule->instructions);
  g_array_unref(schedule->code);
}
