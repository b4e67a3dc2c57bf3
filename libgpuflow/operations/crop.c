#include "operations/images.h"

enum { LEFT, RIGHT, TOP, BOTTOM };

#define SIDE(name)                     \
  {name,                               \
   "The pixels to cut from the " name, \
   GPUFLOW_PARAMETER_INTEGER,          \
   0,                                  \
   GPUFLOW_MAX_SIDE,                   \
   .shapes_result = TRUE}

static const GpuflowParameter parameters[] = {SIDE("left"), SIDE("right"), SIDE("top"), SIDE("bottom")};

static gboolean build(GpuflowBuilder *builder, GError **error) {
  const GpuflowLayout *layout = gpuflow_builder_layout(builder);
  guint32 cut[4];
  for (guint i = 0; i < 4; i++) cut[i] = (guint32)gpuflow_builder_number(builder, i);
  if (!gpuflow_check_image(builder, FALSE, error)) return FALSE;
  if (cut[LEFT] + cut[RIGHT] >= layout->width || cut[TOP] + cut[BOTTOM] >= layout->height)
    return GPUFLOW_REFUSE(error, "Cutting %u columns and %u rows leaves nothing of a %ux%u image",
                          cut[LEFT] + cut[RIGHT], cut[TOP] + cut[BOTTOM], (guint)layout->width,
                          layout->height);
  const guint32 width = layout->width - cut[LEFT] - cut[RIGHT],
                height = layout->height - cut[TOP] - cut[BOTTOM];
  gpuflow_builder_place(
      builder,
      &(GpuflowPlacement){{cut[LEFT], width}, {cut[TOP], height}, {0, width}, {0, height}, width, height},
      GPUFLOW_NEAREST, GPUFLOW_NEAREST);
  return TRUE;
}

const GpuflowOperation gpuflow_crop_operation = {
    .name = "crop",
    .summary = "Cuts the edges off an image",
    .details =
        "Subsampled chroma is cut at the sample that covers the first pixel. An odd cut of Bayer gives "
        "another pattern. "
        "Region metas move with the picture.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .result = GPUFLOW_RESULT_RESIZED,
    .build = build,
};
