/* The instructions that read neighbours, which compute their input again at those places. */
#include <string.h>

#include "base/numbers.h"
#include "cpu/machine.h"

/* The input of the gather at `index`, somewhere else. `out` may be NULL. */
static const void *compute_again(const Machine *machine, GpuflowValue index, const GpuflowTask *task,
                                 Span span, guint8 *out) {
  const GArray *slice = machine->schedule->instructions[index].slice;
  machine->spare->task = task;
  for (guint i = 0; i < slice->len; i++)
    gpuflow_machine_run(machine->spare, g_array_index(slice, GpuflowValue, i), span,
                        i + 1 == slice->len ? out : NULL);
  return machine->spare->values[g_array_index(slice, GpuflowValue, slice->len - 1)].data;
}

void gpuflow_machine_before(const Machine *machine, GpuflowValue index, Span span, guint8 *out) {
  const GpuflowInstruction *instruction =
      gpuflow_instruction_at(machine->schedule->pass->instructions, index);
  const GpuflowTask *task = machine->task;
  const GpuflowMemo *history = instruction->remembers ? memo_of(machine, instruction) : NULL;
  const guint8 *here = machine->values[instruction->inputs[0]].data;
  const gint64 distance = task->distance, size = (gint64)lane_size(instruction);
  /* The first `outside` lanes look left of this strip, and the first `earlier` of those left of this buffer.
   */
  const int outside = (int)MIN(distance, span.count),
            earlier = (int)CLAMP(distance - span.column, 0, outside);

  const void *seam = here;
  if (earlier && history && task->previous >= 0) {
    const GpuflowTask *previous = linked(machine, task->previous);
    seam = compute_again(machine, index, previous,
                         (Span){previous->columns - distance + span.column, span.row, earlier}, NULL);
  } else if (earlier && history && history->data) {
    seam = history->data + span.row * history->pitch + span.column * size;
  }
  memcpy(out, seam, earlier * size);
  if (outside > earlier) {
    Span left = {span.column - distance + earlier, span.row, outside - earlier};
    memcpy(out + earlier * size, compute_again(machine, index, task, left, NULL), left.count * size);
  }
  memcpy(out + outside * size, here, (span.count - outside) * size);

  gint64 last_frame = task->columns - distance, from = MAX(span.column, last_frame);
  if (history && history->next_data && from < span.column + span.count)
    memcpy(history->next_data + span.row * history->pitch + (from - last_frame) * size,
           here + (from - span.column) * size, (span.column + span.count - from) * size);
}

/* Three taps with the start, then two at a time. */
static void fold(const Machine *machine, const GpuflowInstruction *window, const void *const *taps, int count,
                 void *out) {
  const GpuflowConstant *weights = constants_of(machine) + window->constant;
  for (int tap = 0; tap < 2 * window->radius; tap += 2)
    window->formula->folds[window->wide](&(GpuflowFold){
        count, {tap ? NULL : taps[0], taps[tap + 1], taps[tap + 2]}, weights + tap, window->start, out});
}

void gpuflow_machine_window(const Machine *machine, GpuflowValue index, Span span, guint8 *out) {
  const GpuflowInstruction *window = gpuflow_instruction_at(machine->schedule->pass->instructions, index);
  const GpuflowTask *task = machine->task;
  const gint64 radius = window->radius, size = (gint64)lane_size(window), end = span.column + span.count;
  /* The columns in reach that the image has. The others repeat the first or the last of them. */
  const gint64 first = MAX(span.column - radius, 0);
  const int count =
      (int)(MIN(end + radius, (gint64)gpuflow_shift_up(task->columns, window->x_shift)) - first);
  const int missing = (int)(first - (span.column - radius)), n_taps = 2 * window->radius + 1;
  guint8 *inside = (guint8 *)temporary(machine) + MARGIN_SIZE, *columns = inside - missing * size;

  const void *taps[2 * GPUFLOW_MAX_RADIUS + 1] = {0};
  for (int tap = 0; tap < n_taps; tap++) {
    const guint32 row =
        gpuflow_task_row_near(task, span.row << window->y_shift, tap - (int)radius, window->y_shift);
    const gsize slot = machine->schedule->instructions[index].first_row + (row >> window->y_shift) % n_taps;
    guint8 *kept = machine->rows + slot * REGISTER_SIZE;
    if (machine->row_numbers[slot] != row)
      compute_again(machine, index, task, (Span){first << window->x_shift, row, count << window->x_shift},
                    kept);
    machine->row_numbers[slot] = row;
    taps[tap] = kept;
  }
  fold(machine, window, taps, count, inside);
  for (int i = 0; i < missing; i++) memcpy(columns + i * size, inside, size);
  for (gint64 i = count; i < end + radius - first; i++)
    memcpy(inside + i * size, inside + (count - 1) * size, size);

  for (int tap = 0; tap < n_taps; tap++) taps[tap] = columns + tap * size;
  fold(machine, window, taps, span.count, out);
}
