/* The insides of the handles that wrap the driver's. */
#pragma once

#include <gpuflow/graph.h>
#include <stdatomic.h>

#include "device/driver.h"

struct GpuflowDevice {
  guint index;
  CUdevice handle;
  char name[256], bus_id[32];
  guint capability;
  int max_grid[3], max_block[3], max_shared_bytes, max_pitch;

  GMutex lock;
  _Atomic(CUcontext) context; /* retained on first use */
  guint n_objects;            /* under the lock */
  GHashTable *kernels;        /* under the lock: gpuflow_kernel_compile()'s */

  /* Set by the device's engine: lets go of what that keeps for later, unless it is in use. */
  _Atomic(void (*)(GpuflowDevice *)) release_engine;
};

struct GpuflowMemory {
  GpuflowDevice *device;
  GpuflowPlace place;
  gpointer data;
  gsize size;
};

struct GpuflowKernel {
  GpuflowDevice *device;
  GpuflowModule *module;
  CUfunction handle;
  char *name;
  int max_threads, static_shared_bytes;
  atomic_int best_threads, allowed_shared_bytes;
  GArray *parameter_sizes; /* of gsize; NULL if the driver can't tell */
};

struct GpuflowStream {
  GpuflowDevice *device;
  CUstream handle;
  GMutex lock;
  GpuflowGraph *capture; /* under the lock */
};

/* An urgent stream's kernels get each multiprocessor as soon as another's block leaves it. */
GpuflowStream *gpuflow_stream_new_full(GpuflowDevice *device, gboolean is_urgent, GError **error);

/* Every object counts itself, from before its handle is made until after that is destroyed, to hold off a
 * reset. */
void gpuflow_device_hold(GpuflowDevice *device);
void gpuflow_device_release(GpuflowDevice *device);

/* For a kernel whose arguments the compiler has checked. The driver tells how many there are only by failing
 * for one more, which compute-sanitizer would report for every pipeline. */
GpuflowKernel *gpuflow_kernel_new_unchecked(GpuflowModule *module, const char *name, GError **error);

/* Takes the stream's lock and returns TRUE, unless it is capturing. */
gboolean gpuflow_stream_lock_unless_capturing(GpuflowStream *stream, GError **error);

/* Makes the device's context current, and puts the caller's back when the variable goes out of scope:
 *   g_auto(GpuflowScope) scope = gpuflow_device_enter(device, error);
 *   if (!scope) return FALSE; */
typedef guint GpuflowScope;
enum { GPUFLOW_SCOPE_FAILED, GPUFLOW_SCOPE_KEPT, GPUFLOW_SCOPE_PUSHED };

GpuflowScope gpuflow_device_enter(GpuflowDevice *device, GError **error);
void gpuflow_scope_leave(const GpuflowScope *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GpuflowScope, gpuflow_scope_leave)

/* One driver call in the device's context. */
#define GPUFLOW_CUDA_ON(device, error, function, ...)                                   \
  G_GNUC_EXTENSION({                                                                    \
    g_auto(GpuflowScope) scope_of_call = gpuflow_device_enter(device, error);           \
    scope_of_call != GPUFLOW_SCOPE_FAILED &&GPUFLOW_CUDA(error, function, __VA_ARGS__); \
  })

/* The same, for the call that makes an object, and for the one that destroys it, which has nobody to tell if
 * the device is lost. */
#define GPUFLOW_CUDA_CREATE(device, error, function, ...) \
  (gpuflow_device_hold(device),                           \
   GPUFLOW_CUDA_ON(device, error, function, __VA_ARGS__) || (gpuflow_device_release(device), FALSE))
#define GPUFLOW_CUDA_DESTROY(device, function, handle) \
  ((void)GPUFLOW_CUDA_ON(device, NULL, function, handle), gpuflow_device_release(device))
