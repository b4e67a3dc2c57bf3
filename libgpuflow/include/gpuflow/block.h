/* Blocks: host memory from an engine's pool, pinned if the engine is a GPU's. Any thread may make any call.
 */
#pragma once

#include <gpuflow/chain.h>

G_BEGIN_DECLS

typedef enum {
  GPUFLOW_PLACE_HOST,   /* ordinary memory */
  GPUFLOW_PLACE_PINNED, /* host memory that a GPU can read and write */
  GPUFLOW_PLACE_DEVICE,
} GpuflowPlace;

typedef struct GpuflowBlock GpuflowBlock;

enum { GPUFLOW_BLOCK_ALIGNMENT = 256 };

/* The caller owns the block, whose bytes are not cleared. */
GPUFLOW_API GpuflowBlock *gpuflow_block_new(GpuflowChain *chain, gsize size, GError **error);
GPUFLOW_API GpuflowBlock *gpuflow_block_ref(GpuflowBlock *block);
GPUFLOW_API void gpuflow_block_unref(GpuflowBlock *block);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowBlock, gpuflow_block_unref)

GPUFLOW_API guint8 *gpuflow_block_get_data(GpuflowBlock *block);
GPUFLOW_API GpuflowPlace gpuflow_block_get_place(GpuflowBlock *block);

G_END_DECLS
