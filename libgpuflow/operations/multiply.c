#include <float.h>

#include "operations/overflow.h"

#define GPUFLOW_ARITHMETIC "kernels/formulas/multiply.h"
#include <gpuflow/define-formula.h>

GPUFLOW_DEFINE_FORMULA(multiply, 2, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(multiply_about, 2, 1, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(multiply_wrapping, 2, 3, GPUFLOW_STATELESS)

enum { FACTOR, FACTORS, OVERFLOW };

static const GpuflowParameter parameters[] = {
    [FACTOR] = {"factor", "What to multiply by", GPUFLOW_PARAMETER_NUMBER, -FLT_MAX, FLT_MAX, 1},
    [FACTORS] =
        {"factors",
         "A factor for each channel, in place of `factor` unless it is empty: R, G, B or Y, U, V for colour",
         GPUFLOW_PARAMETER_NUMBERS, -FLT_MAX, FLT_MAX, 1},
    [OVERFLOW] = GPUFLOW_OVERFLOW_PARAMETER,
};

/* The level that a gain leaves where it is. */
static double pivot(const GpuflowFormat *format, GpuflowRole role) {
  if (role == GPUFLOW_ROLE_CHROMA) return ldexp(128.0, format->depth - 8);
  return role == GPUFLOW_ROLE_LUMA && format->limited_range ? ldexp(16.0, format->depth - 8) : 0;
}

static gboolean build(GpuflowBuilder *builder, GError **error) {
  const GpuflowFormat *format = &gpuflow_builder_layout(builder)->format;
  const double factor = gpuflow_builder_number(builder, FACTOR), *factors;
  const double span = gpuflow_overflow_span(builder, OVERFLOW);
  if (!gpuflow_builder_numbers(builder, FACTORS, &factors, error)) return FALSE;
  const gboolean has_operand = gpuflow_builder_operand_layout(builder) != NULL;
  gpuflow_overflow_widen(builder, span);
  for (guint i = 0; i < format->n_components; i++) {
    GpuflowRole role = format->components[i].role;
    if (role == GPUFLOW_ROLE_ALPHA) continue;
    GpuflowValue gain = gpuflow_overflow_constant(builder, i, factor, factors, 1, has_operand ? 0 : span);
    if (has_operand) {
      GpuflowValue operand = gpuflow_builder_operand(builder, i, role != GPUFLOW_ROLE_VALUE);
      gain = gpuflow_builder_apply(builder, &(GpuflowCall){&multiply_formula, {operand, gain}});
    }
    GpuflowCall call = {
        .formula = role == GPUFLOW_ROLE_VALUE ? &multiply_formula : &multiply_about_formula,
        .inputs = {gpuflow_builder_input(builder, i), gain},
        .constants = {pivot(format, role), gpuflow_format_lowest(format), span},
        .rounds = TRUE,
    };
    if (span > 0) call.formula = &multiply_wrapping_formula;
    gpuflow_builder_output(builder, i, gpuflow_builder_apply(builder, &call));
  }
  return TRUE;
}

const GpuflowOperation gpuflow_multiply_operation = {
    .name = "multiply",
    .summary = "Multiplies each sample by a factor",
    .details =
        "On YUV a gain works as it would on RGB: luma scales about black and chroma about its midpoint. With "
        "an operand y, the result is x times y times the factor; a YUV operand counts as its luma.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .takes_operand = TRUE,
    .build = build,
};
