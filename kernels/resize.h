/* Which samples of the input make each sample of a resized image, and with what weights. */
#ifndef GPUFLOW_KERNELS_RESIZE_H
#define GPUFLOW_KERNELS_RESIZE_H

#include "kernels/table.h"

typedef enum {
  GPUFLOW_NEAREST,
  GPUFLOW_BILINEAR,
  GPUFLOW_AREA,
  GPUFLOW_BLOCKS, /* what the engine makes of GPUFLOW_AREA where the ratio is whole */
} GpuflowSampling;

/* One direction of one plane. */
typedef struct {
  int64_t start,
      step;     /* where the result's first sample is in the input, and the way to the next; in 2^-32 */
  int32_t size; /* of the input */
  int32_t first, count; /* the picture's part of the result. The rest is border */
  int32_t sampling, most_taps;
  float scale; /* of the weighted sum */
} GpuflowAxis;

/* The constants of the instruction. */
typedef struct {
  GpuflowAxis across, down[2]; /* the second is the odd rows', if each field is scaled by itself */
  GpuflowConstant borders[4];  /* by component */
} GpuflowResizing;

typedef struct {
  int first, count;
  float head, tail; /* the weights of the first and the last. Those between have 1 */
} GpuflowTaps;

/* To 20 bits, which drops the error that rounding the step builds up. */
GPUFLOW_INLINE float gpuflow_fraction(int64_t place) {
  return (float)(int)((uint32_t)place >> 12) * (1.0F / (1 << 20));
}

GPUFLOW_INLINE bool gpuflow_axis_holds(const GpuflowAxis *axis, int index) {
  return (uint32_t)(index - axis->first) < (uint32_t)axis->count;
}

/* A place in the border gets the taps of the nearest in the picture. `sampling` and `most_taps` are the
 * axis's, which a kernel may know as constants. */
GPUFLOW_INLINE GpuflowTaps gpuflow_axis_taps(const GpuflowAxis *axis, int sampling, int most_taps,
                                             int index) {
  index = gpuflow_place_within(index - axis->first, axis->count - 1, false);
  if (sampling == GPUFLOW_BLOCKS) {
    const GpuflowTaps block = {(int)(axis->start >> 32) + index * most_taps, most_taps, 1, 1};
    return block;
  }
  const int64_t at = axis->start + (uint32_t)index * axis->step;
  const int whole = (int)(at >> 32), last = axis->size - 1;
  GpuflowTaps taps = {whole < 0 ? 0 : whole < last ? whole : last, 1, 1, 1};
  if (sampling == GPUFLOW_BILINEAR && taps.first == whole && whole < last) {
    taps.tail = gpuflow_fraction(at);
    taps.head = 1 - taps.tail;
    taps.count += taps.tail > 0;
  } else if (sampling == GPUFLOW_AREA) {
    const int end = (int)((at + axis->step) >> 32);
    const float rest = end > last ? 0 : gpuflow_fraction(at + axis->step);
    taps.count = end - taps.first + (rest > 0);
    taps.head = taps.count > 1 ? 1 - gpuflow_fraction(at) : 1 / axis->scale;
    taps.tail = rest > 0 ? rest : 1;
  }
  return taps;
}

GPUFLOW_INLINE float gpuflow_taps_weight(const GpuflowTaps *taps, int tap) {
  return tap == 0 ? taps->head : tap == taps->count - 1 ? taps->tail : 1;
}

/* A float is too coarse for the scale of wide samples. */
GPUFLOW_INLINE double gpuflow_taps_total(const GpuflowTaps *taps) {
  return taps->count < 2 ? taps->head : (double)taps->head + taps->tail + (taps->count - 2);
}

#endif
