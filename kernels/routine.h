/* What a routine is written with. A routine is a step that does not fuse: a list of phases, each of which
 * runs over a grid of its own and sees all that the phases before it wrote. */
#ifndef GPUFLOW_KERNELS_ROUTINE_H
#define GPUFLOW_KERNELS_ROUTINE_H

#include "kernels/table.h"

enum { GPUFLOW_MAX_TAPES = 4 };

/* How many of something a stream's frames make: one when there are `first`, and one more for `every` after
 * those. Zeros stand for one a frame. An image is one frame. */
typedef struct {
  int64_t first, every;
} GpuflowPace;

GPUFLOW_INLINE int64_t gpuflow_pace_count(GpuflowPace pace, int64_t frames) {
  return !pace.every ? frames : frames < pace.first ? 0 : (frames - pace.first) / pace.every + 1;
}

/* Those that `frames` make after `position` others. */
GPUFLOW_INLINE int64_t gpuflow_pace_count_new(GpuflowPace pace, int64_t position, int64_t frames) {
  return gpuflow_pace_count(pace, position + frames) - gpuflow_pace_count(pace, position);
}

/* What the phases see of one buffer; or, in a phase that spans the launch, of all of one stream's. */
typedef struct {
  const GpuflowPort *inputs, *outputs; /* by plane */
  const void *settings;                /* a copy of the bytes that `build` gave */
  const void *table;                   /* likewise, but they stay on the device */
  uint8_t
      *memory; /* the stream's own, aligned to 256. It stays from one buffer to the next, and starts dirty */
  uint8_t
      *tapes[GPUFLOW_MAX_TAPES]; /* the first row of each that these frames add; its history lies before */
  uint8_t *report;               /* starts as zeros, and goes to the host */
  int age;                       /* the buffers that `memory` has seen. It stops at 2^24 */
  int64_t position, frames;      /* of a routine that runs at once: the frames before these, and these */
  int stride;                    /* of a spread phase on a GPU */
} GpuflowWork;

/* A routine's constants. Each phase has three of those at the end: its columns, its rows and its frames. */
enum {
  GPUFLOW_ROUTINE_SETTINGS,
  GPUFLOW_ROUTINE_REPORT,
  GPUFLOW_ROUTINE_POSITION,
  GPUFLOW_ROUTINE_TABLE,
  GPUFLOW_ROUTINE_TAPES
};
enum { GPUFLOW_ROUTINE_GRIDS = GPUFLOW_ROUTINE_TAPES + GPUFLOW_MAX_TAPES };

typedef struct {
  GpuflowTask task;
  GpuflowPort inputs[4], outputs[4];
  GpuflowMemo memo;
} GpuflowRoutineTask;

GPUFLOW_INLINE const GpuflowConstant *gpuflow_routine_grid(const GpuflowRoutineTask *task, uint32_t phase) {
  return (const GpuflowConstant *)(task + 1) + GPUFLOW_ROUTINE_GRIDS + 3 * phase;
}

/* `tasks` and `to_write` are one address. */
GPUFLOW_INLINE GpuflowWork gpuflow_routine_work(const GpuflowRoutineTask *task, uint32_t phase,
                                                const uint8_t *tasks, uint8_t *to_write) {
  const GpuflowConstant *constants = (const GpuflowConstant *)(task + 1),
                        *tapes = constants + GPUFLOW_ROUTINE_TAPES;
  const GpuflowWork work = {task->inputs,
                            task->outputs,
                            tasks + constants[GPUFLOW_ROUTINE_SETTINGS].integer,
                            constants[GPUFLOW_ROUTINE_TABLE].address,
                            task->memo.data,
                            {tapes[0].address, tapes[1].address, tapes[2].address, tapes[3].address},
                            to_write + constants[GPUFLOW_ROUTINE_REPORT].integer,
                            (int)task->memo.age,
                            constants[GPUFLOW_ROUTINE_POSITION].integer,
                            gpuflow_routine_grid(task, phase)[2].integer,
                            1};
  return work;
}

/* Starts a phase: a function that does the columns from `first` to before `end` of row `y`. A GPU's thread
 * gets one column, and a CPU's the whole row. Places run in any order or at once, so none may read what
 * another writes in the same phase, atomics aside. */
#define GPUFLOW_PHASE(name) GPUFLOW_INLINE void name(const GpuflowWork *work, int y, int first, int end)

/* In a phase that is *spread*, a GPU's thread gets up to eight columns, `stride` apart, and `end` is the
 * row's. That suits one with more to set up than to do for a column. It must go through them with
 * GPUFLOW_EACH_SPREAD_COLUMN. */
GPUFLOW_INLINE uint32_t gpuflow_spread_threads(uint32_t columns) { return (columns + 255) / 256 * 32; }

#ifdef __CUDACC__
#define GPUFLOW_EACH_COLUMN(x) for (int x = first; x < end; x++)
#define GPUFLOW_EACH_SPREAD_COLUMN(x) for (int x = first; x < end; x += work->stride)
#else
#include <gpuflow/toolchain.h>
/* A loop that is vectorised, if its body is straight code over local pointers and numbers. */
#define GPUFLOW_EACH_COLUMN(x) GPUFLOW_INDEPENDENT_LANES for (int x = first; x < end; x++)
#define GPUFLOW_EACH_SPREAD_COLUMN GPUFLOW_EACH_COLUMN
#endif

/* Before a short loop whose loads a GPU should have in flight all at once. */
#ifdef __CUDACC__
#define GPUFLOW_UNROLLED _Pragma("unroll")
#else
#define GPUFLOW_UNROLLED _Pragma("GCC unroll 32")
#endif

/* A loop over a constant number of lanes, whose values stay in registers. */
#ifdef __CUDACC__
#define GPUFLOW_EACH_LANE(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#else
#define GPUFLOW_EACH_LANE(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)
#endif

/* A short loop that a CPU should vectorise rather than unroll. */
#ifdef __CUDACC__
#define GPUFLOW_EACH_OF(i, count) for (int i = 0; i < (count); i++)
#else
#define GPUFLOW_EACH_OF(i, count) _Pragma("GCC unroll 1") for (int i = 0; i < (count); i++)
#endif

/* Each of these changes `*at` in one step, and gives what it held before. */
#ifdef __CUDACC__
#define gpuflow_atomic_add(at, value) atomicAdd(at, value)
#define gpuflow_atomic_or(at, value) atomicOr(at, value)
#define gpuflow_atomic_min(at, value) atomicMin(at, value)
#define gpuflow_atomic_max(at, value) atomicMax(at, value)
#define gpuflow_atomic_read(at) __ldcg(at)
#else
#define gpuflow_atomic_add(at, value) __atomic_fetch_add(at, value, __ATOMIC_RELAXED)
#define gpuflow_atomic_or(at, value) __atomic_fetch_or(at, value, __ATOMIC_RELAXED)
#define gpuflow_atomic_min(at, value) GPUFLOW_REPLACE_IF(at, value, <)
#define gpuflow_atomic_max(at, value) GPUFLOW_REPLACE_IF(at, value, >)
#define gpuflow_atomic_read(at) __atomic_load_n(at, __ATOMIC_RELAXED)
#define GPUFLOW_REPLACE_IF(at, value, beats)                                                          \
  ({                                                                                                  \
    __typeof__(*(at)) new_ = (value), old_ = gpuflow_atomic_read(at);                                 \
    while (new_ beats old_ &&                                                                         \
           !__atomic_compare_exchange_n(at, &old_, new_, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) { \
    }                                                                                                 \
    old_;                                                                                             \
  })
#endif

#endif
