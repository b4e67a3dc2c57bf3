#include "operations/images.h"
#include "operations/signals.h"

#define GPUFLOW_ARITHMETIC "kernels/formulas/average.h"
#include <gpuflow/define-formula.h>

GPUFLOW_DEFINE_FORMULA(fading_mean, 1, 1, GPUFLOW_STATEFUL)
GPUFLOW_DEFINE_FORMULA(exact_mean, 2, 1, GPUFLOW_STATEFUL)
GPUFLOW_DEFINE_FORMULA(float_mean, 2, 1, GPUFLOW_STATEFUL)

enum { FRAMES, RATE };
enum { MOST_IMAGES = 4096 };

static const GpuflowParameter parameters[] = {
    [FRAMES] = {"frames",
                "The frames in a sliding mean, all of which it keeps: up to 4,096 images, or samples of a "
                "signal. Changing it restarts the mean",
                GPUFLOW_PARAMETER_INTEGER, 1, GPUFLOW_MAX_WINDOW, 8},
    [RATE] = {"rate",
              "Above 0, an exponential mean in place of the sliding one, which moves this share of the way "
              "toward each frame",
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

static gboolean average_signal(GpuflowBuilder *builder, guint frames, double rate, GError **error) {
  if (gpuflow_builder_stage(builder)) {
    gpuflow_build_as_step_input(builder);
    return TRUE;
  }
  if (rate == 0 && !gpuflow_check_window(builder, "frames", frames, error)) return FALSE;
  rate > 0 ? gpuflow_build_fading_mean(builder, rate)
           : gpuflow_build_sliding_mean(builder, frames, FALSE, FALSE);
  if (!gpuflow_type_is_float(gpuflow_builder_layout(builder)->format.type))
    gpuflow_builder_then(builder, GPUFLOW_THEN_RESULT);
  return TRUE;
}

static gboolean build(GpuflowBuilder *builder, GError **error) {
  const GpuflowFormat *format = &gpuflow_builder_layout(builder)->format;
  const double frames = gpuflow_builder_number(builder, FRAMES), rate = gpuflow_builder_number(builder, RATE);
  if (format->kind != GPUFLOW_IMAGE) return average_signal(builder, (guint)frames, rate, error);
  if (rate > 0) {
    gpuflow_builder_map(builder, &(GpuflowCall){&fading_mean_formula, .constants = {rate}, .rounds = TRUE});
    return TRUE;
  }
  if (frames > MOST_IMAGES)
    return GPUFLOW_REFUSE(error, "\"frames\" is %g, past the limit of %d images", frames, MOST_IMAGES);
  /* Below this a float holds the sum, and tells a tie in the mean from its neighbours. */
  if (frames * gpuflow_format_highest(format) >= 1 << 23) gpuflow_builder_widen(builder);
  for (guint i = 0; i < format->n_components; i++)
    if (format->components[i].role != GPUFLOW_ROLE_ALPHA)
      gpuflow_builder_output(builder, i, sliding_mean(builder, i, frames));
  return TRUE;
}

const GpuflowOperation gpuflow_average_operation = {
    .name = "average",
    .summary = "Averages images, or a signal's samples, over time",
    .details =
        "It starts with the mean of the frames so far. A NaN or an infinity spoils only the sliding means "
        "that hold it, "
        "and passes through an exponential one without entering it. To keep the fractions, convert to floats "
        "first.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .build = build,
};
