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

/* nvcodec names a codec's decoders nvh264dec, nvh264device1dec and so on. That number counts only the GPUs
 * that have the codec, so it may be less than the GPU's own, which is in a property. */
static GstElementFactory *find_in_nvcodec(const char *codec, const char *kind, guint gpu) {
  for (guint n = 0; n <= gpu; n++) {
    g_autofree char *name =
        n ? g_strdup_printf("nv%s%sdevice%udec", codec, kind, n) : g_strdup_printf("nv%s%sdec", codec, kind);
    g_autoptr(GstElement) decoder = gst_element_factory_make(name, NULL);
    guint its_gpu = G_MAXUINT;
    if (decoder) g_object_get(decoder, "cuda-device-id", &its_gpu, NULL);
    if (its_gpu == gpu) return gst_object_ref(gst_element_get_factory(decoder));
  }
  return NULL;
}

GstElementFactory *decoder_find_on_gpu(const GstCaps *caps, const char *device) {
  if (!g_str_has_prefix(device, "cuda:")) return NULL;
  guint gpu = (guint)g_ascii_strtoull(device + strlen("cuda:"), NULL, 10);
  /* Until it is loaded, the registry lists the decoders of the GPUs that some earlier process saw. */
  G_GNUC_UNUSED g_autoptr(GstPlugin) nvcodec = gst_plugin_load_by_name("nvcodec");
  for (guint i = 0; i < G_N_ELEMENTS(codecs); i++) {
    if (!gst_structure_has_name(gst_caps_get_structure(caps, 0), codecs[i].type)) continue;
    /* GStreamer 1.22 has two decoders, and its nvh264dec crashes on some streams. Later versions have only
     * the other one, under that name. */
    g_autoptr(GstElementFactory) factory = find_in_nvcodec(codecs[i].name, "sl", gpu);
    if (!factory) factory = find_in_nvcodec(codecs[i].name, "", gpu);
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
