/* The detector's method for bursts in a signal. */
#pragma once

#include "operations/signals.h"

typedef struct {
  guint short_length, long_length;
  gboolean is_complex, has_holes;
  double ratio, longest_burst, hole;
} GpuflowEnergy;

/* A whole stage, whose result is 0 or 1 in floats. */
gboolean gpuflow_build_energy(GpuflowBuilder *builder, const GpuflowEnergy *energy, GError **error);
