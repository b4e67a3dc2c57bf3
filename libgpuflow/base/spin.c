#include "base/spin.h"

#include <stdatomic.h>

/* About what sleeping and being woken takes. */
enum { POLL_US = 40 };

gboolean gpuflow_poll(GpuflowCondition condition, gconstpointer data) {
  for (gint64 end = g_get_monotonic_time() + POLL_US; !condition(data); gpuflow_spin_pause())
    if (g_get_monotonic_time() >= end) return FALSE;
  return TRUE;
}

void gpuflow_await(GpuflowCondition condition, gconstpointer data) {
  gint64 start = g_get_monotonic_time();
  for (gboolean is_true = gpuflow_poll(condition, data); !is_true; is_true = condition(data))
    g_usleep(CLAMP((g_get_monotonic_time() - start) / 64, 1, 10000));
}

static gpointer count_cores(gpointer unused) { return GUINT_TO_POINTER(g_get_num_processors()); }

gboolean gpuflow_poll_if_spare(GpuflowCondition condition, gconstpointer data) {
  static GOnce cores = G_ONCE_INIT;
  static atomic_uint n_polling;
  if (condition(data)) return TRUE;
  gboolean is_true =
      n_polling++ < GPOINTER_TO_UINT(g_once(&cores, count_cores, NULL)) / 4 && gpuflow_poll(condition, data);
  n_polling--;
  return is_true;
}
