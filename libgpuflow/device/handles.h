/* The insides of the handles that wrap the driver's. */
#pragma once

#include <gpuflow/graph.h>
#include <gpuflow/memory.h>
#include <stdatomic.h>

#include "device/driver.h"

struct GpuflowDevice {
  guint index;
  CUdevice handle;
  GMutex lock;
  _Atomic(CUcontext) context; /* retained on first use */
};

struct GpuflowStream {
  GpuflowDevice *device;
  CUstream handle;
};

struct GpuflowKernel {
  GpuflowModule *module;
  CUfunction handle;
};

/* Makes the device's context current, and puts the caller's back when the variable goes out of scope:
 *   g_auto(GpuflowScope) scope = gpuflow_device_enter(device, error);
 *   if (!scope) return FALSE; */
typedef enum { GPUFLOW_SCOPE_FAILED, GPUFLOW_SCOPE_KEPT, GPUFLOW_SCOPE_PUSHED } GpuflowScope;

GpuflowScope gpuflow_device_enter(GpuflowDevice *device, GError **error);
void gpuflow_scope_leave(const GpuflowScope *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GpuflowScope, gpuflow_scope_leave)

/* One driver call in the device's context. */
#define GPUFLOW_CUDA_ON(device, error, function, ...)                           \
  G_GNUC_EXTENSION({                                                            \
    g_auto(GpuflowScope) scope = gpuflow_device_enter(device, error);           \
    scope != GPUFLOW_SCOPE_FAILED &&GPUFLOW_CUDA(error, function, __VA_ARGS__); \
  })

/* For a destructor, which has nobody to tell if the device is lost. */
#define GPUFLOW_CUDA_RELEASE(device, function, handle) ((void)GPUFLOW_CUDA_ON(device, NULL, function, handle))
