#include "cuda/grid.h"

#include "cuda/source.h"
#include "engine/tapes.h"

/* For each multiprocessor. */
enum {
  MOST_BLOCKS = 256,
  BATCH_BLOCKS = 16, /* each starts by waiting for its task, so it pays to give a thread several tiles */
  FEWEST_BLOCKS = 2, /* that keep it busy; for threads that end with an atomic for each lane */
};

/* For each thread that tallies, if that leaves enough blocks. */
enum { ACCUMULATED_TILES = 32 };

static guint count_runs(const GpuflowLaunch *launch, const GpuflowPlanKernel *kernel) {
  return kernel->kind == GPUFLOW_KERNEL_PHASE
             ? gpuflow_launch_count_busy(launch, kernel->pass, kernel->phase)
             : g_array_index(launch->passes, GpuflowLaunchPass, kernel->pass).n_runs;
}

static guint64 count_threads(const GpuflowLaunch *launch, const GpuflowPlanKernel *kernel, guint index) {
  const GpuflowTask *task = gpuflow_launch_task(launch, kernel->pass, index);
  if (kernel->kind == GPUFLOW_KERNEL_FUSED)
    return gpuflow_divide_up(task->columns, kernel->lanes) * task->rows;
  const GpuflowConstant *grid = gpuflow_routine_grid((const GpuflowRoutineTask *)task, kernel->phase);
  const gboolean is_spread =
      gpuflow_pass_phase(gpuflow_plan_pass(launch->plan, kernel->pass), kernel->phase)->is_spread;
  return (guint64)(is_spread ? gpuflow_spread_threads(grid[0].integer) : grid[0].integer) * grid[1].integer;
}

typedef struct {
  guint64 n_runs, largest, all; /* the last two in threads */
} Work;

static Work measure(const GpuflowLaunch *launch, const GpuflowPlanKernel *kernel) {
  Work work = {count_runs(launch, kernel), 1, 0};
  for (guint i = 0; i < work.n_runs; i++) {
    const guint64 threads = count_threads(launch, kernel, i);
    work.largest = MAX(work.largest, threads), work.all += threads;
  }
  return work;
}

guint64 gpuflow_grid_count_blocks(const GpuflowLaunch *launch, const GpuflowPlanKernel *kernel) {
  return gpuflow_divide_up(measure(launch, kernel).largest, GPUFLOW_BLOCK_THREADS);
}

/* The largest task's share of the device, in which its threads do the same number of turns, or nearly. The
 * others get as many blocks, and leave some idle. */
static guint share_blocks(const GpuflowLaunch *launch, const GpuflowPlanKernel *kernel, Work work,
                          guint multiprocessors) {
  const guint64 wanted = gpuflow_divide_up(work.largest, GPUFLOW_BLOCK_THREADS), all = MAX(work.all, 1),
                weight = multiprocessors * work.largest;
  const guint each = kernel->accumulates && kernel->tallies_channels ? FEWEST_BLOCKS
                     : launch->n_tasks > 1 || kernel->accumulates    ? BATCH_BLOCKS
                                                                     : MOST_BLOCKS;
  guint64 share = MIN(each * weight / all, MOST_BLOCKS * multiprocessors / MAX(work.n_runs, 1));
  if (kernel->accumulates) share = MIN(share, MAX(wanted / ACCUMULATED_TILES, FEWEST_BLOCKS * weight / all));
  return gpuflow_divide_up(wanted, gpuflow_divide_up(wanted, MAX(share, 1)));
}

/* A thread for each place of the largest buffer. Blocks are as flat as the limit of 65,535 along y allows. */
static GpuflowKernelGrid choose_for_user(const GpuflowLaunch *launch, guint pass) {
  guint64 columns = 0, rows = 0;
  for (guint i = 0; i < launch->n_tasks; i++) {
    const GpuflowTask *task = gpuflow_launch_task(launch, pass, i);
    columns = MAX(columns, (guint64)task->columns), rows = MAX(rows, task->rows);
  }
  guint high = rows < 8 ? 1 : 8;
  while (high < GPUFLOW_BLOCK_THREADS && rows > G_MAXUINT16 * (guint64)high) high *= 2;
  guint wide = GPUFLOW_BLOCK_THREADS / high;
  return (GpuflowKernelGrid){
      {MIN(gpuflow_divide_up(columns, wide), G_MAXUINT), gpuflow_divide_up(rows, high), launch->n_tasks},
      {wide, high, 1}};
}

GpuflowKernelGrid gpuflow_grid_choose(const GpuflowLaunch *launch, const GpuflowPlanKernel *kernel,
                                      guint multiprocessors) {
  if (kernel->kind == GPUFLOW_KERNEL_USERS) return choose_for_user(launch, kernel->pass);
  const Work work = measure(launch, kernel);
  return (GpuflowKernelGrid){{share_blocks(launch, kernel, work, multiprocessors), work.n_runs, 1},
                             {GPUFLOW_BLOCK_THREADS, 1, 1}};
}
