/* Runs an operation's `build`, and gives it its parameters. */
#include <string.h>

#include "base/file.h"
#include "engine/builder.h"

gboolean gpuflow_builder_require(GpuflowBuilder *builder, gboolean is_kept, const char *rule) {
  if (!is_kept && !builder->misuse) builder->misuse = rule;
  return is_kept;
}

guint gpuflow_builder_stage(GpuflowBuilder *builder) { return builder->stage; }

void gpuflow_builder_then(GpuflowBuilder *builder, GpuflowThen then) {
  gpuflow_builder_require(builder, builder->stage || !builder->program->has_operand,
                          "has stages and an operand");
  builder->has_next = gpuflow_builder_require(builder, builder->stage < 64, "has more than 64 stages");
  builder->then = then;
}

const GpuflowLayout *gpuflow_builder_layout(GpuflowBuilder *builder) { return &builder->program->input; }

gboolean gpuflow_builder_has_fields(GpuflowBuilder *builder) {
  builder->program->heeds_fields = TRUE;
  return builder->has_fields;
}

const GpuflowLayout *gpuflow_builder_wanted(GpuflowBuilder *builder) { return builder->wanted; }

const GpuflowLayout *gpuflow_builder_operand_layout(GpuflowBuilder *builder) {
  return builder->program->has_operand ? &builder->program->operand : NULL;
}

static GpuflowSetting *setting_of(GpuflowBuilder *builder, guint parameter) {
  gboolean exists = parameter < builder->operation->n_parameters;
  return gpuflow_builder_require(builder, exists, "read a parameter that it does not have")
             ? &builder->settings[parameter]
             : NULL;
}

double gpuflow_builder_number(GpuflowBuilder *builder, guint parameter) {
  const GpuflowSetting *setting = setting_of(builder, parameter);
  return setting && setting->numbers->len ? g_array_index(setting->numbers, double, 0) : 0;
}

gboolean gpuflow_builder_numbers(GpuflowBuilder *builder, guint parameter, const double **numbers,
                                 GError **error) {
  const GpuflowSetting *setting = setting_of(builder, parameter);
  guint count = setting && !builder->is_trial ? setting->numbers->len : 0,
        channels = builder->program->input.channels;
  *numbers = count ? &g_array_index(setting->numbers, double, 0) : NULL;
  if (count == 0 || count == channels) return TRUE;
  g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
              "\"%s\" needs one number for each channel, alpha aside: the stream has %u, and it has %u",
              builder->operation->parameters[parameter].name, channels, count);
  return FALSE;
}

const double *gpuflow_builder_list(GpuflowBuilder *builder, guint parameter, guint *count) {
  const GpuflowSetting *setting = setting_of(builder, parameter);
  *count = setting ? setting->numbers->len : 0;
  return *count ? &g_array_index(setting->numbers, double, 0) : NULL;
}

const char *gpuflow_builder_text(GpuflowBuilder *builder, guint parameter) {
  const GpuflowSetting *setting = setting_of(builder, parameter);
  return setting ? setting->text : NULL;
}

GBytes *gpuflow_builder_file(GpuflowBuilder *builder, guint parameter, GError **error) {
  GpuflowSetting *setting = setting_of(builder, parameter);
  if (setting && setting->file) return setting->file;
  const char *path = setting && setting->text ? setting->text : "";
  char *contents;
  gsize size;
  if (!gpuflow_read_file(path, &contents, &size, error) || !setting) return NULL;
  return setting->file = g_bytes_new_take(contents, size);
}

static void take_digest(GpuflowProgram *program) {
  g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);
  const GArray *instructions = program->instructions;
  g_checksum_update(checksum, (const guchar *)instructions->data,
                    (gssize)(instructions->len * sizeof(GpuflowInstruction)));
  g_checksum_update(checksum, (const guchar *)program->outputs, sizeof program->outputs);
  g_checksum_update(checksum, (const guchar *)&program->output.format, sizeof program->output.format);
  g_checksum_update(checksum, (const guchar *)&program->operand.format, sizeof program->operand.format);
  g_checksum_update(checksum, (const guchar *)&program->is_part, sizeof program->is_part);
  if (program->source) {
    g_checksum_update(checksum, (const guchar *)program->function, (gssize)strlen(program->function) + 1);
    g_checksum_update(checksum, (const guchar *)program->source, -1);
  }
  const gboolean flags[] = {program->keeps_places, program->tallies->len > 0};
  g_checksum_update(checksum, (const guchar *)flags, sizeof flags);
  if (program->phases)
    g_checksum_update(checksum, (const guchar *)program->phases->pdata,
                      (gssize)(program->phases->len * sizeof(gpointer)));
  gsize size = sizeof program->digest;
  g_checksum_get_digest(checksum, program->digest, &size);
}

static gboolean finish_stage(GpuflowBuilder *builder, GError **error) {
  GpuflowProgram *program = builder->program;
  gpuflow_builder_require(builder, program->n_memos <= 64, "keeps more than 64 states");
  gpuflow_builder_require(builder, !program->phases || program->phases->len, "made a routine with no phase");
  gpuflow_builder_require(builder, !builder->unset, "left a component of its result unset");
  if (builder->misuse) {
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "The operation \"%s\" has a bug: it %s",
                builder->operation->name, builder->misuse);
    return FALSE;
  }
  program->changes_nothing = gpuflow_layout_equal(&program->input, &program->output) && !program->n_memos &&
                             !gpuflow_program_is_opaque(program) && !program->tallies->len;
  for (guint i = 0; i < program->output.format.n_components; i++)
    program->changes_nothing &= program->outputs[i] == i;
  take_digest(program);
  return gpuflow_layout_check(&program->output, error);
}

static void clear_builder(GpuflowBuilder *builder) {
  if (builder->free_notes) builder->free_notes(builder->notes);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GpuflowBuilder, clear_builder)

/* The stage that `next` names, and those after it. */
static GpuflowProgram *build_stages(GpuflowBuilder next, const GpuflowLayout *input,
                                    const GpuflowLayout *operand, GError **error) {
  g_auto(GpuflowBuilder) builder = next;
  g_autoptr(GpuflowProgram) program = builder.program = gpuflow_program_new(input);
  builder.wide =
      gpuflow_type_is_wide(input->format.type) || (operand && gpuflow_type_is_wide(operand->format.type));
  program->name = builder.operation->name;
  program->has_operand = operand != NULL;
  program->from_input = operand && builder.stage;
  if (operand) program->operand = *operand;
  for (guint i = 0; i < input->format.n_components; i++) {
    GpuflowInstruction load = gpuflow_instruction_load(&input->format, i);
    program->outputs[i] = gpuflow_instruction_append(program->instructions, &load);
  }
  if (!builder.operation->build(&builder, error)) return NULL;

  const GpuflowLayout mask = gpuflow_layout_mask(builder.step_input), *output = &program->output;
  gboolean is_mask = gpuflow_layout_equal(output, &mask), goes_back = builder.then == GPUFLOW_THEN_INPUT;
  gpuflow_builder_require(&builder, is_mask || program->routine.n_figures || !goes_back,
                          "made an operand of what is not a mask");
  if (!builder.has_next && !builder.operation->choose_result &&
      builder.operation->result <= GPUFLOW_RESULT_MASK)
    gpuflow_builder_require(&builder,
                            builder.operation->result == GPUFLOW_RESULT_MASK
                                ? is_mask
                                : gpuflow_layout_equal(output, builder.step_input),
                            "gave another result than its descriptor says");
  if (!finish_stage(&builder, error)) return NULL;
  next.stage++, next.notes = builder.notes;
  if (builder.has_next && !(program->next = build_stages(next, goes_back ? builder.step_input : output,
                                                         goes_back ? output : NULL, error)))
    return NULL;
  if (program->next) program->heeds_fields |= program->next->heeds_fields;
  return g_steal_pointer(&program);
}

GpuflowProgram *gpuflow_program_build(const GpuflowOrder *order, const GpuflowLayout *input,
                                      const GpuflowLayout *operand, GError **error) {
  const GpuflowOperation *operation = order->operation;
  const GpuflowLayout *wanted = order->wanted;
  if (operand && !operation->takes_operand) {
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "\"%s\" takes no operand", operation->name);
    return NULL;
  }
  if ((operand && !gpuflow_operand_check(input, operand, error)) ||
      (wanted && !gpuflow_layout_check(wanted, error)))
    return NULL;
  return build_stages(
      (GpuflowBuilder){operation, order->settings, .is_trial = order->is_trial,
                       .has_fields = order->has_fields, .step_input = input, .wanted = wanted},
      input, operand, error);
}
