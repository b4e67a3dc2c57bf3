#include "formats.h"

#include <gst/video/video.h>

static const struct {
  const char *name;
  guint channels;
  gboolean is_planar;
} tensors[] = {{"GRAY_F32", 1, FALSE}, {"RGB_F32", 3, FALSE}, {"RGBP_F32", 3, TRUE}};

static gpointer list_names(gpointer unused) {
  g_autoptr(GstCaps) all = gst_gpuflow_caps_new(TRUE, FALSE);
  g_autoptr(GStrvBuilder) names = g_strv_builder_new();
  for (guint i = 0; i < gst_caps_get_size(all); i++) {
    const GValue *list = gst_structure_get_value(gst_caps_get_structure(all, i), "format");
    for (guint j = 0; GST_VALUE_HOLDS_LIST(list) && j < gst_value_list_get_size(list); j++)
      g_strv_builder_add(names, g_value_get_string(gst_value_list_get_value(list, j)));
  }
  for (guint i = 0; i < G_N_ELEMENTS(tensors); i++) g_strv_builder_add(names, tensors[i].name);
  return g_strv_builder_end(names);
}

const char *const *gst_gpuflow_format_names(void) {
  static GOnce once = G_ONCE_INIT;
  return g_once(&once, list_names, NULL);
}

char *gst_gpuflow_format_colorimetry(const GstStructure *structure) {
  g_autoptr(GstCaps) caps = gst_caps_new_full(gst_structure_copy(structure), NULL);
  GstVideoInfo info;
  return gst_structure_has_name(structure, "video/x-raw") && gst_video_info_from_caps(&info, caps) &&
                 GST_VIDEO_INFO_IS_YUV(&info)
             ? gst_video_colorimetry_to_string(&info.colorimetry)
             : NULL;
}

static void copy_rate(GstStructure *structure, const GstStructure *like) {
  gint frames = 0, seconds = 1;
  gst_structure_get_fraction(like, "framerate", &frames, &seconds);
  gst_structure_set(structure, "framerate", GST_TYPE_FRACTION, frames, seconds, NULL);
}

GstStructure *gst_gpuflow_tensor_describe(const GstStructure *like, const GpuflowLayout *layout) {
  const guint width = layout->width, height = layout->height, channels = layout->channels;
  const gboolean is_planar =
      layout->format.weave == GPUFLOW_WEAVE_STACKED || layout->format.components[1].plane;
  g_autofree char *dimensions = layout->format.kind == GPUFLOW_SIGNAL ? g_strdup_printf("%u", width)
                                : channels == 1 && height > 1 ? g_strdup_printf("%u:%u", width, height)
                                : is_planar ? g_strdup_printf("%u:%u:%u", width, height, channels)
                                            : g_strdup_printf("%u:%u:%u", channels, width, height);
  // clang-format off
  GstStructure *tensor = gst_structure_new("other/tensors",
      "format", G_TYPE_STRING, "static",
      "num_tensors", G_TYPE_INT, 1,
      "types", G_TYPE_STRING, gst_gpuflow_tensor_type(layout->format.type),
      "dimensions", G_TYPE_STRING, dimensions, NULL);
  // clang-format on
  copy_rate(tensor, like);
  return tensor;
}

static GstStructure *describe_signal(const char *format, const GstStructure *like) {
  GstStructure *structure = gst_structure_copy(like);
  if (gst_structure_has_name(like, "audio/x-raw")) {
    gst_structure_set(structure, "format", G_TYPE_STRING, format, NULL);
    return structure;
  }
  gst_structure_set(structure, "types", G_TYPE_STRING,
                    gst_gpuflow_tensor_type(gst_gpuflow_audio_type(format)), NULL);
  return structure;
}

GstStructure *gst_gpuflow_format_describe(const char *format, const GstStructure *like,
                                          const GpuflowLayout *layout) {
  const GstAudioFormat audio = gst_audio_format_from_string(format);
  if ((audio != GST_AUDIO_FORMAT_UNKNOWN) != (layout->format.kind == GPUFLOW_SIGNAL)) return NULL;
  if (audio != GST_AUDIO_FORMAT_UNKNOWN) return describe_signal(format, like);
  for (guint i = 0; i < G_N_ELEMENTS(tensors); i++) {
    GpuflowLayout tensor = gpuflow_layout_image(GPUFLOW_F32, layout->width, layout->height,
                                                tensors[i].channels, tensors[i].is_planar);
    if (g_str_equal(format, tensors[i].name)) return gst_gpuflow_tensor_describe(like, &tensor);
  }
  const GstVideoFormat video = gst_video_format_from_string(format);
  GstStructure *structure =
      gst_gpuflow_same_picture(like, video == GST_VIDEO_FORMAT_UNKNOWN ? "video/x-bayer" : "video/x-raw");
  gst_structure_set(structure, "format", G_TYPE_STRING, format, "width", G_TYPE_INT, (gint)layout->width,
                    "height", G_TYPE_INT, (gint)layout->height, NULL);
  copy_rate(structure, like);
  g_autofree char *colours = GST_VIDEO_FORMAT_INFO_IS_YUV(gst_video_format_get_info(video))
                                 ? gst_gpuflow_format_colorimetry(like)
                                 : NULL;
  if (colours) gst_structure_set(structure, "colorimetry", G_TYPE_STRING, colours, NULL);
  return structure;
}
