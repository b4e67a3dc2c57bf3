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

#define GPUFLOW_DEFINE_FOLD_LOOP(name, real, suffix, n_inputs)                                   \
  GPUFLOW_INLINE real name##_tap_##suffix(real so_far, real next, real weight) {                 \
    return name##_##suffix((const real[]){so_far, next, weight}, NULL, NULL, 0);                 \
  }                                                                                              \
  GPUFLOW_VECTORISED static void name##_fold_##suffix(const GpuflowFold *fold) {                 \
    const real *a = (const real *)fold->taps[0], *b = (const real *)fold->taps[1],               \
               *c = (const real *)fold->taps[2];                                                 \
    real w[3] = {0}, *output = (real *)fold->output, start = (real)fold->start;                  \
    for (int j = 0; (n_inputs) == 3 && j < 3; j++) w[j] = fold->weights[j].suffix;               \
    const int n_first = a ? fold->count : 0, n_later = fold->count - n_first;                    \
    GPUFLOW_INDEPENDENT_LANES for (int i = 0; i < n_first; i++) output[i] = name##_tap_##suffix( \
        name##_tap_##suffix(name##_tap_##suffix(start, a[i], w[0]), b[i], w[1]), c[i], w[2]);    \
    GPUFLOW_INDEPENDENT_LANES for (int i = 0; i < n_later; i++) output[i] =                      \
        name##_tap_##suffix(name##_tap_##suffix(output[i], b[i], w[1]), c[i], w[2]);             \
  }

/* The same for the formula of a window, which reads two of x, or three with weights. */
#define GPUFLOW_DEFINE_FOLD(name, n_inputs)                                                 \
  GPUFLOW_DEFINE_FOLD_LOOP(name, float, f32, n_inputs)                                      \
  GPUFLOW_DEFINE_FOLD_LOOP(name, double, f64, n_inputs)                                     \
  static const GpuflowFormula name##_formula = {#name, gpuflow_arithmetic_source, n_inputs, \
                                                .folds = {name##_fold_f32, name##_fold_f64}};
