/* Stored bits to numbers, and back. `type` is a constant wherever these are called, so each folds to a few
 * instructions. Integers go through the mantissa of a large power of two, because a GPU's conversion
 * instructions run at an eighth of the rate of its additions. */
#ifndef GPUFLOW_KERNELS_SAMPLES_H
#define GPUFLOW_KERNELS_SAMPLES_H

#include "kernels/types.h"

typedef union {
  float number;
  uint32_t bits;
} GpuflowPun32;

typedef union {
  double number;
  uint64_t bits;
} GpuflowPun64;

GPUFLOW_INLINE uint32_t gpuflow_swap16(uint32_t bits) { return (bits >> 8 & 0xff) | (bits & 0xff) << 8; }

GPUFLOW_INLINE uint32_t gpuflow_integer_mask(GpuflowType type) {
  return 0xffffffffU >> (32 - 8 * gpuflow_type_size(type));
}

GPUFLOW_INLINE uint32_t gpuflow_sign_bit(GpuflowType type) {
  return gpuflow_type_is_signed_integer(type) ? gpuflow_integer_mask(type) / 2 + 1 : 0;
}

/* The sample is at the low end of `bits`; what lies above it is ignored. */
GPUFLOW_INLINE float gpuflow_decode_f32(uint32_t bits, GpuflowType type) {
  GpuflowPun32 pun;
  pun.bits = bits;
  if (type == GPUFLOW_F32) return pun.number;
  bits &= gpuflow_integer_mask(type);
  if (type == GPUFLOW_U16_BE) bits = gpuflow_swap16(bits);
  if (type == GPUFLOW_U10_HIGH) bits >>= 6;
  pun.bits = 0x4b000000 | (bits ^ gpuflow_sign_bit(type));
  return pun.number - (8388608.0F + (float)gpuflow_sign_bit(type));
}

GPUFLOW_INLINE double gpuflow_decode_f64(uint64_t bits, GpuflowType type) {
  GpuflowPun64 pun;
  pun.bits = bits;
  if (type == GPUFLOW_F64) return pun.number;
  pun.bits = 0x4330000000000000 | ((bits & gpuflow_integer_mask(type)) ^ gpuflow_sign_bit(type));
  return pun.number - (4503599627370496.0 + gpuflow_sign_bit(type));
}

/* The sample at any address, which nothing writes meanwhile. */
GPUFLOW_INLINE double gpuflow_sample_read(const uint8_t *at, GpuflowType type) {
  const uint32_t size = gpuflow_type_size(type);
  uint64_t bits = 0;
#ifdef __CUDACC__
  if (size % 2 == 0 && ((uint64_t)at & (size - 1)) == 0)
    bits = size == 2   ? __ldg((const unsigned short *)at)
           : size == 4 ? __ldg((const uint32_t *)at)
                       : __ldg((const uint64_t *)at);
  else
    for (uint32_t i = 0; i < size; i++) bits |= (uint64_t)at[i] << 8 * i;
#else
  __builtin_memcpy(&bits, at, size);
#endif
  return gpuflow_type_is_wide(type) ? gpuflow_decode_f64(bits, type)
                                    : gpuflow_decode_f32((uint32_t)bits, type);
}

/* For an integer type, `number` is whole and in its range. */
GPUFLOW_INLINE uint32_t gpuflow_encode_f32(float number, GpuflowType type) {
  GpuflowPun32 pun;
  pun.number = type == GPUFLOW_F32 ? number : number + 12582912.0F;
  if (type == GPUFLOW_U16_BE) return gpuflow_swap16(pun.bits);
  return (type == GPUFLOW_U10_HIGH ? pun.bits << 6 : pun.bits) & gpuflow_integer_mask(type);
}

GPUFLOW_INLINE uint64_t gpuflow_encode_f64(double number, GpuflowType type) {
  GpuflowPun64 pun;
  pun.number = type == GPUFLOW_F64 ? number : number + 6755399441055744.0;
  return type == GPUFLOW_F64 ? pun.bits : pun.bits & gpuflow_integer_mask(type);
}

#endif
