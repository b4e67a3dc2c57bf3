// The frame of a routine's kernels, one for each phase.
#if defined(__CUDACC__) && !defined(GPUFLOW_KERNELS_PHASE_CUH)
#define GPUFLOW_KERNELS_PHASE_CUH

#include "kernels/real.h"
#include "kernels/routine.h"
#include "kernels/signal.h"

// Each row of the grid's blocks has one task, and does the one that follows it by `round`, if there is one.
// Reports are written through a pointer of their own, so that the compiler knows that nothing changes the
// settings.
template <void (*PHASE)(const GpuflowWork *, int, int, int), bool IS_SPREAD>
GPUFLOW_INLINE void each_place(const uint8_t *__restrict__ tasks, uint8_t *to_write, uint32_t task_size,
                               uint32_t phase, uint64_t round) {
  const GpuflowRoutineTask *task = (const GpuflowRoutineTask *)(tasks + blockIdx.y * task_size);
  for (; round; round--) {
    if (!task->task.next) return;
    task = (const GpuflowRoutineTask *)(tasks + task->task.next);
  }
  GpuflowWork work = gpuflow_routine_work(task, phase, tasks, to_write);
  __builtin_assume(__isGlobal(work.memory));
  const GpuflowConstant *grid = gpuflow_routine_grid(task, phase);
  // It divides at the start alone, however many places a thread does.
  const uint32_t end = grid[0].integer, columns = IS_SPREAD ? gpuflow_spread_threads(end) : end,
                 rows = grid[1].integer;
  if (!columns) return;
  if (IS_SPREAD) work.stride = columns;
  const uint32_t start = blockIdx.x * blockDim.x + threadIdx.x, stride = gridDim.x * blockDim.x;
  const uint32_t right = stride % columns, down = stride / columns;
  for (uint32_t x = start % columns, y = start / columns; y < rows; x += right, y += down) {
    if (x >= columns) x -= columns, y++;
    if (y < rows) PHASE(&work, y, x, IS_SPREAD ? end : x + 1);
  }
}

#endif
