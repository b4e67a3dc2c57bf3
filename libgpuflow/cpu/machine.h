/* What runs a pass's instructions on one thread. */
#pragma once

#include "cpu/lanes.h"
#include "cpu/pieces.h"

/* The odd cache line keeps the strips from all falling on the same cache sets. */
enum { REGISTER_SIZE = GPUFLOW_STRIP_LANES * sizeof(double) + 448, MARGIN_SIZE = 128 };
G_STATIC_ASSERT(MARGIN_SIZE >= GPUFLOW_MAX_RADIUS * sizeof(double) &&
                REGISTER_SIZE >= GPUFLOW_STRIP_LANES * sizeof(double) + 3 * MARGIN_SIZE);

typedef struct {
  gint64 column;
  guint32 row;
  int count;
} Span;

typedef struct {
  const void *data;
  gboolean is_uniform; /* `data` is one number */
} Value;

typedef struct Machine {
  const GpuflowSchedule *schedule;
  const GpuflowCut *cut;
  const guint8 *tasks;
  const GpuflowTask *task;
  guint8 *registers;
  Value *values;
  struct Machine *spare; /* for gathers to compute their neighbours in */
  guint8 *rows;          /* windows keep their input's last rows here, a register for each */
  gint64 *row_numbers;   /* which row each of those holds, of this task and this strip's columns; or -1 */
  guint8 *pending;       /* what each tally has yet to settle */
  gsize pending_size;
  guint piece;
} Machine;

static inline gconstpointer linked(const Machine *machine, gint64 link) { return machine->tasks + link; }

static inline const GpuflowInstruction *instruction_of(const Machine *machine, GpuflowValue index) {
  return gpuflow_instruction_at(machine->schedule->code, index);
}

static inline const GpuflowPort *port_of(const Machine *machine, const GpuflowInstruction *instruction) {
  return (const GpuflowPort *)(machine->task + 1) + instruction->port;
}

static inline const GpuflowMemo *memo_of(const Machine *machine, const GpuflowInstruction *instruction) {
  return (const GpuflowMemo *)((const guint8 *)machine->task + machine->schedule->pass->memos_offset) +
         instruction->memo;
}

static inline const GpuflowConstant *constants_of(const Machine *machine) {
  return (const GpuflowConstant *)((const guint8 *)machine->task + machine->schedule->pass->constants_offset);
}

static inline guint8 *register_at(const Machine *machine, guint index) {
  return machine->registers + (gsize)index * REGISTER_SIZE;
}

static inline gpointer temporary(const Machine *machine) {
  return register_at(machine, machine->schedule->n_registers - 1);
}

static inline gsize lane_size(const GpuflowInstruction *instruction) {
  static const guint8 sizes[GPUFLOW_N_LANES] = {4, 8, 1, 2};
  return sizes[instruction->lane];
}

/* `whole` is in full-size pixels. The value goes into `out`, or if that is NULL into its own register; one
 * that lies in memory already, which no gather computes again, stays there. */
void gpuflow_machine_run(Machine *machine, GpuflowValue index, const Span *whole, guint8 *out);

/* A tally's sums stay with the thread until they are settled, at the end of each task's piece. */
gsize gpuflow_machine_measure_pending(const GpuflowTask *task);
void gpuflow_machine_open_tallies(const Machine *machine);
void gpuflow_machine_tally(const Machine *machine, GpuflowValue index, Span span);
void gpuflow_machine_settle_tallies(const Machine *machine);

/* The instructions that read neighbours. `span` is in the instruction's own places. */
void gpuflow_machine_before(const Machine *machine, GpuflowValue index, Span span, guint8 *out);
void gpuflow_machine_window(const Machine *machine, GpuflowValue index, Span span, guint8 *out);
void gpuflow_machine_around(const Machine *machine, GpuflowValue index, Span span, guint8 *out);
void gpuflow_machine_resample(const Machine *machine, GpuflowValue index, Span span, guint8 *out);
void gpuflow_machine_resize(const Machine *machine, const GpuflowInstruction *instruction, Span span,
                            guint8 *out);

/* The input of the gather at `index`, somewhere else. `span` is in full-size pixels, and `out` may be NULL.
 */
const void *gpuflow_machine_compute_again(const Machine *machine, GpuflowValue index, const GpuflowTask *task,
                                          Span span, guint8 *out);
