#include "operations/square.h"

#include "operations/images.h"

gboolean gpuflow_square_radius(GpuflowBuilder *builder, guint parameter, guint *radius, GError **error) {
  guint size = (guint)gpuflow_builder_number(builder, parameter);
  *radius = size / 2;
  if (size % 2 == 0)
    return GPUFLOW_REFUSE(error, "\"size\" must be odd, so that the square has a centre: it is %u", size);
  return gpuflow_check_image(builder, TRUE, error);
}
