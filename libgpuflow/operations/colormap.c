#include <float.h>

#include "operations/images.h"

#define GPUFLOW_ARITHMETIC "kernels/formulas/colormap.h"
#include <gpuflow/define-formula.h>

GPUFLOW_DEFINE_FORMULA(position, 3, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(high_terms, 1, 4, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(low_terms, 2, 4, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(grey_level, 1, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(black_if_hole, 2, 1, GPUFLOW_STATELESS)

#define GPUFLOW_ROUTINE "kernels/routines/range.h"
#include <gpuflow/define-phase.h>

GPUFLOW_DEFINE_PHASE(gather_samples)
GPUFLOW_DEFINE_PHASE(find_extremes)
GPUFLOW_DEFINE_PHASE(find_medians)
GPUFLOW_DEFINE_PHASE(finish_range)

typedef enum { GRAY, VIRIDIS, INFERNO } Map;

static const GpuflowChoice maps[] = {
    [GRAY] = {"gray", "Black to white, as GRAY8"},
    [VIRIDIS] = {"viridis", "Purple through green to yellow, as RGBx"},
    [INFERNO] = {"inferno", "Black through red to pale yellow, as RGBx"},
    {0},
};

/* Red, green and blue over -1 to 1, from the highest power down: least-squares fits, within 6 levels, to the
 * maps of those names by Stefan van der Walt and Nathaniel Smith, with Eric Firing for the first (CC0). */
static const double polynomials[][3][8] = {
    [VIRIDIS] = {{132.48, -21.64, -307.63, -36.45, 293.42, 186.51, -23.96, 31.33},
                 {13.47, 18.49, -20.53, -44.84, 3.03, -1.72, 119.13, 144.18},
                 {72.33, 104.68, -10.19, -129.50, -60.87, -56.25, -25.00, 139.69}},
    [INFERNO] = {{-0.56, 99.98, 32.70, -110.99, -92.28, -50.74, 184.57, 186.26},
                 {95.55, -48.70, -188.30, 34.04, 117.63, 86.03, 104.93, 55.58},
                 {-417.92, -92.10, 714.06, 239.58, -110.16, -150.21, -107.97, 85.61}},
};

enum { MAP, LOW, HIGH, INVALID };

static const GpuflowParameter parameters[] = {
    [MAP] = {"map", "The colours", GPUFLOW_PARAMETER_CHOICE, .choices = maps, .shapes_result = TRUE},
    [LOW] = {"low", "The value of the first colour", GPUFLOW_PARAMETER_NUMBER, -FLT_MAX, FLT_MAX, 0},
    [HIGH] = {"high", "The value of the last colour, above `low`. With both at 0 the range is automatic",
              GPUFLOW_PARAMETER_NUMBER, -FLT_MAX, FLT_MAX, 0},
    [INVALID] = {"invalid",
                 "A number that marks a hole, which is black, and is left out of the automatic range",
                 GPUFLOW_PARAMETER_TEXT},
};

static void find_range(GpuflowBuilder *builder, double hole) {
  const GpuflowLayout *layout = gpuflow_builder_layout(builder);
  const GpuflowType type = layout->format.type;
  const Settings settings = {gpuflow_type_is_wide(type) ? hole : (float)hole, layout->width, layout->height,
                             type};
  gpuflow_builder_routine(builder, &(GpuflowRoutine){&settings, sizeof settings, .n_figures = 2,
                                                     .runs_at_once = TRUE, .tapes = {{sizeof(Memory)}}});
  gpuflow_builder_phase(builder, &gather_samples_phase, (GpuflowGrid){GROUPS, GROUP});
  gpuflow_builder_phase(builder, &find_extremes_phase, (GpuflowGrid){GROUPS, 1});
  gpuflow_builder_phase(builder, &find_medians_phase, (GpuflowGrid){GROUPS, 2});
  gpuflow_builder_phase(builder, &finish_range_phase, (GpuflowGrid){1, 1});
  gpuflow_builder_then(builder, GPUFLOW_THEN_INPUT);
}

static GpuflowValue colour(GpuflowBuilder *builder, Map map, guint channel, GpuflowValue position) {
  if (map == GRAY)
    return gpuflow_builder_apply(builder, &(GpuflowCall){&grey_level_formula, {position}, .rounds = TRUE});
  const double *k = polynomials[map][channel];
  const GpuflowValue high = gpuflow_builder_apply(
      builder, &(GpuflowCall){&high_terms_formula, {position}, {k[0], k[1], k[2], k[3]}});
  return gpuflow_builder_apply(
      builder,
      &(GpuflowCall){&low_terms_formula, {position, high}, {k[4], k[5], k[6], k[7]}, .rounds = TRUE});
}

void gpuflow_build_inferno(GpuflowBuilder *builder) {
  const GpuflowLayout result = gpuflow_layout_video(GPUFLOW_U8, 3, TRUE);
  gpuflow_builder_convert(builder, &result);
  for (guint i = 0; i < 3; i++)
    gpuflow_builder_output(builder, i, colour(builder, INFERNO, i, gpuflow_builder_input(builder, 0)));
  gpuflow_builder_fill(builder, 3, G_MAXUINT8);
}

static gboolean build(GpuflowBuilder *builder, GError **error) {
  const GpuflowLayout *layout = gpuflow_builder_layout(builder);
  const double low = gpuflow_builder_number(builder, LOW), high = gpuflow_builder_number(builder, HIGH);
  const gboolean is_automatic = low == 0 && high == 0;
  double hole;
  gboolean has_holes;
  if (!gpuflow_check_image(builder, FALSE, error) ||
      !gpuflow_read_hole(builder, INVALID, &hole, &has_holes, error))
    return FALSE;
  if (layout->format.weave == GPUFLOW_WEAVE_MOSAIC)
    return GPUFLOW_REFUSE(error, "It takes images of one channel, not Bayer: put gpudebayer before it");
  if (layout->channels != 1)
    return GPUFLOW_REFUSE(
        error, "It takes images of one channel, and these have %u: put gpuconvert format=GRAY16_LE before it",
        layout->channels);
  if (high <= low && !is_automatic)
    return GPUFLOW_REFUSE(error, "\"high\", %g, must be above \"low\", %g", high, low);
  if (is_automatic && gpuflow_builder_stage(builder) == 0) {
    find_range(builder, hole);
    return TRUE;
  }

  const Map map = (Map)gpuflow_builder_number(builder, MAP);
  const GpuflowLayout result = gpuflow_layout_video(GPUFLOW_U8, map == GRAY ? 1 : 3, map != GRAY);
  gpuflow_builder_convert(builder, &result);
  GpuflowCall call = {&position_formula, {gpuflow_builder_input(builder, 0)}};
  for (guint i = 0; i < 2; i++)
    call.inputs[1 + i] = is_automatic ? gpuflow_builder_figure(builder, i)
                                      : gpuflow_builder_uniform(builder, 0, i ? 2 / (high - low) : low);
  const GpuflowValue position = gpuflow_builder_apply(builder, &call);
  for (guint i = 0; i < result.channels; i++) {
    GpuflowValue value = colour(builder, map, i, position);
    if (has_holes || gpuflow_type_is_float(layout->format.type))
      value = gpuflow_builder_apply(builder,
                                    &(GpuflowCall){&black_if_hole_formula, {value, call.inputs[0]}, {hole}});
    gpuflow_builder_output(builder, i, value);
  }
  if (map != GRAY) gpuflow_builder_fill(builder, 3, G_MAXUINT8);
  return TRUE;
}

const GpuflowOperation gpuflow_colormap_operation = {
    .name = "colormap",
    .summary = "Shows an image of one channel in 8 bits, or in a perceptual colour map",
    .details =
        "The automatic range runs from each frame's 1st percentile to its 99th, as 8,763 scattered samples "
        "estimate them, so a few "
        "hot or dead pixels do not move it. NaN is black.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .result = GPUFLOW_RESULT_CONVERTED,
    .build = build,
};
