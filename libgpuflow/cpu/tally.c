/* A thread adds up its piece by itself, and then adds that to the tallies that all share.
 * kernels/skeleton/tally.cuh does the same for a GPU's tiles. */
#include <string.h>

#include "base/numbers.h"
#include "base/spin.h"
#include "cpu/machine.h"
#include "cpu/sums.h"

enum { N_LOCKS = 61, N_BYTES = 256, LEAST_WIDTH = 64, MOST_WIDTH = 1024 };

/* Its GpuflowSums follow. */
typedef struct {
  _Alignas(64) gboolean is_open;
  guint32 channel;   /* the first of those that alternate in it */
  GpuflowTally part; /* if there is one alone */
  /* How often each byte came, for a histogram. Neighbours count apart, or each would wait for the last. */
  guint32 counts[4][N_BYTES];
} Pending;

static int period_of(const GpuflowTask *task, const GpuflowInstruction *tally) {
  return tally->woven ? (int)task->across : 1;
}

/* Whole turns through the channels, and if it can be, whole vectors. */
static int width_for(int period) {
  int width = period;
  while (width < LEAST_WIDTH || (width % 16 && 2 * width <= MOST_WIDTH)) width *= 2;
  return width;
}

gsize gpuflow_machine_measure_pending(const GpuflowTask *task) {
  return sizeof(Pending) + gpuflow_round_up(width_for((int)task->across), 16) * GPUFLOW_SUMS_SIZE;
}

static Pending *pending_of(const Machine *machine, GpuflowValue index) {
  return (Pending *)(machine->pending + machine->schedule->instructions[index].tally * machine->pending_size);
}

static GpuflowSums sums_of(Pending *pending, const GpuflowInstruction *tally, int period) {
  return (GpuflowSums){(guint8 *)(pending + 1), width_for(period), tally->wide};
}

/* Of this thread's copy of the tallies. */
static GMutexLocker *lock(const Machine *machine, const GpuflowConstant *constants) {
  static struct {
    GMutex lock;
    GPUFLOW_APART;
  } locks[N_LOCKS];
  return gpuflow_lock(
      &locks[(guintptr)gpuflow_tally_find(machine->tasks, constants, 0, machine->piece) / 8 % N_LOCKS].lock);
}

static void join(GpuflowTally *tally, GpuflowTally part) {
  tally->count += part.count;
  tally->nonzero += part.nonzero;
  tally->least = MAX(tally->least, part.least);
  tally->greatest = MAX(tally->greatest, part.greatest);
  tally->sum += part.sum;
  tally->squares += part.squares;
}

static gboolean counts_bytes(const GpuflowInstruction *tally, const GpuflowConstant *constants) {
  return tally->lane == GPUFLOW_BYTES && constants[GPUFLOW_TALLY_BINS].integer;
}

static void settle(const Machine *machine, GpuflowValue index) {
  const GpuflowInstruction *tally = instruction_of(machine, index);
  const GpuflowConstant *constants = constants_of(machine) + tally->constant;
  Pending *pending = pending_of(machine, index);
  if (!pending->is_open) return;
  pending->is_open = FALSE;
  const int period = period_of(machine->task, tally);
  const GpuflowSums sums = sums_of(pending, tally, period);
  g_autoptr(GMutexLocker) locker = lock(machine, constants);
  for (int i = 0; i < period; i++)
    join(gpuflow_tally_find(machine->tasks, constants, pending->channel + i, machine->piece),
         period > 1 ? gpuflow_sums_total(&sums, i, period) : pending->part);
  guint64 *bins = (guint64 *)(gpuflow_tally_find(machine->tasks, constants, 0, machine->piece) + 1);
  for (int byte = 0; counts_bytes(tally, constants) && byte < N_BYTES; byte++)
    bins[gpuflow_tally_bin(constants, byte)] += pending->counts[0][byte] + pending->counts[1][byte] +
                                                pending->counts[2][byte] + pending->counts[3][byte];
}

static void count_bytes(Pending *pending, const guint8 *bytes, int count) {
  int i = 0;
  for (; i + 4 <= count; i += 4)
    for (int j = 0; j < 4; j++) pending->counts[j][bytes[i + j]]++;
  for (; i < count; i++) pending->counts[0][bytes[i]]++;
}

static void count_in_bins(const Machine *machine, const GpuflowInstruction *tally, guint32 first_channel,
                          Span span) {
  const GpuflowConstant *constants = constants_of(machine) + tally->constant;
  const int period = period_of(machine->task, tally);
  int *bins = temporary(machine);
  gpuflow_cpu_find_bins(tally->lane, machine->values[tally->inputs[0]].data, span.count, constants, bins);
  g_autoptr(GMutexLocker) locker = lock(machine, constants);
  for (int first = 0, channel = (int)(span.column % period); first < MIN(period, span.count); first++) {
    guint64 *counts =
        (guint64 *)(gpuflow_tally_find(machine->tasks, constants, first_channel + channel, machine->piece) +
                    1);
    for (int i = first; i < span.count; i += period)
      if (bins[i] >= 0) counts[bins[i]]++;
    channel = channel + 1 < period ? channel + 1 : 0;
  }
}

void gpuflow_machine_tally(const Machine *machine, GpuflowValue index, Span span) {
  const GpuflowInstruction *tally = instruction_of(machine, index);
  const GpuflowConstant *constants = constants_of(machine) + tally->constant;
  const void *strip = machine->values[tally->inputs[0]].data;
  const guint32 channel = tally->woven ? gpuflow_task_channel(machine->task, 0, span.row) : 0;
  const int period = period_of(machine->task, tally);
  Pending *pending = pending_of(machine, index);
  const GpuflowSums sums = sums_of(pending, tally, period);
  if (pending->is_open && pending->channel != channel) settle(machine, index);
  if (!pending->is_open) {
    pending->is_open = TRUE, pending->channel = channel, pending->part = (GpuflowTally){0};
    if (period > 1) gpuflow_sums_reset(&sums);
    if (counts_bytes(tally, constants)) memset(pending->counts, 0, sizeof pending->counts);
  }
  if (period > 1)
    gpuflow_sums_add(&sums, (int)(span.column % sums.width), strip, span.count);
  else
    join(&pending->part, gpuflow_cpu_add_up(tally->lane, strip, span.count));
  if (counts_bytes(tally, constants))
    count_bytes(pending, strip, span.count);
  else if (constants[GPUFLOW_TALLY_BINS].integer)
    count_in_bins(machine, tally, channel, span);
}

void gpuflow_machine_open_tallies(const Machine *machine) {
  for (guint i = 0; i < machine->schedule->n_tallies; i++)
    ((Pending *)(machine->pending + i * machine->pending_size))->is_open = FALSE;
}

void gpuflow_machine_settle_tallies(const Machine *machine) {
  for (GpuflowValue i = 0; machine->schedule->n_tallies && i < machine->schedule->code->len; i++)
    if (instruction_of(machine, i)->opcode == GPUFLOW_TALLY) settle(machine, i);
}
