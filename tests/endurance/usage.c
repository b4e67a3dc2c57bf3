#include "usage.h"

#include <gpuflow/gpuflow.h>
#include <malloc.h>
#include <unistd.h>

#include "../support/process.h"
#include "../support/rig.h"
#include "engine/chain.h"
#include "engine/engine.h"

const char *const resource_names[] = {"heap bytes", "device bytes", "resident bytes", "threads",
                                      "descriptors"};

void usage_init(char **argv) {
  const char *tunables =
      "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1:glibc.pthread.stack_cache_size=0";
  if (g_strcmp0(g_getenv("GLIBC_TUNABLES"), tunables) != 0) {
    g_setenv("GLIBC_TUNABLES", tunables, TRUE);
    g_setenv("G_SLICE", "always-malloc", TRUE);
    execv(argv[0], argv);
    g_error("%s could not start again", argv[0]);
  }
  g_thread_pool_set_max_unused_threads(0);
}

static gint64 count_descriptors(void) {
  g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
  gint64 count = 0;
  while (g_dir_read_name(folder)) count++;
  return count;
}

/* A thread of a GThreadPool waits half a second for more work before it ends. */
static gint64 count_lasting_threads(void) {
  g_usleep(500000);
  for (gint64 before = G_MAXINT64, count;; before = count) {
    if ((count = process_status("Threads")) == before) return count;
    g_usleep(100000);
  }
}

static gint64 count_device_bytes(const GpuflowBackend *backend) {
#if GPUFLOW_HAVE_CUDA
  if (backend->gpu) {
    GpuflowProperties properties;
    gsize available;
    ASSERT_OK(gpuflow_device_get_properties(backend->gpu, &properties, &error));
    ASSERT_OK(gpuflow_device_get_free_memory(backend->gpu, &available, &error));
    return (gint64)(properties.global_memory - available);
  }
#endif
  return 0;
}

Usage usage_measure(void) {
  Usage usage = {.of[THREADS] = count_lasting_threads(), .of[DESCRIPTORS] = count_descriptors()};
  GpuflowChain *chain = gpuflow_chain_new(NULL, NULL);
  GpuflowEngine *engine = chain->engine;
  gpuflow_chain_unref(chain);
  gpuflow_engine_release(engine->backend);
  gpuflow_pool_trim(engine->pool, 0);
  (void)malloc_trim(0);
  const struct mallinfo2 heap = mallinfo2();
  usage.of[HEAP] = (gint64)(heap.uordblks + heap.hblkhd);
  usage.of[DEVICE_MEMORY] = count_device_bytes(engine->backend);
  usage.of[RESIDENT] = process_status("VmRSS") << 10;
  return usage;
}
