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
 * needs NVRTC but no GPU. Nothing contracts to FMA unless the source says fmaf(). Results are cached on disk;
 * `ran_compiler`, which may be NULL, says whether this one was not. The caller owns the cubin, which is PTX
 * if the GPU is newer than NVRTC. A failure's message holds the log. */
GPUFLOW_API GBytes *gpuflow_compile(const GpuflowSource *sources, guint n_sources, guint capability,
                                    gboolean *ran_compiler, GError **error);

/* Each loads PTX, a cubin or a fatbin, and keeps nothing of its argument. The caller owns the module. */
GPUFLOW_API GpuflowModule *gpuflow_module_new(GpuflowDevice *device, gconstpointer image, gsize size,
                                              GError **error);
GPUFLOW_API GpuflowModule *gpuflow_module_new_from_file(GpuflowDevice *device, const char *path,
                                                        GError **error);

/* gpuflow_compile() for the device, and gpuflow_module_new(). */
GPUFLOW_API GpuflowModule *gpuflow_module_compile(GpuflowDevice *device, const GpuflowSource *sources,
                                                  guint n_sources, gboolean *ran_compiler, GError **error);
GPUFLOW_API GpuflowModule *gpuflow_module_ref(GpuflowModule *module);
GPUFLOW_API void gpuflow_module_unref(GpuflowModule *module);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowModule, gpuflow_module_unref)

/* `name` is that of an extern "C" kernel. The caller owns the kernel, which keeps its module loaded. */
GPUFLOW_API GpuflowKernel *gpuflow_kernel_new(GpuflowModule *module, const char *name, GError **error);

/* The same from CUDA C. The last few hundred are remembered by source and name, so asking again costs a
 * look-up. */
GPUFLOW_API GpuflowKernel *gpuflow_kernel_compile(GpuflowDevice *device, const char *source, const char *name,
                                                  GError **error);
GPUFLOW_API GpuflowKernel *gpuflow_kernel_ref(GpuflowKernel *kernel);
GPUFLOW_API void gpuflow_kernel_unref(GpuflowKernel *kernel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowKernel, gpuflow_kernel_unref)

/* The kernel owns what these return. The handle is its CUfunction. */
GPUFLOW_API const char *gpuflow_kernel_get_name(GpuflowKernel *kernel);
GPUFLOW_API gpointer gpuflow_kernel_get_handle(GpuflowKernel *kernel);

G_END_DECLS
