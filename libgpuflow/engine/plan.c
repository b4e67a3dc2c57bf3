#include "engine/plan.h"

#include <string.h>

/* A longer kernel saves next to no memory traffic, and the time to compile it grows faster than its length.
 */
enum { MAX_FUSED_STEPS = 16 };

static GpuflowPass *last_pass(GpuflowPlan *plan) {
  return &g_array_index(plan->passes, GpuflowPass, plan->passes->len - 1);
}

static guint add_port(GpuflowPass *pass, const GpuflowPassPort *port) {
  for (guint i = 0; i < pass->ports->len; i++)
    if (memcmp(gpuflow_pass_port(pass, i), port, sizeof *port) == 0) return i;
  g_array_append_vals(pass->ports, port, 1);
  return pass->ports->len - 1;
}

static GpuflowPass *add_pass(GpuflowPlan *plan, guint node) {
  GpuflowPass pass = {
      .first_node = node,
      .end_node = node,
      .instructions = g_array_new(FALSE, FALSE, sizeof(GpuflowInstruction)),
      .ports = g_array_new(FALSE, FALSE, sizeof(GpuflowPassPort)),
      .memos = g_array_new(FALSE, FALSE, sizeof(GpuflowPassMemo)),
  };
  g_array_append_val(plan->passes, pass);
  return last_pass(plan);
}

/* `values` gets the components of the node's input, which the pass reads. */
static void begin_pass(GpuflowPlan *plan, const GpuflowJob *job, guint node, GpuflowValue *values) {
  GpuflowPass *pass = add_pass(plan, node);
  const gint input = job->nodes[node].input;
  const GpuflowFormat format = gpuflow_job_layout(job, input).format;
  for (guint i = 0; i < format.n_components; i++) {
    GpuflowInstruction load = gpuflow_instruction_load(&format, i);
    load.port = add_port(pass, &(GpuflowPassPort){input, format.components[i].plane, format});
    values[i] = gpuflow_instruction_append(pass->instructions, &load);
  }
}

/* Turns `values` from the program's inputs into its outputs. */
static void inline_program(GpuflowPass *pass, const GpuflowJob *job, guint node, GpuflowValue *values) {
  const GpuflowProgram *program = job->nodes[node].program;
  const gint operand_node = program->from_input ? job->nodes[node].inner_operand : (gint)node;
  g_autofree GpuflowValue *renamed = g_new(GpuflowValue, program->instructions->len);
  for (guint i = 0; i < program->instructions->len; i++) {
    GpuflowInstruction instruction = *gpuflow_instruction_at(program->instructions, i);
    const GpuflowFormat *operand = &program->operand.format;
    if (instruction.from_operand) {
      instruction.port = add_port(
          pass, &(GpuflowPassPort){operand_node, operand->components[instruction.component].plane, *operand,
                                   !program->from_input, instruction.opcode != GPUFLOW_LOAD});
    } else if (instruction.opcode == GPUFLOW_RESIZE) {
      const GpuflowFormat *input = &program->input.format;
      instruction.port = add_port(
          pass, &(GpuflowPassPort){job->nodes[node].input, input->components[instruction.component].plane,
                                   *input, .is_resized = TRUE});
    } else if (instruction.opcode == GPUFLOW_LOAD) {
      renamed[i] = values[instruction.component];
      continue;
    }
    for (guint j = 0; j < instruction.n_inputs; j++) instruction.inputs[j] = renamed[instruction.inputs[j]];
    instruction.constant += pass->n_constants;
    if (instruction.remembers) {
      GpuflowPassMemo memo = {.node = node, .memo = instruction.memo};
      instruction.memo = pass->memos->len;
      g_array_append_val(pass->memos, memo);
    }
    renamed[i] = gpuflow_instruction_append(pass->instructions, &instruction);
  }
  for (guint i = 0; i < program->output.format.n_components; i++) values[i] = renamed[program->outputs[i]];
  pass->n_constants += program->constants->len;
  pass->keeps_places |= program->keeps_places;
}

static void add_stores(GpuflowPass *pass, guint node, const GpuflowFormat *format,
                       const GpuflowValue *values) {
  for (guint plane = 0; plane < GPUFLOW_MAX_COMPONENTS; plane++) {
    GpuflowInstruction store = {.opcode = GPUFLOW_STORE, .wide = gpuflow_type_is_wide(format->type)};
    for (guint i = 0; i < format->n_components; i++) {
      if (format->components[i].plane != plane) continue;
      store.inputs[store.n_inputs++] = values[i];
      store.y_shift = format->components[i].y_shift;
    }
    if (!store.n_inputs) break;
    store.port = add_port(pass, &(GpuflowPassPort){(gint)node, plane, *format});
    gpuflow_instruction_append(pass->instructions, &store);
  }
}

static void add_opaque_pass(GpuflowPlan *plan, const GpuflowJob *job, guint node) {
  const GpuflowProgram *program = job->nodes[node].program;
  GpuflowPass *pass = add_pass(plan, node);
  pass->end_node = node + 1;
  pass->source = g_strdup(program->source);
  pass->function = g_strdup(program->function);
  pass->n_constants = program->constants->len;
  for (guint i = 0; i < 2 * GPUFLOW_MAX_COMPONENTS; i++) {
    GpuflowPassPort port = {i < GPUFLOW_MAX_COMPONENTS ? job->nodes[node].input : (gint)node,
                            i % GPUFLOW_MAX_COMPONENTS};
    g_array_append_val(pass->ports, port);
  }
  if (!program->phases) return;
  pass->phases = g_ptr_array_ref(program->phases);
  pass->keeps_places = program->keeps_places;
  g_array_append_vals(pass->memos, &(GpuflowPassMemo){node}, 1);
}

/* A gather computes its input again for each neighbour, which rules out a state or another gather before it.
 * With many neighbours, any step costs more that way than through memory. */
static gboolean needs_new_pass(const GpuflowJob *job, const GpuflowPass *pass, guint node) {
  const GpuflowProgram *program = job->nodes[node].program;
  const GpuflowProgram *last = job->nodes[node - 1].program;
  if (node - pass->first_node >= MAX_FUSED_STEPS || job->nodes[node].input != (gint)node - 1 ||
      gpuflow_program_is_opaque(last) || (program && program->placement.width))
    return TRUE;
  /* A pass has one idea of where the channels lie in its grid. */
  if (last && last->input.format.weave != last->output.format.weave &&
      last->input.format.weave != GPUFLOW_WEAVE_MOSAIC)
    return TRUE;
  /* A thread that goes from buffer to buffer can't add up many tiles first, and each channel is an atomic. */
  if (program && (program->keeps_places || pass->keeps_places) &&
      (gpuflow_instructions_tally_channels(program->instructions) ||
       gpuflow_instructions_tally_channels(pass->instructions)))
    return TRUE;
  for (guint i = pass->first_node; program && program->reach && i < node; i++) {
    const GpuflowProgram *earlier = job->nodes[i].program;
    if (earlier && (earlier->reach || earlier->keeps_places || program->reach > 1)) return TRUE;
  }
  return FALSE;
}

/* Every result is stored, until pruning finds out which are needed. */
static void join_steps(GpuflowPlan *plan, const GpuflowJob *job, gboolean fuse) {
  GpuflowValue values[GPUFLOW_MAX_COMPONENTS] = {0};
  for (guint i = 0; i < job->n_nodes; i++) {
    const GpuflowProgram *program = job->nodes[i].program;
    const GpuflowFormat format = gpuflow_job_layout(job, (gint)i).format;
    if (gpuflow_program_is_opaque(program)) {
      /* A user's kernel finds a copy of its input in its output. */
      if (program->source) add_stores(last_pass(plan), i, &format, values);
      add_opaque_pass(plan, job, i);
      continue;
    }
    if (i == 0 || !fuse || needs_new_pass(job, last_pass(plan), i)) begin_pass(plan, job, i, values);
    if (program) inline_program(last_pass(plan), job, i, values);
    add_stores(last_pass(plan), i, &format, values);
    last_pass(plan)->end_node = i + 1;
  }
}

/* Both of these take `wanted`, the planes of each node's result that are held or that a later pass reads, and
 * add those that this pass reads. They return whether it has anything to do. */

static gboolean prune_opaque(GpuflowPlan *plan, const GpuflowPass *pass, const GpuflowJob *job,
                             guint *wanted) {
  const GpuflowNode *node = &job->nodes[pass->first_node];
  if (pass->source && !wanted[pass->first_node]) return FALSE;
  wanted[node->input] = G_MAXUINT;
  if (pass->source) wanted[pass->first_node] = G_MAXUINT;
  plan->is_written[pass->first_node] = !node->program->routine.passes_on;
  plan->has_user_kernel |= pass->source != NULL;
  plan->has_routine |= pass->phases != NULL;
  plan->takes_turns |= pass->keeps_places;
  plan->has_tallies |= node->program->tallies->len > 0;
  return TRUE;
}

/* Keeps what a wanted result, a state or a tally needs. */
static gboolean prune(GpuflowPlan *plan, GpuflowPass *pass, guint *wanted) {
  g_autoptr(GArray) instructions = pass->instructions;
  g_autoptr(GArray) ports = pass->ports;
  g_autofree gboolean *is_needed = g_new(gboolean, instructions->len);
  for (guint i = 0; i < instructions->len; i++) {
    const GpuflowInstruction *instruction = gpuflow_instruction_at(instructions, i);
    const GpuflowPassPort *port =
        &g_array_index(ports, GpuflowPassPort, instruction->opcode == GPUFLOW_STORE ? instruction->port : 0);
    is_needed[i] = instruction->opcode != GPUFLOW_STORE
                       ? instruction->remembers || gpuflow_instruction_reports(instruction)
                       : (wanted[port->node] >> port->plane & 1) != 0;
  }
  gpuflow_instructions_mark_inputs(instructions, is_needed);

  pass->instructions = g_array_new(FALSE, FALSE, sizeof(GpuflowInstruction));
  pass->ports = g_array_new(FALSE, FALSE, sizeof(GpuflowPassPort));
  g_autofree GpuflowValue *renamed = g_new(GpuflowValue, instructions->len);
  for (guint i = 0; i < instructions->len; i++) {
    if (!is_needed[i]) continue;
    GpuflowInstruction instruction = *gpuflow_instruction_at(instructions, i);
    const GpuflowPassPort *port =
        &g_array_index(ports, GpuflowPassPort, instruction.opcode <= GPUFLOW_STORE ? instruction.port : 0);
    for (guint j = 0; j < instruction.n_inputs; j++) instruction.inputs[j] = renamed[instruction.inputs[j]];
    if (instruction.opcode < GPUFLOW_STORE && !port->is_operand) wanted[port->node] |= 1U << port->plane;
    if (instruction.opcode == GPUFLOW_STORE) plan->is_written[port->node] = TRUE;
    plan->has_tallies |= gpuflow_instruction_reports(&instruction);
    if (instruction.opcode <= GPUFLOW_STORE) instruction.port = add_port(pass, port);
    renamed[i] = gpuflow_instruction_append(pass->instructions, &instruction);
    if (instruction.remembers)
      g_array_index(pass->memos, GpuflowPassMemo, instruction.memo).value = renamed[i];
  }
  return pass->instructions->len > 0;
}

static void place_parts(GpuflowPass *pass) {
  pass->memos_offset = sizeof(GpuflowTask) + pass->ports->len * sizeof(GpuflowPort);
  pass->constants_offset = pass->memos_offset + pass->memos->len * sizeof(GpuflowMemo);
  pass->task_size = pass->constants_offset + pass->n_constants * sizeof(GpuflowConstant);
}

static void clear_pass(gpointer data) {
  GpuflowPass *pass = data;
  g_array_unref(pass->instructions);
  g_array_unref(pass->ports);
  g_array_unref(pass->memos);
  g_clear_pointer(&pass->phases, g_ptr_array_unref);
  g_free(pass->source);
  g_free(pass->function);
}

GpuflowPlan *gpuflow_plan_new(const GpuflowJob *job, gboolean fuse) {
  GpuflowPlan *plan = g_atomic_rc_box_new0(GpuflowPlan);
  plan->name = gpuflow_job_name_steps(job, 0, job->n_nodes);
  plan->passes = g_array_new(FALSE, FALSE, sizeof(GpuflowPass));
  g_array_set_clear_func(plan->passes, clear_pass);
  plan->is_written = g_new0(gboolean, job->n_nodes);
  g_mutex_init(&plan->compile_lock);
  join_steps(plan, job, fuse);
  g_autofree guint *from_input = g_new0(guint, job->n_nodes + 1);
  guint *wanted = from_input + 1;
  for (guint i = 0; i < job->n_nodes; i++) wanted[i] = job->nodes[i].is_held ? G_MAXUINT : 0;
  for (guint i = plan->passes->len; i-- > 0;) {
    GpuflowPass *pass = &g_array_index(plan->passes, GpuflowPass, i);
    gboolean is_needed =
        pass->source || pass->phases ? prune_opaque(plan, pass, job, wanted) : prune(plan, pass, wanted);
    plan->keeps_places |= pass->keeps_places;
    place_parts(pass);
    if (!is_needed) g_array_remove_index(plan->passes, i);
  }
  plan->input_planes = *from_input;
  return plan;
}

static void clear_plan(gpointer data) {
  GpuflowPlan *plan = data;
  if (plan->code) plan->free_code(plan->code);
  g_array_unref(plan->passes);
  g_free(plan->is_written);
  g_free(plan->name);
  g_mutex_clear(&plan->compile_lock);
}

GpuflowPlan *gpuflow_plan_ref(GpuflowPlan *plan) { return g_atomic_rc_box_acquire(plan); }

void gpuflow_plan_unref(GpuflowPlan *plan) { g_atomic_rc_box_release_full(plan, clear_plan); }

const GpuflowComponent *gpuflow_port_component(const GpuflowPassPort *port, guint input) {
  const GpuflowComponent *component = port->format.components;
  while (component->plane != port->plane || input-- > 0) component++;
  return component;
}
