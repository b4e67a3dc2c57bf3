#include "engine/tapes.h"

enum {
  OVERRUN = 1024,      /* a phase may read this far past the last row */
  MOST_SPARE = 4 << 20 /* room for the rows of later launches, which spares moving a short history in each */
};

static gsize measure(const GpuflowTape *tape, gint64 position, gint64 frames) {
  return tape->row_size * gpuflow_pace_count_new(tape->pace, position, frames);
}

gsize gpuflow_node_measure_tapes(const GpuflowNode *node) {
  gsize size = 0;
  for (guint i = 0; node->program && i < GPUFLOW_MAX_TAPES; i++)
    size += measure(&node->program->routine.tapes[i], node->position, node->frames);
  return size;
}

/* Makes room for `size` more bytes. When it runs out, the history moves back to the start, which no launch
 * needs any more: their kernels run in order. A block has room for the history twice, so a row moves once at
 * most, on average. It only grows, since batches of many sizes would otherwise keep the pool allocating. */
static gboolean wind(GpuflowLaunch *launch, const GpuflowBackend *backend, GpuflowStateTape *tape,
                     gsize history, gsize size, GError **error) {
  if (tape->block && history && size <= (gsize)(tape->end - tape->next)) return TRUE;
  const guint8 *kept = tape->block ? tape->next - history : NULL;
  if (!tape->block || 2 * history + size > (gsize)(tape->end - gpuflow_block_get_data(tape->block))) {
    const gsize total = 2 * history + size + MAX(size / 2, history ? MIN(32 * size, MOST_SPARE) : 0);
    GpuflowBlock *block = gpuflow_pool_take(launch->pool, backend->device_place, total + OVERRUN, error);
    if (!block) return FALSE;
    if (tape->block) g_ptr_array_add(launch->scratch, tape->block);
    *tape = (GpuflowStateTape){block, .end = gpuflow_block_get_data(block) + total};
  }
  const GpuflowTransfer move = {gpuflow_block_get_data(tape->block), kept, history};
  if (history) g_array_append_val(launch->moves, move);
  tape->next = move.to + history;
  return TRUE;
}

gboolean gpuflow_launch_place_routine(GpuflowLaunch *launch, const GpuflowBackend *backend,
                                      const GpuflowNode *node, GError **error) {
  GpuflowProgram *program = node->program;
  GpuflowState *state = program->state;
  const GpuflowRoutine *routine = &program->routine;
  if (routine->memory_size && !state->memos->block &&
      !(state->memos->block =
            gpuflow_pool_take(launch->pool, backend->device_place, routine->memory_size, error)))
    return FALSE;
  if (routine->table && !program->table) {
    program->table =
        gpuflow_pool_take(launch->pool, backend->device_place, g_bytes_get_size(routine->table), error);
    if (!program->table) return FALSE;
    gpuflow_launch_upload(launch, backend, routine->table, program->table);
  }
  for (guint i = 0; i < GPUFLOW_MAX_TAPES; i++) {
    const GpuflowTape *tape = &routine->tapes[i];
    if (tape->row_size && !wind(launch, backend, &state->tapes[i], tape->history * tape->row_size,
                                measure(tape, node->position, state->frames), error))
      return FALSE;
  }
  return TRUE;
}

void gpuflow_job_write_routine(const GpuflowJob *job, guint node, GpuflowConstant *constants) {
  const GpuflowProgram *program = job->nodes[node].program;
  const gint64 position = job->nodes[node].position, own = job->nodes[node].frames;
  constants[GPUFLOW_ROUTINE_POSITION].integer = position;
  if (program->table) constants[GPUFLOW_ROUTINE_TABLE].address = gpuflow_block_get_data(program->table);
  for (guint i = 0; i < GPUFLOW_MAX_TAPES; i++) {
    if (!program->routine.tapes[i].row_size) continue;
    constants[GPUFLOW_ROUTINE_TAPES + i].address = program->state->tapes[i].next;
    program->state->tapes[i].next += measure(&program->routine.tapes[i], position, own);
  }
  gint64 all = 0;
  for (const GpuflowJob *each = job->previous ? NULL : job; each; each = each->next)
    all += each->nodes[node].frames;
  GpuflowConstant *entry = constants + GPUFLOW_ROUTINE_GRIDS;
  for (guint i = 0; i < program->grids->len; i++, entry += 3) {
    const GpuflowGrid *grid = &g_array_index(program->grids, GpuflowGrid, i);
    const gint64 frames = entry[2].integer = grid->spans_launch ? all : own;
    const guint64 count = gpuflow_pace_count_new(grid->pace, position, frames);
    entry[1].integer =
        count ? grid->rows + (gint64)gpuflow_divide_up(count * grid->times, MAX(grid->per, 1)) : 0;
  }
}

guint gpuflow_launch_count_busy(const GpuflowLaunch *launch, guint pass, guint phase) {
  guint count = g_array_index(launch->passes, GpuflowLaunchPass, pass).n_runs;
  while (count > 1 && !gpuflow_routine_grid(
                           (const GpuflowRoutineTask *)gpuflow_launch_task(launch, pass, count - 1), phase)[1]
                           .integer)
    count--;
  return count;
}
