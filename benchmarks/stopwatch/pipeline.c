/* Times a gst-launch `line`, whose sinks are its streams.
 *
 * A sink reads the last byte of each buffer, so that a result which is only promised does not count, unless
 * its name starts with "device". The rate is that of freesrc, of appsrc, which a thread feeds from the ring
 * of `memory` and `frames`, and of any element whose name starts with "counted". A thread pulls from each
 * appsink. */
#include <gst/app/app.h>

#include "feed.h"
#include "meter.h"
#include "usage.h"

static JsonObject *current;

static void read_buffer(GstElement *sink, GstBuffer *buffer) {
  GstMapInfo map;
  if (!g_str_has_prefix(GST_OBJECT_NAME(sink), "device") && gst_buffer_map(buffer, &map, GST_MAP_READ)) {
    if (map.size) (void)*(volatile guint8 *)(map.data + map.size - 1);
    gst_buffer_unmap(buffer, &map);
  }
  if (GST_BUFFER_OFFSET_END_IS_VALID(buffer) && json_object_has_member(current, "has_latency"))
    meter_add_latency(GST_BUFFER_OFFSET_END(buffer));
}

static GstPadProbeReturn on_buffer(GstPad *pad, GstPadProbeInfo *info, gpointer sink) {
  read_buffer(sink, info->data);
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn on_first(GstPad *pad, GstPadProbeInfo *info, gpointer unused) {
  if (GST_IS_EVENT(info->data) && GST_EVENT_TYPE(info->data) != GST_EVENT_GAP) return GST_PAD_PROBE_OK;
  meter_count_started();
  return GST_PAD_PROBE_REMOVE;
}

static GstPadProbeReturn on_counted(GstPad *pad, GstPadProbeInfo *info, gpointer unused) {
  meter_count_sent(gst_buffer_get_size(info->data));
  return GST_PAD_PROBE_OK;
}

static gpointer push_all(gpointer source) {
  g_autoptr(GstCaps) caps = gst_app_src_get_caps(source);
  const guint frames = json_object_get_int_member(current, "frames");
  g_autoptr(GPtrArray) ring = ring_get(caps, frames, json_object_get_string_member(current, "memory"));
  Format format;
  MUST(format_from_caps(&format, caps, frames, &failure));
  for (guint64 i = 0;; i++, meter_count_sent(format.size)) {
    GstBuffer *buffer = gst_buffer_copy(ring->pdata[i % ring->len]);
    GST_BUFFER_PTS(buffer) = i * format.duration;
    if (gst_app_src_push_buffer(source, buffer) != GST_FLOW_OK) return NULL;
  }
}

static gpointer pull_all(gpointer sink) {
  for (GstSample *sample; (sample = gst_app_sink_pull_sample(sink)); gst_sample_unref(sample))
    read_buffer(sink, gst_sample_get_buffer(sample));
  return NULL;
}

static GstBusSyncReply on_message(GstBus *bus, GstMessage *message, gpointer unused) {
  g_autoptr(GError) error = NULL;
  g_autofree char *details = NULL;
  if (message->type == GST_MESSAGE_ERROR) gst_message_parse_error(message, &error, &details);
  if (details) g_prefix_error(&error, "%s: ", details);
  if (message->type == GST_MESSAGE_EOS)
    error = g_error_new_literal(GST_CORE_ERROR, GST_CORE_ERROR_FAILED, "The stream ended too soon");
  if (error) meter_fail(error);
  gst_message_unref(message);
  return GST_BUS_DROP;
}

/* Returns whether it is a sink. */
static gboolean add_probes(GstElement *element) {
  if (g_str_has_prefix(GST_OBJECT_NAME(element), "counted"))
    gst_pad_add_probe(element->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, on_counted, NULL, NULL);
  if (!GST_OBJECT_FLAG_IS_SET(element, GST_ELEMENT_FLAG_SINK)) return FALSE;
  GstPad *pad = element->sinkpads->data;
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, on_first, NULL, NULL);
  if (!GST_IS_APP_SINK(element)) gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, on_buffer, element, NULL);
  return TRUE;
}

static guint64 count_compiles(GstElement *element) {
  g_autoptr(GstStructure) stats = NULL;
  guint64 count = 0;
  if (g_str_equal(GST_OBJECT_NAME(gst_element_get_factory(element)), "gpuupload"))
    g_object_get(element, "stats", &stats, NULL);
  if (stats) gst_structure_get_uint64(stats, "compiles", &count);
  return count;
}

gboolean time_pipeline(JsonObject *request, JsonObject *answer, GError **error) {
  current = request;
  g_autoptr(GstElement) pipeline = gst_parse_launch_full(json_object_get_string_member(request, "line"), NULL,
                                                         GST_PARSE_FLAG_FATAL_ERRORS, error);
  if (!pipeline) return FALSE;
  gst_object_ref_sink(pipeline);
  gst_bus_set_sync_handler(GST_ELEMENT_BUS(pipeline), on_message, NULL, NULL);
  guint n_sinks = 0;
  for (GList *link = GST_BIN_CHILDREN(pipeline); link; link = link->next) n_sinks += add_probes(link->data);

  meter_start(n_sinks);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  g_autoptr(GPtrArray) threads = g_ptr_array_new();
  for (GList *link = GST_BIN_CHILDREN(pipeline); link; link = link->next)
    if (GST_IS_APP_SRC(link->data) || GST_IS_APP_SINK(link->data))
      g_ptr_array_add(threads,
                      g_thread_new("app", GST_IS_APP_SRC(link->data) ? push_all : pull_all, link->data));
  const gboolean ok = meter_read(request, answer, error);

  guint64 n_compiles = 0;
  for (GList *link = GST_BIN_CHILDREN(pipeline); link; link = link->next)
    n_compiles += count_compiles(link->data);
  json_object_set_int_member(answer, "compiles", (gint64)n_compiles);
  json_object_set_int_member(answer, "memory", count_memory());
  gst_element_set_state(pipeline, GST_STATE_NULL);
  for (guint i = 0; i < threads->len; i++) g_thread_join(threads->pdata[i]);
  return ok;
}
