/* Integer rounding. */
#pragma once

#include <glib.h>

/* `multiple` is a power of two. */
static inline guint64 gpuflow_round_up(guint64 n, guint64 multiple) {
  return (n + multiple - 1) & ~(multiple - 1);
}

static inline guint64 gpuflow_shift_up(guint64 n, guint shift) { return (n + (1U << shift) - 1) >> shift; }

static inline guint64 gpuflow_divide_up(guint64 n, guint64 divisor) { return (n + divisor - 1) / divisor; }
