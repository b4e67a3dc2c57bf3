#pragma once

#include "engine/program.h"

struct GpuflowBuilder {
  const GpuflowOperation *operation;
  GpuflowSetting *settings;
  GpuflowProgram *program;
  gboolean wide, is_trial, has_fields;
  guint stage;
  gboolean has_next;
  GpuflowThen then;
  const GpuflowLayout *step_input, *wanted;
  guint unset;               /* a bit for each component of a converted result that has yet to be set */
  const char *misuse;        /* the first rule that the operation has broken */
  gpointer notes;            /* what one stage leaves for the later ones */
  GDestroyNotify free_notes; /* set by that stage alone */
  GpuflowValue
      inputs[GPUFLOW_MAX_COMPONENTS]; /* in the arithmetic's precision, where that is not their own; or 0 */
};

/* Returns `is_kept`, and notes the rule if it is not. */
gboolean gpuflow_builder_require(GpuflowBuilder *builder, gboolean is_kept, const char *rule);

static inline GpuflowValue gpuflow_builder_append(GpuflowBuilder *builder,
                                                  const GpuflowInstruction *instruction) {
  return gpuflow_instruction_append(builder->program->instructions, instruction);
}

/* An instruction with the size of `value`. */
GpuflowInstruction gpuflow_builder_like(GpuflowBuilder *builder, GpuflowOpcode opcode, GpuflowValue value);

/* The value in double, or in float. */
GpuflowValue gpuflow_builder_cast(GpuflowBuilder *builder, GpuflowValue value, gboolean wide);

/* A number in the arithmetic's precision. */
GpuflowConstant gpuflow_builder_real(GpuflowBuilder *builder, double number);

void gpuflow_builder_add_memo(GpuflowBuilder *builder, GpuflowInstruction *instruction,
                              GpuflowStateType type);
