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

/* `values` gets the components that the pass reads. */
static void begin_pass(GpuflowPlan *plan, guint node, const GpuflowFormat *format, GpuflowValue *values) {
  GpuflowPass *pass = add_pass(plan, node);
  for (guint i = 0; i < format->n_components; i++) {
    GpuflowInstruction load = gpuflow_instruction_load(format, i);
    load.port = add_port(pass, &(GpuflowPassPort){(gint)node - 1, format->components[i].plane, *format});
    values[i] = gpuflow_instruction_append(pass->instructions, &load);
  }
}

/* Turns `values` from the program's inputs into its outputs. */
static void inline_program(GpuflowPass *pass, guint node, const GpuflowProgram *program,
                           GpuflowValue *values) {
  g_autofree GpuflowValue *renamed = g_new(GpuflowValue, program->instructions->len);
  for (guint i = 0; i < program->instructions->len; i++) {
    GpuflowInstruction instruction = *gpuflow_instruction_at(program->instructions, i);
    const GpuflowFormat *operand = &program->operand.format;
    if (instruction.from_operand) {
      instruction.port =
          add_port(pass, &(GpuflowPassPort){(gint)node, operand->components[instruction.component].plane,
                                            *operand, TRUE, instruction.opcode == GPUFLOW_PICK});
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

/* The pass before a user's kernel writes both its input and, as a copy of that, its output. */
static void add_user_kernel(GpuflowPlan *plan, guint node, const GpuflowProgram *program,
                            const GpuflowValue *values) {
  const GpuflowFormat *format = &program->input.format;
  add_stores(last_pass(plan), node - 1, format, values);
  add_stores(last_pass(plan), node, format, values);
  GpuflowPass *pass = add_pass(plan, node);
  pass->end_node = node + 1;
  pass->source = g_strdup(program->source);
  pass->function = g_strdup(program->function);
  pass->n_constants = program->constants->len;
  for (guint i = 0; i < 2 * GPUFLOW_MAX_COMPONENTS; i++) {
    GpuflowPassPort port = {(gint)(node - 1 + i / GPUFLOW_MAX_COMPONENTS), i % GPUFLOW_MAX_COMPONENTS,
                            *format};
    g_array_append_val(pass->ports, port);
  }
}

static gboolean is_user_kernel(const GpuflowJob *job, guint node) {
  return job->nodes[node].program && job->nodes[node].program->source;
}

/* A gather computes its input again for each neighbour, which rules out a state or another gather before it.
 * With many neighbours, any step costs more that way than through memory. */
static gboolean needs_new_pass(const GpuflowJob *job, const GpuflowPass *pass, guint node) {
  const GpuflowProgram *program = job->nodes[node].program;
  const GpuflowProgram *last = job->nodes[node - 1].program;
  if (node - pass->first_node >= MAX_FUSED_STEPS) return TRUE;
  /* A pass has one idea of where the channels lie in its grid. */
  if (last && last->input.format.weave != last->output.format.weave &&
      last->input.format.weave != GPUFLOW_WEAVE_MOSAIC)
    return TRUE;
  for (guint i = pass->first_node; program && program->reach && i < node; i++) {
    const GpuflowProgram *earlier = job->nodes[i].program;
    if (earlier && (earlier->reach || earlier->keeps_places || program->reach > 1)) return TRUE;
  }
  return FALSE;
}

static void join_steps(GpuflowPlan *plan, const GpuflowJob *job, gboolean fuse) {
  GpuflowValue values[GPUFLOW_MAX_COMPONENTS] = {0};
  GpuflowFormat format = job->layout.format;
  begin_pass(plan, 0, &format, values);
  for (guint i = 0; i < job->n_nodes; i++) {
    const GpuflowProgram *program = job->nodes[i].program;
    if (is_user_kernel(job, i)) {
      add_user_kernel(plan, i, program, values);
      begin_pass(plan, i + 1, &format, values);
      continue;
    }
    GpuflowPass *pass = last_pass(plan);
    if (program) {
      inline_program(pass, i, program, values);
      format = program->output.format;
    }
    pass->end_node = i + 1;
    gboolean splits =
        i + 1 < job->n_nodes && !is_user_kernel(job, i + 1) && (!fuse || needs_new_pass(job, pass, i + 1));
    if (splits || job->nodes[i].is_held) add_stores(pass, i, &format, values);
    if (splits) begin_pass(plan, i + 1, &format, values);
  }
}

/* Keeps what a held result, a state, a tally or the next pass needs. Takes the planes that the next pass
 * reads, and returns those that this one does. */
static guint prune(GpuflowPlan *plan, GpuflowPass *pass, const GpuflowJob *job, guint wanted_planes) {
  g_autoptr(GArray) instructions = pass->instructions;
  g_autoptr(GArray) ports = pass->ports;
  g_autofree gboolean *is_needed = g_new(gboolean, instructions->len);
  for (guint i = 0; i < instructions->len; i++) {
    const GpuflowInstruction *instruction = gpuflow_instruction_at(instructions, i);
    const GpuflowPassPort *port = &g_array_index(ports, GpuflowPassPort, instruction->port);
    is_needed[i] = instruction->opcode != GPUFLOW_STORE
                       ? instruction->remembers || instruction->opcode == GPUFLOW_TALLY
                       : job->nodes[port->node].is_held || wanted_planes >> port->plane & 1;
  }
  gpuflow_instructions_mark_inputs(instructions, is_needed);

  pass->instructions = g_array_new(FALSE, FALSE, sizeof(GpuflowInstruction));
  pass->ports = g_array_new(FALSE, FALSE, sizeof(GpuflowPassPort));
  g_autofree GpuflowValue *renamed = g_new(GpuflowValue, instructions->len);
  guint read_planes = 0;
  for (guint i = 0; i < instructions->len; i++) {
    if (!is_needed[i]) continue;
    GpuflowInstruction instruction = *gpuflow_instruction_at(instructions, i);
    const GpuflowPassPort *port = &g_array_index(ports, GpuflowPassPort, instruction.port);
    for (guint j = 0; j < instruction.n_inputs; j++) instruction.inputs[j] = renamed[instruction.inputs[j]];
    if (instruction.opcode == GPUFLOW_LOAD && !port->is_operand) read_planes |= 1U << port->plane;
    if (instruction.opcode == GPUFLOW_STORE) plan->is_written[port->node] = TRUE;
    plan->has_tallies |= instruction.opcode == GPUFLOW_TALLY;
    if (instruction.opcode <= GPUFLOW_STORE) instruction.port = add_port(pass, port);
    renamed[i] = gpuflow_instruction_append(pass->instructions, &instruction);
    if (instruction.remembers)
      g_array_index(pass->memos, GpuflowPassMemo, instruction.memo).value = renamed[i];
  }
  return read_planes;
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
  g_free(pass->source);
  g_free(pass->function);
}

GpuflowPlan *gpuflow_plan_new(const GpuflowJob *job, gboolean fuse) {
  GpuflowPlan *plan = g_atomic_rc_box_new0(GpuflowPlan);
  plan->passes = g_array_new(FALSE, FALSE, sizeof(GpuflowPass));
  g_array_set_clear_func(plan->passes, clear_pass);
  plan->is_written = g_new0(gboolean, job->n_nodes);
  g_mutex_init(&plan->compile_lock);
  join_steps(plan, job, fuse);
  for (guint i = plan->passes->len; i-- > 0;) {
    GpuflowPass *pass = &g_array_index(plan->passes, GpuflowPass, i);
    if (pass->source)
      plan->input_planes = plan->input_planes || job->nodes[pass->first_node].is_held ? G_MAXUINT : 0;
    else
      plan->input_planes = prune(plan, pass, job, plan->input_planes);
    gboolean is_needed = pass->source ? plan->input_planes != 0 : pass->instructions->len > 0;
    plan->keeps_places |= pass->keeps_places;
    plan->has_user_kernel |= pass->source && is_needed;
    place_parts(pass);
    if (!is_needed) g_array_remove_index(plan->passes, i);
  }
  return plan;
}

static void clear_plan(gpointer data) {
  GpuflowPlan *plan = data;
  if (plan->code) plan->free_code(plan->code);
  g_array_unref(plan->passes);
  g_free(plan->is_written);
  g_mutex_clear(&plan->compile_lock);
}

GpuflowPlan *gpuflow_plan_ref(GpuflowPlan *plan) { return g_atomic_rc_box_acquire(plan); }

void gpuflow_plan_unref(GpuflowPlan *plan) { g_atomic_rc_box_release_full(plan, clear_plan); }

const GpuflowComponent *gpuflow_port_component(const GpuflowPassPort *port, guint input) {
  const GpuflowComponent *component = port->format.components;
  while (component->plane != port->plane || input-- > 0) component++;
  return component;
}
