/* What C and CUDA C both need to read the files in this folder. */
#ifndef GPUFLOW_KERNELS_TYPES_H
#define GPUFLOW_KERNELS_TYPES_H

#ifdef __CUDACC_RTC__
typedef unsigned char uint8_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
#define INFINITY __int_as_float(0x7f800000)
#else
#include <stdbool.h>
#include <stdint.h>
#endif

#ifdef __CUDACC__
#define GPUFLOW_INLINE static __device__ __forceinline__
#else
#define GPUFLOW_INLINE static inline __attribute__((always_inline, unused))
#endif

/* How one sample is stored. Little-endian unless the name says otherwise. */
typedef enum {
  GPUFLOW_U8,
  GPUFLOW_S8,
  GPUFLOW_U16,
  GPUFLOW_U16_BE,
  GPUFLOW_U10_HIGH, /* the top ten bits of sixteen, as in P010 */
  GPUFLOW_S16,
  GPUFLOW_F32,
  GPUFLOW_S24, /* from here on, arithmetic is in double */
  GPUFLOW_U32,
  GPUFLOW_S32,
  GPUFLOW_F64,
} GpuflowType;

#define GPUFLOW_EACH_TYPE(X) \
  X(GPUFLOW_U8)              \
  X(GPUFLOW_S8)              \
  X(GPUFLOW_U16)             \
  X(GPUFLOW_U16_BE)          \
  X(GPUFLOW_U10_HIGH)        \
  X(GPUFLOW_S16) X(GPUFLOW_F32) X(GPUFLOW_S24) X(GPUFLOW_U32) X(GPUFLOW_S32) X(GPUFLOW_F64)

/* Whether samples of this type are computed in double, not float. */
GPUFLOW_INLINE bool gpuflow_type_is_wide(GpuflowType type) { return type >= GPUFLOW_S24; }

GPUFLOW_INLINE bool gpuflow_type_is_float(GpuflowType type) {
  return type == GPUFLOW_F32 || type == GPUFLOW_F64;
}

GPUFLOW_INLINE bool gpuflow_type_is_signed_integer(GpuflowType type) {
  return type == GPUFLOW_S8 || type == GPUFLOW_S16 || type == GPUFLOW_S24 || type == GPUFLOW_S32;
}

/* The bytes that one sample takes. */
GPUFLOW_INLINE uint32_t gpuflow_type_size(GpuflowType type) {
  if (type <= GPUFLOW_S8) return 1;
  if (type <= GPUFLOW_S16) return 2;
  if (type == GPUFLOW_S24) return 3;
  return type == GPUFLOW_F64 ? 8 : 4;
}

#endif
