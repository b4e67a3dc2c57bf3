/* Turns the calls of an operation's `build` into a program. */
#include <string.h>

#include "base/numbers.h"
#include "engine/program.h"

struct GpuflowBuilder {
  const GpuflowOperation *operation;
  GArray *const *values;
  GpuflowProgram *program;
  gboolean wide;
};

const GpuflowLayout *gpuflow_builder_layout(GpuflowBuilder *builder) { return &builder->program->input; }

double gpuflow_builder_number(GpuflowBuilder *builder, guint parameter) {
  return g_array_index(builder->values[parameter], double, 0);
}

gboolean gpuflow_builder_numbers(GpuflowBuilder *builder, guint parameter, const double **numbers,
                                 GError **error) {
  const GArray *list = builder->values[parameter];
  guint channels = builder->program->input.channels;
  *numbers = list->len ? &g_array_index(list, double, 0) : NULL;
  if (list->len == 0 || list->len == channels) return TRUE;
  g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
              "\"%s\" needs one number for each channel, alpha aside: the stream has %u, and it has %u",
              builder->operation->parameters[parameter].name, channels, list->len);
  return FALSE;
}

static GpuflowValue append(GpuflowBuilder *builder, const GpuflowInstruction *instruction) {
  return gpuflow_instruction_append(builder->program->instructions, instruction);
}

/* An instruction with the size and precision of `value`. */
static GpuflowInstruction like(GpuflowBuilder *builder, GpuflowOpcode opcode, GpuflowValue value) {
  const GpuflowInstruction *model = gpuflow_instruction_at(builder->program->instructions, value);
  return (GpuflowInstruction){
      .opcode = opcode, .wide = model->wide, .x_shift = model->x_shift, .y_shift = model->y_shift};
}

static GpuflowConstant real_constant(GpuflowBuilder *builder, double number) {
  GpuflowConstant constant = {.f64 = number};
  if (!builder->wide) constant.f32 = (float)number;
  return constant;
}

static guint32 add_constant(GpuflowBuilder *builder, GpuflowConstant constant) {
  g_array_append_val(builder->program->constants, constant);
  return builder->program->constants->len - 1;
}

static void add_list(GpuflowBuilder *builder, guint32 link, const double *by_channel) {
  GpuflowProgram *program = builder->program;
  const GpuflowFormat *format = &program->input.format;
  gboolean is_mosaic = format->weave == GPUFLOW_WEAVE_MOSAIC;
  GpuflowList list = {link, program->list_data->len};
  g_array_append_val(program->lists, list);
  for (guint i = 0; i < (is_mosaic ? 4 : program->input.channels); i++) {
    GpuflowConstant entry = real_constant(builder, by_channel[is_mosaic ? format->mosaic[i] : i]);
    g_byte_array_append(program->list_data, (const guint8 *)&entry, builder->wide ? 8 : 4);
  }
  g_byte_array_set_size(program->list_data, gpuflow_round_up(program->list_data->len, 8));
}

GpuflowValue gpuflow_builder_input(GpuflowBuilder *builder, guint component) { return component; }

GpuflowValue gpuflow_builder_constant(GpuflowBuilder *builder, guint component, double number,
                                      const double *by_channel) {
  GpuflowInstruction instruction = like(builder, GPUFLOW_CONSTANT, component);
  instruction.woven = builder->program->input.format.weave != GPUFLOW_WEAVE_NONE;
  instruction.constant =
      add_constant(builder, real_constant(builder, by_channel ? by_channel[component] : number));
  if (instruction.woven) {
    guint32 link = add_constant(builder, (GpuflowConstant){.integer = 0});
    if (by_channel) add_list(builder, link, by_channel);
  }
  return append(builder, &instruction);
}

static void add_memo(GpuflowBuilder *builder, GpuflowInstruction *instruction, GpuflowStateType type) {
  GpuflowType real_type = builder->wide ? GPUFLOW_F64 : GPUFLOW_F32;
  instruction->remembers = TRUE;
  instruction->memo = builder->program->n_memos++;
  instruction->memo_type = type == GPUFLOW_STATE_REAL ? real_type : builder->program->input.format.type;
}

GpuflowValue gpuflow_builder_before(GpuflowBuilder *builder, GpuflowValue value) {
  GpuflowInstruction instruction = like(builder, GPUFLOW_BEFORE, value);
  instruction.inputs[instruction.n_inputs++] = value;
  if (builder->program->input.format.kind == GPUFLOW_SIGNAL)
    add_memo(builder, &instruction, GPUFLOW_STATE_REAL);
  builder->program->gathers = TRUE;
  return append(builder, &instruction);
}

GpuflowValue gpuflow_builder_is_first(GpuflowBuilder *builder) {
  return append(builder, &(GpuflowInstruction){.opcode = GPUFLOW_IS_FIRST, .wide = builder->wide});
}

GpuflowValue gpuflow_builder_apply(GpuflowBuilder *builder, const GpuflowCall *call) {
  GpuflowProgram *program = builder->program;
  const GpuflowFormat *format = &program->input.format;
  GpuflowInstruction instruction = like(builder, GPUFLOW_APPLY, call->inputs[0]);
  instruction.formula = call->formula;
  instruction.n_inputs = call->formula->n_inputs;
  memcpy(instruction.inputs, call->inputs, instruction.n_inputs * sizeof(GpuflowValue));
  if (call->rounds && !gpuflow_type_is_float(format->type)) {
    instruction.rounds = TRUE;
    instruction.low = gpuflow_format_lowest(format);
    instruction.high = gpuflow_format_highest(format);
  }
  instruction.constant = program->constants->len;
  for (guint i = 0; i < call->formula->n_constants; i++)
    add_constant(builder, real_constant(builder, call->constants[i]));
  instruction.optional = call->optional != FALSE;
  if (call->optional) add_constant(builder, (GpuflowConstant){.integer = call->skipped});
  if (call->formula->has_state) {
    add_memo(builder, &instruction, call->state_type);
    program->keeps_places = TRUE;
    if (call->optional && call->skipped)
      program->skipped_memos |= G_GUINT64_CONSTANT(1) << instruction.memo % 64;
  }
  return append(builder, &instruction);
}

void gpuflow_builder_output(GpuflowBuilder *builder, guint component, GpuflowValue value) {
  GpuflowInstruction cast = like(builder, GPUFLOW_CAST, value);
  if (cast.wide != gpuflow_type_is_wide(builder->program->output.format.type)) {
    cast.wide = !cast.wide;
    cast.inputs[cast.n_inputs++] = value;
    value = append(builder, &cast);
  }
  builder->program->outputs[component] = value;
}

static void take_digest(GpuflowProgram *program) {
  g_autoptr(GChecksum) checksum =
      g_checksum_new(G_CHECKSUM_MD5); /* of gpuflow's own structures, never a user's */
  const GArray *instructions = program->instructions;
  g_checksum_update(checksum, (const guchar *)instructions->data,
                    (gssize)(instructions->len * sizeof(GpuflowInstruction)));
  g_checksum_update(checksum, (const guchar *)program->outputs, sizeof program->outputs);
  g_checksum_update(checksum, (const guchar *)&program->output.format, sizeof program->output.format);
  gsize size = sizeof program->digest;
  g_checksum_get_digest(checksum, program->digest, &size);
}

GpuflowProgram *gpuflow_program_build(const GpuflowOperation *operation, GArray *const *values,
                                      const GpuflowLayout *input, GError **error) {
  GpuflowLayout output = operation->result == GPUFLOW_RESULT_MASK ? gpuflow_layout_mask(input) : *input;
  if (!gpuflow_layout_check(&output, error)) return NULL;
  g_autoptr(GpuflowProgram) program = gpuflow_program_new(input, &output);
  GpuflowBuilder builder = {operation, values, program, gpuflow_type_is_wide(input->format.type)};
  for (guint i = 0; i < input->format.n_components; i++) {
    GpuflowInstruction load = gpuflow_instruction_load(&input->format, i);
    program->outputs[i] = append(&builder, &load);
  }
  if (!operation->build(&builder, error)) return NULL;
  if (program->n_memos > 64) {
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_LIMIT, "\"%s\" keeps %u states, past the limit of 64",
                operation->name, program->n_memos);
    return NULL;
  }

  program->changes_nothing = gpuflow_layout_equal(input, &output) && !program->n_memos;
  for (guint i = 0; i < output.format.n_components; i++) program->changes_nothing &= program->outputs[i] == i;
  take_digest(program);
  return g_steal_pointer(&program);
}
