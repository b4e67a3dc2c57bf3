/* The CUDA driver's functions, and its errors as GErrors. */
#pragma once

#include <cuda.h>
#include <gpuflow/error.h>

#include "device/library.h"

/* CUDA 13 maps this to a version that drivers before 12.8 lack. */
#undef cuEventElapsedTime
extern CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end); // NOLINT(readability-*)

#if CUDA_VERSION >= 13000
#define GPUFLOW_CUDA_13_FUNCTIONS(X) X(cuMemcpyBatchAsync)
#else
#define GPUFLOW_CUDA_13_FUNCTIONS(X)
#endif

#define GPUFLOW_DRIVER_FUNCTIONS(X)    \
  X(cuInit)                            \
  X(cuGetErrorName)                    \
  X(cuGetErrorString)                  \
  X(cuDriverGetVersion)                \
  X(cuDeviceGetCount)                  \
  X(cuDeviceGet)                       \
  X(cuDeviceGetByPCIBusId)             \
  X(cuDeviceGetPCIBusId)               \
  X(cuDeviceGetName)                   \
  X(cuDeviceTotalMem)                  \
  X(cuDeviceGetAttribute)              \
  X(cuDeviceCanAccessPeer)             \
  X(cuDevicePrimaryCtxRetain)          \
  X(cuDevicePrimaryCtxRelease)         \
  X(cuDevicePrimaryCtxReset)           \
  X(cuCtxGetCurrent)                   \
  X(cuCtxPushCurrent)                  \
  X(cuCtxPopCurrent)                   \
  X(cuThreadExchangeStreamCaptureMode) \
  X(cuCtxEnablePeerAccess)             \
  X(cuMemGetInfo)                      \
  X(cuMemAlloc)                        \
  X(cuMemFree)                         \
  X(cuMemHostAlloc)                    \
  X(cuMemFreeHost)                     \
  X(cuMemcpyAsync)                     \
  X(cuMemcpy3DAsync)                   \
  X(cuMemsetD2D8Async)                 \
  X(cuMemsetD2D16Async)                \
  X(cuMemsetD2D32Async)                \
  X(cuStreamCreateWithPriority)        \
  X(cuStreamDestroy)                   \
  X(cuStreamQuery)                     \
  X(cuStreamSynchronize)               \
  X(cuStreamWaitEvent)                 \
  X(cuEventCreate)                     \
  X(cuEventDestroy)                    \
  X(cuEventRecord)                     \
  X(cuEventQuery)                      \
  X(cuEventSynchronize)                \
  X(cuEventElapsedTime)                \
  X(cuModuleLoadDataEx)                \
  X(cuModuleUnload)                    \
  X(cuModuleGetFunction)               \
  X(cuFuncGetAttribute)                \
  X(cuFuncSetAttribute)                \
  X(cuOccupancyMaxPotentialBlockSize)  \
  X(cuLaunchKernel)                    \
  X(cuLaunchHostFunc)                  \
  X(cuGraphCreate)                     \
  X(cuGraphDestroy)                    \
  X(cuGraphAddKernelNode)              \
  X(cuGraphAddMemcpyNode)              \
  X(cuGraphAddMemsetNode)              \
  X(cuGraphAddHostNode)                \
  X(cuGraphInstantiateWithFlags)       \
  X(cuGraphExecKernelNodeSetParams)    \
  X(cuGraphExecMemcpyNodeSetParams)    \
  X(cuGraphExecMemsetNodeSetParams)    \
  X(cuGraphExecHostNodeSetParams)      \
  X(cuGraphExecDestroy)                \
  X(cuGraphLaunch)                     \
  GPUFLOW_CUDA_13_FUNCTIONS(X)

typedef struct {
  GPUFLOW_DRIVER_FUNCTIONS(GPUFLOW_FUNCTION_FIELD)
  CUresult (*cuFuncGetParamInfo)(CUfunction, size_t, size_t *, size_t *); /* NULL before CUDA 12.4 */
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
