/* Making an operation into a GStreamer element, which fuses with gpuflow's own. */
#pragma once

#include <gpuflow/operation.h>
#include <gst/gst.h>

G_BEGIN_DECLS

/* Makes the element gpuNAME. Call it from a plugin's init function. `operation` must last as long as the
 * process. */
GPUFLOW_API gboolean gst_gpuflow_operation_register(GstPlugin *plugin, const GpuflowOperation *operation);

G_END_DECLS
