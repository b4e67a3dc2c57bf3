#include "engine/chain.h"

#include "base/spin.h"
#include "engine/engine.h"

const char *gpuflow_default_device(void) {
  const char *device = g_getenv("GPUFLOW_DEVICE");
  return device && *device ? device : "auto";
}

GpuflowChain *gpuflow_chain_new(const char *device, GError **error) {
  if (!device) device = gpuflow_default_device();
  gboolean is_auto = g_str_equal(device, "auto");
  g_autoptr(GError) no_gpu = NULL;
  GpuflowEngine *engine =
      is_auto ? gpuflow_engine_open("cuda:0", &no_gpu) : gpuflow_engine_open(device, error);
  if (no_gpu) engine = gpuflow_engine_open("cpu", error);
  if (!engine) return NULL;

  GpuflowChain *chain = g_atomic_rc_box_new0(GpuflowChain);
  chain->engine = engine;
  chain->fallback_reason = no_gpu ? g_strdup(no_gpu->message) : NULL;
  chain->graph = chain->fuse = TRUE;
  g_mutex_init(&chain->lock);
  g_cond_init(&chain->job_done);
  return chain;
}

static void clear_chain(gpointer data) {
  GpuflowChain *chain = data;
  if (chain->failure) g_error_free(chain->failure);
  chain->engine->n_chains--;
  g_free(chain->fallback_reason);
  g_mutex_clear(&chain->lock);
  g_cond_clear(&chain->job_done);
}

GpuflowChain *gpuflow_chain_ref(GpuflowChain *chain) { return g_atomic_rc_box_acquire(chain); }

void gpuflow_chain_unref(GpuflowChain *chain) { g_atomic_rc_box_release_full(chain, clear_chain); }

const char *gpuflow_chain_get_device(GpuflowChain *chain) { return chain->engine->backend->name; }

struct GpuflowDevice *gpuflow_chain_get_gpu(GpuflowChain *chain) { return chain->engine->backend->gpu; }

const char *gpuflow_chain_get_fallback_reason(GpuflowChain *chain) { return chain->fallback_reason; }

void gpuflow_chain_configure(GpuflowChain *chain, const GpuflowSettings *settings) {
  chain->batch_size = settings->batch_size;
  chain->graph = settings->graph;
  chain->fuse = settings->fuse;
}

GpuflowStats gpuflow_chain_get_stats(GpuflowChain *chain) {
  g_autoptr(GMutexLocker) locker = gpuflow_lock(&chain->lock);
  return chain->stats;
}

void gpuflow_chain_count(GpuflowChain *chain, const GpuflowStats *more) {
  g_autoptr(GMutexLocker) locker = gpuflow_lock(&chain->lock);
  chain->stats.launches += more->launches;
  chain->stats.kernels += more->kernels;
  chain->stats.graph_replays += more->graph_replays;
  chain->stats.compiles += more->compiles;
  chain->stats.bytes_uploaded += more->bytes_uploaded;
  chain->stats.bytes_downloaded += more->bytes_downloaded;
}

void gpuflow_chain_fail(GpuflowChain *chain, const GError *error) {
  GError *none = NULL, *copy = g_error_copy(error);
  if (!atomic_compare_exchange_strong(&chain->failure, &none, copy)) g_error_free(copy);
}

gboolean gpuflow_chain_check(GpuflowChain *chain, GError **error) {
  const GError *failure = chain->failure;
  if (failure) g_propagate_error(error, g_error_copy(failure));
  return !failure;
}

GpuflowBlock *gpuflow_block_new(GpuflowChain *chain, gsize size, GError **error) {
  return gpuflow_pool_take(chain->engine->pool, chain->engine->backend->host_place, size, error);
}
