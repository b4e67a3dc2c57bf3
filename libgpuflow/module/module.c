#include "device/handles.h"

struct GpuflowModule {
  GpuflowDevice *device;
  CUmodule handle;
};

GpuflowModule *gpuflow_module_new(GpuflowDevice *device, GBytes *image, GError **error) {
  GpuflowModule module = {device, NULL};
  if (!GPUFLOW_CUDA_ON(device, error, cuModuleLoadData, &module.handle, g_bytes_get_data(image, NULL)))
    return NULL;
  return g_atomic_rc_box_dup(sizeof module, &module);
}

static void clear_module(gpointer data) {
  GpuflowModule *module = data;
  GPUFLOW_CUDA_RELEASE(module->device, cuModuleUnload, module->handle);
}

GpuflowModule *gpuflow_module_ref(GpuflowModule *module) { return g_atomic_rc_box_acquire(module); }

void gpuflow_module_unref(GpuflowModule *module) { g_atomic_rc_box_release_full(module, clear_module); }

GpuflowKernel *gpuflow_kernel_new(GpuflowModule *module, const char *name, GError **error) {
  GpuflowKernel kernel = {module, NULL};
  if (!GPUFLOW_CUDA_ON(module->device, error, cuModuleGetFunction, &kernel.handle, module->handle, name))
    return NULL;
  gpuflow_module_ref(module);
  return g_atomic_rc_box_dup(sizeof kernel, &kernel);
}

static void clear_kernel(gpointer data) { gpuflow_module_unref(((GpuflowKernel *)data)->module); }

GpuflowKernel *gpuflow_kernel_ref(GpuflowKernel *kernel) { return g_atomic_rc_box_acquire(kernel); }

void gpuflow_kernel_unref(GpuflowKernel *kernel) { g_atomic_rc_box_release_full(kernel, clear_kernel); }
