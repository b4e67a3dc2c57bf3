/* The table that a launch owns: all that may change from one launch of a plan to the next.
 *
 * Each pass has one task for each buffer. A task is a GpuflowTask, then the pass's ports, its states and its
 * constants. Links are byte offsets from the pass's first task, so the table can be copied as it is. */
#ifndef GPUFLOW_KERNELS_TABLE_H
#define GPUFLOW_KERNELS_TABLE_H

#include "kernels/types.h"

/* One plane of an array. */
typedef struct {
  uint8_t *data;
  int64_t pitch; /* from one row to the next */
  union {
    int64_t row_bytes; /* the part of a row that holds samples */
    int64_t step;      /* or, for gpuflow_port_find(), from one pixel or frame to the next */
  };
  union {
    int64_t size; /* to the plane's end, for a store to zero the padding up to; 0 to leave that alone */
    int64_t channel_step; /* or from one channel to the next */
  };
} GpuflowPort;

/* What an instruction remembers between buffers: a sample for each place, or a signal's last frame. */
typedef struct {
  uint8_t *data; /* NULL when there is none */
  union {
    uint8_t *next_data;  /* where the new last frame goes; NULL unless this is the stream's last task */
    uint8_t *first_turn; /* of states that take turns: the first, if `data` is the last; else NULL */
  };
  int64_t pitch;
  int64_t age; /* the buffers that it has seen */
} GpuflowMemo;

typedef union {
  float f32;
  double f64;
  int64_t integer;
  uint8_t *address;
} GpuflowConstant;

typedef struct {
  int64_t columns;
  uint32_t rows;
  int32_t next;       /* the task that the same thread does next, with the same state; 0 for none */
  int32_t previous;   /* the signal's previous buffer, if it is in this launch; else -1 */
  uint32_t continues; /* whether the signal has samples before this buffer */
  uint32_t distance;  /* columns from a sample to the one before it */
  uint32_t across;    /* the period of the channels along a row */
  uint32_t band;      /* the rows of each, if they are stacked; else 0 */
  uint8_t is_mosaic;
  uint8_t is_aligned; /* every row of every port starts at a multiple of 16 */
} GpuflowTask;

/* What a GPU keeps for launches whose table stays on the host. It is all zeros between them. */
typedef struct {
  uint32_t blocks_done;
  uint64_t tallies[1024]; /* in place of the table's, since the link carries no atomics */
} GpuflowEnding;

/* The index of a place's entry in a list of constants. `column` may be as low as -across. */
GPUFLOW_INLINE uint32_t gpuflow_task_channel(const GpuflowTask *task, int64_t column, uint32_t row) {
  return (uint32_t)((uint64_t)(column + task->across) % task->across) +
         (task->band ? row / task->band : task->is_mosaic * 2 * (row % 2));
}

GPUFLOW_INLINE uint32_t gpuflow_task_count_channels(const GpuflowTask *task) {
  return task->across * (task->band ? task->rows / task->band : 1U + task->is_mosaic);
}

/* The pixel or frame, and the row within its channel, of a place in the grid. */
GPUFLOW_INLINE int64_t gpuflow_task_x(const GpuflowTask *task, int64_t column) {
  return task->distance == 1 ? column : column / task->distance;
}

GPUFLOW_INLINE uint32_t gpuflow_task_y(const GpuflowTask *task, uint32_t row) {
  return task->band ? row % task->band : row;
}

/* The place from 0 to `last` that stands for one outside: the nearest or, for one at most two away, its
 * mirror image. */
GPUFLOW_INLINE int gpuflow_place_within(int place, int last, bool mirrors) {
  if (!mirrors || !last) return place < 0 ? 0 : place > last ? last : place;
  place = place < 0 ? -place : place;
  return place <= last ? place : place > 2 * last ? place - 2 * last : 2 * last - place;
}

/* The row that stands for the one `offset` below `row`, in a plane subsampled by `y_shift`. */
GPUFLOW_INLINE uint32_t gpuflow_task_row_near(const GpuflowTask *task, uint32_t row, int offset, int y_shift,
                                              bool mirrors) {
  const uint32_t y = gpuflow_task_y(task, row);
  const int last = (int)((task->band ? task->band : task->rows) - 1) >> y_shift;
  return row - y + ((uint32_t)gpuflow_place_within((int)(y >> y_shift) + offset, last, mirrors) << y_shift);
}

/* The row that `row` reads when its plane's height is doubled or halved; halving also reads a second,
 * `tap` 1. In an interlaced frame the rows of both planes belong to the two fields by turns. */
GPUFLOW_INLINE uint32_t gpuflow_task_row_resampled(const GpuflowTask *task, uint32_t row, uint32_t from_shift,
                                                   bool by_fields, uint32_t tap) {
  uint32_t first = row & ~from_shift;
  if (by_fields) first = (row & ~3U) | (from_shift ? (row & 1) << 1 : row >> 1 & 1);
  if (by_fields && first >= task->rows) first = first < 4 ? 0 : first - 4;
  const uint32_t second = first + (tap << by_fields);
  return second < task->rows ? second : first;
}

/* An interlaced 4:2:0 frame has an even number of chroma rows, though its height may call for an odd one.
 * The spare row repeats the one before it in its field: this says whether that is `row`. */
GPUFLOW_INLINE bool gpuflow_task_repeats_row(const GpuflowTask *task, const GpuflowPort *port, uint32_t row) {
  const uint32_t rows = (task->rows + 1) / 2;
  return port->size && rows % 2 && (row + 2 == rows || rows == 1);
}

/* The sample that belongs to a place in the grid, in an operand that is arranged another way. */
GPUFLOW_INLINE const uint8_t *gpuflow_port_find(const GpuflowPort *port, const GpuflowTask *task,
                                                int64_t column, uint32_t row) {
  const int64_t x = gpuflow_task_x(task, column),
                channel = task->band ? row / task->band : column - x * task->distance;
  return port->data + gpuflow_task_y(task, row) * port->pitch + x * port->step + channel * port->channel_step;
}

/* Zeroes what follows the samples of one row: its padding, and after the last row the rest of the plane. */
GPUFLOW_INLINE void gpuflow_port_pad(const GpuflowPort *port, uint32_t row, bool is_last) {
  int64_t end = is_last || !port->size ? port->size : (row + 1) * port->pitch;
#ifdef __CUDACC__
#pragma unroll 1
#endif
  for (int64_t i = row * port->pitch + port->row_bytes; i < end; i++) port->data[i] = 0;
}

#endif
