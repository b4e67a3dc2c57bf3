#include "engine/program.h"

#include <string.h>

static void clear_state(gpointer data) {
  GpuflowState *state = data;
  for (guint i = 0; i < state->n_memos; i++) {
    g_clear_pointer(&state->memos[i].block, gpuflow_block_unref);
    g_clear_pointer(&state->memos[i].spare, gpuflow_block_unref);
  }
  for (guint i = 0; i < GPUFLOW_MAX_TAPES; i++) g_clear_pointer(&state->tapes[i].block, gpuflow_block_unref);
}

static void clear_program(gpointer data) {
  GpuflowProgram *program = data;
  g_array_unref(program->instructions);
  g_array_unref(program->constants);
  g_array_unref(program->lists);
  g_array_unref(program->tallies);
  g_clear_pointer(&program->phases, g_ptr_array_unref);
  g_clear_pointer(&program->grids, g_array_unref);
  g_clear_pointer(&program->routine.table, g_bytes_unref);
  g_clear_pointer(&program->table, gpuflow_block_unref);
  g_clear_pointer(&program->tables, g_ptr_array_unref);
  g_free(program->source);
  g_free(program->function);
  g_byte_array_unref(program->list_data);
  g_clear_pointer(&program->next, gpuflow_program_unref);
  if (program->state) g_atomic_rc_box_release_full(program->state, clear_state);
}

GpuflowProgram *gpuflow_program_new(const GpuflowLayout *input) {
  GpuflowProgram *program = g_atomic_rc_box_new0(GpuflowProgram);
  program->input = program->output = *input;
  program->position = -1;
  program->instructions = g_array_new(FALSE, FALSE, sizeof(GpuflowInstruction));
  program->constants = g_array_new(FALSE, FALSE, sizeof(GpuflowConstant));
  program->lists = g_array_new(FALSE, FALSE, sizeof(GpuflowList));
  program->tallies = g_array_new(FALSE, FALSE, sizeof(GpuflowTallies));
  program->list_data = g_byte_array_new();
  return program;
}

GpuflowProgram *gpuflow_program_ref(GpuflowProgram *program) { return g_atomic_rc_box_acquire(program); }

void gpuflow_program_unref(GpuflowProgram *program) { g_atomic_rc_box_release_full(program, clear_program); }

static gboolean is_like(const GpuflowLayout *layout, const GpuflowLayout *model) {
  GpuflowLayout copy = *layout;
  if (copy.format.kind == GPUFLOW_SIGNAL) copy.width = model->width;
  return gpuflow_layout_equal(&copy, model);
}

gboolean gpuflow_program_takes(const GpuflowProgram *program, const GpuflowLayout *input,
                               const GpuflowLayout *operand) {
  if (!operand) return !program->has_operand && is_like(input, &program->input);
  return program->has_operand && operand->width == input->width && is_like(input, &program->input) &&
         is_like(operand, &program->operand);
}

static gboolean has_same_channels(const GpuflowLayout *a, const GpuflowLayout *b) {
  if (a->channels != b->channels || a->format.weave == GPUFLOW_WEAVE_MOSAIC ||
      MIN(a->format.n_components, a->channels) != MIN(b->format.n_components, b->channels))
    return FALSE;
  const GpuflowComponent *p = &a->format.components[1], *q = &b->format.components[1];
  return p->role == q->role && p->x_shift == q->x_shift && p->y_shift == q->y_shift;
}

gboolean gpuflow_operand_check(const GpuflowLayout *input, const GpuflowLayout *operand, GError **error) {
  if (input->format.kind == operand->format.kind && input->width == operand->width &&
      input->height == operand->height && (input->rate == operand->rate || !input->rate || !operand->rate) &&
      (gpuflow_operand_is_single(operand) || has_same_channels(input, operand)))
    return TRUE;
  g_autofree char *ours = gpuflow_layout_describe(input), *theirs = gpuflow_layout_describe(operand);
  g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
              "The input is %s, but the operand is %s: it needs the same size and rate, and the same "
              "channels or just one",
              ours, theirs);
  return FALSE;
}

GpuflowLayout gpuflow_program_result(const GpuflowProgram *program, gint64 count) {
  GpuflowLayout layout = program->output;
  if (layout.format.kind == GPUFLOW_SIGNAL)
    layout.width = count * (program->routine.pace.every ? layout.width : 1);
  else
    layout.height *= count;
  return layout;
}

gboolean gpuflow_program_inherit(GpuflowProgram *program, const GpuflowProgram *earlier) {
  gboolean continues = earlier && is_like(&program->input, &earlier->input);
  if (program->next) gpuflow_program_inherit(program->next, earlier ? earlier->next : NULL);
  if (!program->n_memos) return continues;
  /* A routine with tapes keeps only those and its memory, whatever phases read them. */
  if (continues && earlier->n_memos == program->n_memos &&
      (program->routine.tapes[0].row_size ||
       memcmp(earlier->digest, program->digest, sizeof program->digest) == 0) &&
      earlier->routine.memory_size == program->routine.memory_size &&
      earlier->routine.memory_kind == program->routine.memory_kind && earlier->period == program->period &&
      memcmp(earlier->routine.tapes, program->routine.tapes, sizeof program->routine.tapes) == 0 &&
      !program->tables) {
    program->state = g_atomic_rc_box_acquire(earlier->state);
  } else {
    program->state =
        g_atomic_rc_box_alloc0(sizeof(GpuflowState) + program->n_memos * sizeof(GpuflowStateMemo));
    program->state->n_memos = program->n_memos;
  }
  return continues;
}
