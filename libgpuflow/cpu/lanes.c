#include "cpu/lanes.h"

typedef struct {
  guint8 lane;                          /* that it is computed in */
  guint8 wanted;                        /* a bit for each lane that something takes it in */
  GpuflowValue copies[GPUFLOW_N_LANES]; /* its number in the result, for each of those */
} Choice;

/* The whole lane for such samples, or else `other`. */
static GpuflowLane lane_for(GpuflowType type, GpuflowLane other) {
  return type == GPUFLOW_U8                              ? GPUFLOW_BYTES
         : type == GPUFLOW_U16 || type == GPUFLOW_U16_BE ? GPUFLOW_SHORTS
                                                         : other;
}

static gboolean selects(const GpuflowInstruction *instruction) {
  return instruction->opcode == GPUFLOW_APPLY && instruction->formula->loops[GPUFLOW_BYTES] &&
         !instruction->rounds && !instruction->optional;
}

/* Otherwise one cast of each row is cheaper than one of each neighbour. */
static gboolean is_only_selected_from(const GArray *instructions, GpuflowValue square) {
  for (guint i = square; i < instructions->len; i++) {
    const GpuflowInstruction *user = gpuflow_instruction_at(instructions, i);
    for (guint j = 0; j < user->n_inputs; j++) {
      const GpuflowInstruction *input = gpuflow_instruction_at(instructions, user->inputs[j]);
      if (input->opcode == GPUFLOW_NEAR && input->inputs[0] == square && !selects(user)) return FALSE;
    }
  }
  return TRUE;
}

/* Cells of three take many shuffles, and whole lanes need the fewest of them. */
static gboolean has_cells_of_three(const GpuflowPassPort *port) {
  return gpuflow_port_component(port, 0)->step == 3 * gpuflow_type_size(port->format.type);
}

static gboolean has_inputs_in(const GpuflowInstruction *instruction, const Choice *choices,
                              GpuflowLane lane) {
  for (guint i = 0; i < instruction->n_inputs; i++)
    if (choices[instruction->inputs[i]].lane != lane) return FALSE;
  return TRUE;
}

static GpuflowLane lane_of_store(const GpuflowPass *pass, const GpuflowInstruction *store,
                                 const Choice *choices) {
  const GpuflowPassPort *port = gpuflow_pass_port(pass, store->port);
  const GpuflowLane lane = lane_for(port->format.type, store->wide);
  const gboolean is_packed_422 =
      store->n_inputs * gpuflow_type_size(port->format.type) > gpuflow_port_component(port, 0)->step;
  return !is_packed_422 && (has_inputs_in(store, choices, lane) || has_cells_of_three(port)) ? lane
                                                                                             : store->wide;
}

static GpuflowLane choose(const GpuflowPass *pass, GpuflowValue index, const Choice *choices) {
  const GpuflowInstruction *instruction = gpuflow_instruction_at(pass->instructions, index);
  const GpuflowLane real = instruction->wide, first = choices[instruction->inputs[0]].lane,
                    of_samples = lane_for(instruction->sample_type, real);
  switch (instruction->opcode) {
  case GPUFLOW_LOAD: return lane_for(gpuflow_pass_port(pass, instruction->port)->format.type, real);
  case GPUFLOW_STORE: return lane_of_store(pass, instruction, choices);
  case GPUFLOW_WINDOW: return instruction->formula->folds[of_samples] ? of_samples : real;
  case GPUFLOW_AROUND: return is_only_selected_from(pass->instructions, index) ? of_samples : real;
  case GPUFLOW_TALLY: return instruction->woven ? real : of_samples;
  case GPUFLOW_NEAR: return first;
  default: return selects(instruction) && has_inputs_in(instruction, choices, first) ? first : real;
  }
}

/* The lane in which an instruction that computes in `lane` takes one of its inputs. */
static GpuflowLane lane_taken(const GpuflowPass *pass, const GpuflowInstruction *instruction,
                              GpuflowLane lane, guint input) {
  if (gpuflow_instruction_is_box(instruction)) return GPUFLOW_BYTES;
  return gpuflow_lane_is_whole(lane)
             ? lane
             : gpuflow_instruction_at(pass->instructions, instruction->inputs[input])->wide;
}

static void append(GArray *code, const GpuflowPass *pass, GpuflowValue index, Choice *choices) {
  GpuflowInstruction instruction = *gpuflow_instruction_at(pass->instructions, index);
  Choice *choice = &choices[index];
  const gboolean is_done = instruction.rounds && gpuflow_instruction_is_box(gpuflow_instruction_at(
                                                     pass->instructions, instruction.inputs[0]));
  for (guint i = 0; i < instruction.n_inputs; i++)
    instruction.inputs[i] =
        choices[instruction.inputs[i]].copies[lane_taken(pass, &instruction, choice->lane, i)];
  if (instruction.opcode == GPUFLOW_LOAD && !(choice->wanted >> choice->lane & 1) &&
      !has_cells_of_three(gpuflow_pass_port(pass, instruction.port)))
    choice->lane = instruction.wide;
  instruction.lane = choice->lane;
  GpuflowValue last = is_done ? instruction.inputs[0] : gpuflow_instruction_append(code, &instruction);
  choice->copies[choice->lane] = last;
  /* Casts go to floats or from them. */
  if (choice->wanted & ~(1U << choice->lane)) choice->wanted |= 1U << GPUFLOW_FLOATS;
  for (guint lane = 0; lane < GPUFLOW_N_LANES; lane++) {
    if (lane == choice->lane || !(choice->wanted >> lane & 1)) continue;
    const GpuflowInstruction cast = {.opcode = GPUFLOW_CAST,
                                     .inputs = {last},
                                     .n_inputs = 1,
                                     .lane = lane,
                                     .x_shift = instruction.x_shift,
                                     .y_shift = instruction.y_shift};
    choice->copies[lane] = gpuflow_instruction_append(code, &cast);
    last = choice->copies[GPUFLOW_FLOATS];
  }
}

GArray *gpuflow_choose_lanes(const GpuflowPass *pass) {
  g_autofree Choice *choices = g_new0(Choice, pass->instructions->len);
  for (guint i = 0; i < pass->instructions->len; i++) {
    const GpuflowInstruction *instruction = gpuflow_instruction_at(pass->instructions, i);
    choices[i].lane = choose(pass, i, choices);
    for (guint j = 0; j < instruction->n_inputs; j++)
      choices[instruction->inputs[j]].wanted |= 1U << lane_taken(pass, instruction, choices[i].lane, j);
  }
  GArray *code = g_array_new(FALSE, FALSE, sizeof(GpuflowInstruction));
  for (guint i = 0; i < pass->instructions->len; i++) append(code, pass, i, choices);
  return code;
}
