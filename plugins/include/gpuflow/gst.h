/* gpuflow in GStreamer: an application's buffers and reports, and making an operation into an element. Every
 * call may be made from any thread. */
#pragma once

#include <gpuflow/array.h>
#include <gpuflow/operation.h>
#include <gst/gst.h>

G_BEGIN_DECLS

/* The layout of a buffer with these fixed caps; for audio, of one frame. Fails if they are not gpuflow's. */
GPUFLOW_API gboolean gst_gpuflow_layout_from_caps(GpuflowLayout *layout, const GstCaps *caps, GError **error);

/* The samples of an appsink's sample, with no copy; gpuflow_array_wait() gives their addresses. They are on
 * the chain's device if the caps have memory:GpuflowMemory, and otherwise on the host. The caller owns the
 * array, which may outlive the pipeline. Fails if the buffer is empty or short, or its caps are not
 * gpuflow's. */
GPUFLOW_API GpuflowArray *gst_gpuflow_sample_get_array(GstSample *sample, GError **error);

/* A buffer for an appsrc whose caps have the array's layout, with no copy. Takes the caller's reference, and
 * gives NULL for NULL. The caller owns the buffer, which has no timestamp. */
GPUFLOW_API GstBuffer *gst_gpuflow_buffer_new(GpuflowArray *array);

/* The line that gpuevents would write for a report on the bus, less `utc`; NULL for any other message. The
 * caller owns the string. */
GPUFLOW_API char *gst_gpuflow_report_to_json(GstMessage *message);

/* Makes the element gpuNAME, which fuses with gpuflow's own. Call it from a plugin's init function.
 * `operation` must last as long as the process. */
GPUFLOW_API gboolean gst_gpuflow_operation_register(GstPlugin *plugin, const GpuflowOperation *operation);

G_END_DECLS
