/* Between a row of stored samples and a strip of floats, of doubles for the wide types, or of whole lanes. */
#pragma once

#include <glib.h>
#include <string.h>

#include "kernels/types.h"

/* Asks for memory that will be needed soon. It need not exist. */
static inline void gpuflow_cpu_fetch(guintptr address, gsize size) {
#pragma GCC unroll 4
  for (gsize i = 0; i < size; i += 64) __builtin_prefetch((const void *)(address + i));
}

/* memcpy(), with no call. */
static inline void gpuflow_cpu_copy_sample(guint8 *to, const guint8 *from, gsize size) {
  if (size == 1) memcpy(to, from, 1);
  if (size == 2) memcpy(to, from, 2);
  if (size == 3) memcpy(to, from, 3);
  if (size == 4) memcpy(to, from, 4);
  if (size == 8) memcpy(to, from, 8);
}

/* How many samples a cell of `step` bytes has. */
static inline guint gpuflow_cpu_count_samples(GpuflowType type, guint step) {
  const guint size = gpuflow_type_size(type);
  return size == 3 ? step / 3 : step >> __builtin_ctz(size);
}

/* Reads `count` samples that lie `step` bytes apart, the first at `offset` in `cells`. */
void gpuflow_cpu_load(GpuflowType type, guint offset, guint step, const guint8 *cells, int count,
                      void *strip);

/* Writes `count` cells, each with one sample of each of the strips. */
void gpuflow_cpu_store(GpuflowType type, const void *const *strips, guint n_strips, int count, guint8 *cells);

/* The same two for strips of whole lanes: bytes or shorts. */
void gpuflow_cpu_load_whole(GpuflowType type, guint offset, guint step, const guint8 *cells, int count,
                            void *strip);
void gpuflow_cpu_store_whole(GpuflowType type, const void *const *strips, guint n_strips, int count,
                             guint8 *cells);

/* a0, b0, a1, b1 and so on. */
void gpuflow_cpu_zip(const float *a, const float *b, int count, float *both);

void gpuflow_cpu_cast(gboolean to_wide, const void *from, int count, void *to);

/* Sets every lane to the float or double at `value`. */
void gpuflow_cpu_fill(gboolean wide, const void *value, int count, void *strip);

/* Sets lane i to `start` + (`offset` + i * `step`) / `divisor`, rounded down. */
void gpuflow_cpu_number(gint64 start, int offset, int step, int divisor, int count, double *strip);

/* `values`, but where `gaps` has NaN the figure whose number `indexes` has. */
void gpuflow_cpu_patch(gboolean wide, const void *values, const void *gaps, const void *indexes,
                       const float *figures, int count, void *strip);

/* Turns each of `n_strips`, which lie `step` bytes apart and end with `last`, into its sum with those after
 * it. */
void gpuflow_cpu_sum_back(gboolean wide, guint8 *last, gint64 step, gint64 n_strips, int count, double *sums);
