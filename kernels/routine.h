/* What a routine is written with. A routine is a step that does not fuse: a list of phases, each of which
 * runs over a grid of its own and sees all that the phases before it wrote. */
#ifndef GPUFLOW_KERNELS_ROUTINE_H
#define GPUFLOW_KERNELS_ROUTINE_H

#include "kernels/table.h"

/* What the phases see of one buffer. */
typedef struct {
  const GpuflowPort *inputs, *outputs; /* by plane */
  const void *settings;                /* a copy of the bytes that `build` gave */
  uint8_t
      *memory; /* the stream's own, aligned to 256. It stays from one buffer to the next, and starts dirty */
  uint8_t *report; /* starts as zeros, and goes to the host */
  int age;         /* the buffers that `memory` has seen. It stops at 2^24 */
} GpuflowWork;

/* A routine's constants: two links, then the columns and the rows of each phase. */
enum { GPUFLOW_ROUTINE_SETTINGS, GPUFLOW_ROUTINE_REPORT, GPUFLOW_ROUTINE_GRIDS };

typedef struct {
  GpuflowTask task;
  GpuflowPort inputs[4], outputs[4];
  GpuflowMemo memo;
} GpuflowRoutineTask;

GPUFLOW_INLINE const GpuflowConstant *gpuflow_routine_grid(const GpuflowRoutineTask *task, uint32_t phase) {
  return (const GpuflowConstant *)(task + 1) + GPUFLOW_ROUTINE_GRIDS + 2 * phase;
}

/* `tasks` and `to_write` are one address. */
GPUFLOW_INLINE GpuflowWork gpuflow_routine_work(const GpuflowRoutineTask *task, const uint8_t *tasks,
                                                uint8_t *to_write) {
  const GpuflowConstant *links = (const GpuflowConstant *)(task + 1);
  const GpuflowWork work = {task->inputs,
                            task->outputs,
                            tasks + links[GPUFLOW_ROUTINE_SETTINGS].integer,
                            task->memo.data,
                            to_write + links[GPUFLOW_ROUTINE_REPORT].integer,
                            (int)task->memo.age};
  return work;
}

/* Starts a phase: a function that does the columns from `first` to before `end` of row `y`. A GPU's thread
 * gets one column, and a CPU's the whole row. Places run in any order or at once, so none may read what
 * another writes in the same phase, atomics aside. */
#define GPUFLOW_PHASE(name) GPUFLOW_INLINE void name(const GpuflowWork *work, int y, int first, int end)

#ifdef __CUDACC__
#define GPUFLOW_EACH_COLUMN(x) for (int x = first; x < end; x++)
#else
#include <gpuflow/toolchain.h>
/* A loop that is vectorised, if its body is straight code over local pointers and numbers. */
#define GPUFLOW_EACH_COLUMN(x) GPUFLOW_INDEPENDENT_LANES for (int x = first; x < end; x++)
#endif

/* Before a short loop whose loads a GPU should have in flight all at once. */
#ifdef __CUDACC__
#define GPUFLOW_UNROLLED _Pragma("unroll")
#else
#define GPUFLOW_UNROLLED _Pragma("GCC unroll 32")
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
