#include "cpu/schedule.h"

#include "cpu/lanes.h"

static void find_components(const GpuflowPassPort *port, const GpuflowInstruction *instruction,
                            GpuflowScheduled *scheduled) {
  scheduled->component = instruction->opcode == GPUFLOW_LOAD ? port->format.components[instruction->component]
                                                             : *gpuflow_port_component(port, 0);
  for (guint i = 0; i < instruction->n_inputs; i++)
    scheduled->places[i] = gpuflow_port_component(port, i)->offset / gpuflow_type_size(port->format.type);
}

static void add_fetched(GpuflowSchedule *schedule, GpuflowFetched fetched) {
  for (guint i = 0; i < schedule->n_fetched; i++)
    if (schedule->fetched[i].index == fetched.index && schedule->fetched[i].is_memo == fetched.is_memo)
      return;
  if (schedule->n_fetched < GPUFLOW_MAX_FETCHED) schedule->fetched[schedule->n_fetched++] = fetched;
}

/* Backward, since the last is fetched first. */
static void list_fetched(GpuflowSchedule *schedule) {
  guint8 radius = 0, halves = 0;
  for (guint i = schedule->code->len; i-- > 0;) {
    const GpuflowInstruction *instruction = gpuflow_instruction_at(schedule->code, i);
    const GpuflowComponent *component = &schedule->instructions[i].component;
    const GpuflowOpcode opcode = instruction->opcode;
    if (opcode == GPUFLOW_WINDOW || opcode == GPUFLOW_AROUND) radius = instruction->radius;
    if (opcode == GPUFLOW_RESAMPLE) halves |= instruction->y_shift;
    const guint8 below =
        opcode == GPUFLOW_STORE ? 0 : MAX(halves, schedule->instructions[i].runs ? 0 : radius);
    if (opcode == GPUFLOW_LOAD || opcode == GPUFLOW_STORE)
      add_fetched(schedule, (GpuflowFetched){instruction->port, FALSE, FALSE, component->step,
                                             component->x_shift, component->y_shift, below});
    else if (instruction->remembers && opcode != GPUFLOW_BEFORE)
      add_fetched(schedule, (GpuflowFetched){instruction->memo, TRUE, opcode != GPUFLOW_EARLIER,
                                             gpuflow_type_size(instruction->memo_type), instruction->x_shift,
                                             instruction->y_shift});
  }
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
    /* A pass that resizes has no squares, and keeps its taps there instead: for each of two grids. */
    if (instruction->opcode == GPUFLOW_RESIZE) schedule->n_rows = 2 * GPUFLOW_TAPS_REGISTERS;
    if (gpuflow_instruction_gathers(instruction))
      scheduled[i].slice = gpuflow_instructions_slice(instructions, instruction->inputs[0]);
  }
  schedule->running = g_new(GpuflowValue, instructions->len);
  for (guint i = 0; i < instructions->len; i++)
    if (scheduled[i].runs) schedule->running[schedule->n_running++] = i;
  list_fetched(schedule);
  /* A strip that goes down the image has more to set up, and its memory comes sooner in whole rows. */
  schedule->most_lanes = schedule->n_rows || !has_reals ? GPUFLOW_STRIP_LANES : GPUFLOW_STRIP_LANES / 2;
}

void gpuflow_schedule_clear(gpointer data) {
  GpuflowSchedule *schedule = data;
  for (guint i = 0; i < schedule->code->len; i++)
    g_clear_pointer(&schedule->instructions[i].slice, g_array_unref);
  g_free(schedule->instructions);
  g_free(schedule->running);
  g_array_unref(schedule->code);
}
