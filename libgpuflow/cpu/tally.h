#pragma once

#include <glib.h>

#include "kernels/tally.h"

/* Adds `count` floats or doubles, `stride` lanes apart, to a tally that other threads may be adding to. */
void gpuflow_cpu_tally(gboolean wide, gboolean is_bytes, const void *strip, int count, int stride,
                       GpuflowTally *tally, const GpuflowConstant *constants);
