/* The `overflow` parameter that the arithmetic operations share. */
#pragma once

#include <gpuflow/operation.h>
#include <math.h>

enum { GPUFLOW_OVERFLOW_SATURATE, GPUFLOW_OVERFLOW_WRAP };

static const GpuflowChoice gpuflow_overflow_choices[] = {
    {"saturate", "Stop at the type's lowest or highest value"},
    {"wrap", "Keep the low bits"},
    {0},
};

#define GPUFLOW_OVERFLOW_PARAMETER                                                              \
  {"overflow", "What becomes of an integer result that does not fit", GPUFLOW_PARAMETER_CHOICE, \
   .choices = gpuflow_overflow_choices}

/* How many values there are before a result wraps around; 0 if it does not. */
static inline double gpuflow_overflow_span(GpuflowBuilder *builder, guint parameter) {
  const GpuflowFormat *format = &gpuflow_builder_layout(builder)->format;
  gboolean wraps = gpuflow_builder_number(builder, parameter) == GPUFLOW_OVERFLOW_WRAP;
  return wraps && !gpuflow_type_is_float(format->type) ? ldexp(1, format->depth) : 0;
}

/* It takes all of a double to keep the low bits of what it does with an operand. */
static inline void gpuflow_overflow_widen(GpuflowBuilder *builder, double span) {
  if (span > 0 && gpuflow_builder_operand_layout(builder)) gpuflow_builder_widen(builder);
}

/* The constant that an operation combines with `component`: `number`, or each channel's entry of `list`,
 * times `sign`. Whole numbers are reduced by `span` first, since a float would lose their low bits. */
static inline GpuflowValue gpuflow_overflow_constant(GpuflowBuilder *builder, guint component, double number,
                                                     const double *list, double sign, double span) {
  guint count = list ? gpuflow_builder_layout(builder)->channels : 1;
  g_autofree double *operands = g_new(double, count);
  for (guint i = 0; i < count; i++) {
    double operand = sign * (list ? list[i] : number);
    operands[i] = span > 0 && operand == rint(operand) ? fmod(operand, span) : operand;
  }
  return gpuflow_builder_constant(builder, component, operands[0], list ? operands : NULL);
}
