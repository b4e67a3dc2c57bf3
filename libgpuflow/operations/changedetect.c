#include <float.h>
#include <gpuflow/operation.h>

#define GPUFLOW_ARITHMETIC "kernels/formulas/changedetect.h"
#include <gpuflow/define-formula.h>

GPUFLOW_DEFINE_FORMULA(from_adjacent, 3, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(from_previous, 1, 0, GPUFLOW_STATEFUL)
GPUFLOW_DEFINE_FORMULA(from_average, 1, 1, GPUFLOW_STATEFUL)
GPUFLOW_DEFINE_FORMULA(above_noise, 1, 3, GPUFLOW_STATEFUL)
GPUFLOW_DEFINE_FORMULA(exceeds, 1, 2, GPUFLOW_STATELESS)

typedef enum { AUTO, ADJACENT, PREVIOUS, AVERAGE } Method;

static const GpuflowChoice methods[] = {
    [AUTO] = {"auto", "`average` for images, `adjacent` for signals"},
    [ADJACENT] = {"adjacent", "The sample before it: on its left in an image, in its channel in a signal"},
    [PREVIOUS] = {"previous", "The same place in the previous buffer"},
    [AVERAGE] = {"average", "A running mean of the same place"},
    {0},
};

enum { METHOD, THRESHOLD, RATE };

static const GpuflowParameter parameters[] = {
    [METHOD] = {"method", "What each sample is compared with", GPUFLOW_PARAMETER_CHOICE, .choices = methods},
    [THRESHOLD] =
        {"threshold",
         "A sample has changed when it differs by more than this, in its own units. Below 0, it is 0 for "
         "`adjacent`, and for the other methods a level that follows the measured noise",
         GPUFLOW_PARAMETER_NUMBER, -1, DBL_MAX, -1},
    [RATE] = {"rate", "The share of the way that the mean of `average` moves toward each buffer",
              GPUFLOW_PARAMETER_NUMBER, 0, 1, 0.05},
};

static GpuflowValue distance(GpuflowBuilder *builder, Method method, GpuflowValue x) {
  GpuflowCall call = {&from_average_formula, {x}, .constants = {gpuflow_builder_number(builder, RATE)}};
  if (method == PREVIOUS) {
    call.formula = &from_previous_formula;
    call.state_type = GPUFLOW_STATE_SAMPLE;
  } else if (method == ADJACENT) {
    call.formula = &from_adjacent_formula;
    call.inputs[1] = gpuflow_builder_before(builder, x);
    call.inputs[2] = gpuflow_builder_is_first(builder);
  }
  return gpuflow_builder_apply(builder, &call);
}

static GpuflowCall noise_filter(const GpuflowFormat *format, GpuflowValue distance) {
  double range = gpuflow_format_highest(format) - gpuflow_format_lowest(format), least = 0, hidden = 0;
  /* Coded video stands perfectly still between keyframes and then jumps by a few levels, so its measured
   * noise says too little. */
  if (format->kind == GPUFLOW_IMAGE && (format->depth == 8 || format->type == GPUFLOW_U10_HIGH))
    least = ldexp(12.0, format->depth - 8);
  else if (!gpuflow_type_is_float(format->type))
    least = 2, hidden = 0.5;
  return (GpuflowCall){
      &above_noise_formula, {distance}, .constants = {least, range / 4, hidden}, .optional = TRUE};
}

static GpuflowValue changes(GpuflowBuilder *builder, Method method, GpuflowValue x) {
  const GpuflowFormat *format = &gpuflow_builder_layout(builder)->format;
  double threshold = gpuflow_builder_number(builder, THRESHOLD);
  GpuflowValue value = distance(builder, method, x);
  if (method != ADJACENT) {
    GpuflowCall noise = noise_filter(format, value);
    noise.skipped = threshold >= 0;
    value = gpuflow_builder_apply(builder, &noise);
  }
  if (method != AVERAGE && !gpuflow_type_is_float(format->type)) threshold = floor(threshold);
  GpuflowCall call = {
      &exceeds_formula, {value}, .constants = {MAX(threshold, 0), gpuflow_builder_true(builder)}};
  return gpuflow_builder_apply(builder, &call);
}

static gboolean build(GpuflowBuilder *builder, GError **error) {
  const GpuflowFormat *format = &gpuflow_builder_layout(builder)->format;
  Method method = (Method)gpuflow_builder_number(builder, METHOD);
  if (method == AUTO) method = format->kind == GPUFLOW_IMAGE ? AVERAGE : ADJACENT;

  GpuflowValue masks[GPUFLOW_MAX_COMPONENTS];
  guint count = 0;
  for (guint i = 0; i < format->n_components; i++) {
    GpuflowRole role = format->components[i].role;
    if (role == GPUFLOW_ROLE_VALUE || role == GPUFLOW_ROLE_LUMA)
      masks[count++] = changes(builder, method, gpuflow_builder_input(builder, i));
  }
  gpuflow_builder_output_mask(builder, masks, count);
  return TRUE;
}

const GpuflowOperation gpuflow_changedetect_operation = {
    .name = "changedetect",
    .summary = "Gives a mask of the samples that have changed",
    .details =
        "It reads luma alone from YUV, and from RGB takes a change in any colour. The first sample "
        "(`adjacent`) "
        "or buffer (`previous`, `average`) is unchanged. After that NaN always differs, and never enters the "
        "mean. `adjacent` follows a signal across buffers.\n\n"
        "The automatic threshold is six times each place's mean deviation over the last 256 buffers or so, "
        "and "
        "wider while few have been seen. It is at least 12 of 255 levels for 8-bit images and P010, and 2 "
        "for "
        "other integers. A place that flickers steadily is learnt as noise.\n\n"
        "`previous` and `average` compare places in a buffer, so on a signal they suit buffers of one "
        "length, "
        "such as sweeps. A buffer longer than any before it restarts them.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .result = GPUFLOW_RESULT_MASK,
    .build = build,
};
