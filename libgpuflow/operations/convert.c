#include <string.h>

#include "operations/colours.h"
#include "operations/images.h"

#define GPUFLOW_ARITHMETIC "kernels/formulas/convert.h"
#include <gpuflow/define-formula.h>

GPUFLOW_DEFINE_FORMULA(affine1, 1, 2, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(affine2, 2, 3, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(affine3, 3, 4, GPUFLOW_STATELESS)

static const GpuflowParameter parameters[] = {
    {"normalize",
     "Scale one format's range to the other's, with floats from 0 to 1, or -1 to 1 for a signal. Otherwise "
     "the numbers keep their scale",
     GPUFLOW_PARAMETER_FLAG, 0, 1, 1},
};

/* Each input is resampled to a grid once, however many components of the result need it there. */
typedef struct {
  GpuflowValue values[GPUFLOW_MAX_COMPONENTS][2][2];
  gboolean by_fields;
} Grids;

static GpuflowValue input_on(GpuflowBuilder *builder, Grids *grids, guint component,
                             const GpuflowComponent *grid) {
  GpuflowValue *value = &grids->values[component][grid->x_shift & 1][grid->y_shift & 1];
  if (!*value)
    *value = gpuflow_builder_resample(builder, gpuflow_builder_input(builder, component), grid->x_shift,
                                      grid->y_shift, grids->by_fields);
  return *value;
}

/* Whether every sample of the input's component is one that the result's can hold. */
static gboolean fits(const GpuflowFormat *from, guint source, const GpuflowFormat *to, guint target) {
  return gpuflow_type_is_float(to->type) ||
         (gpuflow_format_lowest(from) >= gpuflow_format_lowest(to) &&
          gpuflow_format_highest(from) <= gpuflow_format_highest(to) &&
          from->components[source].x_shift >= to->components[target].x_shift &&
          from->components[source].y_shift >= to->components[target].y_shift);
}

static void set_component(GpuflowBuilder *builder, Grids *grids, const GpuflowFormat *to, guint index,
                          const double *row) {
  static const GpuflowFormula *const formulas[] = {NULL, &affine1_formula, &affine2_formula,
                                                   &affine3_formula};
  const GpuflowFormat *from = &gpuflow_builder_layout(builder)->format;
  GpuflowCall call = {.constants = {row[0]}, .rounds = TRUE};
  guint count = 0, source = 0;
  for (guint i = 0; i < from->n_components && count < 3; i++) {
    if (row[1 + i] == 0) continue;
    call.inputs[count++] = input_on(builder, grids, source = i, &to->components[index]);
    call.constants[count] = row[1 + i];
  }
  call.formula = formulas[count];
  if (count == 0)
    gpuflow_builder_fill(builder, index, MIN(row[0], gpuflow_format_highest(to)));
  else if (count == 1 && row[0] == 0 && call.constants[1] == 1 && fits(from, source, to, index))
    gpuflow_builder_output(builder, index, call.inputs[0]);
  else
    gpuflow_builder_output(builder, index, gpuflow_builder_apply(builder, &call));
}

static gboolean build(GpuflowBuilder *builder, GError **error) {
  const GpuflowLayout *from = gpuflow_builder_layout(builder), *to = gpuflow_builder_wanted(builder);
  if (!to || (to->channels == from->channels && memcmp(&to->format, &from->format, sizeof to->format) == 0))
    return TRUE;
  GpuflowConversion conversion;
  if (!gpuflow_conversion_init(&conversion, from, to, gpuflow_builder_number(builder, 0) != 0, error))
    return FALSE;
  gpuflow_builder_convert(builder, to);
  Grids grids = {.by_fields = gpuflow_builder_has_fields(builder)};
  for (guint i = 0; i < to->format.n_components; i++)
    set_component(builder, &grids, &to->format, i, conversion.rows[i]);
  return TRUE;
}

const GpuflowOperation gpuflow_convert_operation = {
    .name = "convert",
    .summary = "Converts images or signals to another format",
    .details =
        "With no `format`, and a downstream that does not take the input's, it gives the one that loses "
        "least. "
        "It follows the matrix and the range in each side's `colorimetry`, and leaves the primaries and the "
        "transfer curve alone. "
        "Grey is luma at full range, by BT.601 from RGB. Chroma is repeated going up, and averaged going "
        "down, within each field of an interlaced frame. Alpha that the "
        "input lacks is opaque. Bayer converts to another depth, or to grey as it is. Unsigned audio is "
        "recentred.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .result = GPUFLOW_RESULT_CONVERTED,
    .takes_format = TRUE,
    .negotiates = TRUE,
    .build = build,
};
