/* The instruction that resizes: it sums down the input's columns, and then across.
 * kernels/skeleton/resize.cuh does the same for a GPU's tiles. */
#include "kernels/resize.h"

#include <gpuflow/toolchain.h>
#include <string.h>

#include "cpu/machine.h"
#include "cpu/samples.h"

/* The most results and columns of the input that are worked on at once, which the first-level cache holds.
 * The last result's taps are read in fours, and so past the last column. */
enum { RESULTS = 512, COLUMNS = 1536, SLACK = 8 };

/* GpuflowTaps for a strip, laid out for vectors. */
typedef struct {
  int first[GPUFLOW_STRIP_LANES], count[GPUFLOW_STRIP_LANES];
  float weights[4][GPUFLOW_STRIP_LANES]; /* of the first four; 0 past the last */
  float tail[GPUFLOW_STRIP_LANES];
} Taps;

G_STATIC_ASSERT(sizeof(Taps) <= GPUFLOW_TAPS_REGISTERS * (gsize)REGISTER_SIZE);

GPUFLOW_INLINE GpuflowTaps taps_at(const Taps *taps, int i) {
  return (GpuflowTaps){taps->first[i], taps->count[i], taps->weights[0][i], taps->tail[i]};
}

/* gpuflow_taps_weight() past the first four, or 0 past the last, with nothing to branch on. */
GPUFLOW_INLINE float later_weight(const Taps *taps, int i, int tap) {
  return (float)(tap + 1 < taps->count[i]) + (float)(tap + 1 == taps->count[i]) * taps->tail[i];
}

typedef struct {
  GpuflowType type;
  const GpuflowComponent *component;
  const guint8 *top;
  gint64 pitch, ahead; /* `ahead` is the way to the next strip's top */
  GpuflowTaps rows;
  const GpuflowAxis *across;
  const Taps *taps;
  float scale;
} Source;

/* Some results, and some of their taps: from `tap` on, of columns that start with the input's `left`. */
typedef struct {
  int first, count, tap, left;
  gboolean is_last;
} Part;

static void load_row(const Source *source, int y, int first, gsize count, void *out) {
  const GpuflowComponent *component = source->component;
  const guint8 *cells = source->top + y * source->pitch + (gsize)first * component->step;
  /* The components of a plane share this out. */
  gpuflow_cpu_fetch((guintptr)cells + source->ahead + count * component->offset,
                    count * gpuflow_type_size(source->type));
  gpuflow_cpu_load(source->type, component->offset, component->step, cells, (int)count, out);
}

/* Sums start from -0, which changes no number that is added to it. */
#define DEFINE_LOOPS(real)                                                                                \
  GPUFLOW_VECTORISED static void sum_down_##real(const Source *source, int left, int count,               \
                                                 real *restrict sums) {                                   \
    _Alignas(64) real row[COLUMNS];                                                                       \
    load_row(source, 0, left, count, sums);                                                               \
    real held = source->rows.head; /* the weight that `sums` has yet to get */                            \
    for (int i = 0; source->rows.count == 1 && held != 1 && i < count; i++) sums[i] *= held;              \
    for (int y = 1; y < source->rows.count; y++) {                                                        \
      const real weight = gpuflow_taps_weight(&source->rows, y);                                          \
      load_row(source, y, left, count, row);                                                              \
      for (int i = 0; i < count; i++) sums[i] = held * sums[i] + weight * row[i];                         \
      held = 1;                                                                                           \
    }                                                                                                     \
    for (int i = 0; i < SLACK; i++) sums[count + i] = 0;                                                  \
  }                                                                                                       \
  /* Adds `n` taps to each result. They are first copied side by side, unless they lie so already. */     \
  GPUFLOW_INLINE void add_taps_##real(const Source *source, Part part, int n, bool starts,                \
                                      const real *columns, real *restrict sums) {                         \
    _Alignas(64) real copies[4 * RESULTS + 1];                                                            \
    const Taps *taps = source->taps;                                                                      \
    const bool is_packed = source->across->sampling == GPUFLOW_BLOCKS && source->across->most_taps == n;  \
    const int *firsts = taps->first + part.first, offset = part.tap - part.left;                          \
    const gssize n_copied = is_packed ? 0 : part.count;                                                   \
    _Pragma("GCC unroll 4") for (gssize i = 0; i < n_copied; i++) {                                       \
      memcpy(copies + i * n, columns + ((gssize)firsts[i] + offset), (n + (n == 3)) * sizeof(real));      \
      __asm__ volatile(""); /* vectorised, it is slower */                                                \
    }                                                                                                     \
    const real *near = is_packed ? columns : copies,                                                      \
               scale = sizeof(real) == 4 && part.is_last ? source->scale : 1;                             \
    for (int i = 0; i < part.count; i++) {                                                                \
      real sum = starts ? (real) - 0.0 : sums[i];                                                         \
      _Pragma("GCC unroll 4") for (int j = 0; j < n; j++) {                                               \
        const float weight =                                                                              \
            starts ? taps->weights[j][part.first + i] : later_weight(taps, part.first + i, part.tap + j); \
        const real term = weight * near[i * n + j];                                                       \
        sum += (starts && j == 0) || weight != 0 ? term : (real) - 0.0;                                   \
      }                                                                                                   \
      sums[i] = sum * scale;                                                                              \
    }                                                                                                     \
  }                                                                                                       \
  GPUFLOW_VECTORISED static void sum_across_##real(const Source *source, Part part, const real *columns,  \
                                                   real *sums) {                                          \
    const int most = source->across->most_taps;                                                           \
    if (most == 1)                                                                                        \
      add_taps_##real(source, part, 1, true, columns, sums);                                              \
    else if (most == 2)                                                                                   \
      add_taps_##real(source, part, 2, true, columns, sums);                                              \
    else if (most == 3)                                                                                   \
      add_taps_##real(source, part, 3, true, columns, sums);                                              \
    else if (part.tap == 0)                                                                               \
      add_taps_##real(source, part, 4, true, columns, sums);                                              \
    else                                                                                                  \
      add_taps_##real(source, part, 4, false, columns, sums);                                             \
  }                                                                                                       \
  static void resize_##real(const Source *source, Part part, real *sums) {                                \
    _Alignas(64) real columns[COLUMNS + SLACK];                                                           \
    const Taps *taps = source->taps;                                                                      \
    const int last = part.first + part.count - 1, end = taps->first[last] + taps->count[last];            \
    const int n_taps = part.count == 1 ? taps->count[last] : source->across->most_taps;                   \
    for (; part.tap < n_taps; part.tap += 4) {                                                            \
      if (part.tap % COLUMNS == 0) {                                                                      \
        part.left = taps->first[part.first] + part.tap;                                                   \
        sum_down_##real(source, part.left, MIN(end - part.left, COLUMNS), columns);                       \
      }                                                                                                   \
      part.is_last = part.tap + 4 >= n_taps;                                                              \
      sum_across_##real(source, part, columns, sums);                                                     \
    }                                                                                                     \
    for (int i = 0; sizeof(real) == 8 && i < part.count; i++) {                                           \
      const GpuflowTaps own = taps_at(taps, part.first + i);                                              \
      sums[i] /= gpuflow_taps_total(&own) * gpuflow_taps_total(&source->rows);                            \
    }                                                                                                     \
  }

DEFINE_LOOPS(float)
DEFINE_LOOPS(double)

/* The strips go down the image, and all those of a column have the same taps. */
static const Taps *find_taps(const Machine *machine, guint grid, const GpuflowAxis *across, int first,
                             int count) {
  Taps *taps = (Taps *)(machine->rows + (gsize)grid * GPUFLOW_TAPS_REGISTERS * REGISTER_SIZE);
  for (int i = 0; machine->row_numbers[grid] < 0 && i < count; i++) {
    const GpuflowTaps own = gpuflow_axis_taps(across, across->sampling, across->most_taps, first + i);
    taps->first[i] = own.first, taps->count[i] = own.count, taps->tail[i] = own.tail;
    for (int j = 0; j < 4; j++) taps->weights[j][i] = j < own.count ? gpuflow_taps_weight(&own, j) : 0;
  }
  machine->row_numbers[grid] = 0;
  return taps;
}

/* As many results as have all their taps among COLUMNS, in whole vectors; or one. */
static int count_at_once(const GpuflowAxis *across) {
  const gint64 fit =
      ((gint64)(COLUMNS - across->most_taps - 1) * (G_GINT64_CONSTANT(1) << 32)) / across->step;
  return (int)CLAMP(fit > 16 ? fit / 16 * 16 : fit, 1, RESULTS);
}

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

  const GpuflowTaps rows = gpuflow_axis_taps(down, down->sampling, down->most_taps, y),
                    next = gpuflow_axis_taps(down, down->sampling, down->most_taps, y + 1);
  const gint64 plane = machine->task->band ? span.row / machine->task->band : 0,
               pitch = port->pitch << by_fields;
  const Source source = {format->type,
                         &format->components[instruction->component],
                         port->data + field * port->pitch + (plane * down->size + rows.first) * pitch,
                         pitch,
                         (next.first - rows.first) * pitch,
                         rows,
                         &resizing->across,
                         find_taps(machine, instruction->x_shift, &resizing->across, first, count),
                         resizing->across.scale * down->scale};
  for (int done = 0, most = count_at_once(&resizing->across); done < count; done += most) {
    const Part part = {done, MIN(count - done, most)};
    void *sums = out + (first - span.column + done) * lane_size(instruction);
    instruction->wide ? resize_double(&source, part, sums) : resize_float(&source, part, sums);
  }
}
