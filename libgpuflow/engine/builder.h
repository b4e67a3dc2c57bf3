#pragma once

#include "engine/program.h"

struct GpuflowBuilder {
  const GpuflowOperation *operation;
  GpuflowSetting *settings;
  GpuflowProgram *program;
  gboolean wide, is_trial;
  guint stage;
  gboolean has_next;
  GpuflowThen then;
  const GpuflowLayout *step_input;
  const char *misuse; /* the first rule that the operation has broken */
  GpuflowValue
      inputs[GPUFLOW_MAX_COMPONENTS]; /* in the arithmetic's precision, where that is not their own; or 0 */
};

/* Returns `is_kept`, and notes the rule if it is not. */
gboolean gpuflow_builder_require(GpuflowBuilder *builder, gboolean is_kept, const char *rule);
