/* What the routines on signals share. Their tapes have a row for each frame, with the channels side by side,
 * so that one flat index runs over all the samples. */
#ifndef GPUFLOW_KERNELS_SIGNAL_H
#define GPUFLOW_KERNELS_SIGNAL_H

#include "kernels/real.h"
#include "kernels/routine.h"
#include "kernels/samples.h"

/* The samples in a row of a flat grid. */
enum { GPUFLOW_FLAT_ROW = 1024 };

/* A loop that must go in order loads this many samples at a time, since on a GPU each would keep it waiting.
 */
enum { GPUFLOW_AHEAD = 16 };

/* A CPU takes such a loop through this many channels side by side, which fill its vectors and its cache
 * lines. A GPU's threads do so by themselves. */
enum { GPUFLOW_ABREAST = GPUFLOW_ON_GPU ? 1 : 16 };

/* Calls function(work, y, channel, count, ...) for a phase's columns. `count` is 1 or GPUFLOW_ABREAST. */
#define GPUFLOW_EACH_ABREAST(function, ...)                                         \
  for (int x = first; x < end; x++)                                                 \
    if (GPUFLOW_ABREAST > 1 && x + GPUFLOW_ABREAST <= end)                          \
      function(work, y, x, GPUFLOW_ABREAST, __VA_ARGS__), x += GPUFLOW_ABREAST - 1; \
    else                                                                            \
      function(work, y, x, 1, __VA_ARGS__)

/* The start of each one's settings. */
typedef struct {
  uint32_t type, channels, is_planar; /* of the input */
  uint32_t is_wide, squares; /* of the first tape: it holds doubles, and those are the samples' squares */
  uint32_t result_channels, gives_doubles; /* the result is planar if the input is */
} GpuflowSignal;

/* Finds samples in a port, from some flat index on. */
typedef struct {
  uint8_t *data;
  int64_t pitch;
  uint32_t size, channels, channel; /* `channels` is 0 unless they are planar */
} GpuflowCursor;

GPUFLOW_INLINE GpuflowCursor gpuflow_cursor(const GpuflowPort *port, uint32_t size, uint32_t channels,
                                            bool is_planar, int64_t first) {
  const GpuflowCursor cursor = {port->data + (is_planar ? first / channels : first) * size, port->pitch, size,
                                is_planar ? channels : 0, is_planar ? (uint32_t)(first % channels) : 0};
  return cursor;
}

GPUFLOW_INLINE uint8_t *gpuflow_cursor_find(const GpuflowCursor *cursor, int index) {
  if (!cursor->channels) return cursor->data + (int64_t)index * cursor->size;
  const uint32_t place = cursor->channel + index;
  return cursor->data + place % cursor->channels * cursor->pitch +
         (int64_t)(place / cursor->channels) * cursor->size;
}

GPUFLOW_INLINE GpuflowCursor gpuflow_signal_result(const GpuflowWork *work, bool gives_doubles,
                                                   int64_t first) {
  const GpuflowSignal *signal = (const GpuflowSignal *)work->settings;
  return gpuflow_cursor(work->outputs, gives_doubles ? 8 : 4, signal->result_channels, signal->is_planar,
                        first);
}

GPUFLOW_INLINE void gpuflow_cursor_write(const GpuflowCursor *cursor, int index, double value) {
  if (cursor->size == 8)
    *(double *)gpuflow_cursor_find(cursor, index) = value;
  else
    *(float *)gpuflow_cursor_find(cursor, index) = (float)value;
}

/* The column at which row `y` of a flat grid ends, if there are `count` samples in all. */
GPUFLOW_INLINE int gpuflow_flat_end(int y, int end, int64_t count) {
  const int64_t rest = count - (int64_t)y * GPUFLOW_FLAT_ROW;
  return rest < end ? (int)rest : end;
}

/* The stream is cut into rounds of `length` frames. This is the part of one that the work's frames hold,
 * counted from their first. */
typedef struct {
  int64_t start, from, until; /* `start` is the round's own, which may be below 0 */
} GpuflowRound;

GPUFLOW_INLINE GpuflowRound gpuflow_round_at(const GpuflowWork *work, int index, int64_t length) {
  const int64_t start = index * length - work->position % length;
  const GpuflowRound round = {start, start < 0 ? 0 : start,
                              start + length < work->frames ? start + length : work->frames};
  return round;
}

/* The tape on which an FFT works. Its rows hold a transform's samples, and then its bins, as pairs of floats.
 */
enum { GPUFLOW_FFT_TAPE = 1 };

GPUFLOW_INLINE int64_t gpuflow_fft_pitch(int size, bool is_complex) {
  return is_complex ? 2 * size : size + 2;
}

GPUFLOW_INLINE float *gpuflow_fft_row(const GpuflowWork *work, int64_t row, int size, bool is_complex) {
  return (float *)work->tapes[GPUFLOW_FFT_TAPE] + row * gpuflow_fft_pitch(size, is_complex);
}

#endif
