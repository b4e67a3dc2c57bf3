// The instruction that marks where a signal's values are not 0.
#if defined(__CUDACC__) && !defined(GPUFLOW_KERNELS_MARK_CUH)
#define GPUFLOW_KERNELS_MARK_CUH

#include "kernels/mark.h"
#include "kernels/skeleton/pass.cuh"

// Every thread of the warp that has a tile must call it.
template <class T, int N>
GPUFLOW_INLINE void mark(const GpuflowTask &task, Tile tile, const Lanes<T, N> &values,
                         const GpuflowConstant *constants) {
  uint32_t bits = 0;
  EACH_LANE(N) bits |= (uint32_t)(values[i] != 0) << i;
  bits &= (1U << min(task.columns - tile.column, (int64_t)N)) - 1;
  const auto key = [&](int lane) { return gpuflow_mark_key(&task, tile.column + lane, tile.row); };
  const uint64_t first = key(__ffs(bits) - 1), last = key(31 - __clz(bits));
#if __CUDA_ARCH__ >= 800
  if (task.columns * task.rows <= constants[GPUFLOW_MARK_KEYS].integer) {
    const uint32_t mask = tile.peers, count = __reduce_add_sync(mask, __popc(bits));
    if (!count) return;
    const uint32_t all_first = __reduce_min_sync(mask, bits ? (uint32_t)first : ~0U),
                   all_last = __reduce_max_sync(mask, bits ? (uint32_t)last : 0U);
    if (threadIdx.x % 32 == __ffs(mask) - 1)
      gpuflow_mark_add(tile.tasks, constants, all_first, all_last, count);
    return;
  }
#endif
  if (!bits || gpuflow_mark_add(tile.tasks, constants, first, last, __popc(bits))) return;
  for (; bits; bits &= bits - 1)
    gpuflow_mark_add(tile.tasks, constants, key(__ffs(bits) - 1), key(__ffs(bits) - 1), 1);
}

#endif
