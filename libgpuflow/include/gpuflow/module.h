/* Compiling and loading kernels. Every call is thread-safe. */
#pragma once

#include <gpuflow/device.h>

G_BEGIN_DECLS

typedef struct GpuflowModule GpuflowModule;
typedef struct GpuflowKernel GpuflowKernel;

typedef struct {
  const char *name; /* as #include and the compiler's log have it */
  const char *text;
} GpuflowSource;

/* Compiles the first of `sources`, which may include the others, for a compute capability such as 90. It
 * needs NVRTC but no GPU. Results are cached on disk; `ran_compiler`, which may be NULL, says whether this
 * one was not. The caller owns the cubin, which is PTX if the GPU is newer than NVRTC. A failure's message
 * holds the log. */
GPUFLOW_API GBytes *gpuflow_compile(const GpuflowSource *sources, guint n_sources, guint capability,
                                    gboolean *ran_compiler, GError **error);

/* The caller owns the module. */
GPUFLOW_API GpuflowModule *gpuflow_module_new(GpuflowDevice *device, GBytes *image, GError **error);
GPUFLOW_API GpuflowModule *gpuflow_module_ref(GpuflowModule *module);
GPUFLOW_API void gpuflow_module_unref(GpuflowModule *module);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowModule, gpuflow_module_unref)

/* The caller owns the kernel, which keeps its module loaded. */
GPUFLOW_API GpuflowKernel *gpuflow_kernel_new(GpuflowModule *module, const char *name, GError **error);
GPUFLOW_API GpuflowKernel *gpuflow_kernel_ref(GpuflowKernel *kernel);
GPUFLOW_API void gpuflow_kernel_unref(GpuflowKernel *kernel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowKernel, gpuflow_kernel_unref)

typedef struct {
  GpuflowKernel *kernel;
  guint grid[3], block[3];
  gpointer *arguments; /* the address of each */
} GpuflowKernelCall;

G_END_DECLS
