#include <string.h>

#include "engine/builder.h"
#include "files/picture.h"
#include "operations/images.h"

#define GPUFLOW_ARITHMETIC "kernels/formulas/calibrate.h"
#include <gpuflow/define-formula.h>

GPUFLOW_DEFINE_FORMULA(correct, 3, 0, GPUFLOW_STATELESS)
GPUFLOW_DEFINE_FORMULA(less_dark, 2, 0, GPUFLOW_STATELESS)

#define GPUFLOW_ROUTINE "kernels/routines/mend.h"
#include <gpuflow/define-phase.h>

GPUFLOW_DEFINE_PHASE(mend)

enum { DARK, FLAT };
enum { MOST_GAPS = 1 << 22 };

static const GpuflowParameter parameters[] = {
    [DARK] = {"dark", "A TIFF or PNG file of a frame with no light; a stack is averaged. With none, it is 0",
              GPUFLOW_PARAMETER_FILE},
    [FLAT] = {"flat", "A TIFF or PNG file of a frame with even light. With none, the dark is only subtracted",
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

static void set_alpha(GpuflowBuilder *builder, const GpuflowLayout *result) {
  const GpuflowFormat *format = &builder->step_input->format;
  if (result->format.n_components < 4) return;
  if (format->n_components == 4 &&
      (format->type == result->format.type || gpuflow_type_is_float(result->format.type)))
    gpuflow_builder_output(builder, 3, gpuflow_builder_input(builder, 3));
  else
    gpuflow_builder_fill(builder, 3, gpuflow_format_highest(&result->format));
}

/* A plane of each for each component. */
typedef struct {
  float *darks, *gains;
  gsize size; /* of a plane */
  GArray *gaps;
  gboolean has_dark, has_flat;
} Correction;

static void free_correction(gpointer data) {
  g_autofree Correction *correction = data;
  g_free(correction->darks);
  g_free(correction->gains);
  g_array_unref(correction->gaps);
}

/* Fails if it has no good neighbour. */
static gboolean describe_gap(const GpuflowLayout *layout, const float *darks, const float *gains, gsize place,
                             Gap *gap) {
  const gboolean is_bayer = layout->format.weave == GPUFLOW_WEAVE_MOSAIC;
  const int width = (int)layout->width, reach = is_bayer ? 2 : 1;
  gboolean has_good = FALSE;
  for (int i = 0; i < 8; i++) {
    const int side = i + (i >= 4);
    const gsize x = gpuflow_place_within((int)(place % width) + (side % 3 - 1) * reach, width - 1, is_bayer),
                y = gpuflow_place_within((int)(place / width) + (side / 3 - 1) * reach,
                                         (int)layout->height - 1, is_bayer);
    gap->neighbours[i] = (Neighbour){x, y, darks[y * width + x], gains[y * width + x]};
    has_good |= !isnan(gap->neighbours[i].gain);
  }
  return has_good;
}

/* Lists the bad samples, and puts each one's number in place of its dark level. The first gap has no
 * neighbours, and serves all those that have none.  */
static gboolean list_gaps(const GpuflowLayout *layout, Correction *correction, GError **error) {
  Gap none = {0};
  for (guint i = 0; i < 8; i++) none.neighbours[i].gain = NAN;
  for (guint i = 0; i < MIN(layout->format.n_components, 3); i++) {
    const GpuflowComponent *component = &layout->format.components[i];
    float *darks = correction->darks + i * correction->size,
          *gains = correction->gains + i * correction->size;
    for (gsize place = 0; place < correction->size; place++) {
      if (!isnan(gains[place])) continue;
      if (!correction->gaps->len) g_array_append_val(correction->gaps, none);
      Gap gap = {component->plane, component->offset, component->step};
      const gboolean is_listed = describe_gap(layout, darks, gains, place, &gap);
      darks[place] = is_listed ? (float)correction->gaps->len : 0;
      if (is_listed) g_array_append_val(correction->gaps, gap);
      if (correction->gaps->len > MOST_GAPS)
        return GPUFLOW_REFUSE(error,
                              "The flat frame is not above the dark one in more samples than the limit of %d",
                              MOST_GAPS);
    }
  }
  return TRUE;
}

/* Leaves it in the builder's notes, unless this is a trial. */
static gboolean find_correction(GpuflowBuilder *builder, gboolean keeps_scale, GError **error) {
  const GpuflowLayout *layout = gpuflow_builder_layout(builder);
  g_autoptr(GpuflowPicture) dark = NULL, flat = NULL;
  if (!read_picture(builder, DARK, &dark, error) || !read_picture(builder, FLAT, &flat, error)) return FALSE;
  if (!dark && !flat) return GPUFLOW_REFUSE(error, "It needs \"dark\", \"flat\" or both");
  if (builder->is_trial) return TRUE;
  Correction *correction = builder->notes = g_new(Correction, 1);
  builder->free_notes = free_correction;
  const gsize size = layout->width * layout->height, count = MIN(layout->format.n_components, 3);
  *correction = (Correction){g_try_malloc0_n(size * count, sizeof(float)),
                             g_try_malloc0_n(size * count, sizeof(float)),
                             size,
                             g_array_new(FALSE, FALSE, sizeof(Gap)),
                             dark != NULL,
                             flat != NULL};
  if (!correction->darks || !correction->gains)
    return GPUFLOW_REFUSE(error, "There is no memory for the gains of so large an image");
  gsize n_good = 0;
  for (guint i = 0; i < count; i++) {
    if (dark) memcpy(correction->darks + i * size, plane_of(dark, i), size * sizeof(float));
    if (flat)
      n_good +=
          find_gains(layout, plane_of(dark, i), plane_of(flat, i), keeps_scale, correction->gains + i * size);
  }
  if (flat && !n_good)
    return GPUFLOW_REFUSE(error,
                          "The flat frame is nowhere above the dark one: are they the wrong way round?");
  return list_gaps(layout, correction, error);
}

static void find_stand_ins(GpuflowBuilder *builder, const GArray *gaps) {
  const Settings settings = {gpuflow_builder_layout(builder)->format.type};
  g_autoptr(GBytes) table = g_bytes_new(gaps->data, gaps->len * sizeof(Gap));
  gpuflow_builder_routine(builder, &(GpuflowRoutine){&settings, sizeof settings, .n_figures = gaps->len,
                                                     .runs_at_once = TRUE, .table = table});
  gpuflow_builder_phase(builder, &mend_phase, (GpuflowGrid){1, gaps->len});
  gpuflow_builder_then(builder, GPUFLOW_THEN_INPUT);
}

static gboolean correct(GpuflowBuilder *builder, const Correction *correction, guint component,
                        GError **error) {
  const gsize start = component * correction->size;
  const gboolean has_gaps = correction->gaps->len > 0, has_flat = correction->has_flat;
  GpuflowCall call = {has_flat ? &correct_formula : &less_dark_formula,
                      {gpuflow_builder_input(builder, component)}};
  call.inputs[1] = correction->has_dark || has_gaps
                       ? gpuflow_builder_table(builder, correction->darks + start, error)
                       : gpuflow_builder_uniform(builder, component, 0);
  if (!call.inputs[1] ||
      (has_flat && !(call.inputs[2] = gpuflow_builder_table(builder, correction->gains + start, error))))
    return FALSE;
  call.rounds = !has_gaps;
  GpuflowValue value = gpuflow_builder_apply(builder, &call);
  if (has_gaps)
    value =
        gpuflow_builder_round(builder, gpuflow_builder_patch(builder, value, call.inputs[2], call.inputs[1]));
  gpuflow_builder_output(builder, component, value);
  return TRUE;
}

static gboolean build(GpuflowBuilder *builder, GError **error) {
  GpuflowLayout result;
  if (!gpuflow_check_image(builder, FALSE, error) || !find_result(builder, &result, error)) return FALSE;
  const gboolean is_first = gpuflow_builder_stage(builder) == 0;
  if (is_first && !find_correction(builder, !gpuflow_type_is_float(result.format.type), error)) return FALSE;
  const Correction *correction = builder->notes;
  if (!correction) return TRUE;
  if (is_first && correction->gaps->len) {
    find_stand_ins(builder, correction->gaps);
    return TRUE;
  }
  gpuflow_builder_convert(builder, &result);
  for (guint i = 0; i < MIN(result.format.n_components, 3); i++)
    if (!correct(builder, correction, i, error)) return FALSE;
  set_alpha(builder, &result);
  return TRUE;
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
