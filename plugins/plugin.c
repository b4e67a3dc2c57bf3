#include "plugin.h"

GST_DEBUG_CATEGORY(gst_gpuflow_debug);
GST_DEBUG_CATEGORY_STATIC(time_debug);

void gst_gpuflow_post_error(GstElement *element, const GError *error) {
  GQuark domain = GST_LIBRARY_ERROR;
  gint code = GST_LIBRARY_ERROR_FAILED;
  switch (error->domain == GPUFLOW_ERROR ? error->code : -1) {
  case GPUFLOW_ERROR_INVALID:
  case GPUFLOW_ERROR_LIMIT: domain = GST_STREAM_ERROR, code = GST_STREAM_ERROR_FORMAT; break;
  case GPUFLOW_ERROR_NO_DEVICE: domain = GST_RESOURCE_ERROR, code = GST_RESOURCE_ERROR_NOT_FOUND; break;
  case GPUFLOW_ERROR_NO_MEMORY: domain = GST_RESOURCE_ERROR, code = GST_RESOURCE_ERROR_NO_SPACE_LEFT; break;
  default: break;
  }
  gst_element_message_full(element, GST_MESSAGE_ERROR, domain, code, g_strdup(error->message), NULL, __FILE__,
                           GST_FUNCTION, __LINE__);
}

gboolean gst_gpuflow_query_is_live(GstPad *sink, gboolean *is_live) {
  g_autoptr(GstQuery) query = gst_query_new_latency();
  if (!gst_pad_peer_query(sink, query)) return FALSE;
  gst_query_parse_latency(query, is_live, NULL, NULL);
  return TRUE;
}

gboolean gst_gpuflow_pad_is_flushing(GstPad *pad) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(GST_OBJECT_GET_LOCK(pad));
  return GST_PAD_IS_FLUSHING(pad);
}

void gst_gpuflow_init_debug(void) {
  GST_DEBUG_CATEGORY_INIT(gst_gpuflow_debug, "gpuflow", 0, "gpuflow's elements");
  GST_DEBUG_CATEGORY_INIT(time_debug, "gpuflowtime", 0, "Where gpuflow's time goes");
}

static void log_time(const char *action, const char *steps, guint n_buffers, gint64 microseconds) {
  GST_CAT_DEBUG(time_debug, "%s %s: %u in %" G_GINT64_FORMAT " us", action, steps, n_buffers, microseconds);
}

void gst_gpuflow_start_tracing(void) {
  if (gst_debug_category_get_threshold(time_debug) >= GST_LEVEL_DEBUG) gpuflow_set_tracer(log_time);
}

static gboolean plugin_init(GstPlugin *plugin) {
  gst_gpuflow_init_debug();
  gboolean ok = gst_element_register(plugin, "gpuupload", GST_RANK_NONE, gst_gpuflow_upload_get_type()) &&
                gst_element_register(plugin, "gpudownload", GST_RANK_NONE, gst_gpuflow_download_get_type()) &&
                gst_element_register(plugin, "gpuevents", GST_RANK_NONE, gst_gpuflow_events_get_type()) &&
                gst_element_register(plugin, "gpugate", GST_RANK_NONE, gst_gpuflow_gate_get_type()) &&
                gst_element_register(plugin, "gpuclipsink", GST_RANK_NONE, gst_gpuflow_clip_sink_get_type());
  for (const GpuflowOperation *const *operation = gpuflow_operations(); ok && *operation; operation++)
    ok = gst_gpuflow_operation_register(plugin, *operation);
  return ok;
}

#define PACKAGE "gpuflow"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, gpuflow,
                  "Fused, batched processing of video and sensor streams on a GPU", plugin_init,
                  GPUFLOW_VERSION, "MIT/X11", PACKAGE, PACKAGE)
