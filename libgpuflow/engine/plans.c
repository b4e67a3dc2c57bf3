/* The cache of plans. */
#include <string.h>

#include "base/spin.h"
#include "base/trace.h"
#include "engine/chain.h"
#include "engine/plan.h"

enum { MAX_PLANS = 256 };

struct GpuflowPlans {
  GpuflowBackend *backend;
  GMutex lock;
  GHashTable *by_key;
  guint64 clock;
};

typedef struct {
  guint8 digest[GPUFLOW_DIGEST_SIZE];
  guint32 is_held;
  gint32 input, inner_operand;
} NodeKey;

typedef struct {
  guint32 hash, n_nodes, fuse;
  GpuflowFormat input;
  NodeKey nodes[];
} Key;

static gsize key_size(guint n_nodes) { return sizeof(Key) + n_nodes * sizeof(NodeKey); }

static guint hash_key(gconstpointer key) { return ((const Key *)key)->hash; }

static gboolean keys_equal(gconstpointer a, gconstpointer b) {
  guint n_nodes = ((const Key *)a)->n_nodes;
  return n_nodes == ((const Key *)b)->n_nodes && memcmp(a, b, key_size(n_nodes)) == 0;
}

static Key *new_key(const GpuflowJob *job, gboolean fuse) {
  Key *key = g_malloc(key_size(job->n_nodes));
  *key = (Key){.n_nodes = job->n_nodes, .fuse = fuse, .input = job->layout.format};
  for (guint i = 0; i < job->n_nodes; i++) {
    const GpuflowNode *node = &job->nodes[i];
    key->nodes[i] = (NodeKey){.is_held = node->is_held, node->input, node->inner_operand};
    if (node->program) memcpy(key->nodes[i].digest, node->program->digest, GPUFLOW_DIGEST_SIZE);
    key->hash = key->hash * 257 + key->nodes[i].digest[0];
  }
  return key;
}

GpuflowPlans *gpuflow_plans_new(GpuflowBackend *backend) {
  GpuflowPlans *plans = g_new0(GpuflowPlans, 1);
  plans->backend = backend;
  plans->by_key = g_hash_table_new_full(hash_key, keys_equal, g_free, (GDestroyNotify)gpuflow_plan_unref);
  g_mutex_init(&plans->lock);
  return plans;
}

void gpuflow_plans_clear(GpuflowPlans *plans) {
  g_autoptr(GMutexLocker) locker = gpuflow_lock(&plans->lock);
  g_hash_table_remove_all(plans->by_key);
}

/* Returns a reference to it, to be dropped outside the lock: unloading its code waits for the device. */
static GpuflowPlan *evict_oldest(GpuflowPlans *plans) {
  GHashTableIter iter;
  gpointer key, value, oldest_key = NULL;
  GpuflowPlan *oldest = NULL;
  g_hash_table_iter_init(&iter, plans->by_key);
  while (g_hash_table_iter_next(&iter, &key, &value))
    if (!oldest || ((GpuflowPlan *)value)->last_used < oldest->last_used) oldest = value, oldest_key = key;
  gpuflow_plan_ref(oldest);
  g_hash_table_remove(plans->by_key, oldest_key);
  return oldest;
}

static GpuflowPlan *find_or_add(GpuflowPlans *plans, const GpuflowJob *job, gboolean fuse) {
  g_autofree Key *key = new_key(job, fuse);
  g_autoptr(GpuflowPlan) evicted = NULL;
  g_autoptr(GMutexLocker) locker = gpuflow_lock(&plans->lock);
  GpuflowPlan *plan = g_hash_table_lookup(plans->by_key, key);
  if (!plan) {
    if (g_hash_table_size(plans->by_key) == MAX_PLANS) evicted = evict_oldest(plans);
    plans->clock++;
    plan = gpuflow_plan_new(job, fuse);
    plan->free_code = plans->backend->free_code;
    g_hash_table_insert(plans->by_key, g_steal_pointer(&key), plan);
  }
  if (plan->last_used != plans->clock) plan->last_used = plans->clock;
  return gpuflow_plan_ref(plan);
}

static gboolean compile(GpuflowPlans *plans, GpuflowPlan *plan, const GpuflowJob *job, GError **error) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&plan->compile_lock);
  if (plan->code) return TRUE;
  g_auto(GpuflowTrace) trace = gpuflow_trace_begin("compile", plan->name, 1);
  gboolean ran_compiler = FALSE;
  gpuflow_plan_dump(plan, job);
  plan->code = plans->backend->compile(plans->backend, plan, &ran_compiler, error);
  if (ran_compiler) gpuflow_chain_count(job->chain, &(GpuflowStats){.compiles = 1});
  return plan->code != NULL;
}

GpuflowPlan *gpuflow_plans_get(GpuflowPlans *plans, const GpuflowJob *job, gboolean fuse, GError **error) {
  g_autoptr(GpuflowPlan) plan = find_or_add(plans, job, fuse);
  if (!plan->code && plan->passes->len && !compile(plans, plan, job, error)) return NULL;
  return g_steal_pointer(&plan);
}
