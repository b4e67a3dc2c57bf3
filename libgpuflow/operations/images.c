#include "operations/images.h"

#include <math.h>

gboolean gpuflow_check_image(GpuflowBuilder *builder, gboolean mixes, GError **error) {
  const GpuflowFormat *format = &gpuflow_builder_layout(builder)->format;
  if (format->kind != GPUFLOW_IMAGE)
    return GPUFLOW_REFUSE(error, "It takes images, and the stream is a signal");
  if (format->weave == GPUFLOW_WEAVE_INTERLEAVED)
    return GPUFLOW_REFUSE(error, "It takes more than four channels only as planes");
  if (mixes && format->weave == GPUFLOW_WEAVE_MOSAIC)
    return GPUFLOW_REFUSE(
        error, "It would mix the colours of a Bayer image: convert that to RGB first, with gpudebayer");
  return TRUE;
}

GpuflowLayout gpuflow_layout_video(GpuflowType type, guint channels, gboolean has_fourth) {
  GpuflowLayout layout = gpuflow_layout_image(type, 1, 1, has_fourth ? 4 : channels, FALSE);
  layout.channels = channels;
  layout.format.padded = TRUE;
  if (has_fourth) layout.format.components[3].role = GPUFLOW_ROLE_ALPHA;
  return layout;
}

gboolean gpuflow_read_hole(GpuflowBuilder *builder, guint parameter, double *hole, gboolean *is_set,
                           GError **error) {
  g_autofree char *text = g_strdup(gpuflow_builder_text(builder, parameter));
  char *end = NULL;
  *hole = text && *g_strstrip(text) ? g_ascii_strtod(text, &end) : NAN;
  if (is_set) *is_set = end != NULL;
  return !end || !*end || GPUFLOW_REFUSE(error, "\"invalid\" must be a number, or empty: it is \"%s\"", text);
}
