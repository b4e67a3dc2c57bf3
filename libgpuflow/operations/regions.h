/* The stages that follow a detector's mask. */
#pragma once

#include <gpuflow/operation.h>

typedef struct {
  const char *zones, *ignore;
  double min_area, trigger, hold;
  gboolean reports, wants_updates;
  gboolean draws; /* the result is the marks for an overlay, and not the mask again */
} GpuflowWatch;

/* For a stage whose input is a mask. */
gboolean gpuflow_build_regions(GpuflowBuilder *builder, const GpuflowWatch *watch, GError **error);

/* For a stage whose operand is those marks. */
void gpuflow_build_overlay(GpuflowBuilder *builder);
