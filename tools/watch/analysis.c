#include "analysis.h"

#include <gst/app/gstappsink.h>

#include "decoder.h"
#include "output.h"

enum { MAX_STEM = 200 }; /* bytes of a file name's 255 */

typedef struct {
  GstBin *bin;
  const char *camera;
  GstElement *last;
  GError *error; /* the first; after it nothing more is linked */
} Builder;

/* Appends an element to the branch that ends at `last`. The detector has the camera's name, since reports
 * carry that, and the others have longer ones, so that no camera's name can clash with them. */
static GstElement *append(Builder *builder, const char *factory) {
  g_autofree char *name =
      g_str_equal(factory, "gpuchangedetect")
          ? g_strdup(builder->camera)
          : g_strdup_printf("%s.%s%d", builder->camera, factory, GST_BIN_NUMCHILDREN(builder->bin));
  GstElement *element = builder->error ? NULL : gst_element_factory_make(factory, name);
  if (element) {
    gst_bin_add(builder->bin, element);
    if (builder->last && !gst_element_link(builder->last, element))
      g_set_error(&builder->error, GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION, "%s does not take this video",
                  factory);
  } else if (!builder->error) {
    g_set_error(&builder->error, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN,
                "GStreamer's element %s is missing. Install its plugin", factory);
  }
  return builder->last = element;
}

static GstFlowReturn print_line(GstAppSink *sink, gpointer unused) {
  g_autoptr(GstSample) sample = gst_app_sink_pull_sample(sink);
  GstBuffer *line = sample ? gst_sample_get_buffer(sample) : NULL;
  GstMapInfo map;
  if (line && gst_buffer_map(line, &map, GST_MAP_READ)) {
    output_line((const char *)map.data, map.size);
    gst_buffer_unmap(line, &map);
  }
  return GST_FLOW_OK;
}

/* The camera's name as one plain part of a path, which is neither hidden nor an option. */
static char *new_stem(const char *camera) {
  GString *stem = g_string_new(NULL);
  for (const char *at = camera; *at && stem->len < MAX_STEM; at = g_utf8_next_char(at)) {
    gunichar c = g_utf8_get_char(at);
    gboolean is_odd = g_unichar_iscntrl(c) || (c < 128 && strchr(stem->len ? "/\\:" : "/\\:.-", (int)c));
    g_string_append_unichar(stem, is_odd ? '_' : c);
  }
  return g_string_free(stem, FALSE);
}

static void set_location(GstElement *sink, const char *folder, const char *camera, gboolean fits_mp4) {
  g_autofree char *stem = new_stem(camera), *path = g_build_filename(folder, stem, NULL);
  g_autoptr(GString) location = g_string_new(path);
  g_string_replace(location, "%", "%%", 0);
  g_object_set(sink, "location", g_string_append(location, fits_mp4 ? "-%05d.mp4" : "-%05d.mkv")->str, NULL);
}

/* Decoders and muxers each want their own packing of these two, and a parser gives it to them. */
static const char *get_parser(const GstStructure *format) {
  return gst_structure_has_name(format, "video/x-h264")   ? "h264parse"
         : gst_structure_has_name(format, "video/x-h265") ? "h265parse"
                                                          : NULL;
}

static void append_decoder(Builder *builder, Analysis *analysis, const GstCaps *caps, const char *device) {
  const GstStructure *format = gst_caps_get_structure(caps, 0);
  if (!gst_structure_has_name(format, "video/x-raw")) {
    g_autoptr(GstElementFactory) factory = decoder_find_on_gpu(caps, device);
    analysis->decodes_on_gpu = factory != NULL;
    if (!factory) factory = decoder_find_in_software(caps);
    if (factory)
      analysis->decoder = append(builder, GST_OBJECT_NAME(factory));
    else if (!builder->error)
      g_set_error(&builder->error, GST_STREAM_ERROR, GST_STREAM_ERROR_CODEC_NOT_FOUND,
                  "No decoder here takes %s. Install GStreamer's libav plugin",
                  gst_structure_get_name(format));
  }
  /* It leaves alone the formats that gpuupload takes, but would bring the GPU's frames to the host. */
  if (!analysis->decodes_on_gpu) append(builder, "videoconvert");
}

gboolean analysis_init(Analysis *analysis, const Settings *settings, const GstCaps *caps, const char *device,
                       gboolean may_decode_on_gpu, const char *clips, GError **error) {
  g_autoptr(GstElement) bin = gst_bin_new(NULL);
  Builder builder = {.bin = GST_BIN(bin), .camera = settings->name};
  const char *parser = get_parser(gst_caps_get_structure(caps, 0));
  Analysis made = {0};
  GstElement *first = parser ? append(&builder, parser) : NULL, *gate = NULL;
  made.video = append(&builder, "tee");
  append(&builder, "queue");
  append_decoder(&builder, &made, caps, may_decode_on_gpu ? device : "cpu");
  made.upload = append(&builder, "gpuupload");
  GstElement *detector = append(&builder, "gpuchangedetect");
  made.events = append(&builder, "gpuevents");
  GstElement *lines = append(&builder, "tee"), *printer = append(&builder, "appsink");
  if (clips) {
    builder.last = made.video;
    GstElement *queue = append(&builder, "queue");
    builder.last = NULL;
    gate = append(&builder, "gpugate");
    made.clip_sink = append(&builder, "gpuclipsink");
    if (!builder.error) {
      gst_element_link_pads(queue, "src", gate, "sink");
      gst_element_link_pads(lines, NULL, gate, "control");
    }
  }
  if (builder.error) {
    g_propagate_error(error, builder.error);
    return FALSE;
  }

  g_object_set(made.upload, "device", device, NULL);
  settings_apply(settings, detector);
  g_object_set(printer, "sync", FALSE, "async", FALSE, "enable-last-sample", FALSE, NULL);
  gst_app_sink_set_callbacks(GST_APP_SINK(printer), &(GstAppSinkCallbacks){.new_sample = print_line}, NULL,
                             NULL);
  if (clips) {
    settings_apply(settings, gate);
    set_location(made.clip_sink, clips, settings->name, parser != NULL);
  }
  /* It joins a pipeline that is playing already, and must not take that back to PAUSED. */
  g_object_set(bin, "async-handling", TRUE, NULL);
  g_autoptr(GstPad) sink = gst_element_get_static_pad(first ? first : made.video, "sink");
  gst_element_add_pad(bin, made.input = gst_ghost_pad_new("sink", sink));
  made.bin = g_steal_pointer(&bin);
  *analysis = made;
  return TRUE;
}
