/* The instructions that read neighbours, which compute their input again at those places. */
#include <string.h>

#include "base/numbers.h"
#include "cpu/machine.h"
#include "cpu/samples.h"

const void *gpuflow_machine_compute_again(const Machine *machine, GpuflowValue index, const GpuflowTask *task,
                                          Span span, guint8 *out) {
  const GArray *slice = machine->schedule->instructions[index].slice;
  machine->spare->task = task;
  for (guint i = 0; i < slice->len; i++)
    gpuflow_machine_run(machine->spare, g_array_index(slice, GpuflowValue, i), &span,
                        i + 1 == slice->len ? out : NULL);
  return machine->spare->values[g_array_index(slice, GpuflowValue, slice->len - 1)].data;
}

void gpuflow_machine_before(const Machine *machine, GpuflowValue index, Span span, guint8 *out) {
  const GpuflowInstruction *instruction = instruction_of(machine, index);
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
    seam = gpuflow_machine_compute_again(
        machine, index, previous, (Span){previous->columns - distance + span.column, span.row, earlier},
        NULL);
  } else if (earlier && history && history->data) {
    seam = history->data + span.row * history->pitch + span.column * size;
  }
  memcpy(out, seam, earlier * size);
  if (outside > earlier) {
    Span left = {span.column - distance + earlier, span.row, outside - earlier};
    memcpy(out + earlier * size, gpuflow_machine_compute_again(machine, index, task, left, NULL),
           left.count * size);
  }
  memcpy(out + outside * size, here, (span.count - outside) * size);

  gint64 last_frame = task->columns - distance, from = MAX(span.column, last_frame);
  if (history && history->next_data && from < span.column + span.count)
    memcpy(history->next_data + span.row * history->pitch + (from - last_frame) * size,
           here + (from - span.column) * size, (span.column + span.count - from) * size);
}

static void fold(const Machine *machine, const GpuflowInstruction *window, const void *const *taps, int count,
                 void *out) {
  GpuflowFold fold = {
      count, 2 * window->radius + 1, taps, constants_of(machine) + window->constant, window->start, out};
  /* Whole lanes have no infinities. */
  if (gpuflow_lane_is_whole(window->lane))
    fold.start = CLAMP(fold.start, 0, window->lane == GPUFLOW_BYTES ? G_MAXUINT8 : G_MAXUINT16);
  window->formula->folds[window->lane](&fold);
}

/* The columns in reach of a strip, and those of them that the image has. */
typedef struct {
  int left, right, first, end, last; /* `last` is the image's */
} Reach;

static Reach reach_of(const Machine *machine, const GpuflowInstruction *gather, Span span) {
  const int columns = (int)gpuflow_shift_up(machine->task->columns, gather->x_shift);
  const int left = (int)span.column - gather->radius, right = (int)span.column + span.count + gather->radius;
  return (Reach){left, right, MAX(left, 0), MIN(right, columns), columns - 1};
}

/* `inside` holds the first column that the image has. */
static void fill_edges(const GpuflowInstruction *gather, const Reach *reach, guint8 *inside, gsize lane) {
  const gssize size = (gssize)lane;
  for (int x = reach->left; x < reach->right; x++) {
    if (x == reach->first) x = reach->end;
    if (x < reach->right)
      gpuflow_cpu_copy_sample(
          inside + (x - reach->first) * size,
          inside + (gpuflow_place_within(x, reach->last, gather->mirrors) - reach->first) * size, size);
  }
}

/* Points `taps` at the first column that the image has, in each row of the square. Most are there from the
 * strip above. */
static void find_rows(const Machine *machine, GpuflowValue index, Span span, const Reach *reach,
                      const void **taps) {
  const GpuflowInstruction *gather = instruction_of(machine, index);
  for (int tap = 0, n_taps = 2 * gather->radius + 1; tap < n_taps; tap++) {
    const guint32 row = gpuflow_task_row_near(machine->task, span.row << gather->y_shift,
                                              tap - gather->radius, gather->y_shift, gather->mirrors);
    const gsize slot = machine->schedule->instructions[index].first_row + (row >> gather->y_shift) % n_taps;
    guint8 *kept = machine->rows + slot * REGISTER_SIZE + MARGIN_SIZE;
    taps[tap] = kept;
    if (machine->row_numbers[slot] == row) continue;
    machine->row_numbers[slot] = row;
    Span whole = {(gint64)reach->first << gather->x_shift, row,
                  (reach->end - reach->first) << gather->x_shift};
    gpuflow_machine_compute_again(machine, index, machine->task, whole, kept);
    if (gather->opcode == GPUFLOW_AROUND) fill_edges(gather, reach, kept, lane_size(gather));
  }
}

static void box(const Machine *machine, const GpuflowInstruction *window, const Reach *reach,
                const void *const *rows, int count, guint8 *out) {
  guint16 *inside = (guint16 *)((guint8 *)temporary(machine) + MARGIN_SIZE);
  gpuflow_box_sum_down(rows, 2 * window->radius + 1, reach->end - reach->first, inside);
  fill_edges(window, reach, (guint8 *)inside, sizeof *inside);
  gpuflow_box_find_means(inside + (reach->left - reach->first), 2 * window->radius + 1, count,
                         inside + GPUFLOW_STRIP_LANES + MARGIN_SIZE, (float *)out);
}

void gpuflow_machine_window(const Machine *machine, GpuflowValue index, Span span, guint8 *out) {
  const GpuflowInstruction *window = instruction_of(machine, index);
  const Reach reach = reach_of(machine, window, span);
  const void *taps[2 * GPUFLOW_MAX_RADIUS + 1];
  taps[0] = taps[1] = NULL;
  find_rows(machine, index, span, &reach, taps);
  if (gpuflow_instruction_is_box(window)) {
    box(machine, window, &reach, taps, span.count, out);
    return;
  }
  /* No later strip needs the top row, unless it repeats. Writing over it leaves room in the first-level
   * cache. */
  guint8 *inside = taps[0] != taps[1] ? (guint8 *)taps[0] : (guint8 *)temporary(machine) + MARGIN_SIZE;
  fold(machine, window, taps, reach.end - reach.first, inside);
  fill_edges(window, &reach, inside, lane_size(window));
  for (int tap = 0; tap <= 2 * window->radius; tap++)
    taps[tap] = inside + (reach.left - reach.first + tap) * (gssize)lane_size(window);
  fold(machine, window, taps, span.count, out);
}

/* Its value is a pointer to the leftmost column of each row. */
void gpuflow_machine_around(const Machine *machine, GpuflowValue index, Span span, guint8 *out) {
  const GpuflowInstruction *around = instruction_of(machine, index);
  const Reach reach = reach_of(machine, around, span);
  const void **rows = (const void **)out;
  find_rows(machine, index, span, &reach, rows);
  for (int tap = 0; tap <= 2 * around->radius; tap++)
    rows[tap] = (const guint8 *)rows[tap] + (reach.left - reach.first) * (gssize)lane_size(around);
}
