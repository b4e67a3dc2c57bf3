#include "operations/square.h"

#define GPUFLOW_ARITHMETIC "kernels/formulas/morphology.h"
#include "cpu/define-selection.h"

GPUFLOW_DEFINE_SELECTING_FOLD(least)
GPUFLOW_DEFINE_SELECTING_FOLD(greatest)
GPUFLOW_DEFINE_FOLD(least_number, 2)
GPUFLOW_DEFINE_FOLD(greatest_number, 2)

typedef enum { ERODE, DILATE, OPEN, CLOSE } Kind;

static const GpuflowChoice kinds[] = {
    [ERODE] = {"erode", "The least sample of the square, which shrinks a mask"},
    [DILATE] = {"dilate", "The greatest, which grows it"},
    [OPEN] = {"open", "`erode`, then `dilate`, which removes specks"},
    [CLOSE] = {"close", "`dilate`, then `erode`, which fills holes"},
    {0},
};

enum { OPERATION, SIZE };

static const GpuflowParameter parameters[] = {
    [OPERATION] = {"operation", "What to do", GPUFLOW_PARAMETER_CHOICE, .choices = kinds},
    [SIZE] = GPUFLOW_SIZE_PARAMETER,
};

static gboolean build(GpuflowBuilder *builder, GError **error) {
  const GpuflowFormat *format = &gpuflow_builder_layout(builder)->format;
  Kind kind = (Kind)gpuflow_builder_number(builder, OPERATION);
  gboolean is_first = gpuflow_builder_stage(builder) == 0;
  if (is_first && kind >= OPEN) gpuflow_builder_then(builder, GPUFLOW_THEN_RESULT);
  gboolean erodes = is_first == (kind == ERODE || kind == OPEN);
  GpuflowWindow window = {erodes ? &least_formula : &greatest_formula,
                          .start = erodes ? INFINITY : -INFINITY};
  if (gpuflow_type_is_float(format->type))
    window = (GpuflowWindow){erodes ? &least_number_formula : &greatest_number_formula, .start = NAN};
  if (!gpuflow_square_radius(builder, SIZE, &window.radius, error)) return FALSE;
  for (guint i = 0; window.radius && i < format->n_components; i++) {
    GpuflowRole role = format->components[i].role;
    if (role == GPUFLOW_ROLE_VALUE || role == GPUFLOW_ROLE_LUMA)
      gpuflow_builder_output(builder, i,
                             gpuflow_builder_window(builder, gpuflow_builder_input(builder, i), &window));
  }
  return TRUE;
}

const GpuflowOperation gpuflow_morphology_operation = {
    .name = "morphology",
    .summary = "Shrinks or grows the bright parts of a mask or an image",
    .details =
        "It takes any image but Bayer. Edges repeat. It changes each colour of RGB by itself, and of YUV the "
        "luma "
        "alone. NaN is passed over, unless the square holds nothing else.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .build = build,
};
