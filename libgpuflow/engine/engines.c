/* The process's engines, one for each device in use. */
#include <gpuflow/config.h>
#include <stdatomic.h>
#include <unistd.h>

#include "engine/engine.h"
#include "engine/stager.h"

static GMutex lock;
static GHashTable *engines; /* by back end */

static GpuflowBackend *find_backend(const char *device, GError **error) {
  if (g_str_equal(device, "cpu")) return gpuflow_cpu_backend_get();
  if (!g_regex_match_simple("^(cuda:\\d+|([[:xdigit:]]+:){1,2}[[:xdigit:]]+(\\.[[:xdigit:]])?)$", device,
                            G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0)) {
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
                "\"%s\" is not a device: use auto, cpu, cuda:N, or a PCI bus id such as 0000:17:00.0",
                device);
    return NULL;
  }
#if GPUFLOW_HAVE_CUDA
  return gpuflow_cuda_backend_get(device, error);
#else
  g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_DEVICE,
                      "This gpuflow was built without CUDA: install the CUDA toolkit and build it again");
  return NULL;
#endif
}

static gboolean check_process(GError **error) {
  static _Atomic pid_t owner;
  pid_t first = 0;
  if (atomic_compare_exchange_strong(&owner, &first, getpid()) || first == getpid()) return TRUE;
  g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_DEVICE,
                      "This process was forked after gpuflow started its threads: fork first, or spawn");
  return FALSE;
}

GpuflowEngine *gpuflow_engine_open(const char *device, GError **error) {
  if (!check_process(error)) return NULL;
  GpuflowBackend *backend = find_backend(device, error);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  if (!backend || (backend->open && !backend->open(backend, error))) return NULL;
  if (!engines) engines = g_hash_table_new(NULL, NULL);
  GpuflowEngine *engine = g_hash_table_lookup(engines, backend);
  if (!engine) g_hash_table_insert(engines, backend, engine = gpuflow_engine_new(backend));
  if (!gpuflow_engine_start_threads(engine, error)) return NULL;
  engine->n_chains++;
  return engine;
}

void gpuflow_engine_release(GpuflowBackend *backend) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  GpuflowEngine *engine = engines ? g_hash_table_lookup(engines, backend) : NULL;
  if (!engine) return;
  gpuflow_stager_settle();
  gpuflow_engine_settle(engine);
  if (engine->n_chains) return;
  gpuflow_engine_settle(engine); /* a launch that started meanwhile may have let go of the last chain */
  for (guint i = 0; i < GPUFLOW_ALL_SLOTS; i++) {
    g_clear_pointer(&engine->launches[i].table, gpuflow_block_unref);
    g_clear_pointer(&engine->launches[i].device_table, gpuflow_block_unref);
  }
  gpuflow_plans_clear(engine->plans);
  gpuflow_pool_trim(engine->pool, 0);
  if (backend->close) backend->close(backend);
}
