/* What the operations on images share. */
#pragma once

#include "operations/refusal.h"

/* Fails for a signal; and, if the operation `mixes` neighbours, for Bayer. */
gboolean gpuflow_check_image(GpuflowBuilder *builder, gboolean mixes, GError **error);

/* The layout of GStreamer's video with these channels side by side, and perhaps a fourth that is alpha or
 * padding. */
GpuflowLayout gpuflow_layout_video(GpuflowType type, guint channels, gboolean has_fourth);

/* Reads a text parameter that is a number, `nan` or empty. `is_set` may be NULL; with none, `hole` is NaN. */
gboolean gpuflow_read_hole(GpuflowBuilder *builder, guint parameter, double *hole, gboolean *is_set,
                           GError **error);

/* A whole stage: makes RGBx of one channel that runs from -1 to 1. */
void gpuflow_build_inferno(GpuflowBuilder *builder);
