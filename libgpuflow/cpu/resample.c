/* The instruction that goes between a subsampled grid and a full one. */
#include <gpuflow/toolchain.h>

#include "cpu/machine.h"

#define DEFINE_LOOPS(real)                                                                                  \
  GPUFLOW_VECTORISED static void mean_of_rows_##real(real *restrict a, const real *restrict b, int count) { \
    for (int i = 0; i < count; i++) a[i] = (a[i] + b[i]) * (real)0.5;                                       \
  }                                                                                                         \
  /* `from` has room for one more. */                                                                       \
  GPUFLOW_VECTORISED static void regrid_##real(real *restrict from, int count, bool halves,                 \
                                               real *restrict to) {                                         \
    from[count] = from[count - 1];                                                                          \
    for (gssize i = 0; halves && i < (count + 1) / 2; i++)                                                  \
      to[i] = (from[2 * i] + from[2 * i + 1]) * (real)0.5;                                                  \
    for (gssize i = 0; !halves && i < count; i++) to[2 * i] = to[2 * i + 1] = from[i];                      \
  }

DEFINE_LOOPS(float)
DEFINE_LOOPS(double)

void gpuflow_machine_resample(const Machine *machine, GpuflowValue index, Span span, guint8 *out) {
  const GArray *instructions = machine->schedule->code;
  const GpuflowInstruction *to = gpuflow_instruction_at(instructions, index),
                           *from = gpuflow_instruction_at(instructions, to->inputs[0]);
  const GpuflowTask *task = machine->task;
  const guint32 row = span.row << to->y_shift;
  Span whole = {span.column << to->x_shift,
                gpuflow_task_row_resampled(task, row, from->y_shift, to->by_fields, 0)};
  whole.count = (int)MIN(span.count << to->x_shift, task->columns - whole.column);
  const int count = (whole.count + from->x_shift) >> from->x_shift;
  void *values = from->x_shift == to->x_shift ? out : temporary(machine);
  gpuflow_machine_compute_again(machine, index, task, whole, values);
  if (to->y_shift > from->y_shift) {
    whole.row = gpuflow_task_row_resampled(task, row, from->y_shift, to->by_fields, 1);
    const void *below = gpuflow_machine_compute_again(machine, index, task, whole, NULL);
    to->wide ? mean_of_rows_double(values, below, count) : mean_of_rows_float(values, below, count);
  }
  if (values == out) return;
  to->wide ? regrid_double(values, count, to->x_shift, (double *)out)
           : regrid_float(values, count, to->x_shift, (float *)out);
}
