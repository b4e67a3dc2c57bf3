/* What an application calls, at an appsink, at an appsrc and on the bus. */
#include "element.h"
#include "import.h"
#include "line.h"
#include "memory.h"

static gpointer new_known_caps(gpointer unused) {
  GstCaps *caps = gst_gpuflow_caps_new(TRUE, FALSE);
  gst_caps_set_features_simple(caps, gst_caps_features_new_any());
  GST_MINI_OBJECT_FLAG_SET(caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  return caps;
}

/* No pad template has vetted an application's caps. */
static gboolean read_caps(GstGpuflowInfo *info, const GstCaps *caps, GError **error) {
  static GOnce known = G_ONCE_INIT;
  if (caps && gst_caps_is_fixed(caps) && gst_caps_can_intersect(caps, g_once(&known, new_known_caps, NULL)))
    return gst_gpuflow_info_from_caps(info, caps, error);
  g_autofree char *text = gst_caps_to_string(caps);
  g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
              "These are not fixed caps of an image, a signal or a tensor in one of gpuflow's formats; "
              "decode the stream, or name a format: %s",
              text);
  return FALSE;
}

gboolean gst_gpuflow_layout_from_caps(GpuflowLayout *layout, const GstCaps *caps, GError **error) {
  GstGpuflowInfo info;
  if (!read_caps(&info, caps, error)) return FALSE;
  *layout = info.layout;
  return TRUE;
}

GpuflowArray *gst_gpuflow_sample_get_array(GstSample *sample, GError **error) {
  GstBuffer *buffer = gst_sample_get_buffer(sample);
  const GstCaps *caps = gst_sample_get_caps(sample);
  if (!buffer || !gst_buffer_get_size(buffer)) {
    g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "The buffer is empty");
    return NULL;
  }
  GstGpuflowInfo info;
  GpuflowLayout layout;
  if (!read_caps(&info, caps, error) || !gst_gpuflow_buffer_get_layout(buffer, &info, &layout, error))
    return NULL;
  GpuflowArray *array =
      gst_gpuflow_buffer_is_packed(buffer, &layout) ? gst_gpuflow_buffer_get_array(buffer, &layout) : NULL;
  if (array)
    return gst_caps_features_contains(gst_caps_get_features(caps, 0), GST_GPUFLOW_CAPS_FEATURE)
               ? gpuflow_array_to_device(array, error)
               : gpuflow_array_to_host(array, error);
  g_autoptr(GpuflowChain) host = gpuflow_chain_new("cpu", error);
  return host ? gst_gpuflow_buffer_wrap(buffer, &layout, host, FALSE, error) : NULL;
}

GstBuffer *gst_gpuflow_buffer_new(GpuflowArray *array) {
  if (!array) return NULL;
  const GpuflowLayout *layout = gpuflow_array_get_layout(array);
  GstBuffer *buffer = gst_buffer_new();
  gst_gpuflow_buffer_set_array(buffer, array, FALSE);
  gst_gpuflow_buffer_describe(buffer, layout->rate && layout->format.weave == GPUFLOW_WEAVE_STACKED, layout);
  return buffer;
}

char *gst_gpuflow_report_to_json(GstMessage *message) {
  if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_ELEMENT ||
      !G_TYPE_CHECK_INSTANCE_TYPE(message->src, gst_gpuflow_element_get_type()))
    return NULL;
  g_autofree char *name = gst_object_get_name(message->src);
  g_autoptr(GstBuffer) line = gst_gpuflow_line_new(gst_message_get_structure(message), name, NULL);
  const gsize size = gst_buffer_get_size(line);
  char *text = g_malloc0(size + 1);
  gst_buffer_extract(line, 0, text, size);
  return text;
}
