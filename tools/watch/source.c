#include "source.h"

/* TRUE the first time that it is called for this element. */
static gboolean claim_video(GstElement *element) {
  return g_object_replace_data(G_OBJECT(element), "has-video", NULL, element, NULL, NULL);
}

static void post(GstElement *element, GstStructure *structure) {
  gst_element_post_message(element, gst_message_new_application(GST_OBJECT(element), structure));
}

static GstPadProbeReturn hold(GstPad *pad, GstPadProbeInfo *info, gpointer unused) {
  return GST_PAD_PROBE_OK;
}

/* parsebin never signals no-more-pads, so it is the end of another stream that shows that no video will come.
 */
static GstPadProbeReturn discard(GstPad *pad, GstPadProbeInfo *info, gpointer parser) {
  if (!GST_IS_EVENT(info->data)) return GST_PAD_PROBE_DROP;
  if (GST_EVENT_TYPE(info->data) == GST_EVENT_EOS && parser && claim_video(parser))
    post(parser, gst_structure_new_empty("no-video"));
  return GST_PAD_PROBE_OK;
}

/* The rest is built by the thread that also stops the pipeline, so that the two can't race. */
static void on_stream(GstElement *parser, GstPad *pad, gpointer unused) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  if (!caps) caps = gst_pad_query_caps(pad, NULL);
  const char *type = gst_caps_get_size(caps) ? gst_structure_get_name(gst_caps_get_structure(caps, 0)) : "";
  if ((g_str_has_prefix(type, "video/") || g_str_has_prefix(type, "image/")) && claim_video(parser)) {
    gulong block = gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BLOCK_DOWNSTREAM, hold, NULL, NULL);
    post(parser, gst_structure_new("video", "pad", GST_TYPE_PAD, pad, "caps", GST_TYPE_CAPS, caps, "block",
                                   G_TYPE_ULONG, block, NULL));
  } else {
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, discard, parser, NULL);
  }
}

gboolean source_link(const GstStructure *video, GstPad *sink) {
  GstPad *pad = g_value_get_object(gst_structure_get_value(video, "pad"));
  if (GST_PAD_LINK_FAILED(gst_pad_link(pad, sink))) return FALSE;
  gst_pad_remove_probe(pad, g_value_get_ulong(gst_structure_get_value(video, "block")));
  return TRUE;
}

static const char *get_medium(const GstCaps *caps) {
  const char *medium = caps && gst_caps_get_size(caps)
                           ? gst_structure_get_string(gst_caps_get_structure(caps, 0), "media")
                           : NULL;
  return medium ? medium : "";
}

/* Not metadata or a second picture. Audio is asked for only to be dropped: a camera that runs gst-rtsp-server
 * may stop altogether when nobody takes it. */
static gboolean select_stream(GstElement *source, guint index, GstCaps *caps, gpointer unused) {
  return g_str_equal(get_medium(caps), "audio") ||
         (g_str_equal(get_medium(caps), "video") && claim_video(source));
}

static void on_source_pad(GstElement *source, GstPad *pad, GstElement *parser) {
  g_autoptr(GstPad) sink = gst_element_get_static_pad(parser, "sink");
  g_autoptr(GstCaps) caps = gst_pad_query_caps(pad, NULL);
  if (g_str_equal(get_medium(caps), "audio") || GST_PAD_LINK_FAILED(gst_pad_link(pad, sink)))
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, discard, NULL, NULL);
}

static void tune_rtsp(GstElement *source, const char *uri) {
  g_signal_connect(source, "select-stream", G_CALLBACK(select_stream), NULL);
  if (g_str_has_prefix(uri, "rtsp:")) gst_util_set_object_arg(G_OBJECT(source), "protocols", "tcp");
  if (g_str_has_prefix(uri, "rtsps:")) gst_util_set_object_arg(G_OBJECT(source), "protocols", "tcp+tls");
  g_object_set(source, "max-ts-offset", (gint64)1, NULL); /* lip sync must not move the video's times */
  if (strstr(uri, "u://")) return;
  /* Over TCP nothing is lost or out of order, so the jitter buffer would only delay the first frame. And
   * frames keep the camera's own spacing: by default, those that come in a rush after a hiccup all get the
   * same time. */
  g_object_set(source, "latency", 200, NULL);
  gst_util_set_object_arg(G_OBJECT(source), "buffer-mode", "synced");
}

/* Apart from the URI where the source allows it, since sources quote their URI in errors. */
static gboolean log_in(GstElement *source, const Settings *settings, GError **error) {
  const Address *address = &settings->address;
  const char *user = address->user ? address->user : gst_structure_get_string(settings->values, "user");
  const char *password =
      address->password ? address->password : gst_structure_get_string(settings->values, "password");
  if (g_object_class_find_property(G_OBJECT_GET_CLASS(source), "user-pw")) {
    if (user) g_object_set(source, "user-id", user, "user-pw", password ? password : "", NULL);
    return TRUE;
  }
  if (!address->user) return TRUE;
  g_autofree char *scheme = g_uri_parse_scheme(address->uri), *id = g_uri_escape_string(user, NULL, FALSE),
                  *secret = g_uri_escape_string(password ? password : "", NULL, FALSE),
                  *uri =
                      g_strdup_printf("%s://%s:%s@%s", scheme, id, secret, strstr(address->uri, "://") + 3);
  return gst_uri_handler_set_uri(GST_URI_HANDLER(source), uri, error);
}

GstElement *source_add(GstBin *pipeline, const Settings *settings, GError **error) {
  const Address *address = &settings->address;
  GstElement *source = address->path ? gst_element_factory_make("filesrc", NULL)
                                     : gst_element_make_from_uri(GST_URI_SRC, address->uri, NULL, error);
  if (!source) return NULL;
  GstElement *parser = gst_element_factory_make("parsebin", NULL);
  gst_bin_add_many(pipeline, source, parser, NULL);
  if (!parser) {
    g_set_error_literal(error, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN,
                        "GStreamer's element parsebin is missing. Install its base plugins");
    return NULL;
  }
  if (address->path)
    g_object_set(source, "location", address->path, NULL);
  else if (!log_in(source, settings, error))
    return NULL;
  if (address->uri && g_signal_lookup("select-stream", G_OBJECT_TYPE(source)))
    tune_rtsp(source, address->uri);
  if (!gst_element_link(source, parser))
    g_signal_connect(source, "pad-added", G_CALLBACK(on_source_pad), parser);
  g_signal_connect(parser, "pad-added", G_CALLBACK(on_stream), NULL);
  return parser;
}
