#include <string.h>

#include "engine/builder.h"
#include "files/picture.h"
#include "operations/images.h"

#define GPUFLOW_ARITHMETIC "kernels/formulas/calibrate.h"
#include <gpuflow/define-formula.h>

GPUFLOW_DEFINE_FORMULA(correct, 3, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(less_dark, 2, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(count_number, 2, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(median_share, 3, 1, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(or_else, 2, 0, GPUFLOW_STATELESS)

enum { DARK, FLAT };

static const GpuflowParameter parameters[] = {
    [DARK] = {"dark", "A TIFF or PNG file of a frame with no light; a stack is averaged. With none, it is 0",
              GPUFLOW_PARAMETER_FILE},
    [FLAT] = {"flat", "One of a frame with even light. With none, the dark is only subtracted",
              GPUFLOW_PARAMETER_FILE},
};

/* The result's layout. Only the type may differ from the input's, or the arrangement of the same channels. */
static gboolean find_result(GpuflowBuilder *builder, GpuflowLayout *result, GError **error) {
  const GpuflowLayout *input = builder->step_input;
  const GpuflowFormat *format = &input->format;
  *result = builder->wanted ? *builder->wanted : *input;
  if (format->components[0].role == GPUFLOW_ROLE_LUMA || (input->channels != 1 && input->channels != 3))
    return GPUFLOW_REFUSE(error, "It takes grey, Bayer or RGB images: put gpuconvert before it");
  const gboolean is_bayer = result->format.weave == GPUFLOW_WEAVE_MOSAIC;
  if (result->format.kind == GPUFLOW_IMAGE && result->format.components[0].role != GPUFLOW_ROLE_LUMA &&
      (is_bayer
           ? format->weave == GPUFLOW_WEAVE_MOSAIC && memcmp(format->mosaic, result->format.mosaic, 4) == 0
           : result->channels == MIN(format->n_components, 3)))
    return TRUE;
  return GPUFLOW_REFUSE(error,
                        "\"format\" must have the input's channels: put gpuconvert after it for any other");
}

static float brightest(const GpuflowPicture *picture) {
  float most = 0;
  for (gsize i = 0; i < (gsize)picture->width * picture->height * picture->channels; i++)
    if (isfinite(picture->samples[i])) most = MAX(most, picture->samples[i]);
  return most;
}

/* Leaves `*picture` NULL if the parameter is not set. */
static gboolean read_picture(GpuflowBuilder *builder, guint parameter, GpuflowPicture **picture,
                             GError **error) {
  const GpuflowLayout *layout = gpuflow_builder_layout(builder);
  const char *path = gpuflow_builder_text(builder, parameter);
  if (!path || !*path) return TRUE;
  if (!(*picture = gpuflow_picture_read(path, error))) return FALSE;
  g_autofree char *name = g_filename_display_name(path);
  if (builder->is_trial) return TRUE;
  if ((*picture)->width != layout->width || (*picture)->height != layout->height)
    return GPUFLOW_REFUSE(error, "The %s frame \"%s\" is %ux%u, but the stream is %ux%u",
                          parameters[parameter].name, name, (*picture)->width, (*picture)->height,
                          (guint)layout->width, layout->height);
  const double highest = gpuflow_format_highest(&layout->format), most = brightest(*picture);
  if (!gpuflow_type_is_float(layout->format.type) && most > highest)
    return GPUFLOW_REFUSE(
        error,
        "The %s frame \"%s\" reaches %g, but the stream's samples end at %g: was it saved at "
        "another depth?",
        parameters[parameter].name, name, most, highest);
  return (*picture)->channels == 1 || layout->format.n_components >= 3 ||
         GPUFLOW_REFUSE(error,
                        "The %s frame \"%s\" is in colour, but the stream has one sample for each pixel",
                        parameters[parameter].name, name);
}

static const float *plane_of(const GpuflowPicture *picture, guint component) {
  return picture ? picture->samples +
                       (gsize)picture->width * picture->height * MIN(component, picture->channels - 1)
                 : NULL;
}

/* Fills `gains`, with NaN for a bad pixel, and returns how many are good. With `keeps_scale` each channel
 * keeps its mean. */
static gsize find_gains(const GpuflowLayout *layout, const float *dark, const float *flat,
                        gboolean keeps_scale, float *gains) {
  double sums[3] = {0};
  gsize counts[3] = {0};
  for (guint pass = 0; pass < 2; pass++) {
    for (gsize y = 0, i = 0; y < layout->height; y++) {
      for (gsize x = 0; x < layout->width; x++, i++) {
        const guint channel = layout->format.mosaic[y % 2 * 2 + x % 2] % 3;
        const double light = (double)flat[i] - (dark ? dark[i] : 0);
        const gboolean is_good = light > 0 && isfinite(light);
        if (pass == 0 && is_good) sums[channel] += light, counts[channel]++;
        if (pass == 1)
          gains[i] =
              is_good ? (float)((keeps_scale ? sums[channel] / (double)counts[channel] : 1) / light) : NAN;
      }
    }
  }
  return counts[0] + counts[1] + counts[2];
}

/* The same image in floats, which can mark bad pixels for the next stage. */
static GpuflowLayout in_floats(const GpuflowLayout *layout) {
  GpuflowLayout floats = gpuflow_layout_image(GPUFLOW_F32, 1, 1, layout->format.n_components, TRUE);
  floats.channels = layout->channels;
  floats.format.weave = layout->format.weave;
  return floats;
}

static void set_alpha(GpuflowBuilder *builder, const GpuflowLayout *result) {
  const GpuflowFormat *format = &builder->step_input->format;
  if (result->format.n_components < 4) return;
  if (format->n_components == 4 &&
      (format->type == result->format.type || gpuflow_type_is_float(result->format.type)))
    gpuflow_builder_output(builder, 3, gpuflow_builder_input(builder, 3));
  else
    gpuflow_builder_fill(builder, 3, gpuflow_format_highest(&result->format));
}

static gboolean correct(GpuflowBuilder *builder, GpuflowLayout result, const GpuflowPicture *dark,
                        const GpuflowPicture *flat, GError **error) {
  const GpuflowLayout *layout = gpuflow_builder_layout(builder);
  const gsize size = layout->width * layout->height, count = MIN(layout->format.n_components, 3);
  g_autofree float *gains = g_try_new0(float, size *count);
  if (!gains) return GPUFLOW_REFUSE(error, "There is no memory for the gains of so large an image");
  gsize n_good = 0;
  for (guint i = 0; flat && i < count; i++)
    n_good += find_gains(layout, plane_of(dark, i), plane_of(flat, i),
                         !gpuflow_type_is_float(result.format.type), gains + i * size);
  if (flat && !n_good)
    return GPUFLOW_REFUSE(error,
                          "The flat frame is nowhere above the dark one: are they the wrong way round?");
  if (flat && n_good < size * count) {
    result = in_floats(layout);
    gpuflow_builder_then(builder, GPUFLOW_THEN_RESULT);
  }
  gpuflow_builder_convert(builder, &result);
  for (guint i = 0; i < count; i++) {
    GpuflowCall call = {
        flat ? &correct_formula : &less_dark_formula, {gpuflow_builder_input(builder, i)}, .rounds = TRUE};
    call.inputs[1] = dark ? gpuflow_builder_table(builder, plane_of(dark, i), error)
                          : gpuflow_builder_uniform(builder, i, 0);
    if (!call.inputs[1] ||
        (flat && !(call.inputs[2] = gpuflow_builder_table(builder, gains + i * size, error))))
      return FALSE;
    gpuflow_builder_output(builder, i, gpuflow_builder_apply(builder, &call));
  }
  set_alpha(builder, &result);
  return TRUE;
}

static GpuflowValue mend(GpuflowBuilder *builder, guint component) {
  const int reach = gpuflow_builder_layout(builder)->format.weave == GPUFLOW_WEAVE_MOSAIC ? 2 : 1;
  const GpuflowValue own = gpuflow_builder_input(builder, component),
                     square = gpuflow_builder_around(builder, own, reach, reach == 2);
  GpuflowValue neighbours[8], count = gpuflow_builder_uniform(builder, component, 0), median = count;
  for (int i = 0; i < 8; i++) {
    const int place = i + (i >= 4);
    const GpuflowValue near =
        gpuflow_builder_near(builder, square, (place % 3 - 1) * reach, (place / 3 - 1) * reach);
    count = gpuflow_builder_apply(builder, &(GpuflowCall){&count_number_formula, {count, near}});
    neighbours[i] = gpuflow_build_orderly(builder, near);
  }
  gpuflow_build_sort(builder, neighbours, 8);
  for (int rank = 0; rank <= 4; rank++)
    median = gpuflow_builder_apply(
        builder, &(GpuflowCall){&median_share_formula, {median, neighbours[rank], count}, {rank}});
  return gpuflow_builder_apply(builder, &(GpuflowCall){&or_else_formula, {own, median}, .rounds = TRUE});
}

static gboolean build(GpuflowBuilder *builder, GError **error) {
  GpuflowLayout result;
  if (!gpuflow_check_image(builder, FALSE, error) || !find_result(builder, &result, error)) return FALSE;
  if (gpuflow_builder_stage(builder) == 1) {
    gpuflow_builder_convert(builder, &result);
    for (guint i = 0; i < MIN(result.format.n_components, 3); i++)
      gpuflow_builder_output(builder, i, mend(builder, i));
    set_alpha(builder, &result);
    return TRUE;
  }
  g_autoptr(GpuflowPicture) dark = NULL, flat = NULL;
  if (!read_picture(builder, DARK, &dark, error) || !read_picture(builder, FLAT, &flat, error)) return FALSE;
  if (!dark && !flat) return GPUFLOW_REFUSE(error, "It needs \"dark\", \"flat\" or both");
  return builder->is_trial || correct(builder, result, dark, flat, error);
}

const GpuflowOperation gpuflow_calibrate_operation = {
    .name = "calibrate",
    .summary = "Corrects each pixel's dark level and gain",
    .details =
        "It takes grey, Bayer and RGB. As floats it gives (x - dark) / (flat - dark), unclipped; as "
        "integers, that times each "
        "channel's mean of (flat - dark). A pixel whose flat is not above its dark takes the median of the "
        "good ones among its eight "
        "neighbours of the same colour, or 0 if there is none. The files hold the stream's own numbers: "
        "nothing is scaled.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .result = GPUFLOW_RESULT_CONVERTED,
    .takes_format = TRUE,
    .build = build,
};
