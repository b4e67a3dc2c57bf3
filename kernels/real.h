/* What a formula may use. Formulas are written on `real`, and compiled for float and for double.
 * The standard maths functions (fabs, floor, sqrt and so on) take either. */
#ifndef GPUFLOW_KERNELS_REAL_H
#define GPUFLOW_KERNELS_REAL_H

#include "kernels/types.h"

#ifndef __CUDACC__
#include <tgmath.h>
#endif

/* Starts a formula: a function that gives one sample of the result.
 *   x      the values at this place
 *   k      constants, the same at every place
 *   state  for a formula that has one, this place's own sample, to read and write
 *   age    how many buffers the state has seen. At 0 it holds nothing yet. It stops at 2^24. */
#define GPUFLOW_FORMULA(name)                                                  \
  GPUFLOW_INLINE real GPUFLOW_TYPED(name)(const real *x GPUFLOW_MAY_BE_UNUSED, \
                                          const real *k GPUFLOW_MAY_BE_UNUSED, \
                                          real *state GPUFLOW_MAY_BE_UNUSED, real age GPUFLOW_MAY_BE_UNUSED)

#ifdef __CUDACC__
#define GPUFLOW_ON_GPU 1
#define GPUFLOW_MAY_BE_UNUSED
#else
#define GPUFLOW_ON_GPU 0
#define GPUFLOW_MAY_BE_UNUSED __attribute__((unused))
#endif

/* A helper function is named through GPUFLOW_TYPED(), which gives each precision its own. */
#define gpuflow_min GPUFLOW_TYPED(gpuflow_min)
#define gpuflow_max GPUFLOW_TYPED(gpuflow_max)
#define gpuflow_quick_min GPUFLOW_TYPED(gpuflow_quick_min)
#define gpuflow_quick_max GPUFLOW_TYPED(gpuflow_quick_max)
#define gpuflow_is_finite GPUFLOW_TYPED(gpuflow_is_finite)
#define gpuflow_fade GPUFLOW_TYPED(gpuflow_fade)
#define gpuflow_round GPUFLOW_TYPED(gpuflow_round)
#define gpuflow_wrap GPUFLOW_TYPED(gpuflow_wrap)

#define real float
#define GPUFLOW_TYPED(name) name##_f32
#include "kernels/real-functions.h"
#undef real
#undef GPUFLOW_TYPED

#define real double
#define GPUFLOW_TYPED(name) name##_f64
#include "kernels/real-functions.h"
#undef real
#undef GPUFLOW_TYPED

#endif
