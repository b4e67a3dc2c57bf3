#include "engine/pool.h"

#include <stdatomic.h>

#include "base/numbers.h"
#include "base/spin.h"

enum { SLAB_SIZE = 2 << 20, MAX_SLAB_BLOCKS = 256, IDLE_ALLOWANCE = 32 << 20 };

typedef struct Slab Slab;

struct GpuflowBlock {
  GList link;
  gatomicrefcount references;
  Slab *slab;
  guint8 *data;
};

/* One allocation, cut into blocks of one size. */
struct Slab {
  GList link; /* in the pool's `idle`, while all its blocks are free */
  GpuflowPool *pool;
  GQueue *free_blocks; /* shared with the other slabs of its place and size */
  gpointer handle;
  GpuflowPlace place;
  gsize block_size;
  guint n_blocks, n_taken;
  gint64 idle_since;
  GpuflowBlock blocks[];
};

struct GpuflowPool {
  GpuflowBackend *backend;
  gboolean is_exact; /* no rounding and no reuse, so that a memory checker sees every overrun */
  GMutex trim_lock;  /* so that a trim does not return while another is still freeing */
  GMutex lock;
  GHashTable
      *free_blocks; /* a GQueue for each size and place, the latest first: it may still be in a cache */
  GQueue idle;      /* the oldest first */
  gsize idle_bytes, busy_bytes, peak_bytes;
};

GpuflowPool *gpuflow_pool_new(GpuflowBackend *backend) {
  GpuflowPool *pool = g_new0(GpuflowPool, 1);
  pool->backend = backend;
  pool->is_exact = g_strcmp0(g_getenv("GPUFLOW_EXACT_MEMORY"), "1") == 0;
  pool->free_blocks = g_hash_table_new(NULL, NULL);
  g_mutex_init(&pool->trim_lock);
  g_mutex_init(&pool->lock);
  return pool;
}

/* Eight sizes for each doubling, so at most an eighth is wasted. */
static gsize size_class(gsize size) {
  size = MAX(size, 1);
  return gpuflow_round_up(size, MAX((gsize)1 << g_bit_storage(size) >> 4, GPUFLOW_BLOCK_ALIGNMENT));
}

static gsize slab_size(const Slab *slab) { return slab->block_size * slab->n_blocks; }

/* Frees idle slabs, the oldest first, while they are older than `before` or together larger than `allowance`.
 */
static void evict(GpuflowPool *pool, gint64 before, gsize allowance) {
  for (;;) {
    gpuflow_lock(&pool->lock);
    Slab *slab = g_queue_peek_head(&pool->idle);
    if (!slab || (slab->idle_since > before && pool->idle_bytes <= allowance)) break;
    g_queue_unlink(&pool->idle, &slab->link);
    pool->idle_bytes -= slab_size(slab);
    for (guint i = 0; i < slab->n_blocks; i++) g_queue_unlink(slab->free_blocks, &slab->blocks[i].link);
    g_mutex_unlock(&pool->lock);
    pool->backend->free_memory(slab->handle);
    g_free(slab);
  }
  g_mutex_unlock(&pool->lock);
}

static Slab *new_slab(GpuflowPool *pool, GpuflowPlace place, gsize block_size, gsize allowance,
                      GError **error) {
  guint n_blocks =
      pool->is_exact || block_size > SLAB_SIZE / 4 ? 1 : MIN(SLAB_SIZE / block_size, MAX_SLAB_BLOCKS);
  GpuflowBackend *backend = pool->backend;
  guint8 *data;
  evict(pool, G_MININT64, allowance);
  gpointer handle = backend->allocate(backend, place, block_size * n_blocks, &data, NULL);
  if (!handle) {
    evict(pool, G_MAXINT64, 0);
    handle = backend->allocate(backend, place, block_size * n_blocks, &data, error);
  }
  if (!handle) return NULL;
  Slab *slab = g_malloc0(sizeof(Slab) + n_blocks * sizeof(GpuflowBlock));
  *slab =
      (Slab){{slab}, pool, .handle = handle, .place = place, .block_size = block_size, .n_blocks = n_blocks};
  for (guint i = 0; i < n_blocks; i++)
    slab->blocks[i] = (GpuflowBlock){{&slab->blocks[i]}, .slab = slab, .data = data + i * block_size};
  return slab;
}

/* With the lock held. */
static void rest(GpuflowPool *pool, Slab *slab) {
  slab->idle_since = g_get_monotonic_time();
  g_queue_push_tail_link(&pool->idle, &slab->link);
  pool->idle_bytes += slab_size(slab);
}

GpuflowBlock *gpuflow_pool_take(GpuflowPool *pool, GpuflowPlace place, gsize size, GError **error) {
  if (size > G_MAXSSIZE) {
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_MEMORY, "No memory holds %" G_GSIZE_FORMAT " bytes",
                size);
    return NULL;
  }
  size = pool->is_exact ? gpuflow_round_up(MAX(size, 1), 4) : size_class(size);
  gpointer key = GSIZE_TO_POINTER(size + place);
  gpuflow_lock(&pool->lock);
  GQueue *free_blocks = g_hash_table_lookup(pool->free_blocks, key);
  if (!free_blocks) g_hash_table_insert(pool->free_blocks, key, free_blocks = g_queue_new());
  if (g_queue_is_empty(free_blocks)) {
    /* Streams that change size leave blocks that nobody will ask for again. */
    gsize allowance = MAX(pool->peak_bytes - pool->busy_bytes, IDLE_ALLOWANCE);
    g_mutex_unlock(&pool->lock);
    Slab *slab = new_slab(pool, place, size, allowance, error);
    if (!slab) return NULL;
    slab->free_blocks = free_blocks;
    gpuflow_lock(&pool->lock);
    for (guint i = 0; i < slab->n_blocks; i++) g_queue_push_tail_link(free_blocks, &slab->blocks[i].link);
    rest(pool, slab);
  }
  GpuflowBlock *block = g_queue_pop_head_link(free_blocks)->data;
  Slab *slab = block->slab;
  if (slab->n_taken++ == 0) {
    g_queue_unlink(&pool->idle, &slab->link);
    pool->idle_bytes -= slab_size(slab);
    pool->busy_bytes += slab_size(slab);
    pool->peak_bytes = MAX(pool->peak_bytes, pool->busy_bytes);
  }
  g_mutex_unlock(&pool->lock);
  g_atomic_ref_count_init(&block->references);
  return block;
}

gboolean gpuflow_pool_reserve(GpuflowPool *pool, GpuflowPlace place, gsize size, GpuflowBlock **block,
                              GError **error) {
  if (*block && (*block)->slab->block_size >= size) return TRUE;
  g_clear_pointer(block, gpuflow_block_unref);
  *block = gpuflow_pool_take(pool, place, MAX(2 * size, SLAB_SIZE / 8), error);
  return *block != NULL;
}

void gpuflow_pool_trim(GpuflowPool *pool, gint64 idle_us) {
  g_autoptr(GMutexLocker) trimming = g_mutex_locker_new(&pool->trim_lock);
  evict(pool, g_get_monotonic_time() - idle_us, G_MAXSIZE);
  g_autoptr(GMutexLocker) locker = gpuflow_lock(&pool->lock);
  pool->peak_bytes = MIN(pool->peak_bytes, pool->busy_bytes + pool->idle_bytes);
}

GpuflowBlock *gpuflow_block_ref(GpuflowBlock *block) {
  g_atomic_ref_count_inc(&block->references);
  return block;
}

void gpuflow_block_unref(GpuflowBlock *block) {
  if (!g_atomic_ref_count_dec(&block->references)) return;
  Slab *slab = block->slab;
  GpuflowPool *pool = slab->pool;
  gpuflow_lock(&pool->lock);
  g_queue_push_head_link(slab->free_blocks, &block->link);
  if (--slab->n_taken == 0) {
    pool->busy_bytes -= slab_size(slab);
    rest(pool, slab);
  }
  g_mutex_unlock(&pool->lock);
  if (pool->is_exact) evict(pool, G_MAXINT64, 0);
}

guint8 *gpuflow_block_get_data(GpuflowBlock *block) { return block->data; }

GpuflowPlace gpuflow_block_get_place(GpuflowBlock *block) { return block->slab->place; }
