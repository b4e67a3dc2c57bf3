/* DLPack tells a producer when a tensor is dropped, but not when the kernels that read it have run. So a
 * thread holds such arrays, and waits for the GPU once for many of them.
 *
 * It waits for the default stream through an event. Any other stream may have been destroyed by then, and its
 * handle with it, so for those it waits for the whole context. */
#include "gpu.h"

#include <cuda.h>

#include "libgpuflow/device/library.h"

enum { GATHER_US = 100000, GATHER_BYTES = 128 << 20, MAX_HELD_BYTES = 1 << 30 };

#define DRIVER_FUNCTIONS(X)            \
  X(cuThreadExchangeStreamCaptureMode) \
  X(cuCtxSetCurrent)                   \
  X(cuCtxSynchronize) X(cuEventCreate) X(cuEventRecord) X(cuEventSynchronize) X(cuEventDestroy)

static struct {
  DRIVER_FUNCTIONS(GPUFLOW_FUNCTION_FIELD)
} driver;

typedef struct {
  GpuflowArray *array;
  gboolean on_any_stream;
} Held;

static struct {
  GMutex lock;
  GCond has_work, has_room;
  GThread *thread;
  GArray *waiting; /* of Held */
  gsize waiting_bytes, held_bytes;
  gboolean is_shut_down;
} keeper;

static GpuflowDevice *gpu_of(GpuflowArray *array) {
  return gpuflow_chain_get_gpu(gpuflow_array_get_chain(array));
}

int gpu_index(GpuflowArray *array) { return (int)gpuflow_device_get_index(gpu_of(array)); }

static CUresult wait_for_default_stream(void) {
  CUevent event;
  CUresult result = driver.cuEventCreate(&event, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING);
  if (result != CUDA_SUCCESS) return result;
  result = driver.cuEventRecord(event, CU_STREAM_LEGACY);
  if (result == CUDA_SUCCESS) result = driver.cuEventSynchronize(event);
  driver.cuEventDestroy(event);
  return result;
}

/* A capture puts the wait off. After any other failure the context runs nothing more. */
static void wait_for_gpu(GpuflowDevice *gpu, gboolean on_any_stream) {
  driver.cuCtxSetCurrent(gpuflow_device_get_context(gpu, NULL));
  driver.cuThreadExchangeStreamCaptureMode(&(CUstreamCaptureMode){CU_STREAM_CAPTURE_MODE_RELAXED});
  for (;; g_usleep(GATHER_US)) {
    const CUresult result = on_any_stream ? driver.cuCtxSynchronize() : wait_for_default_stream();
    if (result != CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED && result != CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
      break;
  }
  driver.cuCtxSetCurrent(NULL);
}

static void release(const GArray *batch) {
  g_autoptr(GHashTable) on_default = g_hash_table_new(NULL, NULL), on_any = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < batch->len; i++) {
    const Held *held = &g_array_index(batch, Held, i);
    GpuflowDevice *gpu = gpu_of(held->array);
    if (g_hash_table_add(held->on_any_stream ? on_any : on_default, gpu))
      wait_for_gpu(gpu, held->on_any_stream);
    gpuflow_array_unref(held->array);
  }
}

static gpointer keep(gpointer unused) {
  static const char *const names[] = {DRIVER_FUNCTIONS(GPUFLOW_FUNCTION_NAME) NULL};
  /* An array is on a GPU, so the driver is loaded already. */
  gpuflow_library_open("libcuda.so.1", names, &driver, "NVIDIA's driver", "install it", NULL);
  g_mutex_lock(&keeper.lock);
  while (keeper.waiting || !keeper.is_shut_down) {
    if (!keeper.waiting) {
      g_cond_wait(&keeper.has_work, &keeper.lock);
      continue;
    }
    const gint64 deadline = g_get_monotonic_time() + GATHER_US;
    while (keeper.waiting_bytes < GATHER_BYTES && !keeper.is_shut_down &&
           g_cond_wait_until(&keeper.has_work, &keeper.lock, deadline))
      continue;
    g_autoptr(GArray) batch = g_steal_pointer(&keeper.waiting);
    const gsize bytes = keeper.waiting_bytes;
    keeper.waiting_bytes = 0;
    g_mutex_unlock(&keeper.lock);
    release(batch);
    g_mutex_lock(&keeper.lock);
    keeper.held_bytes -= bytes;
    g_cond_broadcast(&keeper.has_room);
  }
  g_mutex_unlock(&keeper.lock);
  return NULL;
}

void gpu_release_later(GpuflowArray *array, gboolean on_any_stream) {
  GpuflowGeometry geometry;
  gpuflow_layout_measure(gpuflow_array_get_layout(array), &geometry);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&keeper.lock);
  if (keeper.is_shut_down) return;
  if (!keeper.thread) keeper.thread = g_thread_new("gpuflow-release", keep, NULL);
  keeper.held_bytes += geometry.size;
  keeper.waiting_bytes += geometry.size;
  if (!keeper.waiting || keeper.waiting_bytes >= GATHER_BYTES) g_cond_signal(&keeper.has_work);
  if (!keeper.waiting) keeper.waiting = g_array_new(FALSE, FALSE, sizeof(Held));
  g_array_append_vals(keeper.waiting, &(Held){array, on_any_stream}, 1);
}

gboolean gpu_wait_for_releases(gint64 deadline) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&keeper.lock);
  while (keeper.held_bytes > MAX_HELD_BYTES)
    if (!g_cond_wait_until(&keeper.has_room, &keeper.lock, deadline)) return FALSE;
  return TRUE;
}

void gpu_shut_down(void) {
  g_mutex_lock(&keeper.lock);
  keeper.is_shut_down = TRUE;
  GThread *thread = g_steal_pointer(&keeper.thread);
  g_cond_signal(&keeper.has_work);
  g_mutex_unlock(&keeper.lock);
  if (thread) g_thread_join(thread);
}

/* One for each GPU, which lasts as long as the process. */
static GpuflowStream *find_stream(int index, GError **error) {
  static GMutex lock;
  static GHashTable *streams;
  GpuflowDevice *gpu = gpuflow_device_get(index, error);
  if (!gpu) return NULL;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  if (!streams) streams = g_hash_table_new(NULL, NULL);
  GpuflowStream *stream = g_hash_table_lookup(streams, gpu);
  if (!stream) g_hash_table_insert(streams, gpu, stream = gpuflow_stream_new(gpu, error));
  return stream;
}

gpointer gpu_get_stream(int index, GError **error) {
  GpuflowStream *stream = find_stream(index, error);
  return stream ? gpuflow_stream_get_handle(stream) : NULL;
}

gboolean gpu_wait_for_stream(int index, GError **error) {
  GpuflowStream *stream = find_stream(index, error);
  return stream && gpuflow_stream_wait(stream, error);
}
