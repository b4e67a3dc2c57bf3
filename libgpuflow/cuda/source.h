/* The CUDA C of a plan: one kernel for each pass, named pass0, pass1 and so on, each taking
 * the tasks, and then the arguments of announce(). */
#pragma once

#include <gpuflow/module.h>

#include "engine/plan.h"

enum { GPUFLOW_BLOCK_THREADS = 256 };

/* How many neighbouring pixels one thread takes. */
guint gpuflow_pass_lanes(const GpuflowPass *pass);

/* GpuflowSources for gpuflow_compile(): the kernels, then all that they include. The caller owns the array.
 */
GArray *gpuflow_plan_write_source(const GpuflowPlan *plan);

/* The same for a routine, which is a module of its own, so that the cache has it for every plan. Its kernels
 * are phase0, phase1 and so on, each taking the tasks, the round, and the tasks again. */
GArray *gpuflow_routine_sources(const GpuflowPass *pass);

/* The same for a user's kernel. */
GArray *gpuflow_user_kernel_sources(const char *source, const char *function);
