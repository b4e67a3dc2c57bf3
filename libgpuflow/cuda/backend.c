/* The CUDA back end. Uploads, kernels and downloads each have a stream, so that those of successive launches
 * overlap. */
#include <cuda.h>
#include <gpuflow/graph.h>
#include <gpuflow/memory.h>
#include <string.h>

#include "base/spin.h"
#include "cuda/source.h"
#include "engine/launch.h"
#include "module/compiler.h"

enum {
  IN_PLACE_LIMIT =
      512 << 10, /* past this, the copy engines move more than a kernel's own reads and writes do */
  MAX_HOST_TABLE_READS = 256, /* past this many blocks, copying the table takes less than their reading it */
  BLOCKS_PER_MULTIPROCESSOR = 32,
};

typedef struct {
  GpuflowEvent *uploaded, *computed, *done;
  gint *flag;
  gboolean raises_flag, is_broken;
} Slot;

typedef struct {
  GpuflowBackend backend;
  GpuflowDevice *device;
  guint capability, max_blocks;
  GpuflowStream *up, *compute, *down;
  GpuflowMemory *flags;       /* pinned: one for each slot, each on its own cache line */
  GpuflowMemory *blocks_done; /* on the device, and 0 between kernels */
  Slot slots[GPUFLOW_SLOTS];
} Cuda;

enum { FLAG_STRIDE = 16 };

/* All that can differ between two launches of a kernel. */
typedef struct {
  guint grid[2];
  gpointer arguments[3];
} Setting;

typedef struct {
  GpuflowKernel *kernel;
  guint lanes;
  Setting in_graph[GPUFLOW_SLOTS];
} Kernel;

typedef struct {
  GpuflowGraph *graphs[GPUFLOW_SLOTS];
  guint n_kernels;
  Kernel kernels[];
} Code;

static gpointer allocate(GpuflowBackend *backend, GpuflowPlace place, gsize size, guint8 **data,
                         GError **error) {
  GpuflowMemory *memory = gpuflow_memory_new(((Cuda *)backend)->device, place, size, error);
  if (memory) *data = gpuflow_memory_get_data(memory);
  return memory;
}

static void free_code(gpointer data) {
  Code *code = data;
  for (guint i = 0; i < GPUFLOW_SLOTS; i++) g_clear_pointer(&code->graphs[i], gpuflow_graph_free);
  for (guint i = 0; i < code->n_kernels; i++) g_clear_pointer(&code->kernels[i].kernel, gpuflow_kernel_unref);
  g_free(code);
}

static gpointer compile(GpuflowBackend *backend, const GpuflowPlan *plan, gboolean *ran_compiler,
                        GError **error) {
  Cuda *cuda = (Cuda *)backend;
  g_autoptr(GArray) sources = gpuflow_plan_write_source(plan);
  g_autoptr(GBytes) image = gpuflow_compile(&g_array_index(sources, GpuflowSource, 0), sources->len,
                                            cuda->capability, ran_compiler, error);
  g_autoptr(GpuflowModule) module = image ? gpuflow_module_new(cuda->device, image, error) : NULL;
  if (!module) return NULL;
  Code *code = g_malloc0(sizeof(Code) + plan->passes->len * sizeof(Kernel));
  code->n_kernels = plan->passes->len;
  for (guint i = 0; i < code->n_kernels; i++) {
    g_autofree char *name = g_strdup_printf("pass%u", i);
    code->kernels[i].lanes = gpuflow_pass_lanes(gpuflow_plan_pass(plan, i));
    code->kernels[i].kernel = gpuflow_kernel_new(module, name, error);
    if (code->kernels[i].kernel) continue;
    free_code(code);
    return NULL;
  }
  return code;
}

/* Enough for the largest task to have a thread for each tile, up to several times what the GPU runs at once.
 */
static guint count_blocks(const Cuda *cuda, const GpuflowLaunch *launch, guint pass, guint lanes) {
  guint64 tiles = 0;
  for (guint i = 0; i < g_array_index(launch->passes, GpuflowLaunchPass, pass).n_runs; i++) {
    const GpuflowTask *task = gpuflow_launch_task(launch, pass, i);
    tiles = MAX(tiles, gpuflow_divide_up(task->columns, lanes) * task->rows);
  }
  return MIN(gpuflow_divide_up(tiles, GPUFLOW_BLOCK_THREADS), cuda->max_blocks);
}

static gboolean copy_all(GpuflowStream *stream, const GArray *copies, GError **error) {
  for (guint i = 0; i < copies->len; i++) {
    const GpuflowCopy *copy = &g_array_index(copies, GpuflowCopy, i);
    if (!gpuflow_stream_copy(stream, copy->to, copy->from, copy->size, error)) return FALSE;
  }
  return TRUE;
}

static gboolean hand_over(GpuflowStream *from, GpuflowEvent *event, GpuflowStream *to, GError **error) {
  return gpuflow_stream_record(from, event, error) && gpuflow_stream_follow(to, event, error);
}

static gboolean run_kernels(Cuda *cuda, const GpuflowLaunch *launch, const guint8 *table, GError **error) {
  Code *code = launch->plan->code;
  GpuflowGraph **graph = &code->graphs[launch->slot];
  gboolean is_new = launch->graph && !*graph;
  if (is_new && !(*graph = gpuflow_graph_new(cuda->device, error))) return FALSE;
  const Slot *slot = &cuda->slots[launch->slot];
  *slot->flag = 0;
  gboolean ok = TRUE;
  for (guint i = 0; ok && i < code->n_kernels; i++) {
    Kernel *kernel = &code->kernels[i];
    const GpuflowLaunchPass *pass = &g_array_index(launch->passes, GpuflowLaunchPass, i);
    gboolean raises_flag = i + 1 == code->n_kernels && slot->raises_flag;
    Setting setting = {{count_blocks(cuda, launch, i, kernel->lanes), pass->n_runs},
                       {(gpointer)(table + pass->offset), raises_flag ? slot->flag : NULL,
                        gpuflow_memory_get_data(cuda->blocks_done)}};
    GpuflowKernelCall call = {
        kernel->kernel,
        {setting.grid[0], setting.grid[1], 1},
        {GPUFLOW_BLOCK_THREADS, 1, 1},
        (gpointer[]){&setting.arguments[0], &setting.arguments[1], &setting.arguments[2]}};
    if (!launch->graph) {
      ok = gpuflow_stream_launch(cuda->compute, &call, error);
    } else if (is_new || memcmp(&setting, &kernel->in_graph[launch->slot], sizeof setting) != 0) {
      ok = is_new ? gpuflow_graph_add(*graph, &call, error) : gpuflow_graph_set(*graph, i, &call, error);
      kernel->in_graph[launch->slot] = setting;
    }
  }
  if (ok && launch->graph) ok = gpuflow_graph_replay(*graph, cuda->compute, error);
  if (!ok) g_clear_pointer(graph, gpuflow_graph_free);
  return ok;
}

static gboolean queue_work(Cuda *cuda, GpuflowLaunch *launch, GError **error) {
  Slot *slot = &cuda->slots[launch->slot];
  const Code *code = launch->plan->code;
  guint64 n_blocks = (guint64)count_blocks(cuda, launch, 0, code->kernels[0].lanes) * launch->n_tasks;
  gboolean walks = launch->plan->keeps_places && launch->n_tasks > 1;
  gboolean is_small = n_blocks <= MAX_HOST_TABLE_READS && !walks && !launch->uploads->len;
  slot->raises_flag = is_small && !launch->downloads->len;
  guint8 *table = gpuflow_block_get_data(launch->table);
  if (!is_small) {
    if (!gpuflow_pool_reserve(launch->pool, GPUFLOW_PLACE_DEVICE, launch->table_size, &launch->device_table,
                              error))
      return FALSE;
    GpuflowCopy copy = {gpuflow_block_get_data(launch->device_table), table, launch->table_size};
    g_array_prepend_val(launch->uploads, copy);
    table = copy.to;
    if (!copy_all(cuda->up, launch->uploads, error) ||
        !hand_over(cuda->up, slot->uploaded, cuda->compute, error))
      return FALSE;
  }
  if (!run_kernels(cuda, launch, table, error)) return FALSE;
  if (slot->raises_flag) return TRUE;
  if (!launch->downloads->len) return gpuflow_stream_record(cuda->compute, slot->done, error);
  return hand_over(cuda->compute, slot->computed, cuda->down, error) &&
         copy_all(cuda->down, launch->downloads, error) &&
         gpuflow_stream_record(cuda->down, slot->done, error);
}

static gboolean start(GpuflowBackend *backend, GpuflowLaunch *launch, GError **error) {
  Cuda *cuda = (Cuda *)backend;
  cuda->slots[launch->slot].is_broken = !queue_work(cuda, launch, error);
  return !cuda->slots[launch->slot].is_broken;
}

static gboolean is_raised(gconstpointer flag) { return g_atomic_int_get((const gint *)flag); }

static gboolean finish(GpuflowBackend *backend, GpuflowLaunch *launch, GError **error) {
  Cuda *cuda = (Cuda *)backend;
  const Slot *slot = &cuda->slots[launch->slot];
  if (slot->is_broken) {
    /* Some of its work may be queued, with no event behind it. */
    gpuflow_stream_wait(cuda->up, NULL);
    gpuflow_stream_wait(cuda->compute, NULL);
    gpuflow_stream_wait(cuda->down, NULL);
    return TRUE;
  }
  if (slot->raises_flag && gpuflow_poll(is_raised, slot->flag)) return TRUE;
  /* An event that can be slept on costs an interrupt, so a launch with a flag gets one only when it turns out
   * slow. */
  return (!slot->raises_flag || gpuflow_stream_record(cuda->compute, slot->done, error)) &&
         gpuflow_event_wait(slot->done, error);
}

static void free_cuda(Cuda *cuda) {
  for (guint i = 0; i < GPUFLOW_SLOTS; i++) {
    g_clear_pointer(&cuda->slots[i].uploaded, gpuflow_event_free);
    g_clear_pointer(&cuda->slots[i].computed, gpuflow_event_free);
    g_clear_pointer(&cuda->slots[i].done, gpuflow_event_free);
  }
  g_clear_pointer(&cuda->up, gpuflow_stream_free);
  g_clear_pointer(&cuda->compute, gpuflow_stream_free);
  g_clear_pointer(&cuda->down, gpuflow_stream_free);
  g_clear_pointer(&cuda->flags, gpuflow_memory_unref);
  g_clear_pointer(&cuda->blocks_done, gpuflow_memory_unref);
  g_free((char *)cuda->backend.name);
  g_free(cuda);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cuda, free_cuda)

static Cuda *new_cuda(GpuflowDevice *device, GError **error) {
  static const int attributes[] = {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                                   CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                                   CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT};
  int values[G_N_ELEMENTS(attributes)];
  if (!gpuflow_device_get_attributes(device, attributes, values, G_N_ELEMENTS(attributes), error) ||
      !gpuflow_compiler_open(error))
    return NULL;
  g_autoptr(Cuda) cuda = g_new0(Cuda, 1);
  cuda->backend = (GpuflowBackend){
      .name = g_strdup_printf("cuda:%u", gpuflow_device_get_index(device)),
      .host_place = GPUFLOW_PLACE_PINNED,
      .device_place = GPUFLOW_PLACE_DEVICE,
      .in_place_limit = IN_PLACE_LIMIT,
      .batch_limit = 2UL << 30,
      .has_graphs = TRUE,
      .allocate = allocate,
      .free_memory = (GDestroyNotify)gpuflow_memory_unref,
      .compile = compile,
      .free_code = free_code,
      .start = start,
      .finish = finish,
  };
  cuda->device = device;
  cuda->capability = 10 * values[0] + values[1];
  cuda->max_blocks = BLOCKS_PER_MULTIPROCESSOR * values[2];
  static const guint32 zero = 0;
  gboolean ok = (cuda->up = gpuflow_stream_new(device, error)) &&
                (cuda->compute = gpuflow_stream_new(device, error)) &&
                (cuda->down = gpuflow_stream_new(device, error)) &&
                (cuda->flags = gpuflow_memory_new(device, GPUFLOW_PLACE_PINNED,
                                                  sizeof zero * GPUFLOW_SLOTS * FLAG_STRIDE, error)) &&
                (cuda->blocks_done = gpuflow_memory_new(device, GPUFLOW_PLACE_DEVICE, sizeof zero, error)) &&
                gpuflow_stream_copy(cuda->compute, gpuflow_memory_get_data(cuda->blocks_done), &zero,
                                    sizeof zero, error);
  for (Slot *slot = cuda->slots; ok && slot < cuda->slots + GPUFLOW_SLOTS; slot++) {
    slot->flag = (gint *)gpuflow_memory_get_data(cuda->flags) + (slot - cuda->slots) * FLAG_STRIDE;
    ok = (slot->uploaded = gpuflow_event_new(device, error)) &&
         (slot->computed = gpuflow_event_new(device, error)) &&
         (slot->done = gpuflow_event_new(device, error));
  }
  return ok ? g_steal_pointer(&cuda) : NULL;
}

GpuflowBackend *gpuflow_cuda_backend_get(const char *name, GError **error) {
  static GMutex lock;
  static GHashTable *backends;
  GpuflowDevice *device =
      g_str_has_prefix(name, "cuda:")
          ? gpuflow_device_get(MIN(g_ascii_strtoull(name + 5, NULL, 10), G_MAXUINT), error)
          : gpuflow_device_find(name, error);
  if (!device) return NULL;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  if (!backends) backends = g_hash_table_new(NULL, NULL);
  Cuda *cuda = g_hash_table_lookup(backends, device);
  if (!cuda && (cuda = new_cuda(device, error))) g_hash_table_insert(backends, device, cuda);
  return cuda ? &cuda->backend : NULL;
}
