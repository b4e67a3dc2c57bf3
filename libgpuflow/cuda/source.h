/* The CUDA C of a plan: one kernel for each pass, named pass0, pass1 and so on, each taking
 * the tasks, and then the arguments of announce(). */
#pragma once

#include <gpuflow/module.h>

#include "engine/plan.h"

enum { GPUFLOW_BLOCK_THREADS = 256 };

/* How many neighbouring pixels one thread takes. */
guint gpuflow_pass_lanes(const GpuflowPass *pass);

/* Whether a thread adds up its tiles' tallies, so that it should have many. */
gboolean gpuflow_pass_accumulates(const GpuflowPass *pass);

/* Whether it is one kernel that reads each sample once, and whose warps leave no gaps in any one access. */
gboolean gpuflow_plan_streams(const GpuflowPlan *plan);

/* GpuflowSources for gpuflow_compile(): the kernels, then all that they include. The caller owns the array.
 */
GArray *gpuflow_plan_write_source(const GpuflowPlan *plan);

/* The same for a routine's phases from `first` to before `end`. Their kernels
 * are phase0, phase1 and so on, each taking the tasks, the round, and the tasks again. */
GArray *gpuflow_routine_sources(const GpuflowPass *pass, guint first, guint end);

/* The same for a user's kernel. */
GArray *gpuflow_user_kernel_sources(const char *source, const char *function);
