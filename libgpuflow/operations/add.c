#include <float.h>

#include "operations/overflow.h"

#define GPUFLOW_ARITHMETIC "kernels/formulas/add.h"
#include <gpuflow/define-formula.h>

GPUFLOW_DEFINE_FORMULA(add, 2, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(offset_with, 2, 1, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(add_wrapping, 2, 2, GPUFLOW_STATELESS)

enum { VALUE, VALUES, OVERFLOW };

static const GpuflowParameter parameters[] = {
    [VALUE] = {"value", "The offset", GPUFLOW_PARAMETER_NUMBER, -FLT_MAX, FLT_MAX, 0},
    [VALUES] =
        {"values",
         "An offset for each channel, in place of `value` unless it is empty: R, G, B or Y, U, V for colour",
         GPUFLOW_PARAMETER_NUMBERS, -FLT_MAX, FLT_MAX, 0},
    [OVERFLOW] = GPUFLOW_OVERFLOW_PARAMETER,
};

static gboolean build_offset(GpuflowBuilder *builder, double sign, GError **error) {
  const GpuflowFormat *format = &gpuflow_builder_layout(builder)->format;
  const double value = gpuflow_builder_number(builder, VALUE), *values;
  const double span = gpuflow_overflow_span(builder, OVERFLOW);
  if (!gpuflow_builder_numbers(builder, VALUES, &values, error)) return FALSE;
  gpuflow_overflow_widen(builder, span);
  for (guint i = 0; i < format->n_components; i++) {
    GpuflowRole role = format->components[i].role;
    if (role == GPUFLOW_ROLE_ALPHA) continue;
    gboolean is_chroma = role == GPUFLOW_ROLE_CHROMA;
    GpuflowValue offset = gpuflow_overflow_constant(builder, i, value, values, sign, span);
    if (gpuflow_builder_operand_layout(builder) && !is_chroma) {
      GpuflowCall with = {&offset_with_formula, {gpuflow_builder_operand(builder, i, FALSE), offset}, {sign}};
      offset = gpuflow_builder_apply(builder, &with);
    }
    GpuflowCall call = {
        .formula = span > 0 ? &add_wrapping_formula : &add_formula,
        .inputs = {gpuflow_builder_input(builder, i), offset},
        .constants = {gpuflow_format_lowest(format), span},
        .rounds = TRUE,
        .optional = is_chroma,
        .skipped = is_chroma && !values,
    };
    gpuflow_builder_output(builder, i, gpuflow_builder_apply(builder, &call));
  }
  return TRUE;
}

static gboolean build_add(GpuflowBuilder *builder, GError **error) { return build_offset(builder, 1, error); }

static gboolean build_subtract(GpuflowBuilder *builder, GError **error) {
  return build_offset(builder, -1, error);
}

static const char details[] =
    "An operand counts together with the offset. On YUV, `value` and an operand move luma alone.";

const GpuflowOperation gpuflow_add_operation = {
    .name = "add",
    .summary = "Adds an offset to each sample",
    .details = details,
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .takes_operand = TRUE,
    .build = build_add,
};

const GpuflowOperation gpuflow_subtract_operation = {
    .name = "subtract",
    .summary = "Subtracts an offset from each sample",
    .details = details,
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .takes_operand = TRUE,
    .build = build_subtract,
};
