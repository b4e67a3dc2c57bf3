#include "operations/square.h"

gboolean gpuflow_square_radius(GpuflowBuilder *builder, guint parameter, guint *radius, GError **error) {
  const GpuflowFormat *format = &gpuflow_builder_layout(builder)->format;
  guint size = (guint)gpuflow_builder_number(builder, parameter);
  *radius = size / 2;
  if (size % 2 == 0)
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
                "\"size\" must be odd, so that the square has a centre: it is %u", size);
  else if (format->kind != GPUFLOW_IMAGE)
    g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
                        "It takes images, and the stream is a signal");
  else if (format->weave == GPUFLOW_WEAVE_MOSAIC)
    g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
                        "It would mix the colours of a Bayer image: convert that to RGB first");
  else
    return TRUE;
  return FALSE;
}
