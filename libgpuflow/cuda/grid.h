/* How many threads each of a launch's kernels gets. */
#pragma once

#include "cuda/kernels.h"
#include "engine/launch.h"

typedef struct {
  guint grid[3], block[3];
} GpuflowKernelGrid;

/* Enough for the largest task to have a thread for each tile, or for each place of a phase. */
guint64 gpuflow_grid_count_blocks(const GpuflowLaunch *launch, const GpuflowPlanKernel *kernel);

GpuflowKernelGrid gpuflow_grid_choose(const GpuflowLaunch *launch, const GpuflowPlanKernel *kernel,
                                      guint multiprocessors);
