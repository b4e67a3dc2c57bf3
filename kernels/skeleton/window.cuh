// The instructions that read the square around each lane.
#if defined(__CUDACC__) && !defined(GPUFLOW_KERNELS_WINDOW_CUH)
#define GPUFLOW_KERNELS_WINDOW_CUH

#include "kernels/skeleton/pass.cuh"

// One tile's square, and its margins.
template <int RADIUS, int LANES, int X_SHIFT, int Y_SHIFT, bool MIRRORS, class T>
struct Square {
  static constexpr int N = LANES >> X_SHIFT, WIDTH = N + 2 * RADIUS, TILES = (RADIUS + N - 1) / N;
  using Row = Lanes<T, WIDTH>;

  // If so, there need be no check between the loads, and they are all in flight at once.
  GPUFLOW_INLINE bool is_whole(const GpuflowTask &task, Tile tile) {
    return task.is_aligned &&
           (task.columns % LANES == 0 || tile.column + (TILES + 1) * LANES <= task.columns);
  }

  // `compute` works out the input for any tile. It is asked for whole tiles, which keeps its loads aligned,
  // and the compiler drops the lanes that are out of reach. What lies outside the image is arbitrary.
  template <class Task, class Compute>
  GPUFLOW_INLINE Row read(const Task &task, Tile tile, int tap, Fit fit, Compute compute) {
    const uint32_t row = gpuflow_task_row_near(&task, tile.row, tap - RADIUS, Y_SHIFT, MIRRORS);
    Row all;
#pragma unroll
    for (int side = -TILES; side <= TILES; side++) {
      const int64_t column = tile.column + side * LANES;
      const bool exists = (uint64_t)column < (uint64_t)task.columns;
      const Lanes<T, N> values = compute(task, Tile{exists ? column : tile.column, row, tile.tasks, 0, fit});
      EACH_LANE(N) {
        const int at = RADIUS + side * N + i;
        if (at >= 0 && at < WIDTH) all[at] = values[i];
      }
    }
    return all;
  }

  GPUFLOW_INLINE void fill_edges(const GpuflowTask &task, Tile tile, Row &row) {
    const int left = (int)(tile.column >> X_SHIFT), right = (int)((task.columns + X_SHIFT) >> X_SHIFT) - left;
    if (MIRRORS && left + right > 1) {
#pragma unroll
      for (int away = 1; away <= RADIUS; away++) {
        if (left == 0) row[RADIUS - away] = row[RADIUS + away];
        if (right == N)
          row[RADIUS + N - 1 + away] = row[RADIUS + N - 1 - away];
        else if (right < N + RADIUS)
          EACH_LANE(N + RADIUS - away) if (i + 1 == right) row[RADIUS + i + away] = row[RADIUS + i - away];
      }
      return;
    }
    if (left < RADIUS) EACH_LANE(RADIUS) if (i >= left) row[RADIUS - 1 - i] = row[RADIUS - i];
    if (right == N)
      EACH_LANE(RADIUS) row[RADIUS + N + i] = row[RADIUS + N - 1];
    else if (right < N + RADIUS)
      EACH_LANE(N + RADIUS - 1) if (i + 1 >= right) row[RADIUS + i + 1] = row[RADIUS + i];
  }
};

// `fold` takes the value so far, a sample and the index of its weight.
template <int RADIUS, int LANES, int X_SHIFT, int Y_SHIFT, class T, class Task, class Compute, class Fold>
GPUFLOW_INLINE Lanes<T, (LANES >> X_SHIFT)> window(const Task &task, Tile tile, T start, Compute compute,
                                                   Fold fold) {
  using S = Square<RADIUS, LANES, X_SHIFT, Y_SHIFT, false, T>;
  typename S::Row columns = spread<T, S::WIDTH>(start);
  const auto fold_row = [&](int tap, Fit fit) {
    const typename S::Row row = S::read(task, tile, tap, fit, compute);
    EACH_LANE(S::WIDTH) columns[i] = fold(columns[i], row[i], tap);
  };
  if (S::is_whole(task, tile)) {
#pragma unroll(RADIUS <= 2 ? 2 * RADIUS + 1 : 1)
    for (int tap = 0; tap <= 2 * RADIUS; tap++) fold_row(tap, WHOLE);
  } else {
#pragma unroll 1
    for (int tap = 0; tap <= 2 * RADIUS; tap++) fold_row(tap, RAGGED);
  }
  S::fill_edges(task, tile, columns);

  Lanes<T, S::N> values = spread<T, S::N>(start);
#pragma unroll
  for (int tap = 0; tap <= 2 * RADIUS; tap++)
    EACH_LANE(S::N) values[i] = fold(values[i], columns[i + tap], tap);
  return values;
}

// The whole square, by rows, for near() to choose from.
template <int RADIUS, int LANES, int X_SHIFT, int Y_SHIFT, bool MIRRORS, class T, class Task, class Compute>
GPUFLOW_INLINE auto around(const Task &task, Tile tile, Compute compute) {
  using S = Square<RADIUS, LANES, X_SHIFT, Y_SHIFT, MIRRORS, T>;
  Lanes<typename S::Row, 2 * RADIUS + 1> rows = {};
  if (tile.row & Y_SHIFT) return rows;
  if (S::is_whole(task, tile))
    EACH_LANE(2 * RADIUS + 1) rows[i] = S::read(task, tile, i, WHOLE, compute);
  else
    EACH_LANE(2 * RADIUS + 1) rows[i] = S::read(task, tile, i, RAGGED, compute);
  EACH_LANE(2 * RADIUS + 1) S::fill_edges(task, tile, rows[i]);
  return rows;
}

template <int N, int COLUMN, class T, int WIDTH>
GPUFLOW_INLINE Lanes<T, N> near(const Lanes<T, WIDTH> &row) {
  Lanes<T, N> values;
  EACH_LANE(N) values[i] = row[COLUMN + i];
  return values;
}

#endif
