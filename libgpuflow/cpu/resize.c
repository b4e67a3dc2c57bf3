/* The instructions that go from one grid to another. kernels/skeleton/resize.cuh does the same for a GPU's
 * tiles. */
#include "kernels/resize.h"

#include <gpuflow/toolchain.h>
#include <string.h>

#include "cpu/machine.h"
#include "cpu/samples.h"

#define DEFINE_LOOPS(real)                                                                                   \
  GPUFLOW_VECTORISED static void add_row_##real(real *restrict sums, const real *restrict row, real weight,  \
                                                int count) {                                                 \
    for (int i = 0; i < count; i++) sums[i] += weight * row[i];                                              \
  }                                                                                                          \
  /* Adds the taps that lie among `columns`, which are the input's from `first` to before `end`. */          \
  static void add_taps_##real(real *sum, const GpuflowTaps *taps, const real *columns, int first, int end) { \
    real total = *sum;                                                                                       \
    for (int x = MAX(taps->first, first); x < MIN(taps->first + taps->count, end); x++)                      \
      total += (real)gpuflow_taps_weight(taps, x - taps->first) * columns[x - first];                        \
    *sum = total;                                                                                            \
  }                                                                                                          \
  static void resize_##real(const Source *source, const GpuflowTaps *taps, int count, real *sums) {          \
    real columns[GPUFLOW_STRIP_LANES], row[GPUFLOW_STRIP_LANES];                                             \
    for (int i = 0; i < count; i++) sums[i] = (real) - 0.0;                                                  \
    const int last = taps[count - 1].first + taps[count - 1].count;                                          \
    for (int first = taps[0].first, done = 0; first < last; first += GPUFLOW_STRIP_LANES) {                  \
      const int n = MIN(last - first, GPUFLOW_STRIP_LANES);                                                  \
      for (int i = 0; i < n; i++) columns[i] = (real) - 0.0;                                                 \
      for (int y = 0; y < source->rows.count; y++) {                                                         \
        load_row(source, y, first, n, row);                                                                  \
        add_row_##real(columns, row, gpuflow_taps_weight(&source->rows, y), n);                              \
      }                                                                                                      \
      while (taps[done].first + taps[done].count <= first) done++;                                           \
      for (int i = done; i < count && taps[i].first < first + n; i++)                                        \
        add_taps_##real(&sums[i], &taps[i], columns, first, first + n);                                      \
    }                                                                                                        \
    for (int i = 0; sizeof(real) == 4 && i < count; i++) sums[i] *= source->scale;                           \
    for (int i = 0; sizeof(real) == 8 && i < count; i++)                                                     \
      sums[i] /= gpuflow_taps_total(&taps[i]) * gpuflow_taps_total(&source->rows);                           \
  }                                                                                                          \
  GPUFLOW_VECTORISED static void mean_of_rows_##real(real *restrict a, const real *restrict b, int count) {  \
    for (int i = 0; i < count; i++) a[i] = (a[i] + b[i]) * (real)0.5;                                        \
  }                                                                                                          \
  /* `from` has room for one more. */                                                                        \
  GPUFLOW_VECTORISED static void regrid_##real(real *restrict from, int count, bool halves,                  \
                                               real *restrict to) {                                          \
    from[count] = from[count - 1];                                                                           \
    for (gssize i = 0; halves && i < (count + 1) / 2; i++)                                                   \
      to[i] = (from[2 * i] + from[2 * i + 1]) * (real)0.5;                                                   \
    for (gssize i = 0; !halves && i < count; i++) to[2 * i] = to[2 * i + 1] = from[i];                       \
  }

typedef struct {
  GpuflowType type;
  const GpuflowComponent *component;
  const guint8 *top;
  gint64 pitch;
  GpuflowTaps rows;
  float scale;
} Source;

static void load_row(const Source *source, int y, int first, int count, void *out) {
  const GpuflowComponent *component = source->component;
  gpuflow_cpu_load(source->type, component->offset, component->step,
                   source->top + y * source->pitch + (gsize)first * component->step, count, out);
}

// NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult): it misses that `n` is above 0.
DEFINE_LOOPS(float)
DEFINE_LOOPS(double)
// NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult)

void gpuflow_machine_resize(const Machine *machine, const GpuflowInstruction *instruction, Span span,
                            guint8 *out) {
  const GpuflowFormat *format = &gpuflow_pass_port(machine->schedule->pass, instruction->port)->format;
  const GpuflowResizing *resizing = (const GpuflowResizing *)(constants_of(machine) + instruction->constant);
  const GpuflowPort *port = port_of(machine, instruction);
  const int by_fields = instruction->by_fields, field = (int)span.row & by_fields,
            y = (int)gpuflow_task_y(machine->task, span.row) >> by_fields;
  const GpuflowAxis *down = &resizing->down[field];
  /* The part of the strip that is in the picture. */
  const int first = (int)MAX(span.column, resizing->across.first);
  const int count =
      (int)MIN(span.column + span.count, resizing->across.first + resizing->across.count) - first;
  if (count < span.count || !gpuflow_axis_holds(down, y))
    gpuflow_cpu_fill(instruction->wide, &resizing->borders[instruction->component], span.count, out);
  if (count <= 0 || !gpuflow_axis_holds(down, y)) return;

  Source source = {format->type,
                   &format->components[instruction->component],
                   port->data + field * port->pitch,
                   port->pitch << by_fields,
                   gpuflow_axis_taps(down, down->sampling, down->most_taps, y),
                   resizing->across.scale * down->scale};
  const gint64 plane = machine->task->band ? span.row / machine->task->band : 0;
  source.top += (plane * down->size + source.rows.first) * source.pitch;
  /* The strips go down the image, and all those of a column have the same taps. */
  GpuflowTaps *taps = (GpuflowTaps *)(machine->rows + (gsize)instruction->x_shift * 2 * REGISTER_SIZE);
  for (int i = 0; machine->row_numbers[instruction->x_shift] < 0 && i < count; i++)
    taps[i] = gpuflow_axis_taps(&resizing->across, resizing->across.sampling, resizing->across.most_taps,
                                first + i);
  machine->row_numbers[instruction->x_shift] = 0;
  if (instruction->wide)
    resize_double(&source, taps, count, (double *)out + (first - span.column));
  else
    resize_float(&source, taps, count, (float *)out + (first - span.column));
}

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
