#include "decoder.h"

/* JPEG is left out: NVIDIA's decoder is slower at it than a core, and refuses what many cameras send. */
static const struct {
  const char *type, *name;
} codecs[] = {
    {"video/x-h264", "h264"}, {"video/x-h265", "h265"}, {"video/x-vp8", "vp8"},
    {"video/x-vp9", "vp9"},   {"video/x-av1", "av1"},
};

/* Whether it takes the stream in any packing, which a parser before it can change. */
static gboolean takes(GstElementFactory *factory, const GstCaps *caps) {
  g_autoptr(GstCaps) stream = gst_caps_copy(caps);
  gst_structure_remove_fields(gst_caps_get_structure(stream, 0), "stream-format", "alignment", NULL);
  /* The decoders of VP8 and VP9 with alpha rank first, and fail without it. */
  gst_caps_set_simple(stream, "codec-alpha", G_TYPE_BOOLEAN, FALSE, NULL);
  return gst_element_factory_can_sink_any_caps(factory, stream);
}

GstElementFactory *decoder_find_on_gpu(const GstCaps *caps, const char *device) {
  if (!g_str_has_prefix(device, "cuda:")) return NULL;
  const char *index = device + strlen("cuda:");
  g_autofree char *which = g_str_equal(index, "0") ? g_strdup("") : g_strconcat("device", index, NULL);
  for (guint i = 0; i < G_N_ELEMENTS(codecs); i++) {
    if (!gst_structure_has_name(gst_caps_get_structure(caps, 0), codecs[i].type)) continue;
    /* GStreamer 1.22 has two decoders, and its nvh264dec crashes on some streams. Later versions have only
     * the other one, under that name. */
    g_autofree char *stateless = g_strconcat("nv", codecs[i].name, "sl", which, "dec", NULL),
                    *plain = g_strconcat("nv", codecs[i].name, which, "dec", NULL);
    g_autoptr(GstElementFactory) factory = gst_element_factory_find(stateless);
    if (!factory) factory = gst_element_factory_find(plain);
    if (factory && takes(factory, caps)) return g_steal_pointer(&factory);
  }
  return NULL;
}

GstElementFactory *decoder_find_in_software(const GstCaps *caps) {
  GList *all =
      g_list_sort(gst_element_factory_list_get_elements(GST_ELEMENT_FACTORY_TYPE_DECODER, GST_RANK_MARGINAL),
                  gst_plugin_feature_rank_compare_func);
  GstElementFactory *found = NULL;
  for (GList *each = all; each && !found; each = each->next)
    if (!gst_element_factory_list_is_type(each->data, GST_ELEMENT_FACTORY_TYPE_HARDWARE) &&
        takes(each->data, caps))
      found = gst_object_ref(each->data);
  gst_plugin_feature_list_free(all);
  return found;
}
