/* Turns a file of arithmetic into GpuflowFormulas. Once in a C file:
 *
 *   #define GPUFLOW_ARITHMETIC "my-formulas.h"
 *   #include <gpuflow/define-formula.h>
 *   GPUFLOW_DEFINE_FORMULA(soften, 1, 2, GPUFLOW_STATELESS)
 *
 * The file's folder must be on the include path, where the assembler looks for its text. */
#pragma once

#include <gpuflow/formula.h>
#include <gpuflow/toolchain.h>

#include "kernels/both-precisions.h"

GPUFLOW_EMBED(gpuflow_arithmetic_source, GPUFLOW_ARITHMETIC);

#define GPUFLOW_STATELESS 0
#define GPUFLOW_STATEFUL 1

/* The flags are constants where this is inlined, which leaves a loop with no branch for the vectoriser. */
#define GPUFLOW_DEFINE_LOOP(name, real, suffix, n_inputs, n_constants, has_state)                         \
  GPUFLOW_INLINE void name##_sweep_##suffix(const GpuflowStrip *strip, bool uniform, bool rounds,         \
                                            real low) {                                                   \
    const real *inputs[n_inputs];                                                                         \
    real k[GPUFLOW_MAX_CONSTANTS] = {0}, *output = (real *)strip->output, *states = (real *)strip->state; \
    for (int j = 0; j < (n_inputs); j++) inputs[j] = (const real *)strip->inputs[j];                      \
    for (int j = 0; j < (n_constants); j++) k[j] = strip->constants[j].suffix;                            \
    const real last = inputs[(n_inputs) - 1][0], age = (real)strip->age, high = (real)strip->high;        \
    const int count = strip->count;                                                                       \
    GPUFLOW_INDEPENDENT_LANES for (int i = 0; i < count; i++) {                                           \
      real x[n_inputs], state = (has_state) ? states[i] : 0;                                              \
      for (int j = 0; j < (n_inputs); j++) x[j] = uniform && j == (n_inputs) - 1 ? last : inputs[j][i];   \
      const real result = name##_##suffix(x, k, &state, age);                                             \
      if (has_state) states[i] = state;                                                                   \
      output[i] = rounds ? gpuflow_round_##suffix(result, low, high) : result;                            \
    }                                                                                                     \
  }                                                                                                       \
  GPUFLOW_INLINE void name##_round_##suffix(const GpuflowStrip *strip, bool uniform) {                    \
    if (!strip->rounds)                                                                                   \
      name##_sweep_##suffix(strip, uniform, false, 0);                                                    \
    else if (strip->low < 0)                                                                              \
      name##_sweep_##suffix(strip, uniform, true, (real)strip->low);                                      \
    else                                                                                                  \
      name##_sweep_##suffix(strip, uniform, true, 0);                                                     \
  }                                                                                                       \
  GPUFLOW_VECTORISED static void name##_loop_##suffix(const GpuflowStrip *strip) {                        \
    if (strip->last_is_uniform)                                                                           \
      name##_round_##suffix(strip, true);                                                                 \
    else                                                                                                  \
      name##_round_##suffix(strip, false);                                                                \
  }

/* Defines `name_formula` from the GPUFLOW_FORMULA(name) that reads `n_inputs` of x and `n_constants` of k. */
#define GPUFLOW_DEFINE_FORMULA(name, n_inputs, n_constants, has_state)                               \
  _Static_assert(                                                                                    \
      (n_inputs) >= 1 && (n_inputs) <= GPUFLOW_MAX_INPUTS && (n_constants) <= GPUFLOW_MAX_CONSTANTS, \
      "a formula has one to four inputs, and up to four constants");                                 \
  GPUFLOW_DEFINE_LOOP(name, float, f32, n_inputs, n_constants, has_state)                            \
  GPUFLOW_DEFINE_LOOP(name, double, f64, n_inputs, n_constants, has_state)                           \
  static const GpuflowFormula name##_formula = {#name,     gpuflow_arithmetic_source,                \
                                                n_inputs,  n_constants,                              \
                                                has_state, {name##_loop_f32, name##_loop_f64}};

/* A sweep folds `n` taps from the `first` on: into the start, or else into the output so far. */
#define GPUFLOW_DEFINE_FOLD_LOOP(name, real, suffix, n_inputs)                                         \
  GPUFLOW_INLINE void name##_taps_##suffix(const GpuflowFold *fold, bool starts, int first, int n) {   \
    const real *taps[5], start = (real)fold->start;                                                    \
    real weights[5] = {0}, *output = (real *)fold->output;                                             \
    for (int j = 0; j < n; j++) taps[j] = (const real *)fold->taps[first + j];                         \
    for (int j = 0; (n_inputs) == 3 && j < n; j++)                                                     \
      weights[j] =                                                                                     \
          sizeof(real) == 8 ? (real)fold->weights[first + j].f64 : (real)fold->weights[first + j].f32; \
    const int count = fold->count;                                                                     \
    GPUFLOW_INDEPENDENT_LANES for (int i = 0; i < count; i++) {                                        \
      real so_far = starts ? start : output[i];                                                        \
      _Pragma("GCC unroll 5") for (int j = 0; j < n; j++) so_far =                                     \
          name##_##suffix((const real[]){so_far, taps[j][i], weights[j]}, NULL, NULL, 0);              \
      output[i] = so_far;                                                                              \
    }                                                                                                  \
  }                                                                                                    \
  GPUFLOW_VECTORISED static void name##_fold_##suffix(const GpuflowFold *fold) {                       \
    int tap = fold->n_taps % 4 == 3 ? 3 : 5;                                                           \
    tap == 3 ? name##_taps_##suffix(fold, true, 0, 3) : name##_taps_##suffix(fold, true, 0, 5);        \
    for (; tap < fold->n_taps; tap += 4) name##_taps_##suffix(fold, false, tap, 4);                    \
  }

/* The same for the formula of a window, which reads two of x, or three with weights. */
#define GPUFLOW_DEFINE_FOLD(name, n_inputs)                                                 \
  GPUFLOW_DEFINE_FOLD_LOOP(name, float, f32, n_inputs)                                      \
  GPUFLOW_DEFINE_FOLD_LOOP(name, double, f64, n_inputs)                                     \
  static const GpuflowFormula name##_formula = {#name, gpuflow_arithmetic_source, n_inputs, \
                                                .folds = {name##_fold_f32, name##_fold_f64}};
