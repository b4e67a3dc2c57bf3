/* The CUDA driver's functions, and its errors as GErrors. */
#pragma once

#include <cuda.h>
#include <gpuflow/error.h>

#include "device/library.h"

#define GPUFLOW_DRIVER_FUNCTIONS(X) \
  X(cuInit)                         \
  X(cuGetErrorName)                 \
  X(cuGetErrorString)               \
  X(cuDeviceGetCount)               \
  X(cuDeviceGet)                    \
  X(cuDeviceGetByPCIBusId)          \
  X(cuDeviceGetAttribute)           \
  X(cuDevicePrimaryCtxRetain)       \
  X(cuCtxGetCurrent)                \
  X(cuCtxPushCurrent)               \
  X(cuCtxPopCurrent)                \
  X(cuMemAlloc)                     \
  X(cuMemFree)                      \
  X(cuMemHostAlloc)                 \
  X(cuMemFreeHost)                  \
  X(cuMemcpyAsync)                  \
  X(cuStreamCreate)                 \
  X(cuStreamDestroy)                \
  X(cuStreamSynchronize)            \
  X(cuStreamWaitEvent)              \
  X(cuEventCreate)                  \
  X(cuEventDestroy)                 \
  X(cuEventRecord)                  \
  X(cuEventQuery)                   \
  X(cuEventSynchronize)             \
  X(cuModuleLoadData)               \
  X(cuModuleUnload)                 \
  X(cuModuleGetFunction)            \
  X(cuLaunchKernel)                 \
  X(cuGraphCreate)                  \
  X(cuGraphDestroy)                 \
  X(cuGraphAddKernelNode)           \
  X(cuGraphInstantiateWithFlags)    \
  X(cuGraphExecKernelNodeSetParams) \
  X(cuGraphExecDestroy)             \
  X(cuGraphLaunch)

typedef struct {
  GPUFLOW_DRIVER_FUNCTIONS(GPUFLOW_FUNCTION_FIELD)
} GpuflowDriver;

/* Valid once gpuflow_driver_open() has succeeded, as it has wherever there is a GpuflowDevice. */
extern GpuflowDriver gpuflow_driver;

gboolean gpuflow_driver_open(GError **error);

/* Sets `error` to the result's name and text, and returns FALSE. */
gboolean gpuflow_driver_fail(CUresult result, const char *call, GError **error);

static inline gboolean gpuflow_driver_check(CUresult result, const char *call, GError **error) {
  return result == CUDA_SUCCESS || gpuflow_driver_fail(result, call, error);
}

#define GPUFLOW_CUDA(error, function, ...) \
  gpuflow_driver_check(gpuflow_driver.function(__VA_ARGS__), #function, error)
