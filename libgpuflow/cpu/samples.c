#include "cpu/samples.h"

#include <gpuflow/toolchain.h>
#include <string.h>

#include "kernels/samples.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

/* The type and the number of samples in a cell are constants in each loop below, so that it vectorises. */

typedef uint16_t Half __attribute__((aligned(1), may_alias));
typedef uint32_t Word __attribute__((aligned(1), may_alias));
typedef uint64_t Long __attribute__((aligned(1), may_alias));

GPUFLOW_INLINE uint32_t read_small(const guint8 *at, gsize size) {
  if (size == 3) return at[0] | at[1] << 8 | at[2] << 16;
  return size == 1 ? *at : size == 2 ? *(const Half *)at : *(const Word *)at;
}

GPUFLOW_INLINE void write_small(guint8 *at, gsize size, uint32_t bits) {
  if (size == 1) *at = bits;
  if (size == 2) *(Half *)at = bits;
  if (size == 3) at[0] = bits, at[1] = bits >> 8, at[2] = bits >> 16;
  if (size == 4) *(Word *)at = bits;
}

/* A cell that is a machine word is taken apart with shifts, which beats shuffling its bytes. */
GPUFLOW_INLINE bool is_word(gsize cell) { return cell == 2 || cell == 4; }

GPUFLOW_INLINE void load_cells(GpuflowType type, gsize n, guint offset, const guint8 *restrict cells,
                               int count, void *restrict strip) {
  const gsize size = gpuflow_type_size(type), cell = size * n;
  for (gssize i = 0; i < count; i++) {
    const guint8 *at = cells + i * cell;
    if (gpuflow_type_is_wide(type))
      ((double *)strip)[i] =
          gpuflow_decode_f64(size == 8 ? *(const Long *)(at + offset) : read_small(at + offset, size), type);
    else
      ((float *)strip)[i] = gpuflow_decode_f32(
          n > 1 && is_word(cell) ? read_small(at, cell) >> 8 * offset : read_small(at + offset, size), type);
  }
}

GPUFLOW_INLINE void store_cells(GpuflowType type, gsize n, const void *const *strips, int count,
                                guint8 *restrict cells) {
  const gsize size = gpuflow_type_size(type), cell = size * n;
  const void *from[4];
  for (gsize j = 0; j < n; j++) from[j] = strips[j];
  GPUFLOW_INDEPENDENT_LANES for (gssize i = 0; i < count; i++) {
    uint32_t word = 0;
#pragma GCC unroll 4
    for (gsize j = 0; j < n; j++) {
      guint8 *at = cells + i * cell + j * size;
      if (size == 8)
        *(Long *)at = gpuflow_encode_f64(((const double *)from[j])[i], type);
      else if (gpuflow_type_is_wide(type))
        write_small(at, size, gpuflow_encode_f64(((const double *)from[j])[i], type));
      else if (is_word(cell))
        word |= gpuflow_encode_f32(((const float *)from[j])[i], type) << 8 * size * j;
      else
        write_small(at, size, gpuflow_encode_f32(((const float *)from[j])[i], type));
    }
    if (!gpuflow_type_is_wide(type) && is_word(cell)) write_small(cells + i * cell, cell, word);
  }
}

#define FOR_CELL_OF(n, function, type, ...)     \
  if ((n) == 1) function(type, 1, __VA_ARGS__); \
  if ((n) == 2) function(type, 2, __VA_ARGS__); \
  if ((n) == 3) function(type, 3, __VA_ARGS__); \
  if ((n) == 4) function(type, 4, __VA_ARGS__)

#define DEFINE_LOOPS(type)                                                                          \
  GPUFLOW_VECTORISED static void load_##type(guint n, guint offset, const guint8 *cells, int count, \
                                             void *to) {                                            \
    FOR_CELL_OF(n, load_cells, type, offset, cells, count, to);                                     \
  }                                                                                                 \
  GPUFLOW_VECTORISED static void store_##type(guint n, const void *const *strips, int count,        \
                                              guint8 *cells) {                                      \
    FOR_CELL_OF(n, store_cells, type, strips, count, cells);                                        \
  }
GPUFLOW_EACH_TYPE(DEFINE_LOOPS)

#define LOOPS(type) [type] = {load_##type, store_##type},
static const struct {
  void (*load)(guint n, guint offset, const guint8 *cells, int count, void *to);
  void (*store)(guint n, const void *const *strips, int count, guint8 *cells);
} loops[] = {GPUFLOW_EACH_TYPE(LOOPS)};

void gpuflow_cpu_load(GpuflowType type, guint offset, guint step, const guint8 *cells, int count,
                      void *strip) {
  loops[type].load(gpuflow_cpu_count_samples(type, step), offset, cells, count, strip);
}

void gpuflow_cpu_store(GpuflowType type, const void *const *strips, guint n_strips, int count,
                       guint8 *cells) {
  loops[type].store(n_strips, strips, count, cells);
}

GPUFLOW_INLINE uint32_t in_order(GpuflowType type, uint32_t bits) {
  return type == GPUFLOW_U16_BE ? gpuflow_swap16(bits) : bits;
}

GPUFLOW_INLINE void load_whole_cells(GpuflowType type, gsize n, guint offset, const guint8 *restrict cells,
                                     int count, guint8 *restrict strip) {
  const gsize size = gpuflow_type_size(type), cell = size * n;
  for (gssize i = 0; i < count; i++) {
    const guint8 *at = cells + i * cell;
    write_small(strip + i * size, size,
                in_order(type, n > 1 && is_word(cell) ? read_small(at, cell) >> 8 * offset
                                                      : read_small(at + offset, size)));
  }
}

GPUFLOW_INLINE void store_whole_cells(GpuflowType type, gsize n, const void *const *strips, int count,
                                      guint8 *restrict cells) {
  const gsize size = gpuflow_type_size(type);
  const guint8 *from[4];
  for (gsize j = 0; j < n; j++) from[j] = strips[j];
  GPUFLOW_INDEPENDENT_LANES for (gssize i = 0; i < count; i++) {
#pragma GCC unroll 4
    for (gsize j = 0; j < n; j++)
      write_small(cells + (i * n + j) * size, size, in_order(type, read_small(from[j] + i * size, size)));
  }
}

#define FOR_WHOLE_CELL_OF(type, n, function, ...)          \
  if ((type) == GPUFLOW_U8) {                              \
    FOR_CELL_OF(n, function, GPUFLOW_U8, __VA_ARGS__);     \
  }                                                        \
  if ((type) == GPUFLOW_U16) {                             \
    FOR_CELL_OF(n, function, GPUFLOW_U16, __VA_ARGS__);    \
  }                                                        \
  if ((type) == GPUFLOW_U16_BE) {                          \
    FOR_CELL_OF(n, function, GPUFLOW_U16_BE, __VA_ARGS__); \
  }

GPUFLOW_VECTORISED static void load_whole(GpuflowType type, guint n, guint offset, const guint8 *cells,
                                          int count, void *strip){
    FOR_WHOLE_CELL_OF(type, n, load_whole_cells, offset, cells, count, strip)}

GPUFLOW_VECTORISED
    static void store_whole(GpuflowType type, guint n, const void *const *strips, int count, guint8 *cells) {
  FOR_WHOLE_CELL_OF(type, n, store_whole_cells, strips, count, cells)
}

void gpuflow_cpu_load_whole(GpuflowType type, guint offset, guint step, const guint8 *cells, int count,
                            void *strip) {
  load_whole(type, gpuflow_cpu_count_samples(type, step), offset, cells, count, strip);
}

void gpuflow_cpu_store_whole(GpuflowType type, const void *const *strips, guint n_strips, int count,
                             guint8 *cells) {
  store_whole(type, n_strips, strips, count, cells);
}

void gpuflow_cpu_zip(const float *a, const float *b, int count, float *both) {
  gpuflow_cpu_store(GPUFLOW_F32, (const void *[]){a, b}, 2, count, (guint8 *)both);
}

GPUFLOW_VECTORISED static void cast(gboolean to_wide, const void *restrict from, int count,
                                    void *restrict to) {
  for (int i = 0; to_wide && i < count; i++) ((double *)to)[i] = ((const float *)from)[i];
  for (int i = 0; !to_wide && i < count; i++) ((float *)to)[i] = (float)((const double *)from)[i];
}

void gpuflow_cpu_cast(gboolean to_wide, const void *from, int count, void *to) {
  cast(to_wide, from, count, to);
}

GPUFLOW_VECTORISED static void fill(gboolean wide, const void *restrict value, int count,
                                    void *restrict strip) {
  for (int i = 0; wide && i < count; i++) ((double *)strip)[i] = *(const double *)value;
  for (int i = 0; !wide && i < count; i++) ((float *)strip)[i] = *(const float *)value;
}

void gpuflow_cpu_fill(gboolean wide, const void *value, int count, void *strip) {
  fill(wide, value, count, strip);
}

/* The half keeps each quotient well clear of a whole number, so the reciprocal's error never shows. */
GPUFLOW_VECTORISED static void number(double start, int offset, int step, double reciprocal, int count,
                                      double *strip) {
  for (int i = 0; i < count; i++) strip[i] = start + (int)((offset + i * step + 0.5) * reciprocal);
}

void gpuflow_cpu_number(gint64 start, int offset, int step, int divisor, int count, double *strip) {
  number((double)start, offset, step, 1.0 / divisor, count, strip);
}

/* Few strips have a gap, which a vectorised search tells. */
#define DEFINE_PATCH(real)                                                                               \
  GPUFLOW_VECTORISED static void patch_##real(const real *values, const real *gaps, const real *indexes, \
                                              const float *figures, int count, real *restrict strip) {   \
    int n_gaps = 0;                                                                                      \
    for (int i = 0; i < count; i++) strip[i] = values[i], n_gaps += gaps[i] != gaps[i];                  \
    for (int i = 0; n_gaps; i++)                                                                         \
      if (gaps[i] != gaps[i]) strip[i] = figures[(int)indexes[i]], n_gaps--;                             \
  }

DEFINE_PATCH(float)
DEFINE_PATCH(double)

void gpuflow_cpu_patch(gboolean wide, const void *values, const void *gaps, const void *indexes,
                       const float *figures, int count, void *strip) {
  wide ? patch_double(values, gaps, indexes, figures, count, strip)
       : patch_float(values, gaps, indexes, figures, count, strip);
}

GPUFLOW_VECTORISED static void add_in(gboolean wide, void *restrict strip, int count, double *restrict sums) {
  for (int i = 0; wide && i < count; i++) ((double *)strip)[i] = sums[i] += ((double *)strip)[i];
  for (int i = 0; !wide && i < count; i++) ((float *)strip)[i] = (float)(sums[i] += ((float *)strip)[i]);
}

void gpuflow_cpu_sum_back(gboolean wide, guint8 *last, gint64 step, gint64 n_strips, int count,
                          double *sums) {
  fill(TRUE, &(double){-0.0}, count, sums);
  for (gint64 i = 0; i < n_strips; i++) add_in(wide, last - i * step, count, sums);
}
