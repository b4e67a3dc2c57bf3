// The frame of every generated kernel, and the instructions that are more than a formula on each lane.
#if defined(__CUDACC__) && !defined(GPUFLOW_KERNELS_PASS_CUH)
#define GPUFLOW_KERNELS_PASS_CUH

#include "kernels/real.h"
#include "kernels/skeleton/tile.cuh"

#define EACH_LANE(count) _Pragma("unroll") for (int i = 0; i < (count); i++)

template <class Part>
GPUFLOW_INLINE const Part &linked(Tile tile, int64_t link) {
  return *(const Part *)(tile.tasks + link);
}

// The block's task. A small launch leaves its table on the host, so it is fetched whole, in one trip over the
// link.
template <class Task>
GPUFLOW_INLINE const Task &fetch(const Task *tasks) {
  if constexpr (sizeof(Task) > 8192) {
    return tasks[blockIdx.y];
  } else {
    __shared__ uint64_t copy[sizeof(Task) / 8];
    for (uint32_t i = threadIdx.x; i < sizeof(Task) / 8; i += blockDim.x)
      copy[i] = ((const uint64_t *)(tasks + blockIdx.y))[i];
    __syncthreads();
    return *(const Task *)copy;
  }
}

// A larger launch starts with this. A copy engine would do it too, but would leave the link idle before and
// after.
extern "C" __global__ void copy_table(uint64_t *to, const uint64_t *from, uint64_t count) {
  for (uint64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    to[i] = from[i];
}

// A thread's way through a task's tiles, `stride` at a time. It divides at the start alone.
template <int LANES>
struct Walk {
  uint64_t in_row, index, count, x;
  uint32_t row, stride, down, right;

  template <class Index>
  __device__ __forceinline__ Walk(const GpuflowTask &task, Index start, uint32_t stride)
      : in_row((task.columns + LANES - 1) / LANES), index(start), count(in_row * task.rows), stride(stride) {
    const uint32_t width = (uint32_t)min(in_row, (uint64_t)0xffffffffU);
    down = task.rows == 1 ? 0 : stride / width, right = stride - down * width;
    row = task.rows == 1 ? 0 : start / width, x = start - (Index)row * width;
  }

  __device__ __forceinline__ void step() {
    index += stride, x += right, row += down;
    if (x >= in_row) x -= in_row, row++;
  }

  __device__ __forceinline__ Tile tile(const void *tasks, uint32_t peers) const {
    return Tile{(int64_t)x * LANES, row, (const char *)tasks, peers};
  }
};

// Each row of the grid's blocks has one task, whose tiles its threads share out.
template <int LANES, class Work>
GPUFLOW_INLINE void each_tile(const GpuflowTask &task, const void *tasks, Work work) {
  for (Walk<LANES> walk(task, blockIdx.x * blockDim.x + threadIdx.x, gridDim.x * blockDim.x);
       walk.index < walk.count; walk.step())
    work(walk.tile(tasks,
                   ~0U >> (32 - (uint32_t)min(walk.count - walk.index + threadIdx.x % 32, (uint64_t)32))));
}

// Compiles the work twice, once for tiles that need no check. There the loads that it repeats become one.
template <int LANES, class Work>
GPUFLOW_INLINE void either_way(const GpuflowTask &task, Tile tile, Work work) {
  if (task.is_aligned && tile.column + LANES <= task.columns)
    work(Tile{tile.column, tile.row, tile.tasks, tile.peers, WHOLE});
  else
    work(Tile{tile.column, tile.row, tile.tasks, tile.peers, UNKNOWN});
}

// The same for even and odd rows, which spares each what only the other needs.
template <int LANES, class Work>
GPUFLOW_INLINE void either_row(const GpuflowTask &task, Tile tile, Work work) {
  if (tile.row % 2)
    work(Tile{tile.column, tile.row | 1, tile.tasks, tile.peers});
  else
    work(Tile{tile.column, tile.row & ~1U, tile.tasks, tile.peers});
}

// The buffers of one stream, in order, so that its state stays in registers.
template <class Task, class Work>
GPUFLOW_INLINE void each_buffer(const Task &first, Tile tile, Work work) {
  for (const Task *task = &first;; task = &linked<Task>(tile, task->next)) {
    work(*task);
    if (!task->next) return;
  }
}

// A launch's tallies lie `shift` bytes from where its table says.
GPUFLOW_INLINE Tile to_report(Tile tile, int64_t shift) {
  tile.tasks += shift;
  return tile;
}

// Tells a polling host that the launch is done, some microseconds before an event would. The last block to
// finish brings `n_words` of tallies to the table, and raises the flag.
GPUFLOW_INLINE void announce(volatile uint32_t *flag, GpuflowEnding *ending, int64_t shift,
                             uint32_t n_words) {
  if (!flag) return;
  __syncthreads();
  const uint32_t last = gridDim.x * gridDim.y - 1;
  bool is_last = !last;
  if (last && !threadIdx.x) {
    __threadfence_system();
    is_last = atomicInc(&ending->blocks_done, last) == last;
    __threadfence();
  }
  if (n_words) {
    if (!__syncthreads_or(is_last)) return;
    for (uint32_t i = threadIdx.x; i < n_words; i += blockDim.x)
      ((uint64_t *)((char *)ending->tallies - shift))[i] = atomicExch(&ending->tallies[i], 0);
    __syncthreads();
  }
  if (threadIdx.x || !is_last) return;
#if __CUDA_ARCH__ >= 700
  asm volatile("fence.acq_rel.sys;" ::: "memory");
#else
  __threadfence_system();
#endif
  *flag = 1;
}

template <class T, int N>
GPUFLOW_INLINE Lanes<T, N> spread(T value) {
  Lanes<T, N> values;
  EACH_LANE(N) values[i] = value;
  return values;
}

// A constant on a grid of several channels: `list` links to one value for each, or is 0 if all have `value`.
template <class T, int N>
GPUFLOW_INLINE Lanes<T, N> by_channel(const GpuflowTask &task, Tile tile, T value, int64_t list) {
  if (!list) return spread<T, N>(value);
  const T *entries = &linked<T>(tile, list);
  const uint32_t first = gpuflow_task_channel(&task, 0, tile.row);
  uint32_t channel = gpuflow_task_channel(&task, tile.column, tile.row);
  Lanes<T, N> values;
  EACH_LANE(N) {
    values[i] = entries[channel];
    if (++channel == first + task.across) channel = first;
  }
  return values;
}

template <class T, int N>
GPUFLOW_INLINE Lanes<T, N> is_first(const GpuflowTask &task, Tile tile) {
  const int count = task.continues ? 0 : (int)max(task.distance - tile.column, 0LL);
  Lanes<T, N> values;
  EACH_LANE(N) values[i] = i < count;
  return values;
}

template <class T, int N>
GPUFLOW_INLINE Lanes<T, N> columns_of(const GpuflowTask &task, Tile tile, int x_shift, int64_t position) {
  Lanes<T, N> values;
  EACH_LANE(N) values[i] = position + gpuflow_task_x(&task, tile.column + (i << x_shift));
  return values;
}

template <class T, int N>
GPUFLOW_INLINE Lanes<T, N> by_turns(int first) {
  Lanes<T, N> values;
  EACH_LANE(N) values[i] = (first + i) % 2;
  return values;
}

template <class T, GpuflowType TYPE>
GPUFLOW_INLINE T sample_at(const uint8_t *at, bool is_aligned) {
  const int size = gpuflow_type_size(TYPE);
  uint64_t bits = 0;
  if (is_aligned && size % 2 == 0) {
    bits = size == 2   ? __ldg((const unsigned short *)at)
           : size == 4 ? __ldg((const uint32_t *)at)
                       : __ldg((const uint64_t *)at);
  } else {
#pragma unroll
    for (int j = 0; j < size; j++) bits |= (uint64_t)__ldg(at + j) << 8 * j;
  }
  if (TYPE == GPUFLOW_U8 || TYPE == GPUFLOW_U16) return (uint32_t)bits;
  return sizeof(T) == 4 ? gpuflow_decode_f32(bits, TYPE) : gpuflow_decode_f64(bits, TYPE);
}

// An operand's samples, one by one.
template <class T, GpuflowType TYPE, int N>
GPUFLOW_INLINE Lanes<T, N> pick(const GpuflowPort &port, const GpuflowTask &task, Tile tile, int x_shift) {
  Lanes<T, N> values;
  EACH_LANE(N) {
    const int64_t column = min(max(tile.column + (i << x_shift), 0LL), task.columns - 1);
    values[i] = sample_at<T, TYPE>(gpuflow_port_find(&port, &task, column, tile.row), false);
  }
  return values;
}

// Few tiles have a gap, and a sum tells which.
template <class T, int N>
GPUFLOW_INLINE Lanes<T, N> patch(Lanes<T, N> values, const Lanes<T, N> &gaps, const Lanes<T, N> &indexes,
                                 const GpuflowPort &figures) {
  T sum = 0;
  EACH_LANE(N) sum += gaps[i];
  if (sum != sum)
    EACH_LANE(N) if (gaps[i] != gaps[i]) values[i] = __ldg((const float *)figures.data + (int)indexes[i]);
  return values;
}

// The value to the left of each lane's own, `here`. `compute` works that value out for any tile of any task,
// so the steps that lead up to it need no kernel of their own.
template <class Task, class T, int N, class Compute>
GPUFLOW_INLINE Lanes<T, N> before(const Task &task, Tile tile, const Lanes<T, N> &here, Compute compute) {
  const T left = compute(task, Tile{max(tile.column - N, 0LL), tile.row, tile.tasks, 0, RAGGED})[N - 1];
  Lanes<T, N> values;
  EACH_LANE(N) values[i] = i ? here[i - 1] : tile.column ? left : here[0];
  return values;
}

// The same for interleaved channels, and for a signal, whose buffers need not wait for each other. `history`
// is NULL for an image.
template <class Task, class T, int N, class Compute>
GPUFLOW_INLINE Lanes<T, N> before(const Task &task, Tile tile, const Lanes<T, N> &here,
                                  const GpuflowMemo *history, Compute compute) {
  const int64_t distance = task.distance, column = tile.column;
  Lanes<T, N> values = here;
  if (column + N > distance) values = compute(task, Tile{column - distance, tile.row, tile.tasks});
  if (column < distance) {
    Lanes<T, N> seam = here;
    if (history && task.previous >= 0) {
      const Task &previous = linked<Task>(tile, task.previous);
      seam = compute(previous, Tile{previous.columns - distance + column, tile.row, tile.tasks});
    } else if (history && history->data) {
      const T *frame = (const T *)(history->data + tile.row * history->pitch);
      EACH_LANE(N) if (column + i < distance) seam[i] = frame[column + i];
    }
    EACH_LANE(N) if (column + i < distance) values[i] = seam[i];
  }
  const int64_t in_last_frame = column - (task.columns - distance);
  if (history && in_last_frame + N > 0 && history->next_data) {
    T *frame = (T *)(history->next_data + tile.row * history->pitch);
    EACH_LANE(N)
    if (in_last_frame + i >= 0 && in_last_frame + i < distance) frame[in_last_frame + i] = here[i];
  }
  return values;
}

#endif
