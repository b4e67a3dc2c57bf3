/* Chains. A chain is one stream's way into a device's engine: its settings, its counters and its first
 * failure. Every call may be made from any thread. */
#pragma once

#include <gpuflow/error.h>

G_BEGIN_DECLS

typedef struct GpuflowChain GpuflowChain;

typedef struct {
  guint batch_size; /* the most buffers of this chain in one launch; 0 leaves it to the engine */
  gboolean graph;   /* replay the kernels as a CUDA graph */
  gboolean fuse;    /* join steps into one kernel */
} GpuflowSettings;

typedef struct {
  guint64 launches;      /* batches that held a buffer of this chain */
  guint64 kernels;       /* run by those launches; on the CPU, passes over the data */
  guint64 graph_replays; /* launches that were one */
  guint64 compiles;      /* runs of NVRTC; a plan found in a cache is not one */
  guint64 bytes_uploaded, bytes_downloaded;
} GpuflowStats;

/* `device` is "cpu", "cuda:N", a PCI bus id, or "auto": the first GPU, else the CPU. NULL means
 * gpuflow_default_device(). The caller owns the chain. */
GPUFLOW_API GpuflowChain *gpuflow_chain_new(const char *device, GError **error);
GPUFLOW_API GpuflowChain *gpuflow_chain_ref(GpuflowChain *chain);
GPUFLOW_API void gpuflow_chain_unref(GpuflowChain *chain);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowChain, gpuflow_chain_unref)

/* The environment variable GPUFLOW_DEVICE, or "auto". */
GPUFLOW_API const char *gpuflow_default_device(void);

/* "cpu" or "cuda:N". The string lasts as long as the process. */
GPUFLOW_API const char *gpuflow_chain_get_device(GpuflowChain *chain);

/* NULL on the CPU. */
GPUFLOW_API struct GpuflowDevice *gpuflow_chain_get_gpu(GpuflowChain *chain);

/* Why "auto" took the CPU; otherwise NULL. The chain owns the string. */
GPUFLOW_API const char *gpuflow_chain_get_fallback_reason(GpuflowChain *chain);

/* Applies to the work recorded from now on. A new chain has graphs and fusion on. */
GPUFLOW_API void gpuflow_chain_configure(GpuflowChain *chain, const GpuflowSettings *settings);

GPUFLOW_API GpuflowStats gpuflow_chain_get_stats(GpuflowChain *chain);

/* Hears how long the host took to "compile" some steps, to "stage" a buffer of theirs in pinned memory, to
 * "launch" a batch, or to "await" its end. It is called on any thread, and must not call gpuflow. */
typedef void (*GpuflowTracer)(const char *action, const char *steps, guint n_buffers, gint64 microseconds);

/* There is one for the process; NULL is none. */
GPUFLOW_API void gpuflow_set_tracer(GpuflowTracer tracer);

G_END_DECLS
