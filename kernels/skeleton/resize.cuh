// The instructions that go from one grid to another.
#if defined(__CUDACC__) && !defined(GPUFLOW_KERNELS_RESIZE_CUH)
#define GPUFLOW_KERNELS_RESIZE_CUH

#include "kernels/resize.h"
#include "kernels/skeleton/pass.cuh"

// The components of a pixel of two or four bytes share one load.
template <class T, GpuflowType TYPE, int OFFSET, int STEP>
GPUFLOW_INLINE T component_at(const uint8_t *pixel, bool is_aligned) {
  if (TYPE != GPUFLOW_U8 || STEP % 2 || OFFSET >= STEP || !is_aligned)
    return sample_at<T, TYPE>(pixel + OFFSET, is_aligned);
  return unsigned_to_float<TYPE>(
      STEP == 2 ? __ldg((const unsigned short *)pixel) : __ldg((const uint32_t *)pixel), OFFSET);
}

// `chosen` has a 1 in each byte that counts.
GPUFLOW_INLINE uint32_t add_chosen_bytes(uint32_t word, uint32_t chosen, uint32_t sum) {
#if __CUDA_ARCH__ >= 610
  return __dp4a(word, chosen, sum);
#else
  return sum + __vsadu4(word & chosen * 0xff, 0);
#endif
}

// What a tile takes from the input, for the components on one grid to share. ACROSS and DOWN are the most
// taps, or 0 if there are too many to unroll.
template <int X_SHIFT, int Y_SHIFT, int N, bool STACKED, int X_SAMPLING, int ACROSS, int Y_SAMPLING, int DOWN,
          bool BY_FIELDS>
struct Footprint {
  const GpuflowResizing &resizing;
  GpuflowTaps rows, taps[N];
  bool is_inside[N], is_aligned;
  int most_taps, field;
  float scale;

  __device__ __forceinline__ Footprint(const GpuflowTask &task, Tile tile, const GpuflowConstant *constants)
      : resizing(*(const GpuflowResizing *)constants), is_aligned(tile.fit == WHOLE) {
    field = tile.row >> Y_SHIFT & BY_FIELDS;
    const GpuflowAxis across = resizing.across, down = resizing.down[field];
    const int left = (int)(tile.column >> X_SHIFT), plane = STACKED ? tile.row / task.band : 0;
    const int y = (tile.row - plane * task.band) >> (Y_SHIFT + BY_FIELDS);
    most_taps = ACROSS ? ACROSS : across.most_taps;
    scale = across.scale * down.scale;
    rows = gpuflow_axis_taps(&down, BY_FIELDS ? down.sampling : Y_SAMPLING, DOWN ? DOWN : down.most_taps, y);
    rows.first = ((rows.first + plane * down.size) << BY_FIELDS) + field;
    EACH_LANE(N) {
      taps[i] = gpuflow_axis_taps(&across, X_SAMPLING, most_taps, left + i);
      is_inside[i] = gpuflow_axis_holds(&down, y) & gpuflow_axis_holds(&across, left + i);
    }
  }

  // A tap too many reads the last one again. An integer can be given no weight, but a float may be NaN.
  template <GpuflowType TYPE, class T>
  GPUFLOW_INLINE void add(T &sum, const GpuflowTaps &taps, int tap, T value) {
    const T weight = gpuflow_taps_weight(&taps, tap);
    if (gpuflow_type_is_float(TYPE))
      sum = tap == 0 || tap < taps.count ? sum + weight * value : sum;
    else
      sum += (tap == 0 || tap < taps.count ? weight : 0) * value;
  }

  // Each column is summed from the top down, and then the columns from the left. The sums start at -0, which
  // adds nothing to any number, -0 too.
  template <class T, GpuflowType TYPE, int OFFSET, int STEP>
  __device__ __forceinline__ Lanes<T, N> sum_samples(const GpuflowPort &port) const {
    const int64_t pitch = port.pitch;
    const uint8_t *top = port.data + (uint32_t)rows.first * pitch;
    Lanes<T, N> sums = spread<T, N>(-0.0);
#pragma unroll(ACROSS ? ACROSS : 1)
    for (int tap = 0; tap < most_taps; tap++) {
      Lanes<T, N> columns = spread<T, N>(-0.0);
#pragma unroll(DOWN ? DOWN : 4)
      for (int row = 0; row < (DOWN ? DOWN : rows.count); row++) {
        const uint8_t *line = top + (row ? min(row, rows.count - 1) << BY_FIELDS : 0) * pitch;
        EACH_LANE(N) {
          const uint8_t *pixel = line + (uint32_t)taps[i].first * STEP +
                                 (uint32_t)(tap ? min(tap, taps[i].count - 1) : 0) * STEP;
          add<TYPE>(columns[i], rows, row, component_at<T, TYPE, OFFSET, STEP>(pixel, is_aligned));
        }
      }
      EACH_LANE(N) add<TYPE>(sums[i], taps[i], tap, columns[i]);
    }
    return sums;
  }

  // The same where the ratio across is whole, so that the tile's samples lie side by side, and come in words.
  template <class T, GpuflowType TYPE, int OFFSET, int STEP>
  __device__ __forceinline__ Lanes<T, N> sum_blocks(const GpuflowPort &port) const {
    Lanes<T, N * ACROSS> columns = spread<T, N * ACROSS>(-0.0);
#pragma unroll(DOWN ? DOWN : 4)
    for (int row = 0; row < (DOWN ? DOWN : rows.count); row++) {
      const auto values = unpack<T, TYPE, OFFSET, STEP>(
          load<N * ACROSS * STEP>(port, rows.first + (row ? min(row, rows.count - 1) << BY_FIELDS : 0),
                                  (int64_t)taps[0].first * STEP, UNKNOWN));
      EACH_LANE(N * ACROSS) add<TYPE>(columns[i], rows, row, values[i]);
    }
    Lanes<T, N> sums = spread<T, N>(-0.0);
    EACH_LANE(N * ACROSS) sums[i / ACROSS] += columns[i];
    return sums;
  }

  // And where both ratios are whole and the samples are bytes, so that one instruction adds up a word's. They
  // are added in the last bits of the float 2^23.
  template <int OFFSET, int STEP>
  __device__ __forceinline__ Lanes<float, N> sum_bytes(const GpuflowPort &port) const {
    Lanes<uint32_t, N> sums = spread<uint32_t, N>(0x4b000000);
#pragma unroll
    for (int row = 0; row < DOWN; row++) {
      const auto words =
          load<N * ACROSS * STEP>(port, rows.first + row, (int64_t)taps[0].first * STEP, UNKNOWN);
      EACH_LANE(N) {
        uint32_t chosen = 0;
#pragma unroll
        for (int tap = 0; tap < ACROSS; tap++) {
          const int at = OFFSET + (i * ACROSS + tap) * STEP;
          chosen |= 1U << at % 4 * 8;
          if (tap + 1 == ACROSS || (at + STEP) / 4 != at / 4)
            sums[i] = add_chosen_bytes(words.word[at / 4], chosen, sums[i]), chosen = 0;
        }
      }
    }
    Lanes<float, N> values;
    EACH_LANE(N) values[i] = __uint_as_float(sums[i]) - 8388608.0F;
    return values;
  }

  template <class T, GpuflowType TYPE, int OFFSET, int STEP>
  __device__ __forceinline__ Lanes<T, N> sum(const GpuflowPort &port) const {
    if constexpr (X_SAMPLING == GPUFLOW_BLOCKS && ACROSS > 1 && STEP < 4 && N * ACROSS * STEP % 4 == 0) {
      if (is_aligned && is_inside[0] && is_inside[N - 1]) {
        if constexpr (TYPE == GPUFLOW_U8 && Y_SAMPLING == GPUFLOW_BLOCKS && DOWN > 0)
          return sum_bytes<OFFSET, STEP>(port);
        else
          return sum_blocks<T, TYPE, OFFSET, STEP>(port);
      }
    }
    return sum_samples<T, TYPE, OFFSET, STEP>(port);
  }

  template <class T, GpuflowType TYPE, int OFFSET, int STEP>
  __device__ __forceinline__ Lanes<T, N> read(const GpuflowPort &port, int component) const {
    Lanes<T, N> sums = sum<T, TYPE, OFFSET, STEP>(port);

    const T border = sizeof(T) == 4 ? resizing.borders[component].f32 : resizing.borders[component].f64;
    EACH_LANE(N)
    sums[i] = !is_inside[i]    ? border
              : sizeof(T) == 4 ? sums[i] * scale
                               : (T)(sums[i] / (gpuflow_taps_total(&taps[i]) * gpuflow_taps_total(&rows)));
    return sums;
  }
};

// Repeats each sample where the result has more, and takes the mean of two where it has fewer: rows first.
template <int LANES, int FROM_X, int FROM_Y, int TO_X, int TO_Y, bool BY_FIELDS, class T, class Task,
          class Compute>
GPUFLOW_INLINE Lanes<T, (LANES >> TO_X)> resample(const Task &task, Tile tile, Compute compute) {
  const auto row = [&](uint32_t tap) {
    const uint32_t y = gpuflow_task_row_resampled(&task, tile.row, FROM_Y, BY_FIELDS, tap);
    return compute(task, Tile{tile.column, y, tile.tasks, 0, tile.fit});
  };
  Lanes<T, (LANES >> FROM_X)> from = row(0);
  if constexpr (TO_Y > FROM_Y) {
    const auto below = row(1);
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
