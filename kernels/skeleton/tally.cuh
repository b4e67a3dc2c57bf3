// The instruction that adds a tile's values to the tallies of their channels.
#if defined(__CUDACC__) && !defined(GPUFLOW_KERNELS_TALLY_CUH)
#define GPUFLOW_KERNELS_TALLY_CUH

#include "kernels/skeleton/pass.cuh"
#include "kernels/tally.h"

// A part of a tally, from no more than a warp.
template <class T, class Sum>
struct Part {
  uint32_t count = 0, nonzero = 0;
  T least = INFINITY, greatest = -INFINITY;
  Sum sum = 0, squares = 0;

  template <class Other>
  __device__ __forceinline__ void join(const Part<T, Other> &other) {
    count += other.count, nonzero += other.nonzero;
    least = min(least, other.least), greatest = max(greatest, other.greatest);
    sum += other.sum, squares += other.squares;
  }

  __device__ __forceinline__ void add(T x) {
    if (x == x) join<Sum>({1, x != 0, x, x, (Sum)x, (Sum)x * x});
  }
};

template <class T>
GPUFLOW_INLINE void deposit(const Part<T, double> &part, uint32_t channel, Tile tile,
                            const GpuflowConstant *constants) {
  GpuflowTally *tally = gpuflow_tally_find(tile.tasks, constants, channel, blockIdx.x);
  __builtin_assume(__isGlobal(tally));
  atomicAdd(&tally->count, (uint64_t)part.count);
  atomicMax(&tally->least, gpuflow_rank(-part.least));
  atomicMax(&tally->greatest, gpuflow_rank(part.greatest));
  if (!part.nonzero) return;
  atomicAdd(&tally->nonzero, (uint64_t)part.nonzero);
  atomicAdd(&tally->sum, part.sum);
  atomicAdd(&tally->squares, part.squares);
}

// Threads of the warp with the same channel, which lie `period` apart, join their parts pairwise. That leaves
// few atomics for one address.
template <class T>
GPUFLOW_INLINE void contribute(Part<T, double> part, uint32_t channel, Tile tile,
                               const GpuflowConstant *constants, uint32_t period = 1) {
  const uint32_t me = threadIdx.x % 32, rank = me / period, none = 0xffffffffU;
#pragma unroll 1
  for (uint32_t bit = 1; bit * period < 32; bit *= 2) {
    const uint32_t peer = rank & bit ? me - bit * period : me + bit * period;
    const auto theirs = [&](auto ours) { return __shfl_sync(tile.peers, ours, peer); };
    const Part<T, double> other = {theirs(part.count),    theirs(part.nonzero), theirs(part.least),
                                   theirs(part.greatest), theirs(part.sum),     theirs(part.squares)};
    if (theirs(channel) != channel || peer >= 32 || !(tile.peers >> peer & 1)) continue;
    part.join(other);
    if (rank & bit) channel = none;
  }
  if (channel != none && part.count) deposit(part, channel, tile, constants);
}

// The same for a tile of bytes of one channel, whose sums are integers, which newer GPUs join in one
// instruction.
template <class T>
GPUFLOW_INLINE void contribute(const Part<T, float> &part, uint32_t channel, Tile tile,
                               const GpuflowConstant *constants) {
#if __CUDA_ARCH__ >= 800
  const uint32_t counts = __reduce_add_sync(tile.peers, part.nonzero << 16 | part.count);
  const Part<T, double> all = {counts & 0xffff,
                               counts >> 16,
                               (T)__reduce_min_sync(tile.peers, (int)part.least),
                               (T)__reduce_max_sync(tile.peers, (int)part.greatest),
                               (double)__reduce_add_sync(tile.peers, (int)part.sum),
                               (double)__reduce_add_sync(tile.peers, (int)part.squares)};
  if (threadIdx.x % 32 == 0 && all.count) deposit(all, channel, tile, constants);
#else
  contribute(Part<T, double>{part.count, part.nonzero, part.least, part.greatest, part.sum, part.squares},
             channel, tile, constants);
#endif
}

// Most tallies of bytes count a mask. A warp's samples are all 0 or 255 if, and only if, their squares add up
// to 255 times their magnitudes, and then the rest follows from their sum. Returns whether that has dealt
// with them.
template <class T, int N>
GPUFLOW_INLINE bool contribute_mask(const Lanes<T, N> &values, bool is_whole, Tile tile,
                                    const GpuflowConstant *constants) {
#if __CUDA_ARCH__ >= 800
  if (tile.peers != ~0U || !__all_sync(~0U, is_whole & (values[0] == 0 | values[0] == 255))) return false;
  float sum = 0, squares = 0;
  EACH_LANE(N) sum += fabsf(values[i]), squares = fmaf(values[i], values[i], squares);
  if (!__all_sync(~0U, squares == 255 * sum)) return false;
  const uint32_t total = __reduce_add_sync(~0U, (uint32_t)sum), count = total / 255;
  if (threadIdx.x % 32 == 0)
    deposit<T>({32 * N, count, count == 32 * N ? (T)255 : 0, count ? (T)255 : 0, (double)total,
                (double)(255 * total)},
               0, tile, constants);
  return true;
#else
  return false;
#endif
}

// The tiles along a row after which the channels repeat.
template <int LANES>
GPUFLOW_INLINE uint32_t period_of(const GpuflowTask &task) {
  return task.across / min(task.across & -task.across, (uint32_t)LANES);
}

// The channel after `channel` along a row, which starts with `first`.
GPUFLOW_INLINE uint32_t next_channel(const GpuflowTask &task, uint32_t first, uint32_t channel) {
  return channel + 1 == first + task.across ? first : channel + 1;
}

// What one thread has added up, and its block's histograms if they fit in `ROOM` bins of shared memory. `Sum`
// holds the sums of one tile.
template <class T, class Sum, bool WOVEN, int X_SHIFT, int Y_SHIFT, int N, int ROOM>
struct Tally {
  const GpuflowTask &task;
  const GpuflowConstant *constants;
  uint32_t n_bins, n_shared, *shared;
  Part<T, double> parts[WOVEN ? N : 1];

  // Every thread of the block must make one, and finish() it, unless `ROOM` is 0.
  __device__ __forceinline__ Tally(const GpuflowTask &task, const GpuflowConstant *constants,
                                   uint32_t *shared)
      : task(task), constants(constants), n_bins(constants[GPUFLOW_TALLY_BINS].integer), shared(shared) {
    const uint32_t all = n_bins * (WOVEN ? gpuflow_task_count_channels(&task) : 1);
    n_shared = ROOM && all <= ROOM ? all : 0;
    if (!n_shared) return;
    for (uint32_t i = threadIdx.x; i < n_shared; i += blockDim.x) shared[i] = 0;
    __syncthreads();
  }

  // `bin` counts through all the channels.
  __device__ __forceinline__ void add_to_bin(Tile tile, uint32_t bin, uint32_t count, bool is_shared) const {
    const uint32_t channel = WOVEN ? bin / n_bins : 0;
    if (is_shared)
      atomicAdd(shared + bin, count);
    else
      atomicAdd((uint64_t *)(gpuflow_tally_find(tile.tasks, constants, channel, blockIdx.x) + 1) +
                    (bin - channel * n_bins),
                (uint64_t)count);
  }

  __device__ __forceinline__ void finish(Tile tile) const {
    if (!n_shared) return;
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < n_shared; i += blockDim.x)
      if (shared[i]) add_to_bin(tile, i, shared[i], false);
  }

  __device__ __forceinline__ int count_inside(Tile tile) const {
    const int64_t rest = ((task.columns + X_SHIFT) >> X_SHIFT) - (tile.column >> X_SHIFT);
    return tile.row & Y_SHIFT ? 0 : (int)min(rest, (int64_t)N);
  }

  // Outside shared memory a run of lanes in one bin is one atomic, since flat areas would otherwise queue for
  // one address.
  __device__ __forceinline__ void count_bins(Tile tile, uint32_t channel, const Lanes<T, N> &values) const {
    if (!n_bins) return;
    const uint32_t first = WOVEN ? channel - channel % task.across : 0;
    const int inside = count_inside(tile);
    const GpuflowBins bins = gpuflow_tally_bins(constants);
    if (bins.is_exact && n_shared) {
      EACH_LANE(N) {
        if (i < inside && values[i] == values[i])
          atomicAdd(shared + channel * n_bins + gpuflow_bins_find(&bins, true, values[i]), 1);
        if (WOVEN) channel = next_channel(task, first, channel);
      }
      return;
    }
    // Unrolled, the divisions would take twice the registers that all the rest does.
    Lanes<T, N> rest = values;
    uint32_t last = 0, run = 0;
#pragma unroll 1
    for (int lane = 0; lane < inside; lane++) {
      const T x = rest[0];
      EACH_LANE(N - 1) rest[i] = rest[i + 1];
      if (x == x) {
        const uint32_t bin = channel * n_bins + gpuflow_bins_find(&bins, bins.is_exact, x);
        if (run && bin != last) add_to_bin(tile, last, run, n_shared), run = 0;
        last = bin, run++;
      }
      if (WOVEN) channel = next_channel(task, first, channel);
    }
    if (run) add_to_bin(tile, last, run, n_shared);
  }

  // Of a tile of one channel. For bytes every step of this is exact.
  __device__ __forceinline__ Part<T, Sum> add_up(Tile tile, const Lanes<T, N> &values) const {
    const int inside = count_inside(tile);
    Part<T, Sum> part;
    if (sizeof(Sum) == 4 && inside == N) {
      float nonzero = 0;
      EACH_LANE(N) {
        const T x = values[i];
        nonzero += __saturatef(fabsf(x));
        part.least = min(part.least, x), part.greatest = max(part.greatest, x);
        part.sum += x, part.squares = fmaf(x, x, part.squares);
      }
      part.count = N, part.nonzero = nonzero;
    } else {
      EACH_LANE(N) if (i < inside) part.add(values[i]);
    }
    return part;
  }

  // `channel` is that of the first lane, and the same until the next flush().
  __device__ __forceinline__ void add(Tile tile, uint32_t channel, const Lanes<T, N> &values) {
    if constexpr (WOVEN) {
      const int inside = count_inside(tile);
      EACH_LANE(N) if (i < inside) parts[i].add(values[i]);
    } else {
      parts[0].join(add_up(tile, values));
    }
    count_bins(tile, WOVEN ? channel : 0, values);
  }

  // All of the tile's peers must call it.
  __device__ __forceinline__ void flush(Tile tile, uint32_t channel) {
    constexpr int COUNT = WOVEN ? N : 1;
    const uint32_t first = WOVEN ? channel - channel % task.across : 0;
#pragma unroll 1
    for (uint32_t lane = 0; lane < min(task.across, COUNT);
         lane++, channel = next_channel(task, first, channel)) {
      Part<T, double> part;
      uint32_t next = lane;
      EACH_LANE(COUNT) if (i == next) part.join(parts[i]), next += task.across;
      contribute(part, WOVEN ? channel : 0, tile, constants, WOVEN ? period_of<N>(task) : 1);
    }
    EACH_LANE(COUNT) parts[i] = {};
  }

  // In place of add() and flush(), for a thread that goes on to another buffer.
  __device__ __forceinline__ void add_now(Tile tile, const Lanes<T, N> &values) {
    if constexpr (WOVEN) {
      const uint32_t channel = gpuflow_task_channel(&task, tile.column, tile.row);
      add(tile, channel, values);
      flush(tile, channel);
    } else {
      if constexpr (sizeof(Sum) == 4 && !X_SHIFT)
        if (contribute_mask(values, tile.column + N <= task.columns & !n_bins, tile, constants)) return;
      contribute(add_up(tile, values), 0, tile, constants);
      count_bins(tile, 0, values);
    }
  }
};

// In place of each_tile(), for a pass whose threads add up many tiles before they make any atomic. A thread
// takes its tiles from one part of the task, so far apart that they start with the same channel. `work` takes
// a tile and that channel. So does `flush`, which a whole warp calls when a channel changes, and at the end.
template <int LANES, bool WOVEN, class Work, class Flush>
GPUFLOW_INLINE void each_tile_by_channel(const GpuflowTask &task, const void *tasks, Work work, Flush flush) {
  const uint32_t threads = gridDim.x * blockDim.x, me = blockIdx.x * blockDim.x + threadIdx.x;
  const uint64_t in_row = (task.columns + LANES - 1) / LANES, count = in_row * task.rows;
  const uint32_t period = !WOVEN ? 1 : task.is_mosaic ? 2 * (uint32_t)in_row : period_of<LANES>(task);
  const uint32_t wanted = (blockDim.x + period - 1) / period * period, stride = min(wanted, threads);
  const uint32_t n_parts = threads / stride, part = me / stride;
  const uint64_t turns = (count + stride * n_parts - 1) / (stride * n_parts);
  Walk<LANES> walk(task, part * turns * stride + me % stride, stride);
  uint32_t channel = 0, row = ~0U;
  for (uint64_t turn = 0;; turn++, walk.step()) {
    const bool has_tile = turn < turns && walk.index < count;
    uint32_t next = channel;
    if (WOVEN && has_tile && (stride < wanted || walk.row != row))
      next = gpuflow_task_channel(&task, walk.x * LANES, row = walk.row);
    if (turn == turns || (WOVEN && turn && __any_sync(~0U, next != channel)))
      flush(walk.tile(tasks, ~0U), channel);
    if (turn == turns) return;
    channel = next;
    Tile tile = walk.tile(tasks, __ballot_sync(~0U, has_tile));
    if (WOVEN) tile.ahead = 4 * stride * LANES;
    if (has_tile) work(tile, channel);
  }
}

#endif
