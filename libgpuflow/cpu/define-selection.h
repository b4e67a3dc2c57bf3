/* Takes the place of gpuflow/define-formula.h where some formulas are *selections*: they give one of their
 * inputs, and have no constants or state. Those run on bytes and shorts too, which fill a vector better. */
#pragma once

#include <gpuflow/define-formula.h>

#include "cpu/whole-precisions.h"

#define GPUFLOW_DEFINE_WHOLE_LOOP(name, whole, suffix, n_inputs)                      \
  GPUFLOW_VECTORISED static void name##_loop_##suffix(const GpuflowStrip *strip) {    \
    const whole *inputs[n_inputs];                                                    \
    whole *output = (whole *)strip->output;                                           \
    for (int j = 0; j < (n_inputs); j++) inputs[j] = (const whole *)strip->inputs[j]; \
    const int count = strip->count;                                                   \
    GPUFLOW_INDEPENDENT_LANES for (int i = 0; i < count; i++) {                       \
      whole x[n_inputs];                                                              \
      for (int j = 0; j < (n_inputs); j++) x[j] = inputs[j][i];                       \
      output[i] = name##_##suffix(x, NULL, NULL, 0);                                  \
    }                                                                                 \
  }

#define GPUFLOW_DEFINE_SELECTION(name, n_inputs)                         \
  GPUFLOW_DEFINE_LOOP(name, float, f32, n_inputs, 0, GPUFLOW_STATELESS)  \
  GPUFLOW_DEFINE_LOOP(name, double, f64, n_inputs, 0, GPUFLOW_STATELESS) \
  GPUFLOW_DEFINE_WHOLE_LOOP(name, uint8_t, u8, n_inputs)                 \
  GPUFLOW_DEFINE_WHOLE_LOOP(name, uint16_t, u16, n_inputs)               \
  static const GpuflowFormula name##_formula = {                         \
      #name, gpuflow_arithmetic_source, n_inputs,                        \
      .loops = {name##_loop_f32, name##_loop_f64, name##_loop_u8, name##_loop_u16}};

#define GPUFLOW_DEFINE_SELECTING_FOLD(name)        \
  GPUFLOW_DEFINE_FOLD_LOOP(name, float, f32, 2)    \
  GPUFLOW_DEFINE_FOLD_LOOP(name, double, f64, 2)   \
  GPUFLOW_DEFINE_FOLD_LOOP(name, uint8_t, u8, 2)   \
  GPUFLOW_DEFINE_FOLD_LOOP(name, uint16_t, u16, 2) \
  static const GpuflowFormula name##_formula = {   \
      #name, gpuflow_arithmetic_source, 2,         \
      .folds = {name##_fold_f32, name##_fold_f64, name##_fold_u8, name##_fold_u16}};
