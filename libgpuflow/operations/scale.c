#include <math.h>

#include "operations/images.h"

enum { AUTO };

static const GpuflowChoice methods[] = {
    [AUTO] = {"auto", "In each direction, `area` when shrinking and else `bilinear`"},
    [1 + GPUFLOW_NEAREST] = {"nearest", "The sample under each pixel's centre"},
    [1 + GPUFLOW_BILINEAR] = {"bilinear", "A blend of the four around it"},
    [1 + GPUFLOW_AREA] = {"area", "The mean of all that the pixel covers"},
    {0},
};

enum { WIDTH, HEIGHT, METHOD, ADD_BORDERS };

static const GpuflowParameter parameters[] = {
    [WIDTH] =
        {"width",
         "The result's pixels across; 0 keeps the shape, and with `height` 0 too, downstream's caps decide",
         GPUFLOW_PARAMETER_INTEGER, 0, GPUFLOW_MAX_SIDE, .shapes_result = TRUE},
    [HEIGHT] =
        {"height",
         "The result's pixels down; 0 keeps the shape, and with `width` 0 too, downstream's caps decide",
         GPUFLOW_PARAMETER_INTEGER, 0, GPUFLOW_MAX_SIDE, .shapes_result = TRUE},
    [METHOD] = {"method", "How each sample is found", GPUFLOW_PARAMETER_CHOICE, .choices = methods},
    [ADD_BORDERS] = {"add-borders", "Keep the picture's shape, and fill the rest with black",
                     GPUFLOW_PARAMETER_FLAG, 0, 1, .shapes_result = TRUE},
};

static guint32 in_proportion(double side, double to, double from) {
  return (guint32)CLAMP(round(side * to / from), 1, G_MAXINT);
}

/* Centred, with both ends on the edge of a chroma sample. */
static GpuflowRange centre(guint32 wanted, guint32 room, guint shift) {
  if (wanted >= room) return (GpuflowRange){0, room};
  const guint32 count = MIN((wanted + shift) >> shift << shift, room);
  return (GpuflowRange){(room - count) / 2 >> shift << shift, count};
}

static GpuflowSampling choose(guint method, GpuflowRange from, GpuflowRange to) {
  return method != AUTO ? method - 1 : to.count < from.count ? GPUFLOW_AREA : GPUFLOW_BILINEAR;
}

static gboolean build(GpuflowBuilder *builder, GError **error) {
  const GpuflowLayout *layout = gpuflow_builder_layout(builder), *wanted = gpuflow_builder_wanted(builder);
  if (!gpuflow_check_image(builder, TRUE, error)) return FALSE;
  const guint32 old_width = layout->width, old_height = layout->height;
  guint32 width = (guint32)gpuflow_builder_number(builder, WIDTH),
          height = (guint32)gpuflow_builder_number(builder, HEIGHT);
  if (!width && !height)
    width = wanted ? wanted->width : old_width, height = wanted ? wanted->height : old_height;
  if (!width) width = in_proportion(old_width, height, old_height);
  if (!height) height = in_proportion(old_height, width, old_width);

  GpuflowPlacement placement = {{0, old_width}, {0, old_height}, {0, width}, {0, height}, width, height};
  if (gpuflow_builder_number(builder, ADD_BORDERS)) {
    const GpuflowComponent *chroma = &layout->format.components[1];
    placement.to_x = centre(in_proportion(old_width, height, old_height), width, chroma->x_shift);
    placement.to_y = centre(in_proportion(old_height, width, old_width), height, chroma->y_shift);
  }
  const guint method = (guint)gpuflow_builder_number(builder, METHOD);
  gpuflow_builder_place(builder, &placement, choose(method, placement.from_x, placement.to_x),
                        choose(method, placement.from_y, placement.to_y));
  return TRUE;
}

const GpuflowOperation gpuflow_scale_operation = {
    .name = "scale",
    .summary = "Resizes an image",
    .details =
        "It takes any image but Bayer. Each plane is scaled on its own grid, with pixel centres in line; "
        "edges repeat. A stretched "
        "picture gets the pixel aspect ratio that undoes that, if downstream takes it. Region metas move "
        "with the picture. Caps can set the size through gpuconvert to video, but not through gpucrop or to "
        "a tensor. "
        "Places are found to 2^-20 of a pixel. Each field of an interlaced frame is scaled by itself.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .result = GPUFLOW_RESULT_RESIZED,
    .negotiates = TRUE,
    .build = build,
};
