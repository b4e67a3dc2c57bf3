/* Sharing a loop among the processor's cores. */
#pragma once

#include <glib.h>

typedef void (*GpuflowParallelFunc)(gpointer data, guint index);

guint gpuflow_parallel_count_threads(void);

/* Calls `function` with each index below `count`, on up to `max_threads` threads, the caller's among them,
 * and returns when all are done. Callers on several threads share one pool. */
void gpuflow_parallel_for(guint count, guint max_threads, GpuflowParallelFunc function, gpointer data);

/* Calls `function` once, on a thread of that pool, and does not wait. The pool has threads if more than one
 * are counted. */
void gpuflow_parallel_start(GpuflowParallelFunc function);
