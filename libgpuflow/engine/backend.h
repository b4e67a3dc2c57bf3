/* What the engine asks of a device. The CPU and CUDA back ends both sit behind this. */
#pragma once

#include <gpuflow/block.h>

typedef struct GpuflowBackend GpuflowBackend;
typedef struct GpuflowProgram GpuflowProgram;
typedef struct GpuflowLaunch GpuflowLaunch;
typedef struct GpuflowPlan GpuflowPlan;

/* Launches in flight: one uploads, one computes, one downloads, and one is ready to take its turn. */
enum { GPUFLOW_SLOTS = 4 };

/* One more is for a launch of light jobs that overtakes those. It shares no state with them. */
enum { GPUFLOW_OVERTAKING_SLOT = GPUFLOW_SLOTS, GPUFLOW_ALL_SLOTS };

struct GpuflowBackend {
  const char *name;
  struct GpuflowDevice *gpu; /* NULL for the CPU */
  GpuflowPlace host_place;   /* of host memory that its kernels can reach */
  GpuflowPlace device_place; /* of their own */
  gsize in_place_limit;      /* arrays up to this size stay on the host while kernels read or write them */
  gsize batch_limit;         /* the bytes after which a batch takes no more jobs */
  gsize scratch_limit;       /* the same, for results that only its own kernels read */
  gboolean has_graphs;

  /* Makes what launches need, unless it is there; and lets go of it, while no chain is on the device. Both
   * may be NULL. */
  gboolean (*open)(GpuflowBackend *backend, GError **error);
  void (*close)(GpuflowBackend *backend);

  /* Any thread may call these five. Memory is aligned to GPUFLOW_BLOCK_ALIGNMENT, and freed by its handle. */
  gpointer (*allocate)(GpuflowBackend *backend, GpuflowPlace place, gsize size, guint8 **data,
                       GError **error);
  void (*free_memory)(gpointer handle);
  gpointer (*compile)(GpuflowBackend *backend, const GpuflowPlan *plan, gboolean *ran_compiler,
                      GError **error);
  void (*free_code)(gpointer code);
  gboolean (*check_kernel)(GpuflowBackend *backend, const GpuflowProgram *program, GError **error);

  /* Whether the plan's kernels read and write host memory about as fast as copies would. May be NULL. */
  gboolean (*streams)(const GpuflowPlan *plan);

  /* One thread at a time starts launches, and one finishes them in the same order; but one that overtakes is
   * finished by the thread that started it. `finish` follows every `start`, even one that failed; when it
   * returns, the device has let go of the launch's memory. */
  gboolean (*start)(GpuflowBackend *backend, GpuflowLaunch *launch, GError **error);
  gboolean (*finish)(GpuflowBackend *backend, GpuflowLaunch *launch, GError **error);
};

/* Back ends last as long as the process. */
GpuflowBackend *gpuflow_cpu_backend_get(void);

/* `name` is "cuda:N" or a PCI bus id. */
GpuflowBackend *gpuflow_cuda_backend_get(const char *name, GError **error);
