/* Compiles the file that GPUFLOW_ARITHMETIC names, once for float and once for double. */
#include "kernels/real.h"

#define real float
#define GPUFLOW_TYPED(name) name##_f32
#include GPUFLOW_ARITHMETIC
#undef real
#undef GPUFLOW_TYPED

#define real double
#define GPUFLOW_TYPED(name) name##_f64
#include GPUFLOW_ARITHMETIC
#undef real
#undef GPUFLOW_TYPED
