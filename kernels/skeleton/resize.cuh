// The instructions that go from one grid to another.
#if defined(__CUDACC__) && !defined(GPUFLOW_KERNELS_RESIZE_CUH)
#define GPUFLOW_KERNELS_RESIZE_CUH

#include "kernels/resize.h"
#include "kernels/skeleton/pass.cuh"

// Each column is summed from the top down, and then the columns from the left. The sums start at -0, which
// adds nothing to any number, -0 too.
template <class T, GpuflowType TYPE, int OFFSET, int STEP, int X_SHIFT, int Y_SHIFT, int N>
GPUFLOW_INLINE Lanes<T, N> resize(const GpuflowPort &port, const GpuflowTask &task, Tile tile,
                                  const GpuflowConstant *constants, int component) {
  const GpuflowResizing &resizing = *(const GpuflowResizing *)constants;
  const GpuflowAxis across = resizing.across;
  const int left = (int)(tile.column >> X_SHIFT), y = gpuflow_task_y(&task, tile.row) >> Y_SHIFT;
  const GpuflowTaps rows = gpuflow_axis_taps(&resizing.down, y);
  const int64_t pitch = port.pitch;
  const uint8_t *top =
      port.data + (gpuflow_resizing_band(&resizing, &task, tile.row) + rows.first) * pitch + OFFSET;
  GpuflowTaps taps[N];
  EACH_LANE(N) taps[i] = gpuflow_axis_taps(&across, left + i);

  Lanes<T, N> sums = spread<T, N>(-0.0);
  const auto add_taps = [&](bool is_aligned) {
    for (int tap = 0; tap < across.most_taps; tap++) {
      Lanes<T, N> columns = spread<T, N>(-0.0);
      uint32_t offsets[N];
      EACH_LANE(N) offsets[i] = (taps[i].first + min(tap, taps[i].count - 1)) * STEP;
#pragma unroll 2
      for (int row = 0; row < rows.count; row++) {
        const T weight = gpuflow_taps_weight(&rows, row);
        EACH_LANE(N) columns[i] += weight * sample_at<T, TYPE>(top + row * pitch + offsets[i], is_aligned);
      }
      EACH_LANE(N) if (tap < taps[i].count) sums[i] += (T)gpuflow_taps_weight(&taps[i], tap) * columns[i];
    }
  };
  if (gpuflow_type_size(TYPE) == 1 || ((uint64_t)top | pitch) % gpuflow_type_size(TYPE) == 0)
    add_taps(true);
  else
    add_taps(false);

  const T scale = across.scale * resizing.down.scale;
  const T border = sizeof(T) == 4 ? resizing.borders[component].f32 : resizing.borders[component].f64;
  const bool is_inside = gpuflow_axis_holds(&resizing.down, y);
  EACH_LANE(N) sums[i] = is_inside && gpuflow_axis_holds(&across, left + i) ? sums[i] * scale : border;
  return sums;
}

// Repeats each sample where the result has more, and takes the mean of two where it has fewer: rows first.
template <int LANES, int FROM_X, int FROM_Y, int TO_X, int TO_Y, class T, class Task, class Compute>
GPUFLOW_INLINE Lanes<T, (LANES >> TO_X)> resample(const Task &task, Tile tile, Compute compute) {
  Lanes<T, (LANES >> FROM_X)> from =
      compute(task, Tile{tile.column, tile.row & ~FROM_Y, tile.tasks, 0, tile.is_whole});
  if constexpr (TO_Y > FROM_Y) {
    const auto below =
        compute(task, Tile{tile.column, min(tile.row + 1, task.rows - 1), tile.tasks, 0, tile.is_whole});
    EACH_LANE(LANES >> FROM_X) from[i] = (from[i] + below[i]) * (T)0.5;
  }
  const int inside = (int)min(task.columns - tile.column, (int64_t)LANES);
  Lanes<T, (LANES >> TO_X)> values;
  EACH_LANE(LANES >> TO_X) {
    if constexpr (TO_X > FROM_X)
      values[i] = (from[2 * i] + (2 * i + 1 < inside ? from[2 * i + 1] : from[2 * i])) * (T)0.5;
    else
      values[i] = from[i >> (FROM_X - TO_X)];
  }
  return values;
}

#endif
