/* Compiles the file that GPUFLOW_ARITHMETIC names for bytes and for shorts. Only its selections are ever
 * called on those, so warnings about what the rest would do with integers are off. */
#pragma once
#pragma GCC system_header

#include "kernels/real.h"

#define real uint8_t
#define GPUFLOW_TYPED(name) name##_u8
#include "kernels/real-functions.h"
#include GPUFLOW_ARITHMETIC
#undef real
#undef GPUFLOW_TYPED

#define real uint16_t
#define GPUFLOW_TYPED(name) name##_u16
#include "kernels/real-functions.h"
#include GPUFLOW_ARITHMETIC
#undef real
#undef GPUFLOW_TYPED
