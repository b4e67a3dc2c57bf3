#include "cpu/mark.h"

GPUFLOW_INLINE bool is_set(gboolean wide, const void *strip, int i) {
  return wide ? ((const double *)strip)[i] != 0 : ((const float *)strip)[i] != 0;
}

GPUFLOW_VECTORISED static int count_set(gboolean wide, const void *strip, int count) {
  int n_set = 0;
  for (int i = 0; wide && i < count; i++) n_set += is_set(TRUE, strip, i);
  for (int i = 0; !wide && i < count; i++) n_set += is_set(FALSE, strip, i);
  return n_set;
}

void gpuflow_cpu_mark(gboolean wide, const void *strip, int count, guint64 key, guint64 step,
                      gconstpointer tasks, const GpuflowConstant *constants) {
  const int n_set = count_set(wide, strip, count);
  if (!n_set) return;
  int first = 0, last = count - 1;
  while (!is_set(wide, strip, first)) first++;
  while (!is_set(wide, strip, last)) last--;
  if (gpuflow_mark_add(tasks, constants, key + first * step, key + last * step, n_set)) return;
  for (int i = first; i <= last; i++)
    if (is_set(wide, strip, i)) gpuflow_mark_add(tasks, constants, key + i * step, key + i * step, 1);
}
