/* Where a signal has changed. Its frames are taken in chunks that are too short to hold the gap between two
 * events, so the first change in each and the last tell all. Marks lie where tallies do, and start as zeros.
 */
#ifndef GPUFLOW_KERNELS_MARK_H
#define GPUFLOW_KERNELS_MARK_H

#include "kernels/routine.h"

/* A sample's key is its frame times the channels, plus its channel. These count from the chunk's first. */
typedef struct {
  uint32_t not_first, last; /* the first with its bits flipped, so that both are greatest values */
  uint32_t count, unused;
} GpuflowMark;

/* The constants of the instruction. The last two are for the host. */
enum {
  GPUFLOW_MARK_LINK,
  GPUFLOW_MARK_KEYS,
  GPUFLOW_MARK_HOLD,
  GPUFLOW_MARK_UPDATES,
  GPUFLOW_MARK_CONSTANTS
};

GPUFLOW_INLINE uint64_t gpuflow_mark_key(const GpuflowTask *task, int64_t column, uint32_t row) {
  return column * task->rows + row;
}

/* Adds `count` changes from one key to another. Fails, and adds none, if those are in different chunks. */
GPUFLOW_INLINE bool gpuflow_mark_add(const void *tasks, const GpuflowConstant *constants, uint64_t first,
                                     uint64_t last, uint32_t count) {
  const uint64_t keys = constants[GPUFLOW_MARK_KEYS].integer, chunk = first < keys ? 0 : first / keys;
  if (last - chunk * keys >= keys) return false;
  GpuflowMark *mark = (GpuflowMark *)((const char *)tasks + constants[GPUFLOW_MARK_LINK].integer) + chunk;
  gpuflow_atomic_max(&mark->not_first, ~(uint32_t)(first - chunk * keys));
  gpuflow_atomic_max(&mark->last, (uint32_t)(last - chunk * keys));
  gpuflow_atomic_add(&mark->count, count);
  return true;
}

#endif
