/* What a launch adds up about one channel of one buffer. Tallies lie at the end of its table, and start as
 * zeros. */
#ifndef GPUFLOW_KERNELS_TALLY_H
#define GPUFLOW_KERNELS_TALLY_H

#include "kernels/samples.h"
#include "kernels/table.h"

typedef struct {
  uint64_t count, nonzero;
  uint64_t least, greatest; /* the greatest rank of the negated samples, and of the samples */
  double sum, squares;
  /* A count for each bin follows. */
} GpuflowTally;

/* The constants of the instruction. */
enum {
  GPUFLOW_TALLY_LINK,
  GPUFLOW_TALLY_COPIES, /* of each channel's, a power of two: atomics on one cache line wait for each other */

  GPUFLOW_TALLY_BINS,
  GPUFLOW_TALLY_LOW,
  GPUFLOW_TALLY_SPAN,
  GPUFLOW_TALLY_SCALE, /* 0 unless it is exact */
  GPUFLOW_TALLY_CONSTANTS
};

GPUFLOW_INLINE uint64_t gpuflow_tally_size(uint64_t n_bins) { return sizeof(GpuflowTally) + 8 * n_bins; }

/* `choice` is any number that spreads the callers over the copies. */
GPUFLOW_INLINE GpuflowTally *gpuflow_tally_find(const void *tasks, const GpuflowConstant *constants,
                                                uint32_t channel, uint32_t choice) {
  const uint32_t copies = (uint32_t)constants[GPUFLOW_TALLY_COPIES].integer;
  return (GpuflowTally *)((const char *)tasks + constants[GPUFLOW_TALLY_LINK].integer +
                          (channel * copies + (choice & (copies - 1))) *
                              gpuflow_tally_size(constants[GPUFLOW_TALLY_BINS].integer));
}

/* An integer above 0 that orders as the numbers do. */
GPUFLOW_INLINE uint64_t gpuflow_rank(double number) {
  GpuflowPun64 pun;
  pun.number = number;
  return pun.bits >> 63 ? ~pun.bits : pun.bits | (uint64_t)1 << 63;
}

GPUFLOW_INLINE double gpuflow_unrank(uint64_t rank) {
  GpuflowPun64 pun;
  pun.bits = rank >> 63 ? rank & ~((uint64_t)1 << 63) : ~rank;
  return pun.number;
}

typedef struct {
  double low, span, count;
  double scale;  /* the count over the span, */
  bool is_exact; /* which has no error if the span is a power of two */
} GpuflowBins;

GPUFLOW_INLINE GpuflowBins gpuflow_tally_bins(const GpuflowConstant *constants) {
  const GpuflowBins bins = {constants[GPUFLOW_TALLY_LOW].f64, constants[GPUFLOW_TALLY_SPAN].f64,
                            (double)(int)constants[GPUFLOW_TALLY_BINS].integer,
                            constants[GPUFLOW_TALLY_SCALE].f64, constants[GPUFLOW_TALLY_SCALE].f64 != 0};
  return bins;
}

/* Unless the scale is exact it multiplies before it divides, so that an integer on a bin's edge is in that
 * bin. NaN gets the last. */
GPUFLOW_INLINE int gpuflow_bins_find(const GpuflowBins *bins, bool is_exact, double number) {
  const double place =
      is_exact ? (number - bins->low) * bins->scale : (number - bins->low) * bins->count / bins->span;
  return (int)(place < 0 ? 0 : place < bins->count ? place : bins->count - 1);
}

GPUFLOW_INLINE int gpuflow_tally_bin(const GpuflowConstant *constants, double number) {
  const GpuflowBins bins = gpuflow_tally_bins(constants);
  return gpuflow_bins_find(&bins, bins.is_exact, number);
}

#endif
