// What a user's kernel sees of one buffer. docs/programming.md describes it.
#if defined(__CUDACC__) && !defined(GPUFLOW_KERNELS_BUFFER_CUH)
#define GPUFLOW_KERNELS_BUFFER_CUH

#include "kernels/table.h"

typedef signed char int8_t;
typedef short int16_t;
typedef unsigned short uint16_t;

class GpuflowBuffer : GpuflowTask {
  GpuflowPort inputs[4], outputs[4];
  GpuflowConstant constants[5];

 public:
  __device__ int64_t width() const { return columns; }
  __device__ int height() const { return rows; }
  __device__ int channels() const { return constants[4].integer; }
  __device__ double a() const { return constants[0].f64; }
  __device__ double b() const { return constants[1].f64; }
  __device__ double c() const { return constants[2].f64; }
  __device__ double d() const { return constants[3].f64; }

  template <class T>
  __device__ const T *in(int row, int plane = 0) const {
    return (const T *)(inputs[plane].data + row * inputs[plane].pitch);
  }

  template <class T>
  __device__ T *out(int row, int plane = 0) const {
    return (T *)(outputs[plane].data + row * outputs[plane].pitch);
  }
};

template <class Function>
constexpr bool gpuflow_is_kernel = false;
template <>
constexpr bool gpuflow_is_kernel<void(const GpuflowBuffer *)> = true;

#endif
