/* The CUDA back end. Uploads, kernels and downloads each have a stream, so that those of successive launches
 * overlap. */
#include "cuda/code.h"
#include "cuda/kernels.h"
#include "cuda/source.h"
#include "cuda/transfers.h"
#include "device/handles.h"
#include "engine/engine.h"
#include "module/compiler.h"

enum {
  IN_PLACE_LIMIT =
      512 << 10, /* past this, the copy engines move more than a kernel's own reads and writes do */
  MAX_HOST_TABLE_READS = 256, /* past this many blocks, copying the table takes less than their reading it */
  FLAG_STRIDE = 16,
};

/* Launches that overtake have one of their own, which the device prefers. */
typedef struct {
  GpuflowStream *up, *compute, *down;
  GpuflowMemory *ending; /* a GpuflowEnding, on the device */
  GpuflowFfts *ffts;
} Lane;

typedef struct {
  const Lane *lane;
  GpuflowEvent *uploaded, *computed, *done;
  gint *flag;
  gboolean raises_flag, is_broken;
} Slot;

typedef struct {
  GpuflowBackend backend;
  GpuflowDevice *device;
  guint multiprocessors;
  GpuflowMemory *flags; /* pinned: one for each slot, each on its own cache line */
  Lane lanes[2];
  Slot slots[GPUFLOW_ALL_SLOTS];
} Cuda;

static gpointer allocate(GpuflowBackend *backend, GpuflowPlace place, gsize size, guint8 **data,
                         GError **error) {
  GpuflowMemory *memory = gpuflow_memory_new(((Cuda *)backend)->device, place, size, error);
  if (memory) *data = gpuflow_memory_get_data(memory);
  return memory;
}

static gpointer compile(GpuflowBackend *backend, const GpuflowPlan *plan, gboolean *ran_compiler,
                        GError **error) {
  return gpuflow_code_new(((Cuda *)backend)->device, plan, ran_compiler, error);
}

static gboolean check_kernel(GpuflowBackend *backend, const GpuflowProgram *program, GError **error) {
  g_autoptr(GpuflowKernel) kernel = gpuflow_user_kernel_new(((Cuda *)backend)->device, program->source,
                                                            program->function, &(gboolean){FALSE}, error);
  return kernel != NULL;
}

static gboolean hand_over(GpuflowStream *from, GpuflowEvent *event, GpuflowStream *to, GError **error) {
  return gpuflow_stream_record(from, event, error) && gpuflow_stream_follow(to, event, error);
}

static gboolean is_small(const GpuflowLaunch *launch) {
  const GpuflowPlan *plan = launch->plan;
  gboolean walks = plan->keeps_places && launch->n_tasks > 1;
  return !walks && !plan->has_user_kernel && !plan->has_routine && !launch->uploads->len &&
         (!launch->tallies_size ||
          (launch->tallies_size <= G_SIZEOF_MEMBER(GpuflowEnding, tallies) && !launch->downloads->len)) &&
         gpuflow_code_count_blocks(plan->code, launch) <= MAX_HOST_TABLE_READS;
}

static gboolean queue_work(Cuda *cuda, GpuflowLaunch *launch, GError **error) {
  Slot *slot = &cuda->slots[launch->slot];
  const Lane *lane = slot->lane;
  GpuflowRun run = {cuda->device, lane->compute, cuda->multiprocessors,
                    .ending = gpuflow_memory_get_data(lane->ending), .ffts = lane->ffts};
  if (!is_small(launch)) {
    if (!gpuflow_pool_reserve(launch->pool, GPUFLOW_PLACE_DEVICE, launch->table_size, &launch->device_table,
                              error))
      return FALSE;
    run.device_table = gpuflow_block_get_data(launch->device_table);
    gsize offset = launch->table_size - launch->tallies_size;
    GpuflowTransfer tallies = {gpuflow_block_get_data(launch->table) + offset, run.device_table + offset,
                               launch->tallies_size};
    if (tallies.size) g_array_append_val(launch->downloads, tallies);
  }
  slot->raises_flag = !run.device_table && !launch->downloads->len;
  if (slot->raises_flag) *slot->flag = 0, run.flag = slot->flag;

  if (launch->uploads->len && !(gpuflow_transfer_at_once(lane->up, launch->uploads, error) &&
                                hand_over(lane->up, slot->uploaded, lane->compute, error)))
    return FALSE;
  if (!gpuflow_transfer_in_order(lane->compute, launch->moves, error) ||
      !gpuflow_code_run(launch->plan->code, launch, &run, error))
    return FALSE;
  if (!launch->downloads->len)
    return slot->raises_flag || gpuflow_stream_record(lane->compute, slot->done, error);
  return hand_over(lane->compute, slot->computed, lane->down, error) &&
         gpuflow_transfer_at_once(lane->down, launch->downloads, error) &&
         gpuflow_stream_record(lane->down, slot->done, error);
}

static gboolean start(GpuflowBackend *backend, GpuflowLaunch *launch, GError **error) {
  Cuda *cuda = (Cuda *)backend;
  cuda->slots[launch->slot].is_broken = !queue_work(cuda, launch, error);
  return !cuda->slots[launch->slot].is_broken;
}

static gboolean is_raised(gconstpointer flag) { return g_atomic_int_get((const gint *)flag); }

static gboolean wait_for(const Slot *slot, GError **error) {
  if (slot->raises_flag && gpuflow_poll(is_raised, slot->flag)) return TRUE;
  /* A launch with a flag gets an event only when it turns out slow: it may have failed, and never raise the
   * flag. */
  return (!slot->raises_flag || gpuflow_stream_record(slot->lane->compute, slot->done, error)) &&
         gpuflow_event_wait(slot->done, error);
}

static gboolean finish(GpuflowBackend *backend, GpuflowLaunch *launch, GError **error) {
  Cuda *cuda = (Cuda *)backend;
  const Slot *slot = &cuda->slots[launch->slot];
  if (!slot->is_broken && wait_for(slot, error)) return TRUE;
  /* Some of its work may be queued, with no event behind it. */
  gpuflow_stream_wait(slot->lane->up, NULL);
  gpuflow_stream_wait(slot->lane->compute, NULL);
  gpuflow_stream_wait(slot->lane->down, NULL);
  return slot->is_broken;
}

static void close_cuda(GpuflowBackend *backend) {
  Cuda *cuda = (Cuda *)backend;

  for (guint i = 0; i < GPUFLOW_ALL_SLOTS; i++) {
    g_clear_pointer(&cuda->slots[i].uploaded, gpuflow_event_free);
    g_clear_pointer(&cuda->slots[i].computed, gpuflow_event_free);
    g_clear_pointer(&cuda->slots[i].done, gpuflow_event_free);
  }
  for (Lane *lane = cuda->lanes; lane < cuda->lanes + G_N_ELEMENTS(cuda->lanes); lane++) {
    g_clear_pointer(&lane->ffts, gpuflow_ffts_free);
    g_clear_pointer(&lane->up, gpuflow_stream_free);
    g_clear_pointer(&lane->compute, gpuflow_stream_free);
    g_clear_pointer(&lane->down, gpuflow_stream_free);
    g_clear_pointer(&lane->ending, gpuflow_memory_unref);
  }
  g_clear_pointer(&cuda->flags, gpuflow_memory_unref);
}

static gboolean open_lane(Lane *lane, GpuflowDevice *device, gboolean is_urgent, GError **error) {
  lane->ffts = gpuflow_ffts_new(device);
  return (lane->up = gpuflow_stream_new(device, error)) &&
         (lane->compute = gpuflow_stream_new_full(device, is_urgent, error)) &&
         (lane->down = gpuflow_stream_new(device, error)) &&
         (lane->ending = gpuflow_memory_new_copy(device, GPUFLOW_PLACE_DEVICE, &(GpuflowEnding){0},
                                                 sizeof(GpuflowEnding), error));
}

static gboolean open_cuda(GpuflowBackend *backend, GError **error) {
  Cuda *cuda = (Cuda *)backend;
  GpuflowDevice *device = cuda->device;
  GpuflowProperties properties;
  if (cuda->flags) return TRUE;
  if (!gpuflow_device_get_properties(device, &properties, error) ||
      !gpuflow_compiler_choose_architecture(10 * properties.major + properties.minor, error))
    return FALSE;
  cuda->multiprocessors = properties.multiprocessors;
  gboolean ok = open_lane(&cuda->lanes[0], device, FALSE, error) &&
                open_lane(&cuda->lanes[1], device, TRUE, error) &&
                (cuda->flags = gpuflow_memory_new(device, GPUFLOW_PLACE_PINNED,
                                                  sizeof(gint) * GPUFLOW_ALL_SLOTS * FLAG_STRIDE, error));
  for (Slot *slot = cuda->slots; ok && slot < cuda->slots + GPUFLOW_ALL_SLOTS; slot++) {
    slot->lane = &cuda->lanes[slot == &cuda->slots[GPUFLOW_OVERTAKING_SLOT]];
    slot->flag = (gint *)gpuflow_memory_get_data(cuda->flags) + (slot - cuda->slots) * FLAG_STRIDE;
    ok = (slot->uploaded = gpuflow_event_new(device, FALSE, error)) &&
         (slot->computed = gpuflow_event_new(device, FALSE, error)) &&
         (slot->done = gpuflow_event_new(device, FALSE, error));
  }
  if (!ok) close_cuda(backend);
  return ok;
}

static void release_engine(GpuflowDevice *device);

static GpuflowBackend *backend_of(GpuflowDevice *device) {
  static GMutex lock;
  static GHashTable *backends;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  if (!backends) backends = g_hash_table_new(NULL, NULL);
  Cuda *cuda = g_hash_table_lookup(backends, device);
  if (cuda) return &cuda->backend;
  g_hash_table_insert(backends, device, cuda = g_new0(Cuda, 1));
  cuda->device = device;
  cuda->backend = (GpuflowBackend){
      .name = g_strdup_printf("cuda:%u", gpuflow_device_get_index(device)),
      .gpu = device,
      .host_place = GPUFLOW_PLACE_PINNED,
      .device_place = GPUFLOW_PLACE_DEVICE,
      .in_place_limit = IN_PLACE_LIMIT,
      .batch_limit = 2UL << 30,
      .scratch_limit = 128 << 20,
      .has_graphs = TRUE,
      .open = open_cuda,
      .close = close_cuda,
      .allocate = allocate,
      .free_memory = (GDestroyNotify)gpuflow_memory_unref,
      .compile = compile,
      .free_code = (GDestroyNotify)gpuflow_code_free,
      .check_kernel = check_kernel,
      .streams = gpuflow_plan_streams,
      .start = start,
      .finish = finish,
  };
  device->release_engine = release_engine;
  return &cuda->backend;
}

static void release_engine(GpuflowDevice *device) { gpuflow_engine_release(backend_of(device)); }

GpuflowBackend *gpuflow_cuda_backend_get(const char *name, GError **error) {
  GpuflowDevice *device =
      g_str_has_prefix(name, "cuda:")
          ? gpuflow_device_get(MIN(g_ascii_strtoull(name + 5, NULL, 10), G_MAXUINT), error)
          : gpuflow_device_find(name, error);
  return device ? backend_of(device) : NULL;
}
