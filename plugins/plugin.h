#pragma once

#include <gpuflow/gpuflow.h>
#include <gpuflow/gst.h>

GST_DEBUG_CATEGORY_EXTERN(gst_gpuflow_debug);
#define GST_CAT_DEFAULT gst_gpuflow_debug

#define GST_GPUFLOW_AUTHOR "The gpuflow authors"
#define GST_GPUFLOW_METADATA_DETAILS "details"

GType gst_gpuflow_upload_get_type(void);
GType gst_gpuflow_download_get_type(void);
GType gst_gpuflow_events_get_type(void);
GType gst_gpuflow_gate_get_type(void);
GType gst_gpuflow_clip_sink_get_type(void);

void gst_gpuflow_init_debug(void);

/* Has the engines' times logged from now on, if the category "gpuflowtime" asks for them. */
void gst_gpuflow_start_tracing(void);

/* Asks upstream of `sink` whether its source is live. Fails, and leaves `is_live` alone, if nobody answers.
 */
gboolean gst_gpuflow_query_is_live(GstPad *sink, gboolean *is_live);

gboolean gst_gpuflow_pad_is_flushing(GstPad *pad);

/* Posts one of libgpuflow's errors on the bus, under the nearest GStreamer code. */
void gst_gpuflow_post_error(GstElement *element, const GError *error);
