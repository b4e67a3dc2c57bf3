/* The gate's rule: which of the backlog's frames and samples pass. The caller locks. */
#pragma once

#include "backlog.h"

/* Gives the oldest item, or the first samples of it, if its fate is known. With `force` it always is. The
 * caller owns the item's object. */
gboolean gst_gpuflow_judge_take(GstGpuflowBacklog *backlog, GstGpuflowWishes wishes, gboolean force,
                                GstGpuflowItem *taken);

/* Dropping in haste loses nothing unless an event turns out to want it. This says, once, that one has. */
gboolean gst_gpuflow_judge_find_loss(GstGpuflowBacklog *backlog, const GstGpuflowWishes *wishes);
