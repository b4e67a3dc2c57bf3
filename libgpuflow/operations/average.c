#include "operations/images.h"

#define GPUFLOW_ARITHMETIC "kernels/formulas/average.h"
#include <gpuflow/define-formula.h>

GPUFLOW_DEFINE_FORMULA(fading_mean, 1, 1, GPUFLOW_STATEFUL)
GPUFLOW_DEFINE_FORMULA(exact_mean, 2, 1, GPUFLOW_STATEFUL)
GPUFLOW_DEFINE_FORMULA(float_mean, 2, 1, GPUFLOW_STATEFUL)

enum { FRAMES, RATE };

static const GpuflowParameter parameters[] = {
    [FRAMES] = {"frames",
                "The frames in a sliding mean, all of which it keeps. Changing it restarts the mean",
                GPUFLOW_PARAMETER_INTEGER, 1, 4096, 8},
    [RATE] =
        {"rate",
         "Above 0, an exponential mean in place of that, which moves this share of the way toward each frame",
         GPUFLOW_PARAMETER_NUMBER, 0, 1, 0},
};

static GpuflowValue sliding_mean(GpuflowBuilder *builder, guint component, double frames) {
  const gboolean is_float = gpuflow_type_is_float(gpuflow_builder_layout(builder)->format.type);
  const GpuflowValue x = gpuflow_builder_input(builder, component),
                     old = (is_float ? gpuflow_builder_last_round : gpuflow_builder_earlier)(
                         builder, component, (guint)frames);
  const GpuflowCall call = {
      is_float ? &float_mean_formula : &exact_mean_formula, {x, old}, {frames}, .rounds = TRUE};
  return gpuflow_builder_apply(builder, &call);
}

static gboolean build(GpuflowBuilder *builder, GError **error) {
  const GpuflowFormat *format = &gpuflow_builder_layout(builder)->format;
  const double frames = gpuflow_builder_number(builder, FRAMES), rate = gpuflow_builder_number(builder, RATE);
  if (format->kind != GPUFLOW_IMAGE) return gpuflow_check_image(builder, FALSE, error);
  if (rate > 0) {
    gpuflow_builder_map(builder, &(GpuflowCall){&fading_mean_formula, .constants = {rate}, .rounds = TRUE});
    return TRUE;
  }
  /* Below this a float holds the sum, and tells a tie in the mean from its neighbours. */
  if (frames * gpuflow_format_highest(format) >= 1 << 23) gpuflow_builder_widen(builder);
  for (guint i = 0; i < format->n_components; i++)
    if (format->components[i].role != GPUFLOW_ROLE_ALPHA)
      gpuflow_builder_output(builder, i, sliding_mean(builder, i, frames));
  return TRUE;
}

const GpuflowOperation gpuflow_average_operation = {
    .name = "average",
    .summary = "Averages images over time",
    .details =
        "It starts with the mean of the frames so far. A NaN or an infinity spoils only the sliding means "
        "that hold it, "
        "and passes through an exponential one without entering it. To keep the fractions, convert to floats "
        "first.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .build = build,
};
