/* Compiling and loading a plan's kernels. */
#pragma once

#include <gpuflow/module.h>

#include "engine/plan.h"

typedef struct {
  enum {
    GPUFLOW_KERNEL_TABLE_COPY,
    GPUFLOW_KERNEL_FUSED,
    GPUFLOW_KERNEL_USERS,
    GPUFLOW_KERNEL_PHASE,
    GPUFLOW_KERNEL_FFT
  } kind;
  GpuflowKernel *kernel; /* NULL for an FFT */
  guint pass, phase, lanes;
  gboolean accumulates, tallies_channels;
} GpuflowPlanKernel;

/* The table's copy, and then the passes' GpuflowPlanKernels. The caller owns the array. */
GArray *gpuflow_kernels_new(GpuflowDevice *device, const GpuflowPlan *plan, gboolean *ran_compiler,
                            GError **error);

/* The caller owns the kernel. */
GpuflowKernel *gpuflow_user_kernel_new(GpuflowDevice *device, const char *source, const char *function,
                                       gboolean *ran_compiler, GError **error);
