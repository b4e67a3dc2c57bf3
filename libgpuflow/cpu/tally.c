/* kernels/skeleton/tally.cuh does the same for a GPU's tiles. */
#include "cpu/tally.h"

#include <gpuflow/toolchain.h>
#include <math.h>

#include "base/spin.h"
#include "cpu/schedule.h"

enum { N_LOCKS = 61 };

GPUFLOW_INLINE double lane(bool wide, const void *strip, int index) {
  return wide ? ((const double *)strip)[index] : ((const float *)strip)[index];
}

GPUFLOW_INLINE GpuflowTally add_up(bool wide, const void *strip, int count, int stride) {
  double numbers = 0, nonzero = 0, least = INFINITY, greatest = -INFINITY, sum = 0, squares = 0;
#pragma omp simd reduction(+ : numbers, nonzero, sum, squares) reduction(min : least) \
    reduction(max : greatest)
  for (int i = 0; i < count; i++) {
    const double x = lane(wide, strip, i * stride), number = x == x ? x : 0;
    numbers += x == x ? 1.0 : 0.0;
    nonzero += number != 0 ? 1.0 : 0.0;
    least = x < least ? x : least;
    greatest = x > greatest ? x : greatest;
    sum += number;
    squares += number * number;
  }
  return (GpuflowTally){
      (uint64_t)numbers, (uint64_t)nonzero, gpuflow_rank(-least), gpuflow_rank(greatest), sum, squares};
}

GPUFLOW_VECTORISED static GpuflowTally add_up_any(gboolean wide, const void *strip, int count, int stride) {
  if (stride > 1) return add_up(wide, strip, count, stride);
  return wide ? add_up(true, strip, count, 1) : add_up(false, strip, count, 1);
}

GPUFLOW_VECTORISED static GpuflowTally add_up_bytes(const float *strip, int count) {
  int nonzero = 0, least = G_MAXINT, greatest = G_MININT, sum = 0, squares = 0;
  for (int i = 0; i < count; i++) {
    const int x = (int)strip[i];
    nonzero += x != 0, sum += x, squares += x * x;
    least = MIN(least, x), greatest = MAX(greatest, x);
  }
  return (GpuflowTally){count, nonzero, gpuflow_rank(-(double)least), gpuflow_rank(greatest), sum, squares};
}

/* NaN gets -1. */
GPUFLOW_INLINE void find_bins(bool wide, const void *strip, int count, int stride,
                              const GpuflowConstant *constants, int *restrict bins) {
  for (int i = 0; i < count; i++) {
    const double x = lane(wide, strip, i * stride);
    bins[i] = x == x ? gpuflow_tally_bin(constants, x) : -1;
  }
}

GPUFLOW_VECTORISED static void find_any_bins(gboolean wide, const void *strip, int count, int stride,
                                             const GpuflowConstant *constants, int *restrict bins) {
  if (wide || stride > 1)
    find_bins(wide, strip, count, stride, constants, bins);
  else
    find_bins(false, strip, count, 1, constants, bins);
}

void gpuflow_cpu_tally(gboolean wide, gboolean is_bytes, const void *strip, int count, int stride,
                       GpuflowTally *tally, const GpuflowConstant *constants) {
  static struct {
    GMutex lock;
    GPUFLOW_APART;
  } locks[N_LOCKS];
  const GpuflowTally part =
      is_bytes && !wide && stride == 1 ? add_up_bytes(strip, count) : add_up_any(wide, strip, count, stride);
  int bins[GPUFLOW_STRIP_LANES];
  const int n_binned = constants[GPUFLOW_TALLY_BINS].integer ? count : 0;
  find_any_bins(wide, strip, n_binned, stride, constants, bins);
  g_autoptr(GMutexLocker) locker = gpuflow_lock(&locks[(guintptr)tally / 8 % N_LOCKS].lock);
  tally->count += part.count;
  tally->nonzero += part.nonzero;
  tally->least = MAX(tally->least, part.least);
  tally->greatest = MAX(tally->greatest, part.greatest);
  tally->sum += part.sum;
  tally->squares += part.squares;
  for (int i = 0; i < n_binned; i++)
    if (bins[i] >= 0) ((uint64_t *)(tally + 1))[bins[i]]++;
}
