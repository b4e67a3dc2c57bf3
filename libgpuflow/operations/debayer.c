#include "operations/images.h"

#define GPUFLOW_ARITHMETIC "kernels/formulas/debayer.h"
#include <gpuflow/define-formula.h>

GPUFLOW_DEFINE_FORMULA(add2, 2, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(add4, 4, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(malvar_green, 4, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(malvar_opposite, 3, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(malvar_at_green, 3, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(malvar_along, 3, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(times2, 1, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(times4, 1, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(times8, 1, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(by_parity, 3, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(scaled_by_parity, 3, 1, GPUFLOW_STATELESS)

enum { MALVAR, BILINEAR };

static const GpuflowChoice methods[] = {
    [MALVAR] = {"malvar",
                "Malvar, He and Cutler's 5x5 filters, which keep edges sharp and free of colour fringes"},
    [BILINEAR] = {"bilinear", "The mean of the nearest samples of each colour"},
    {0},
};

static const GpuflowParameter parameters[] = {
    {"method", "How the missing colours are found", GPUFLOW_PARAMETER_CHOICE, .choices = methods},
};

#define APPLY(name, ...) gpuflow_builder_apply(builder, &(GpuflowCall){&name##_formula, {__VA_ARGS__}})
#define NEAR(right, down) gpuflow_builder_near(builder, square, right, down)

/* Eight times each colour that a place may have or lack. */
typedef struct {
  GpuflowValue own, green, opposite, beside, above;
} Estimates;

static Estimates estimate(GpuflowBuilder *builder, gboolean is_bilinear) {
  const GpuflowValue square =
      gpuflow_builder_around(builder, gpuflow_builder_input(builder, 0), is_bilinear ? 1 : 2, TRUE);
  const GpuflowValue own = NEAR(0, 0), beside = APPLY(add2, NEAR(-1, 0), NEAR(1, 0)),
                     above = APPLY(add2, NEAR(0, -1), NEAR(0, 1));
  const GpuflowValue diagonal = APPLY(add4, NEAR(-1, -1), NEAR(-1, 1), NEAR(1, -1), NEAR(1, 1));
  if (is_bilinear)
    return (Estimates){APPLY(times8, own), APPLY(times2, APPLY(add2, beside, above)), APPLY(times2, diagonal),
                       APPLY(times4, beside), APPLY(times4, above)};
  const GpuflowValue far_beside = APPLY(add2, NEAR(-2, 0), NEAR(2, 0)),
                     far_above = APPLY(add2, NEAR(0, -2), NEAR(0, 2));
  const GpuflowValue far = APPLY(add2, far_beside, far_above),
                     shared = APPLY(malvar_at_green, own, diagonal, far);
  return (Estimates){APPLY(times8, own), APPLY(malvar_green, own, beside, above, far),
                     APPLY(malvar_opposite, own, diagonal, far),
                     APPLY(malvar_along, shared, beside, far_above),
                     APPLY(malvar_along, shared, above, far_beside)};
}

static gboolean build(GpuflowBuilder *builder, GError **error) {
  const GpuflowLayout *layout = gpuflow_builder_layout(builder);
  if (layout->format.weave != GPUFLOW_WEAVE_MOSAIC) {
    g_autofree char *description = gpuflow_layout_describe(layout);
    return GPUFLOW_REFUSE(error, "It takes video/x-bayer, and the stream is %s", description);
  }
  const gboolean is_deep = layout->format.depth > 8;
  GpuflowLayout rgb = gpuflow_layout_video(is_deep ? GPUFLOW_U16 : GPUFLOW_U8, 3, is_deep);
  rgb.format.has_alpha = is_deep;
  gpuflow_builder_convert(builder, &rgb);

  guint red = 0;
  while (red < 3 && layout->format.mosaic[red] != 0) red++;
  const Estimates e = estimate(builder, gpuflow_builder_number(builder, 0) == BILINEAR);
  const GpuflowValue column = gpuflow_builder_parity(builder, FALSE, red % 2),
                     row = gpuflow_builder_parity(builder, TRUE, red / 2);
  /* Each colour at red, beside red, below red, and at blue. */
  const GpuflowValue colours[3][4] = {{e.own, e.beside, e.above, e.opposite},
                                      {e.green, e.own, e.own, e.green},
                                      {e.opposite, e.above, e.beside, e.own}};
  const double scale = gpuflow_format_highest(&rgb.format) / gpuflow_format_highest(&layout->format) / 8;
  for (guint i = 0; i < 3; i++) {
    GpuflowCall call = {&scaled_by_parity_formula,
                        {APPLY(by_parity, colours[i][0], colours[i][1], column),
                         APPLY(by_parity, colours[i][2], colours[i][3], column), row},
                        {scale},
                        .rounds = TRUE};
    gpuflow_builder_output(builder, i, gpuflow_builder_apply(builder, &call));
  }
  if (is_deep) gpuflow_builder_fill(builder, 3, G_MAXUINT16);
  return TRUE;
}

const GpuflowOperation gpuflow_debayer_operation = {
    .name = "debayer",
    .summary = "Makes colour of a Bayer image",
    .details =
        "It gives RGB from 8 bits, and RGBA64_LE at full range from more. Edges are mirrored, which keeps "
        "the pattern.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .result = GPUFLOW_RESULT_CONVERTED,
    .build = build,
};
