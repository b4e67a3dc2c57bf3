#include "operations/square.h"

#define GPUFLOW_ARITHMETIC "kernels/formulas/blur.h"
#include <gpuflow/define-formula.h>

GPUFLOW_DEFINE_FOLD(weigh, 3)

static const GpuflowFormula box_formula = {"weigh", gpuflow_arithmetic_source, 3,
                                           .folds = {weigh_fold_f32, weigh_fold_f64},
                                           .is_rounded_mean = TRUE};

enum { GAUSSIAN, BOX };

static const GpuflowChoice methods[] = {
    [GAUSSIAN] = {"gaussian", "Weights that fall with the distance, as `sigma` says"},
    [BOX] = {"box", "Equal weights"},
    {0},
};

enum { METHOD, SIZE, SIGMA };

static const GpuflowParameter parameters[] = {
    [METHOD] = {"method", "How the neighbours are weighed", GPUFLOW_PARAMETER_CHOICE, .choices = methods},
    [SIZE] = GPUFLOW_SIZE_PARAMETER,
    [SIGMA] = {"sigma", "The Gaussian's standard deviation, in samples; 0 means 0.35 + 0.15 `size`",
               GPUFLOW_PARAMETER_NUMBER, 0, 1000, 0},
};

static void find_weights(GpuflowBuilder *builder, guint radius, double *weights) {
  double sigma = gpuflow_builder_number(builder, SIGMA), sum = 0;
  if (sigma == 0) sigma = 0.35 + 0.15 * gpuflow_builder_number(builder, SIZE);
  if (gpuflow_builder_number(builder, METHOD) == BOX) sigma = INFINITY;
  for (guint i = 0; i <= 2 * radius; i++) {
    double deviations = ((double)i - radius) / sigma;
    sum += weights[i] = exp(-deviations * deviations / 2);
  }
  for (guint i = 0; i <= 2 * radius; i++) weights[i] /= sum;
}

static gboolean build(GpuflowBuilder *builder, GError **error) {
  const GpuflowFormat *format = &gpuflow_builder_layout(builder)->format;
  double weights[2 * GPUFLOW_MAX_RADIUS + 1];
  GpuflowWindow window = {gpuflow_builder_number(builder, METHOD) == BOX ? &box_formula : &weigh_formula,
                          .weights = weights};
  if (!gpuflow_square_radius(builder, SIZE, &window.radius, error)) return FALSE;
  find_weights(builder, window.radius, weights);
  for (guint i = 0; window.radius && i < format->n_components; i++) {
    if (format->components[i].role == GPUFLOW_ROLE_ALPHA) continue;
    GpuflowValue mean = gpuflow_builder_window(builder, gpuflow_builder_input(builder, i), &window);
    gpuflow_builder_output(builder, i, gpuflow_builder_round(builder, mean));
  }
  return TRUE;
}

const GpuflowOperation gpuflow_blur_operation = {
    .name = "blur",
    .summary = "Gives each sample the weighted mean of the square around it",
    .details =
        "It takes any image but Bayer. Edges repeat. Each plane is blurred at its own resolution, so "
        "subsampled "
        "chroma spreads twice as far as luma. It sums down each column, then from left to right, and rounds "
        "once. "
        "The Gaussian ends at the square's sides, so a larger `sigma` needs a `size` of about six times "
        "that.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .build = build,
};
