#include "container.h"

#include "../caps.h"
#include "samples.h"

/* Fragments are what a killed process leaves playable. Closing makes a plain MP4 of them, whose edit list
 * lets reordered frames start at 0. wavenc's first header claims just under 2 GiB. */
static const GstGpuflowContainer containers[] = {
    {".wav", "wavenc", "", 0x7fff0000},
    {".mp4", "mp4mux", "fragment-duration=500 fragment-mode=first-moov-then-finalise", G_MAXUINT64, TRUE},
    {".mkv", "matroskamux", "", G_MAXUINT64},
};

/* What brings a stream into the form that a muxer takes, without decoding it. */
typedef struct {
  const char *caps, *element;
} Parser;

static const Parser parsers[] = {
    {"video/x-h264", "h264parse"},
    {"video/x-h265", "h265parse"},
    {"video/mpeg,mpegversion=4,systemstream=false", "mpeg4videoparse"},
    {"video/x-vp9", "vp9parse"},
    {"video/x-av1", "av1parse"},
    {"image/jpeg", "jpegparse"},
    {"audio/mpeg,mpegversion={2,4}", "aacparse"},
};

static gboolean is_installed(const char *element) {
  g_autoptr(GstElementFactory) factory = gst_element_factory_find(element);
  return factory != NULL;
}

static gboolean check_installed(const char *element, GError **error) {
  if (is_installed(element)) return TRUE;
  g_set_error(error, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN,
              "These clips need the element %s. Install GStreamer's base, good and bad plugins", element);
  return FALSE;
}

const GstGpuflowContainer *gst_gpuflow_container_find(const char *location, GError **error) {
  const char *extension = strrchr(location, '.');
  for (gsize i = 0; extension && i < G_N_ELEMENTS(containers); i++)
    if (g_ascii_strcasecmp(extension, containers[i].extension) == 0)
      return check_installed(containers[i].muxer, error) ? &containers[i] : NULL;
  g_autofree char *name = g_filename_display_name(location);
  g_set_error(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS,
              "location \"%s\" names no container. End it in .mp4, .mkv or .wav", name);
  return NULL;
}

GstCaps *gst_gpuflow_container_get_caps(const GstGpuflowContainer *container) {
  GstCaps *caps = gst_caps_new_empty();
  g_autoptr(GstElementFactory) factory = gst_element_factory_find(container->muxer);
  for (const GList *link = factory ? gst_element_factory_get_static_pad_templates(factory) : NULL; link;
       link = link->next) {
    GstStaticPadTemplate *pad = link->data;
    if (pad->direction == GST_PAD_SINK) caps = gst_caps_merge(caps, gst_static_pad_template_get_caps(pad));
  }
  return caps;
}

static void adapt_audio(GstStructure *audio) {
  const char *name = gst_structure_get_string(audio, "format");
  GstAudioFormat format = name ? gst_audio_format_from_string(name) : GST_AUDIO_FORMAT_UNKNOWN;
  if (!gst_audio_format_get_info(format)->width) return;
  gst_structure_set(audio, "format", G_TYPE_STRING,
                    gst_audio_format_to_string(gst_gpuflow_samples_choose_format(format)), "layout",
                    G_TYPE_STRING, "interleaved", NULL);
  gint channels = 0;
  if (gst_structure_get_int(audio, "channels", &channels) && channels > 2 &&
      !gst_structure_has_field(audio, "channel-mask"))
    gst_structure_set(audio, "channel-mask", GST_TYPE_BITMASK, (guint64)0, NULL);
}

GstCaps *gst_gpuflow_container_adapt_caps(const GstCaps *caps) {
  GstCaps *adapted = gst_caps_copy(caps);
  GstStructure *structure = gst_caps_get_structure(adapted, 0);
  if (gst_caps_features_contains(gst_caps_get_features(caps, 0), GST_GPUFLOW_CAPS_FEATURE))
    gst_caps_set_features(adapted, 0, NULL);
  if (gst_structure_has_name(structure, "audio/x-raw")) adapt_audio(structure);
  return adapted;
}

static const Parser *find_parser(const GstCaps *caps) {
  for (gsize i = 0; i < G_N_ELEMENTS(parsers); i++) {
    g_autoptr(GstCaps) taken = gst_caps_from_string(parsers[i].caps);
    if (gst_caps_can_intersect(caps, taken)) return &parsers[i];
  }
  return NULL;
}

static gboolean fits_as_it_is(const GstGpuflowContainer *container, const GstCaps *caps) {
  g_autoptr(GstCaps) held = gst_gpuflow_container_get_caps(container);
  return gst_caps_is_subset(caps, held);
}

static gboolean holds(const GstGpuflowContainer *container, const GstCaps *caps) {
  g_autoptr(GstCaps) held = gst_gpuflow_container_get_caps(container), possible = gst_caps_copy(caps);
  if (find_parser(caps))
    gst_structure_remove_fields(gst_caps_get_structure(possible, 0), "stream-format", "alignment", NULL);
  return gst_caps_can_intersect(possible, held);
}

gboolean gst_gpuflow_container_check(const GstGpuflowContainer *container, const GstCaps *caps,
                                     GError **error) {
  const Parser *parser = find_parser(caps);
  if (holds(container, caps))
    return !parser || fits_as_it_is(container, caps) || check_installed(parser->element, error);
  const GstGpuflowContainer *other = NULL;
  for (gsize i = 0; !other && i < G_N_ELEMENTS(containers); i++)
    if (holds(&containers[i], caps)) other = &containers[i];
  const GstStructure *structure = gst_caps_get_structure(caps, 0);
  const char *format = gst_structure_get_string(structure, "format");
  g_autofree char *stream = g_strjoin(" ", gst_structure_get_name(structure), format, NULL);
  g_autofree char *advice = other ? g_strdup_printf("End location in %s, which can", other->extension)
                                  : g_strdup(
                                        "Encode it first, as H.264 for .mp4 or .mkv, or convert it to "
                                        "I420 in host memory for .mkv, or to raw audio for .wav");
  g_set_error(error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, "A %s file can't hold %s. %s",
              container->extension, stream, advice);
  return FALSE;
}

char *gst_gpuflow_container_describe(const GstGpuflowContainer *container, const GstCaps *caps) {
  GString *line = g_string_new(NULL);
  const Parser *parser = find_parser(caps);
  if (parser && !fits_as_it_is(container, caps)) g_string_append_printf(line, "%s ! ", parser->element);
  /* A muxer has no pad until something links to it. */
  gboolean is_audio = g_str_has_prefix(gst_structure_get_name(gst_caps_get_structure(caps, 0)), "audio/");
  const char *pad = g_str_equal(container->extension, ".wav") ? "sink" : is_audio ? "audio_0" : "video_0";
  g_string_append_printf(line, "identity name=entry ! muxer.%s %s name=muxer %s", pad, container->muxer,
                         container->settings);
  return g_string_free(line, FALSE);
}
