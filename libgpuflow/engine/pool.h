/* An engine's memory. Allocating on a GPU, or pinning, takes milliseconds and stalls every stream, so blocks
 * are kept for reuse, and given back to the system when they have lain idle. Any thread may make any call. */
#pragma once

#include "engine/backend.h"

typedef struct GpuflowPool GpuflowPool;

GpuflowPool *gpuflow_pool_new(GpuflowBackend *backend);

/* The caller owns the block. */
GpuflowBlock *gpuflow_pool_take(GpuflowPool *pool, GpuflowPlace place, gsize size, GError **error);

/* Frees the memory that has been idle for `idle_us` or longer. */
void gpuflow_pool_trim(GpuflowPool *pool, gint64 idle_us);

/* Makes `*block`, which may be NULL, one of at least `size` bytes. It seldom changes, so that a graph which
 * holds its address seldom has to. */
gboolean gpuflow_pool_reserve(GpuflowPool *pool, GpuflowPlace place, gsize size, GpuflowBlock **block,
                              GError **error);
