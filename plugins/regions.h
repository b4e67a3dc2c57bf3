/* Regions on buffers: putting them there, and moving them with the picture. */
#pragma once

#include "plugin.h"

/* Fails if nothing of the region is left. What is left is rounded outward. */
gboolean gst_gpuflow_region_move(GpuflowChangedRegion *region, const GpuflowPlacement *placement);

/* The buffer is writable in both of these. */

void gst_gpuflow_buffer_add_region(GstBuffer *buffer, const GpuflowChangedRegion *region, gint id);

/* Moves the region metas. Other metas that depend on the picture's size would now be wrong, and go. */
void gst_gpuflow_buffer_move_regions(GstBuffer *buffer, const GpuflowPlacement *placement);
