/* Turns the calls of an operation's `build` into instructions. */
#include "engine/builder.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "kernels/tally.h"

static const GpuflowInstruction *source_of(GpuflowBuilder *builder, GpuflowValue value) {
  const GArray *instructions = builder->program->instructions;
  gboolean exists =
      gpuflow_builder_require(builder, value < instructions->len, "used a value that it was not given");
  return gpuflow_instruction_at(instructions, exists ? value : 0);
}

/* Component i is value i. */
static GpuflowValue check_component(GpuflowBuilder *builder, guint component) {
  gboolean exists = component < builder->program->input.format.n_components;
  return gpuflow_builder_require(builder, exists, "named a component that the layout does not have")
             ? component
             : 0;
}

GpuflowInstruction gpuflow_builder_like(GpuflowBuilder *builder, GpuflowOpcode opcode, GpuflowValue value) {
  const GpuflowInstruction *model = source_of(builder, value);
  const GpuflowFormat *format = &builder->program->input.format;
  GpuflowInstruction instruction = {
      .opcode = opcode, .wide = builder->wide, .x_shift = model->x_shift, .y_shift = model->y_shift};
  if (opcode == GPUFLOW_WINDOW || opcode == GPUFLOW_AROUND || opcode == GPUFLOW_TALLY)
    instruction.sample_type = value < format->n_components && !builder->wide ? format->type : GPUFLOW_F64;
  return instruction;
}

static gboolean has_size_of(const GpuflowInstruction *a, const GpuflowInstruction *b) {
  return a->x_shift == b->x_shift && a->y_shift == b->y_shift;
}

GpuflowValue gpuflow_builder_cast(GpuflowBuilder *builder, GpuflowValue value, gboolean wide) {
  if (source_of(builder, value)->wide == wide) return value;
  GpuflowInstruction cast = gpuflow_builder_like(builder, GPUFLOW_CAST, value);
  cast.wide = wide;
  cast.inputs[cast.n_inputs++] = value;
  return gpuflow_builder_append(builder, &cast);
}

GpuflowConstant gpuflow_builder_real(GpuflowBuilder *builder, double number) {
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
    GpuflowConstant entry = gpuflow_builder_real(builder, by_channel[is_mosaic ? format->mosaic[i] : i]);
    g_byte_array_append(program->list_data, (const guint8 *)&entry, builder->wide ? 8 : 4);
  }
  g_byte_array_set_size(program->list_data, gpuflow_round_up(program->list_data->len, 8));
}

void gpuflow_builder_widen(GpuflowBuilder *builder) {
  const GpuflowProgram *program = builder->program;
  gpuflow_builder_require(builder, program->instructions->len == program->input.format.n_components,
                          "widened too late");
  builder->wide = TRUE;
}

void gpuflow_builder_convert(GpuflowBuilder *builder, const GpuflowLayout *like) {
  GpuflowProgram *program = builder->program;
  gpuflow_builder_require(builder, program->instructions->len == program->input.format.n_components,
                          "converted too late");
  program->output.format = like->format;
  program->output.channels = like->channels;
  GpuflowLayout before = gpuflow_layout_mask(&program->input), after = gpuflow_layout_mask(&program->output);
  gpuflow_builder_require(builder,
                          like->format.kind == program->input.format.kind && before.width == after.width &&
                              before.height == after.height && before.channels == after.channels &&
                              before.format.weave == after.format.weave,
                          "converted to another grid");
  builder->unset = (1U << MIN(like->format.n_components, GPUFLOW_MAX_COMPONENTS)) - 1;
  builder->wide |= gpuflow_type_is_wide(like->format.type);
}

GpuflowValue gpuflow_builder_input(GpuflowBuilder *builder, guint component) {
  component = check_component(builder, component);
  if (!builder->inputs[component])
    builder->inputs[component] = gpuflow_builder_cast(builder, component, builder->wide);
  return builder->inputs[component];
}

GpuflowValue gpuflow_builder_operand(GpuflowBuilder *builder, guint component, gboolean from_first) {
  const GpuflowLayout *input = &builder->program->input, *operand = &builder->program->operand;
  if (!gpuflow_builder_require(builder, builder->program->has_operand, "read an operand that is not there"))
    return 0;
  GpuflowInstruction place = gpuflow_builder_like(builder, GPUFLOW_PICK, check_component(builder, component));
  gboolean is_single = gpuflow_operand_is_single(operand);
  guint theirs = is_single || from_first ? 0 : MIN(component, operand->format.n_components - 1U);
  GpuflowInstruction load = gpuflow_instruction_load(&operand->format, theirs);
  gboolean is_woven =
      input->format.weave == GPUFLOW_WEAVE_INTERLEAVED || input->format.weave == GPUFLOW_WEAVE_STACKED;
  if (!has_size_of(&load, &place) ||
      (is_woven && operand->format.weave != input->format.weave && !builder->program->from_input)) {
    load.opcode = GPUFLOW_PICK;
    load.x_shift = place.x_shift;
    load.y_shift = place.y_shift;
  }
  load.from_operand = TRUE;
  return gpuflow_builder_cast(builder, gpuflow_builder_append(builder, &load), builder->wide);
}

GpuflowValue gpuflow_builder_coordinate(GpuflowBuilder *builder, guint component, gboolean is_row) {
  GpuflowProgram *program = builder->program;
  GpuflowInstruction instruction = gpuflow_builder_like(builder, is_row ? GPUFLOW_ROW : GPUFLOW_COLUMN,
                                                        check_component(builder, component));
  if (!is_row && program->position < 0)
    program->position = (gint)add_constant(builder, (GpuflowConstant){.integer = 0});
  if (!is_row) instruction.constant = program->position;
  return gpuflow_builder_append(builder, &instruction);
}

GpuflowValue gpuflow_builder_constant(GpuflowBuilder *builder, guint component, double number,
                                      const double *by_channel) {
  const GpuflowLayout *layout = &builder->program->input;
  GpuflowInstruction instruction =
      gpuflow_builder_like(builder, GPUFLOW_CONSTANT, check_component(builder, component));
  if (by_channel && component < layout->channels) number = by_channel[component];
  instruction.woven = layout->format.weave != GPUFLOW_WEAVE_NONE;
  instruction.constant = add_constant(builder, gpuflow_builder_real(builder, number));
  if (instruction.woven) {
    guint32 link = add_constant(builder, (GpuflowConstant){.integer = 0});
    if (by_channel) add_list(builder, link, by_channel);
  }
  return gpuflow_builder_append(builder, &instruction);
}

GpuflowValue gpuflow_builder_uniform(GpuflowBuilder *builder, guint component, double number) {
  GpuflowInstruction instruction =
      gpuflow_builder_like(builder, GPUFLOW_CONSTANT, check_component(builder, component));
  instruction.constant = add_constant(builder, gpuflow_builder_real(builder, number));
  return gpuflow_builder_append(builder, &instruction);
}

void gpuflow_builder_add_memo(GpuflowBuilder *builder, GpuflowInstruction *instruction,
                              GpuflowStateType type) {
  GpuflowType sample_type = builder->program->input.format.type,
              real_type = builder->wide ? GPUFLOW_F64 : GPUFLOW_F32;
  instruction->remembers = TRUE;
  instruction->memo = builder->program->n_memos++;
  instruction->memo_type = type == GPUFLOW_STATE_SAMPLE && gpuflow_type_is_wide(sample_type) == builder->wide
                               ? sample_type
                               : real_type;
}

void gpuflow_builder_tally(GpuflowBuilder *builder, GpuflowValue value, guint n_bins, double low,
                           double high) {
  GpuflowProgram *program = builder->program;
  const GpuflowLayout *layout = &program->input;
  GpuflowInstruction instruction = gpuflow_builder_like(builder, GPUFLOW_TALLY, value);
  gpuflow_builder_require(builder, builder->operation->reports == GPUFLOW_REPORTS_SUMMARIES,
                          "made a tally, but reports no summaries");
  gpuflow_builder_require(builder, !n_bins || (n_bins <= 65536 && low < high && isfinite(high - low)),
                          "asked for impossible bins");
  if (builder->misuse) return;
  instruction.inputs[instruction.n_inputs++] = gpuflow_builder_cast(builder, value, builder->wide);
  instruction.woven = layout->format.weave != GPUFLOW_WEAVE_NONE;
  instruction.is_small = value < layout->format.n_components && gpuflow_type_size(layout->format.type) == 1;
  instruction.constant = program->constants->len;
  GpuflowTallies tallies = {instruction.constant + GPUFLOW_TALLY_LINK,
                            instruction.woven ? layout->channels : 1, 1, n_bins, program->tallies_size};
  if (layout->format.weave == GPUFLOW_WEAVE_MOSAIC) tallies.count = 4;
  /* The host adds the copies up, which must stay cheap beside the samples' own work. */
  const guint64 room = MIN(layout->width * layout->height / 32, 32 << 10);
  while (tallies.n_copies < 64 && gpuflow_tally_size(n_bins) * tallies.count * tallies.n_copies * 2 <= room)
    tallies.n_copies *= 2;
  g_array_append_val(program->tallies, tallies);
  program->tallies_size += gpuflow_tally_size(n_bins) * tallies.count * tallies.n_copies;
  const GpuflowConstant constants[GPUFLOW_TALLY_CONSTANTS] = {
      [GPUFLOW_TALLY_COPIES].integer = tallies.n_copies,
      [GPUFLOW_TALLY_BINS].integer = n_bins,
      [GPUFLOW_TALLY_LOW].f64 = low,
      [GPUFLOW_TALLY_SPAN].f64 = high - low,
      [GPUFLOW_TALLY_SCALE].f64 =
          frexp(high - low, &(int){0}) == 0.5 && isnormal(n_bins / (high - low)) ? n_bins / (high - low) : 0};
  g_array_append_vals(program->constants, constants, GPUFLOW_TALLY_CONSTANTS);
  gpuflow_builder_append(builder, &instruction);
}

GpuflowValue gpuflow_builder_is_first(GpuflowBuilder *builder) {
  return gpuflow_builder_append(builder,
                                &(GpuflowInstruction){.opcode = GPUFLOW_IS_FIRST, .wide = builder->wide});
}

GpuflowValue gpuflow_builder_apply(GpuflowBuilder *builder, const GpuflowCall *call) {
  GpuflowProgram *program = builder->program;
  const GpuflowFormat *format = &program->output.format;
  const GpuflowFormula *formula = call->formula;
  gpuflow_builder_require(builder, formula && formula->loops[0], "applied no formula, or a window's");
  if (!formula) return 0;
  GpuflowInstruction instruction = gpuflow_builder_like(builder, GPUFLOW_APPLY, call->inputs[0]);
  instruction.formula = formula;
  for (guint i = 0; i < formula->n_inputs; i++) {
    GpuflowValue input = call->inputs[i];
    gpuflow_builder_require(builder, has_size_of(source_of(builder, input), &instruction),
                            "mixed values of different sizes");
    instruction.inputs[instruction.n_inputs++] = gpuflow_builder_cast(builder, input, builder->wide);
  }
  if (call->rounds && !gpuflow_type_is_float(format->type)) {
    instruction.rounds = TRUE;
    instruction.low = gpuflow_format_lowest(format);
    instruction.high = gpuflow_format_highest(format);
  }
  instruction.constant = program->constants->len;
  for (guint i = 0; i < formula->n_constants; i++)
    add_constant(builder, gpuflow_builder_real(builder, call->constants[i]));
  instruction.optional = call->optional != FALSE;
  if (call->optional) add_constant(builder, (GpuflowConstant){.integer = call->skipped});
  if (formula->has_state) {
    gpuflow_builder_add_memo(builder, &instruction, call->state_type);
    program->keeps_places = TRUE;
    if (call->optional && call->skipped)
      program->skipped_memos |= G_GUINT64_CONSTANT(1) << instruction.memo % 64;
  }
  return gpuflow_builder_append(builder, &instruction);
}

void gpuflow_builder_output(GpuflowBuilder *builder, guint component, GpuflowValue value) {
  const GpuflowFormat *format = &builder->program->output.format;
  if (!gpuflow_builder_require(builder, component < format->n_components,
                               "set a component that the result does not have"))
    return;
  GpuflowInstruction model = gpuflow_instruction_load(format, component);
  gpuflow_builder_require(builder, has_size_of(source_of(builder, value), &model),
                          "set a component to a value of another size");
  builder->program->outputs[component] = gpuflow_builder_cast(builder, value, model.wide);
  builder->unset &= ~(1U << component);
}

void gpuflow_builder_fill(GpuflowBuilder *builder, guint component, double number) {
  const GpuflowComponent *model =
      &builder->program->output.format.components[component % GPUFLOW_MAX_COMPONENTS];
  GpuflowInstruction constant = {.opcode = GPUFLOW_CONSTANT,
                                 .wide = builder->wide,
                                 .x_shift = model->x_shift,
                                 .y_shift = model->y_shift,
                                 .constant = add_constant(builder, gpuflow_builder_real(builder, number))};
  gpuflow_builder_output(builder, component, gpuflow_builder_append(builder, &constant));
}

void gpuflow_builder_map(GpuflowBuilder *builder, const GpuflowCall *call) {
  const GpuflowFormat *format = &builder->program->input.format;
  GpuflowCall each = *call;
  for (guint i = 0; i < format->n_components; i++) {
    if (format->components[i].role == GPUFLOW_ROLE_ALPHA) continue;
    each.inputs[0] = gpuflow_builder_input(builder, i);
    gpuflow_builder_output(builder, i, gpuflow_builder_apply(builder, &each));
  }
}
