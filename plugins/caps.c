#include "caps.h"

#include <gst/video/video.h>
#include <stdlib.h>
#include <string.h>

#define VIDEO_FORMATS                                                                                    \
  "I420, YV12, NV12, NV21, Y42B, Y444, YUY2, UYVY, P010_10LE, RGBA64_LE, RGBA, BGRA, ARGB, ABGR, RGBx, " \
  "BGRx, "                                                                                               \
  "xRGB, xBGR, RGB, BGR, RGBP, GRAY16_LE, GRAY16_BE, GRAY8"
#define BAYER_FORMATS(depth) "rggb" depth ", bggr" depth ", grbg" depth ", gbrg" depth
#define PICTURE "width=(int)[1, max], height=(int)[1, max], framerate=(fraction)[0/1, max]"

/* Sizes are left open, so that one past a limit gets an error that names it, and not a bare refusal. */
static const char all_caps[] =
    "video/x-raw, format={" VIDEO_FORMATS "}, " PICTURE
    ";"
    "video/x-bayer, format={" BAYER_FORMATS("") ", " BAYER_FORMATS("10le") ", " BAYER_FORMATS(
        "12le") ", " BAYER_FORMATS("14le") ", " BAYER_FORMATS("16le") "}, " PICTURE
                                                                      ";"
                                                                      "audio/x-raw, format={F32LE, F64LE, "
                                                                      "S32LE, U32LE, S24LE, S16LE, U16LE, "
                                                                      "S8, U8}, "
                                                                      "layout={interleaved, "
                                                                      "non-interleaved}, rate=(int)[1, max], "
                                                                      "channels=(int)[1, max];"
                                                                      "other/tensors, format=static, "
                                                                      "num_tensors=1";

static const struct {
  const char *audio, *tensor;
  GpuflowType type;
} types[] = {
    {"U8", "uint8", GPUFLOW_U8},     {"S8", "int8", GPUFLOW_S8},        {"U16LE", "uint16", GPUFLOW_U16},
    {"S16LE", "int16", GPUFLOW_S16}, {"S24LE", NULL, GPUFLOW_S24},      {"U32LE", "uint32", GPUFLOW_U32},
    {"S32LE", "int32", GPUFLOW_S32}, {"F32LE", "float32", GPUFLOW_F32}, {"F64LE", "float64", GPUFLOW_F64},
};

GpuflowType gst_gpuflow_audio_type(const char *format) {
  guint i = 0;
  while (i + 1 < G_N_ELEMENTS(types) && !g_str_equal(format, types[i].audio)) i++;
  return types[i].type;
}

const char *gst_gpuflow_tensor_type(GpuflowType type) {
  for (guint i = 0; i < G_N_ELEMENTS(types); i++)
    if (types[i].type == type && types[i].tensor) return types[i].tensor;
  return type == GPUFLOW_S24 ? "int32" : "uint16";
}

GstCaps *gst_gpuflow_caps_new(gboolean on_host, gboolean on_device) {
  GstCaps *caps = on_host ? gst_caps_from_string(all_caps) : gst_caps_new_empty();
  if (on_device) {
    GstCaps *device = gst_caps_from_string(all_caps);
    gst_caps_set_features_simple(device, gst_caps_features_from_string(GST_GPUFLOW_CAPS_FEATURE));
    gst_caps_append(caps, device);
  }
  return caps;
}

GstCaps *gst_gpuflow_caps_new_masks(void) {
  GstCaps *caps = gst_gpuflow_caps_new(FALSE, TRUE);
  gst_structure_set(gst_caps_get_structure(caps, 0), "format", G_TYPE_STRING, "GRAY8", NULL);
  gst_caps_remove_structure(caps, 1); /* Bayer */
  return caps;
}

static gboolean refuse(GError **error, const GstStructure *structure, const char *reason) {
  g_autofree char *text = gst_structure_to_string(structure);
  g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "%s: %s", reason, text);
  return FALSE;
}

static guint get_count(const GstStructure *structure, const char *field) {
  gint count = 0;
  gst_structure_get_int(structure, field, &count);
  return MAX(count, 0);
}

static GpuflowLayout picture_layout(const GstStructure *structure, GpuflowType type, guint channels) {
  GpuflowLayout layout = gpuflow_layout_image(type, get_count(structure, "width"),
                                              get_count(structure, "height"), channels, FALSE);
  layout.format.padded = TRUE;
  return layout;
}

static void describe_components(GpuflowFormat *format, const GstVideoFormatInfo *video) {
  guint spare_offset = 0 + 1 + 2 + 3;
  for (guint i = 0; i < video->n_components; i++) {
    GpuflowRole role = !GST_VIDEO_FORMAT_INFO_IS_YUV(video) ? GPUFLOW_ROLE_VALUE
                       : i == 0                             ? GPUFLOW_ROLE_LUMA
                                                            : GPUFLOW_ROLE_CHROMA;
    /* GStreamer 1.22 puts P010's V one byte after its U, where it means one sample. */
    guint offset = GST_ROUND_UP_N(video->poffset[i], gpuflow_type_size(format->type));
    format->components[i] = (GpuflowComponent){i == 3 ? GPUFLOW_ROLE_ALPHA : role,
                                               video->plane[i],
                                               offset,
                                               video->pixel_stride[i],
                                               video->w_sub[i],
                                               video->h_sub[i]};
    spare_offset -= video->poffset[i];
  }
  format->n_components = video->n_components;
  if (GST_VIDEO_FORMAT_INFO_IS_RGB(video) && video->n_components == 3 && video->pixel_stride[0] == 4)
    format->components[format->n_components++] =
        (GpuflowComponent){.role = GPUFLOW_ROLE_ALPHA, .offset = spare_offset, .step = 4};
}

static void describe_colours(GpuflowLayout *layout, const GstVideoFormatInfo *video, const char *colours) {
  static const GpuflowMatrix matrices[] = {[GST_VIDEO_COLOR_MATRIX_FCC] = GPUFLOW_FCC,
                                           [GST_VIDEO_COLOR_MATRIX_BT709] = GPUFLOW_BT709,
                                           [GST_VIDEO_COLOR_MATRIX_BT601] = GPUFLOW_BT601,
                                           [GST_VIDEO_COLOR_MATRIX_SMPTE240M] = GPUFLOW_SMPTE240M,
                                           [GST_VIDEO_COLOR_MATRIX_BT2020] = GPUFLOW_BT2020};
  GstVideoColorimetry colorimetry = {0};
  if (colours) gst_video_colorimetry_from_string(&colorimetry, colours);
  GstVideoInfo implied;
  if (colorimetry.matrix <= GST_VIDEO_COLOR_MATRIX_RGB &&
      gst_video_info_set_format(&implied, video->format, 2, CLAMP(layout->height, 1, GPUFLOW_MAX_SIDE)))
    colorimetry.matrix = implied.colorimetry.matrix;
  layout->format.limited_range = colorimetry.range != GST_VIDEO_COLOR_RANGE_0_255;
  layout->format.matrix = matrices[colorimetry.matrix % G_N_ELEMENTS(matrices)];
}

static gboolean video_layout(GpuflowLayout *layout, const GstStructure *structure, GError **error) {
  const char *name = gst_structure_get_string(structure, "format");
  if (!name) return refuse(error, structure, "Video needs a format");
  const GstVideoFormatInfo *video = gst_video_format_get_info(gst_video_format_from_string(name));
  GpuflowType type = video->depth[0] == 8                 ? GPUFLOW_U8
                     : video->shift[0]                    ? GPUFLOW_U10_HIGH
                     : GST_VIDEO_FORMAT_INFO_IS_LE(video) ? GPUFLOW_U16
                                                          : GPUFLOW_U16_BE;
  *layout = picture_layout(structure, type, MIN(video->n_components, 3));
  describe_components(&layout->format, video);

  const char *colours = gst_structure_get_string(structure, "colorimetry");
  const char *interlacing = gst_structure_get_string(structure, "interlace-mode");
  layout->format.has_alpha = GST_VIDEO_FORMAT_INFO_HAS_ALPHA(video);
  if (GST_VIDEO_FORMAT_INFO_IS_YUV(video)) describe_colours(layout, video, colours);
  layout->format.interlaced = video->h_sub[1] && interlacing && !g_str_equal(interlacing, "progressive");
  return TRUE;
}

static gboolean bayer_layout(GpuflowLayout *layout, const GstStructure *structure, GError **error) {
  const char *name = gst_structure_get_string(structure, "format");
  if (!name || strspn(name, "rgb") != 4) return refuse(error, structure, "Bayer needs a format such as rggb");
  guint depth = name[4] ? g_ascii_strtoull(name + 4, NULL, 10) : 8;
  *layout = picture_layout(structure, depth > 8 ? GPUFLOW_U16 : GPUFLOW_U8, 1);
  layout->channels = 3;
  layout->format.depth = depth;
  layout->format.weave = GPUFLOW_WEAVE_MOSAIC;
  for (guint i = 0; i < 4; i++) layout->format.mosaic[i] = name[i] == 'r' ? 0 : name[i] == 'g' ? 1 : 2;
  return TRUE;
}

GstAudioFormat gst_gpuflow_audio_format(GpuflowType type) {
  for (guint i = 0; i < G_N_ELEMENTS(types); i++)
    if (types[i].type == type) return gst_audio_format_from_string(types[i].audio);
  return GST_AUDIO_FORMAT_UNKNOWN;
}

static gboolean is_planar_audio(const GstStructure *structure) {
  return g_strcmp0(gst_structure_get_string(structure, "layout"), "non-interleaved") == 0;
}

/* Not through GstAudioInfo, which refuses many channels with no mask. */
static gboolean audio_layout(GpuflowLayout *layout, const GstStructure *structure, GError **error) {
  const char *format = gst_structure_get_string(structure, "format");
  if (!format) return refuse(error, structure, "Audio needs a format");
  *layout = gpuflow_layout_signal(gst_gpuflow_audio_type(format), 1, get_count(structure, "channels"),
                                  is_planar_audio(structure));
  layout->rate = get_count(structure, "rate");
  return TRUE;
}

/* Returns how many there are without the trailing ones, or 0 if they are not one to three positive numbers.
 */
static guint parse_dimensions(const GstStructure *structure, guint32 dimensions[3]) {
  const char *text = gst_structure_get_string(structure, "dimensions");
  dimensions[0] = get_count(structure, "dimensions");
  if (!text) return dimensions[0] > 0;
  g_auto(GStrv) parts = g_strsplit(text, ":", 64);
  guint rank = 0;
  for (guint i = 0; parts[i]; i++) {
    guint64 size;
    if (!g_ascii_string_to_unsigned(g_strstrip(parts[i]), 10, 1, G_MAXUINT32, &size, NULL) ||
        (size > 1 && i >= 3))
      return 0;
    if (i < 3) dimensions[i] = size;
    if (size > 1 || i == 0) rank = i + 1;
  }
  return rank;
}

static gboolean tensor_layout(GpuflowLayout *layout, const GstStructure *structure, GError **error) {
  const char *name = gst_structure_get_string(structure, "types");
  guint i = 0;
  while (i < G_N_ELEMENTS(types) && (!name || g_strcmp0(name, types[i].tensor) != 0)) i++;
  if (i == G_N_ELEMENTS(types))
    return refuse(error, structure, "A tensor's type must be an 8- to 32-bit integer, float32 or float64");

  guint32 size[3];
  gint frames = 0, seconds = 1;
  switch (parse_dimensions(structure, size)) {
  case 1:
    gst_structure_get_fraction(structure, "framerate", &frames, &seconds);
    *layout = gpuflow_layout_signal(types[i].type, size[0], 1, FALSE);
    layout->rate = MIN(gst_util_uint64_scale_int_round(size[0], MAX(frames, 0), seconds), G_MAXUINT32);
    return TRUE;
  case 2: *layout = gpuflow_layout_image(types[i].type, size[0], size[1], 1, FALSE); return TRUE;
  case 3:
    *layout = size[0] <= GPUFLOW_MAX_COMPONENTS
                  ? gpuflow_layout_image(types[i].type, size[1], size[2], size[0], FALSE)
                  : gpuflow_layout_image(types[i].type, size[0], size[1], size[2], TRUE);
    return TRUE;
  default:
    return refuse(
        error, structure,
        "A tensor's dimensions must be one to three positive numbers, as in dimensions=(string)3:640:480");
  }
}

gboolean gst_gpuflow_check_size(gsize size, GError **error) {
  if (size <= (gsize)2 << 30) return TRUE;
  g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_LIMIT,
              "A buffer of %" G_GSIZE_FORMAT " bytes is past the limit of 2 GiB", size);
  return FALSE;
}

gboolean gst_gpuflow_info_from_caps(GstGpuflowInfo *info, const GstCaps *caps, GError **error) {
  const GstStructure *structure = gst_caps_get_structure(caps, 0);
  *info = (GstGpuflowInfo){.is_audio = gst_structure_has_name(structure, "audio/x-raw"),
                           .duration = GST_CLOCK_TIME_NONE};
  gboolean (*parse)(GpuflowLayout *, const GstStructure *, GError **) =
      info->is_audio                                       ? audio_layout
      : gst_structure_has_name(structure, "video/x-raw")   ? video_layout
      : gst_structure_has_name(structure, "video/x-bayer") ? bayer_layout
                                                           : tensor_layout;
  if (!parse(&info->layout, structure, error) || !gpuflow_layout_check(&info->layout, error)) return FALSE;
  GpuflowGeometry geometry;
  gpuflow_layout_measure(&info->layout, &geometry);
  info->size = geometry.size;
  info->is_planar_audio = info->is_audio && is_planar_audio(structure);
  const char *interlacing = gst_structure_get_string(structure, "interlace-mode");
  info->is_interleaved = g_strcmp0(interlacing, "interleaved") == 0;
  info->is_mixed = g_strcmp0(interlacing, "mixed") == 0;
  gint frames, seconds;
  if (gst_structure_get_fraction(structure, "framerate", &frames, &seconds) && frames > 0)
    info->duration = gst_util_uint64_scale_int(GST_SECOND, seconds, frames);
  return gst_gpuflow_check_size(info->size, error);
}

static void append(GstCaps *caps, GstStructure *structure) {
  gst_caps_append_structure_full(caps, structure, gst_caps_features_new_any());
}

GstStructure *gst_gpuflow_same_picture(const GstStructure *structure, const char *name) {
  GstStructure *picture = gst_structure_copy(structure);
  gst_structure_set_name(picture, name);
  gst_structure_remove_fields(picture, "format", "colorimetry", "chroma-site", "mastering-display-info",
                              "content-light-level", "num_tensors", "types", "dimensions", NULL);
  return picture;
}

static void append_masks(GstCaps *caps, const GstStructure *structure) {
  GpuflowLayout layout;
  gboolean is_tensor = gst_structure_has_name(structure, "other/tensors");
  gboolean is_known =
      is_tensor && tensor_layout(&layout, structure, NULL) && gpuflow_layout_check(&layout, NULL);
  if (is_tensor && (!is_known || layout.format.kind == GPUFLOW_SIGNAL))
    append(caps, gst_structure_copy(structure));
  if (is_known && layout.format.kind == GPUFLOW_SIGNAL) return;

  GstStructure *mask = gst_gpuflow_same_picture(structure, "video/x-raw");
  gst_structure_set(mask, "format", G_TYPE_STRING, "GRAY8", NULL);
  if (is_known) {
    layout = gpuflow_layout_mask(&layout);
    gst_structure_set(mask, "width", G_TYPE_INT, (gint)layout.width, "height", G_TYPE_INT,
                      (gint)layout.height, NULL);
    if (!gst_structure_has_field(mask, "framerate"))
      gst_structure_set(mask, "framerate", GST_TYPE_FRACTION, 0, 1, NULL);
  }
  append(caps, mask);
}

static void append_masked(GstCaps *caps, const GstStructure *mask) {
  append(caps, gst_gpuflow_same_picture(mask, "video/x-raw"));
  append(caps, gst_gpuflow_same_picture(mask, "video/x-bayer"));
  GstStructure *tensor = gst_structure_new_empty("other/tensors");
  const GValue *rate = gst_structure_get_value(mask, "framerate");
  if (rate) gst_structure_set_value(tensor, "framerate", rate);
  append(caps, tensor);
}

/* The same comes first, as it takes no work. */
static void append_reshaped(GstCaps *caps, const GstStructure *structure, GpuflowResult result) {
  append(caps, gst_structure_copy(structure));
  if (result == GPUFLOW_RESULT_CONVERTED && !gst_structure_has_name(structure, "audio/x-raw")) {
    append_masked(caps, structure);
    return;
  }
  GstStructure *open = gst_structure_copy(structure);
  gst_structure_remove_fields(open, "width", "height", "pixel-aspect-ratio", "dimensions", NULL);
  if (result == GPUFLOW_RESULT_CONVERTED || gst_structure_has_name(open, "video/x-bayer"))
    gst_structure_remove_field(open, "format");
  append(caps, open);
}

/* Only the step knows, once it has the input's caps. The same rate and channels come first, for a source to
 * choose. */
static void append_derived(GstCaps *caps, const GstStructure *structure) {
  static const char *const names[] = {"audio/x-raw", "other/tensors", "video/x-raw", "video/x-bayer"};
  if (gst_structure_has_name(structure, names[0])) append_reshaped(caps, structure, GPUFLOW_RESULT_CONVERTED);
  for (guint i = 0; i < G_N_ELEMENTS(names); i++) append(caps, gst_structure_new_empty(names[i]));
}

void gst_gpuflow_caps_append_opposite(GstCaps *caps, const GstStructure *structure, GstPadDirection direction,
                                      GpuflowResult result) {
  const gboolean is_audio = gst_structure_has_name(structure, "audio/x-raw"),
                 is_mask = result == GPUFLOW_RESULT_MASK && !is_audio;
  if (result == GPUFLOW_RESULT_DERIVED) {
    append_derived(caps, structure);
    return;
  }
  if (result == GPUFLOW_RESULT_RESIZED || result == GPUFLOW_RESULT_CONVERTED) {
    append_reshaped(caps, structure, result);
    return;
  }
  if (is_mask && direction == GST_PAD_SINK)
    append_masks(caps, structure);
  else if (is_mask && gst_structure_has_name(structure, "video/x-raw"))
    append_masked(caps, structure);
  else
    append(caps, gst_structure_copy(structure));
}
