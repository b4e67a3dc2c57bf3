#include "operations/images.h"

#define GPUFLOW_ARITHMETIC "kernels/formulas/average.h"
#include <gpuflow/define-formula.h>

GPUFLOW_DEFINE_FORMULA(fading_mean, 1, 1, GPUFLOW_STATEFUL)
GPUFLOW_DEFINE_FORMULA(exact_mean, 2, 1, GPUFLOW_STATEFUL)
GPUFLOW_DEFINE_FORMULA(count_spoilers, 2, 0, GPUFLOW_STATEFUL)
GPUFLOW_DEFINE_FORMULA(fresh_sum, 1, 1, GPUFLOW_STATEFUL)
GPUFLOW_DEFINE_FORMULA(float_mean, 4, 1, GPUFLOW_STATEFUL)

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
  const GpuflowValue x = gpuflow_builder_input(builder, component),
                     old = gpuflow_builder_earlier(builder, component, (guint)frames);
  GpuflowCall call = {&exact_mean_formula, {x, old}, {frames}, .rounds = TRUE};
  if (gpuflow_type_is_float(gpuflow_builder_layout(builder)->format.type)) {
    call.formula = &float_mean_formula;
    call.inputs[2] = gpuflow_builder_apply(builder, &(GpuflowCall){&count_spoilers_formula, {x, old}});
    call.inputs[3] = gpuflow_builder_apply(builder, &(GpuflowCall){&fresh_sum_formula, {x}, {frames}});
  }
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
        "It starts with the mean of the frames so far. A NaN or an infinity makes NaN of the sliding means "
        "that hold it, and passes "
        "through an exponential one without entering it. To keep the fractions, convert to floats first. "
        "Sliding sums of floats are doubles, so a sample over 10^9 times the others blurs their last bits, "
        "or more, for up to one more window.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .build = build,
};
