/* Arrays of GpuflowSummary, one for each channel, as reports have them. */
#pragma once

#include "plugin.h"

/* Fails, and changes nothing, unless the two have the same channels and bins. */
gboolean gst_gpuflow_summaries_add(GArray *totals, const GArray *parts);

/* Sets the fields `min`, `max`, `mean`, `rms`, `nonzero` and, if there are bins, `histogram`. */
void gst_gpuflow_structure_add_summaries(GstStructure *structure, const GArray *summaries);
