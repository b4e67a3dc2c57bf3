#include "cpu/pieces.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/parallel.h"
#include "cpu/fetch.h"

/* The places in a piece. It starts with nothing fetched ahead, so larger is better while each thread gets
 * several; but its state should stay in the second-level cache from one buffer to the next. */
enum { LEAST_PLACES = 32 << 10, MOST_WITH_STATE = 64 << 10, MOST_PLACES = 256 << 10, PIECES_PER_THREAD = 4 };

/* The widest vector of the narrowest lanes. */
enum { WHOLE_VECTOR = 64 };

enum { STRIPS_AHEAD = 2 };

/* Whether no instruction tells one row from another, and no plane has a gap between them. */
static gboolean is_flat(const GpuflowSchedule *schedule, const GpuflowTask *task) {
  const GpuflowPass *pass = schedule->pass;
  const GpuflowConstant *constants = (const GpuflowConstant *)((const guint8 *)task + pass->constants_offset);
  if (task->rows == 1 || pass->memos->len) return FALSE;
  for (guint i = 0; i < pass->instructions->len; i++) {
    const GpuflowInstruction *instruction = gpuflow_instruction_at(pass->instructions, i);
    if (instruction->x_shift || instruction->y_shift) return FALSE;
    if (instruction->opcode == GPUFLOW_LOAD || instruction->opcode == GPUFLOW_STORE) {
      const GpuflowComponent *first = gpuflow_port_component(gpuflow_pass_port(pass, instruction->port), 0);
      const GpuflowPort *port = (const GpuflowPort *)(task + 1) + instruction->port;
      if (first->x_shift || port->pitch != task->columns * first->step) return FALSE;
    } else if (instruction->opcode == GPUFLOW_CONSTANT) {
      if (instruction->woven && constants[instruction->constant + 1].integer) return FALSE;
    } else if (instruction->opcode != GPUFLOW_APPLY && instruction->opcode != GPUFLOW_CAST &&
               (instruction->opcode != GPUFLOW_TALLY || instruction->woven)) {
      return FALSE;
    }
  }
  return TRUE;
}

GpuflowCut gpuflow_cut(const GpuflowSchedule *schedule, const GpuflowTask *task, guint n_tasks) {
  const gint64 all = task->columns * task->rows;
  if (!all) return (GpuflowCut){0};
  GpuflowCut cut = {task->columns, task->rows, is_flat(schedule, task)};
  if (cut.is_flat) cut.columns = all, cut.rows = 1;
  const guint64 in_row = gpuflow_divide_up(cut.columns, schedule->most_lanes);
  cut.lanes = (int)gpuflow_round_up(gpuflow_divide_up(cut.columns, in_row), WHOLE_VECTOR);

  const gint64 share =
      all <= LEAST_PLACES ? all : all * n_tasks / (PIECES_PER_THREAD * gpuflow_parallel_count_threads());
  const gint64 places =
      CLAMP(share, LEAST_PLACES, schedule->pass->keeps_places ? MOST_WITH_STATE : MOST_PLACES);
  /* Going down the image, each strip finds most of what its gathers need from the one above. */
  cut.piece_columns = MIN(cut.columns, schedule->n_rows ? cut.lanes : places / cut.lanes * cut.lanes);
  cut.piece_rows = gpuflow_round_up(places / cut.piece_columns, 2);
  cut.pieces_across = gpuflow_divide_up(cut.columns, cut.piece_columns);
  cut.n_pieces = cut.pieces_across * gpuflow_divide_up(cut.rows, cut.piece_rows);
  return cut;
}

/* This thread's own memory, which starts with its size. */
static guint8 *thread_scratch(gsize size) {
  enum { HEADER = 64 };
  static GPrivate scratch = G_PRIVATE_INIT(free);
  gsize *memory = g_private_get(&scratch);
  if (!memory || *memory < size) {
    memory = aligned_alloc(HEADER, gpuflow_round_up(HEADER + size, HEADER));
    g_private_replace(&scratch, memory);
    if (!memory) return NULL;
    *memory = size;
  }
  return (guint8 *)memory + HEADER;
}

typedef struct {
  gint64 left, right;
  guint32 top, bottom;
} Piece;

/* One of a piece's strips. Past the last, it has no task. */
typedef struct {
  const GpuflowTask *task;
  Span span;
} Cursor;

/* Along each row, down the piece, and then on to the stream's next buffer. */
static void advance(const Machine *machine, const Piece *piece, Cursor *cursor) {
  Span *span = &cursor->span;
  if ((span->column += span->count) == piece->right) span->column = piece->left, span->row++;
  span->count = (int)MIN(piece->right - span->column, machine->cut->lanes);
  if (span->row < piece->bottom || !cursor->task) return;
  span->row = piece->top;
  cursor->task = cursor->task->next ? linked(machine, cursor->task->next) : NULL;
}

static void run_strips(Machine *machine, const Piece *piece) {
  const GpuflowSchedule *schedule = machine->schedule;
  Cursor now = {machine->task,
                {piece->left, piece->top, (int)MIN(piece->right - piece->left, machine->cut->lanes)}},
         later = now;
  for (int i = 0; i < STRIPS_AHEAD; i++) advance(machine, piece, &later);
  while ((machine->task = now.task)) {
    memset(machine->row_numbers, -1, schedule->n_rows * sizeof(gint64));
    for (; now.task == machine->task; advance(machine, piece, &now), advance(machine, piece, &later)) {
      GpuflowFetch fetch;
      fetch.count = fetch.share = 0;
      if (later.task) gpuflow_fetch_init(&fetch, schedule, later.task, later.span);
      for (guint i = 0; i < schedule->n_running; i++) {
        gpuflow_machine_run(machine, schedule->running[i], &now.span, NULL);
        gpuflow_fetch_some(&fetch);
      }
    }
    gpuflow_machine_settle_tallies(machine);
  }
}

gboolean gpuflow_piece_run(const GpuflowSchedule *schedule, gconstpointer tasks, const GpuflowTask *task,
                           const GpuflowCut *cut, guint piece) {
  guint count = schedule->code->len;
  gsize registers_size = (gsize)schedule->n_registers * REGISTER_SIZE;
  gsize rows_size = (gsize)schedule->n_rows * REGISTER_SIZE, numbers_size = schedule->n_rows * sizeof(gint64);
  const gsize pending_size = schedule->n_tallies ? gpuflow_machine_measure_pending(task) : 0,
              tallies_size = schedule->n_tallies * pending_size;
  guint8 *scratch =
      thread_scratch(2 * (registers_size + count * sizeof(Value)) + tallies_size + rows_size + numbers_size);
  if (!scratch) return FALSE;
  guint8 *pending = scratch + 2 * registers_size, *rows = pending + tallies_size;
  Value *values = (Value *)(rows + rows_size + numbers_size);
  Machine spare = {schedule, cut, tasks, task, scratch + registers_size, values + count, NULL};
  Machine machine = {
      schedule, cut,          tasks, task, scratch, values, &spare, rows, (gint64 *)(rows + rows_size),
      pending,  pending_size, piece};
  gpuflow_machine_open_tallies(&machine);

  const gint64 left = piece % cut->pieces_across * cut->piece_columns;
  const guint32 top = piece / cut->pieces_across * cut->piece_rows;
  run_strips(&machine, &(Piece){left, MIN(left + cut->piece_columns, cut->columns), top,
                                MIN(top + cut->piece_rows, cut->rows)});
  return TRUE;
}
