// The instruction that folds the square around each lane into one value.
#if defined(__CUDACC__) && !defined(GPUFLOW_KERNELS_WINDOW_CUH)
#define GPUFLOW_KERNELS_WINDOW_CUH

#include "kernels/skeleton/pass.cuh"

// `compute` works out the input for any tile. It is asked for whole tiles, which keeps its loads aligned, and
// the compiler drops the lanes that are out of reach. `fold` takes the value so far, a sample and the index
// of its weight.
template <int RADIUS, int LANES, int X_SHIFT, int Y_SHIFT, class T, class Task, class Compute, class Fold>
GPUFLOW_INLINE Lanes<T, (LANES >> X_SHIFT)> window(const Task &task, Tile tile, T start, Compute compute,
                                                   Fold fold) {
  constexpr int N = LANES >> X_SHIFT, WIDTH = N + 2 * RADIUS, TILES = (RADIUS + N - 1) / N;
  Lanes<T, WIDTH> columns = spread<T, WIDTH>(start);
  const auto fold_row = [&](int tap, bool is_whole) {
    const uint32_t row = gpuflow_task_row_near(&task, tile.row, tap - RADIUS, Y_SHIFT);
#pragma unroll
    for (int side = -TILES; side <= TILES; side++) {
      const int64_t column = tile.column + side * LANES;
      const bool exists = (uint64_t)column < (uint64_t)task.columns;
      const Lanes<T, N> values =
          compute(task, Tile{exists ? column : tile.column, row, tile.tasks, 0, is_whole});
      EACH_LANE(N) {
        const int at = RADIUS + side * N + i;
        if (at >= 0 && at < WIDTH) columns[at] = fold(columns[at], values[i], tap);
      }
    }
  };
  // With no check between them, the loads are all in flight at once.
  if (task.is_aligned && (task.columns % LANES == 0 || tile.column + (TILES + 1) * LANES <= task.columns)) {
#pragma unroll(RADIUS <= 2 ? 2 * RADIUS + 1 : 1)
    for (int tap = 0; tap <= 2 * RADIUS; tap++) fold_row(tap, true);
  } else {
#pragma unroll 1
    for (int tap = 0; tap <= 2 * RADIUS; tap++) fold_row(tap, false);
  }

  const int left = (int)(tile.column >> X_SHIFT), right = (int)((task.columns + X_SHIFT) >> X_SHIFT) - left;
  if (left < RADIUS) EACH_LANE(RADIUS) if (i >= left) columns[RADIUS - 1 - i] = columns[RADIUS - i];
  if (right == N)
    EACH_LANE(RADIUS) columns[RADIUS + N + i] = columns[RADIUS + N - 1];
  else if (right < N + RADIUS)
    EACH_LANE(N + RADIUS - 1) if (i + 1 >= right) columns[RADIUS + i + 1] = columns[RADIUS + i];

  Lanes<T, N> values = spread<T, N>(start);
#pragma unroll
  for (int tap = 0; tap <= 2 * RADIUS; tap++) EACH_LANE(N) values[i] = fold(values[i], columns[i + tap], tap);
  return values;
}

#endif
