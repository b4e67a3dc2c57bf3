// The instruction that adds a tile's values to the tallies of their channels.
#if defined(__CUDACC__) && !defined(GPUFLOW_KERNELS_TALLY_CUH)
#define GPUFLOW_KERNELS_TALLY_CUH

#include "kernels/skeleton/pass.cuh"
#include "kernels/tally.h"

// A part of a tally, from no more than a warp's lanes.
template <class T, class Sum>
struct Part {
  uint32_t counts = 0; // of numbers, and in the upper half of those that are not 0
  T least = INFINITY, greatest = -INFINITY;
  Sum sum = 0, squares = 0;

  __device__ void add(const Part &other) {
    counts += other.counts;
    least = min(least, other.least), greatest = max(greatest, other.greatest);
    sum += other.sum, squares += other.squares;
  }
};

template <class T>
GPUFLOW_INLINE void deposit(const Part<T, double> &part, uint32_t channel, Tile tile,
                            const GpuflowConstant *constants) {
  GpuflowTally *tally = gpuflow_tally_find(tile.tasks, constants, channel, blockIdx.x);
  __builtin_assume(__isGlobal(tally));
  atomicAdd(&tally->count, (uint64_t)(part.counts & 0xffff));
  atomicMax(&tally->least, gpuflow_rank(-part.least));
  atomicMax(&tally->greatest, gpuflow_rank(part.greatest));
  if (part.counts >> 16 == 0) return;
  atomicAdd(&tally->nonzero, (uint64_t)(part.counts >> 16));
  atomicAdd(&tally->sum, part.sum);
  atomicAdd(&tally->squares, part.squares);
}

// Threads of the warp with the same channel join their parts pairwise, which leaves few atomics for one
// address.
template <class T>
GPUFLOW_INLINE void contribute(Part<T, double> part, uint32_t channel, Tile tile,
                               const GpuflowConstant *constants) {
  const uint32_t mask = 0xffffffffU >> (32 - tile.peers), me = threadIdx.x % 32, none = 0xffffffffU;
#pragma unroll
  for (uint32_t bit = 1; bit < 32; bit *= 2) {
    const uint32_t peer = min(me ^ bit, tile.peers - 1);
    const auto theirs = [&](auto ours) { return __shfl_sync(mask, ours, peer); };
    const Part<T, double> other = {theirs(part.counts), theirs(part.least), theirs(part.greatest),
                                   theirs(part.sum), theirs(part.squares)};
    if (theirs(channel) != channel || peer != (me ^ bit)) continue;
    part.add(other);
    if (me & bit) channel = none;
  }
  if (channel != none && part.counts) deposit(part, channel, tile, constants);
}

// The same for bytes of one channel, whose sums are integers, which newer GPUs join in one instruction.
template <class T>
GPUFLOW_INLINE void contribute_bytes(const Part<T, float> &part, Tile tile,
                                     const GpuflowConstant *constants) {
#if __CUDA_ARCH__ >= 800
  const uint32_t mask = 0xffffffffU >> (32 - tile.peers);
  const Part<T, double> all = {
      __reduce_add_sync(mask, part.counts), (T)__reduce_min_sync(mask, (int)part.least),
      (T)__reduce_max_sync(mask, (int)part.greatest), (double)__reduce_add_sync(mask, (int)part.sum),
      (double)__reduce_add_sync(mask, (int)part.squares)};
  if (threadIdx.x % 32 == 0 && all.counts) deposit(all, 0, tile, constants);
#else
  contribute<T>({part.counts, part.least, part.greatest, part.sum, part.squares}, 0, tile, constants);
#endif
}

// Every step of this is exact.
template <class T, class Sum, int N>
GPUFLOW_INLINE void add_bytes(Part<T, Sum> &part, const Lanes<T, N> &values) {
  float nonzero = 0;
  EACH_LANE(N) {
    const T x = values[i];
    nonzero += __saturatef(fabsf(x));
    part.least = min(part.least, x), part.greatest = max(part.greatest, x);
    part.sum += x, part.squares = fmaf(x, x, part.squares);
  }
  part.counts = (uint32_t)nonzero << 16 | N;
}

// Most tallies of bytes count a mask. A warp's samples are all 0 or 255 if, and only if, their squares add up
// to 255 times their magnitudes, and then the rest follows from their sum. Returns whether that has dealt
// with them.
template <class T, int N>
GPUFLOW_INLINE bool contribute_mask(const Lanes<T, N> &values, bool is_whole, Tile tile,
                                    const GpuflowConstant *constants) {
#if __CUDA_ARCH__ >= 800
  if (tile.peers != 32 || !__all_sync(~0U, is_whole & (values[0] == 0 | values[0] == 255))) return false;
  float sum = 0, squares = 0;
  EACH_LANE(N) sum += fabsf(values[i]), squares = fmaf(values[i], values[i], squares);
  if (!__all_sync(~0U, squares == 255 * sum)) return false;
  const uint32_t total = __reduce_add_sync(~0U, (uint32_t)sum), count = total / 255;
  if (threadIdx.x % 32 == 0)
    deposit<T>({count << 16 | 32 * N, count == 32 * N ? (T)255 : 0, count ? (T)255 : 0, (double)total,
                (double)(255 * total)},
               0, tile, constants);
  return true;
#else
  return false;
#endif
}

// A run of lanes in one bin is one atomic, since flat areas would otherwise queue for one address.
template <class T, int N>
GPUFLOW_INLINE void count_bins(const Lanes<T, N> &values, uint32_t chosen, GpuflowTally *tally,
                               const GpuflowConstant *constants) {
  uint32_t last = 0;
  uint64_t run = 0, *bins = (uint64_t *)(tally + 1);
  EACH_LANE(N) {
    if (!(chosen >> i & 1) || values[i] != values[i]) continue;
    const uint32_t bin = gpuflow_tally_bin(constants, values[i]);
    if (run && bin != last) atomicAdd(bins + last, run), run = 0;
    last = bin, run++;
  }
  if (run) atomicAdd(bins + last, run);
}

// Every thread of the warp that has a tile must call it. `Sum` holds the sums of one tile.
template <class Sum, bool WOVEN, int X_SHIFT, int Y_SHIFT, class T, int N>
GPUFLOW_INLINE void tally(const GpuflowTask &task, Tile tile, const Lanes<T, N> &values,
                          const GpuflowConstant *constants) {
  if constexpr (sizeof(Sum) == 4 && !WOVEN && !X_SHIFT)
    if (contribute_mask(values, tile.column + N <= task.columns & !constants[GPUFLOW_TALLY_BINS].integer,
                        tile, constants))
      return;
  const int64_t rest = ((task.columns + X_SHIFT) >> X_SHIFT) - (tile.column >> X_SHIFT);
  const uint32_t inside = tile.row & Y_SHIFT ? 0 : (1U << min(rest, (int64_t)N)) - 1;
  const uint32_t period = WOVEN ? min(task.across, (uint32_t)N) : 1;
  uint32_t pattern = 0;
  for (uint32_t i = 0; i < N; i += period) pattern |= 1U << i;
  for (uint32_t first = 0; first < period; first++) {
    const uint32_t chosen = pattern << first & inside;
    const uint32_t channel = WOVEN ? gpuflow_task_channel(&task, tile.column + first, tile.row) : 0;
    constexpr bool IS_BYTES = sizeof(Sum) == 4;
    Part<T, Sum> part;
    if (IS_BYTES && chosen == (1U << N) - 1) {
      add_bytes(part, values);
    } else {
      EACH_LANE(N) {
        const T x = values[i];
        if (chosen >> i & 1 && x == x) part.add({x != 0 ? 0x10001U : 1U, x, x, (Sum)x, (Sum)x * x});
      }
    }
    if constexpr (IS_BYTES && !WOVEN)
      contribute_bytes(part, tile, constants);
    else
      contribute<T>({part.counts, part.least, part.greatest, part.sum, part.squares}, channel, tile,
                    constants);
    if (constants[GPUFLOW_TALLY_BINS].integer)
      count_bins(values, chosen, gpuflow_tally_find(tile.tasks, constants, channel, blockIdx.x), constants);
  }
}

#endif
