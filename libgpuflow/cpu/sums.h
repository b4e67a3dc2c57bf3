/* The loops that add up a strip for a tally. */
#pragma once

#include <gpuflow/formula.h>

#include "kernels/tally.h"

/* For a strip of one channel. */
GpuflowTally gpuflow_cpu_add_up(GpuflowLane lane, const void *strip, int count);

/* Where channels alternate, each of `width` lanes has sums of its own, and the strips wind around those.
 * Their memory takes GPUFLOW_SUMS_SIZE for each lane, with the width rounded up to 16. */
typedef struct {
  guint8 *memory;
  int width;
  gboolean wide;
} GpuflowSums;

enum { GPUFLOW_SUMS_SIZE = 4 * sizeof(double) + 2 * sizeof(int) };

void gpuflow_sums_reset(const GpuflowSums *sums);
void gpuflow_sums_add(const GpuflowSums *sums, int first_lane, const void *strip, int count);

/* Of the lanes from `first` on that lie `period` apart. */
GpuflowTally gpuflow_sums_total(const GpuflowSums *sums, int first, int period);

/* The bin of each float, double or short; -1 for NaN. */
void gpuflow_cpu_find_bins(GpuflowLane lane, const void *strip, int count, const GpuflowConstant *constants,
                           int *bins);
