#include "engine/program.h"

#include <string.h>

static void clear_state(gpointer data) {
  GpuflowState *state = data;
  for (guint i = 0; i < state->n_memos; i++) {
    g_clear_pointer(&state->memos[i].block, gpuflow_block_unref);
    g_clear_pointer(&state->memos[i].spare, gpuflow_block_unref);
  }
}

static void clear_program(gpointer data) {
  GpuflowProgram *program = data;
  g_array_unref(program->instructions);
  g_array_unref(program->constants);
  g_array_unref(program->lists);
  g_byte_array_unref(program->list_data);
  if (program->state) g_atomic_rc_box_release_full(program->state, clear_state);
}

GpuflowProgram *gpuflow_program_new(const GpuflowLayout *input, const GpuflowLayout *output) {
  GpuflowProgram *program = g_atomic_rc_box_new0(GpuflowProgram);
  program->input = *input;
  program->output = *output;
  program->instructions = g_array_new(FALSE, FALSE, sizeof(GpuflowInstruction));
  program->constants = g_array_new(FALSE, FALSE, sizeof(GpuflowConstant));
  program->lists = g_array_new(FALSE, FALSE, sizeof(GpuflowList));
  program->list_data = g_byte_array_new();
  return program;
}

GpuflowProgram *gpuflow_program_ref(GpuflowProgram *program) { return g_atomic_rc_box_acquire(program); }

void gpuflow_program_unref(GpuflowProgram *program) { g_atomic_rc_box_release_full(program, clear_program); }

gboolean gpuflow_program_takes(const GpuflowProgram *program, const GpuflowLayout *input) {
  GpuflowLayout layout = *input;
  if (layout.format.kind == GPUFLOW_SIGNAL) layout.width = program->input.width;
  return gpuflow_layout_equal(&layout, &program->input);
}

GpuflowLayout gpuflow_program_result(const GpuflowProgram *program, const GpuflowLayout *input) {
  GpuflowLayout layout = program->output;
  if (layout.format.kind == GPUFLOW_SIGNAL) layout.width = input->width;
  return layout;
}

void gpuflow_program_inherit(GpuflowProgram *program, const GpuflowProgram *earlier) {
  if (!program->n_memos) return;
  if (earlier && gpuflow_program_takes(earlier, &program->input) &&
      memcmp(earlier->digest, program->digest, sizeof program->digest) == 0) {
    program->state = g_atomic_rc_box_acquire(earlier->state);
    return;
  }
  program->state = g_atomic_rc_box_alloc0(sizeof(GpuflowState) + program->n_memos * sizeof(GpuflowStateMemo));
  program->state->n_memos = program->n_memos;
}

GpuflowInstruction gpuflow_instruction_load(const GpuflowFormat *format, guint component) {
  return (GpuflowInstruction){
      .opcode = GPUFLOW_LOAD,
      .component = component,
      .wide = gpuflow_type_is_wide(format->type),
      .x_shift = format->components[component].x_shift,
      .y_shift = format->components[component].y_shift,
  };
}
