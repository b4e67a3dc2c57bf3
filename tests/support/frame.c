#include "frame.h"

#include <gst/audio/audio.h>
#include <gst/video/video.h>
#include <math.h>
#include <string.h>

static void add_formats(GArray *formats, Format model, const char *names) {
  g_auto(GStrv) list = g_strsplit(names, " ", 0);
  for (char **name = list; *name; name++) {
    model.name = g_intern_string(*name);
    g_array_append_val(formats, model);
  }
}

static gpointer list_formats(gpointer unused) {
  const char *audio = "S8 U8 S16LE U16LE S24LE S32LE U32LE F32LE F64LE";
  const char *tensor = "int8 uint8 int16 uint16 int32 uint32 float32 float64";
  GArray *formats = g_array_new(FALSE, FALSE, sizeof(Format));
  add_formats(
      formats, (Format){VIDEO},
      "GRAY8 GRAY16_LE GRAY16_BE I420 YV12 NV12 NV21 Y42B Y444 YUY2 UYVY P010_10LE RGB BGR RGBP RGBA64_LE "
      "RGBA BGRA ARGB ABGR RGBx BGRx xRGB xBGR");
  add_formats(formats, (Format){VIDEO, .full_range = TRUE}, "I420 P010_10LE");
  add_formats(formats, (Format){VIDEO, .interlaced = TRUE}, "I420 NV12");
  add_formats(formats, (Format){BAYER},
              "rggb bggr grbg gbrg rggb10le bggr10le grbg10le gbrg10le rggb12le bggr12le grbg12le gbrg12le "
              "rggb14le bggr14le grbg14le gbrg14le rggb16le bggr16le grbg16le gbrg16le");
  add_formats(formats, (Format){AUDIO, .channels = 3}, audio);
  add_formats(formats, (Format){PLANAR_AUDIO, .channels = 3}, audio);
  add_formats(formats, (Format){AUDIO, .channels = 1}, "S24LE F32LE");
  add_formats(formats, (Format){AUDIO, .channels = 65}, "U8 F64LE");
  add_formats(formats, (Format){PLANAR_AUDIO, .channels = 1}, "S16LE");
  add_formats(formats, (Format){TENSOR_SIGNAL, .channels = 1}, tensor);
  add_formats(formats, (Format){TENSOR_PIXELS, .channels = 3}, tensor);
  add_formats(formats, (Format){TENSOR_PIXELS, .channels = 1}, "float32");
  add_formats(formats, (Format){TENSOR_PIXELS, .channels = 2}, "int8 uint32");
  add_formats(formats, (Format){TENSOR_PIXELS, .channels = 4}, "uint16 float64");
  add_formats(formats, (Format){TENSOR_PLANES, .channels = 3}, "uint8 float32");
  add_formats(formats, (Format){TENSOR_PLANES, .channels = 6}, "int16");
  return formats;
}

const GArray *all_formats(void) {
  static GOnce once = G_ONCE_INIT;
  return g_once(&once, list_formats, NULL);
}

gboolean format_is_signal(const Format *format) {
  return format->family >= AUDIO && format->family <= TENSOR_SIGNAL;
}

char *format_describe(const Format *format) {
  static const char *const families[] = {"video",  "bayer",  "audio", "planar-audio",
                                         "vector", "pixels", "planes"};
  return g_strdup_printf("%s-%s-%d%s%s", families[format->family], format->name,
                         format->matrix ? format->matrix : format->channels,
                         format->full_range ? "-full" : "", format->interlaced ? "-interlaced" : "");
}

static GstVideoInfo video_info(const Frame *frame) {
  GstVideoInfo info;
  gst_video_info_set_interlaced_format(
      &info, gst_video_format_from_string(frame->format.name),
      frame->format.interlaced ? GST_VIDEO_INTERLACE_MODE_INTERLEAVED : GST_VIDEO_INTERLACE_MODE_PROGRESSIVE,
      frame->width, frame->height);
  return info;
}

static gboolean has_padding_byte(const Format *format) {
  return format->family == VIDEO && strchr(format->name, 'x');
}

Frame *frame_new(const Format *format, int width, int height) {
  Frame *frame = g_malloc0(sizeof(Frame) + MAX(format->channels, 4) * sizeof(Plane));
  *frame = (Frame){*format, width, height, .n_channels = format->channels, .n_planes = format->channels};
  const char *digits = strpbrk(format->name, "0123456789");
  frame->bits = digits ? (int)g_ascii_strtoll(digits, NULL, 10) : 8;
  GstVideoInfo info = {0};
  if (format->family == VIDEO) {
    info = video_info(frame);
    frame->bits = (int)GST_VIDEO_INFO_COMP_DEPTH(&info, 0);
    frame->n_planes = (int)GST_VIDEO_INFO_N_COMPONENTS(&info) + has_padding_byte(format);
    frame->n_channels = MIN(frame->n_planes, 3);
  } else if (format->family == BAYER) {
    frame->n_planes = 1;
    frame->n_channels = 3;
  } else {
    frame->is_float = g_ascii_tolower(format->name[0]) == 'f';
    frame->is_signed = g_ascii_tolower(format->name[0]) != 'u';
  }
  frame->bytes = (frame->bits + 7) / 8;
  frame->lowest = frame->is_signed ? -pow(2, frame->bits - 1) : 0;
  frame->highest = frame->lowest + pow(2, frame->bits) - 1;
  for (int i = 0; i < frame->n_planes; i++) {
    Plane *plane = &frame->planes[i];
    *plane = (Plane){format->family == VIDEO && i == 3 ? ALPHA : PLAIN, width, height};
    if (format->family == VIDEO && GST_VIDEO_INFO_IS_YUV(&info))
      *plane = (Plane){i ? CHROMA : LUMA, GST_VIDEO_INFO_COMP_WIDTH(&info, i),
                       GST_VIDEO_INFO_COMP_HEIGHT(&info, i)};
    plane->samples = g_new0(double, (gsize)plane->width * plane->height);
  }
  return frame;
}

Frame *frame_copy(const Frame *frame) {
  Frame *copy = frame_new(&frame->format, frame->width, frame->height);
  for (int i = 0; i < frame->n_planes; i++) {
    const Plane *plane = &frame->planes[i];
    memcpy(copy->planes[i].samples, plane->samples, sizeof(double) * plane->width * plane->height);
  }
  return copy;
}

void frame_free(Frame *frame) {
  for (int i = 0; i < frame->n_planes; i++) g_free(frame->planes[i].samples);
  g_free(frame);
}

static double random_sample(const Frame *frame, GRand *random) {
  static const double odd_floats[] = {NAN, INFINITY, -INFINITY, -0.0, 1e-40, 3e38, -3e38, 0.1};
  int kind = g_rand_int_range(random, 0, 16);
  double small = g_rand_double_range(random, frame->is_signed ? -100 : 0, 120);
  if (frame->is_float) {
    double value = kind == 0 ? odd_floats[g_rand_int_range(random, 0, G_N_ELEMENTS(odd_floats))] : small;
    return frame->bits == 32 ? (float)value : value;
  }
  if (kind < 2) return kind ? frame->highest : frame->lowest;
  return floor(kind < 8 ? g_rand_double_range(random, frame->lowest, frame->highest + 1) : small) + 0.0;
}

Frame *frame_new_random(const Format *format, int width, int height, const Frame *like, GRand *random) {
  Frame *frame = frame_new(format, width, height);
  for (int i = 0; i < frame->n_planes; i++) {
    double *samples = frame->planes[i].samples;
    int n_like = like ? like->planes[i].width * like->planes[i].height : 0;
    for (int j = 0; j < frame->planes[i].width * frame->planes[i].height; j++) {
      int kind = g_rand_int_range(random, 0, 4);
      samples[j] = kind < 2 && j < n_like ? like->planes[i].samples[j]
                   : kind < 3 && j > 0    ? samples[j - 1]
                                          : random_sample(frame, random);
    }
  }
  return frame;
}

int frame_channel_at(const Frame *frame, int plane, int x, int y) {
  if (frame->format.family != BAYER) return plane;
  const char *colours = "rgb";
  return (int)(strchr(colours, frame->format.name[y % 2 * 2 + x % 2]) - colours);
}

static const char *colorimetry(const Format *format) {
  switch (format->matrix) {
  case 601: return format->full_range ? ",colorimetry=1:4:0:0" : ",colorimetry=bt601";
  case 709: return format->full_range ? ",colorimetry=1:3:0:0" : ",colorimetry=bt709";
  case 2020: return format->full_range ? ",colorimetry=1:6:0:0" : ",colorimetry=bt2020";
  default: return format->full_range ? ",colorimetry=1:4:0:0" : "";
  }
}

GstCaps *frame_caps(const Frame *frame) {
  const Format *format = &frame->format;
  int width = frame->width, height = frame->height, channels = format->channels;
  g_autoptr(GString) text = g_string_new(NULL);
  if (format->family <= BAYER)
    g_string_printf(text, "video/x-%s,format=%s,width=%d,height=%d,framerate=30/1%s%s",
                    format->family == VIDEO ? "raw" : "bayer", format->name, width, height,
                    colorimetry(format), format->interlaced ? ",interlace-mode=interleaved" : "");
  else if (format->family <= PLANAR_AUDIO)
    g_string_printf(text, "audio/x-raw,format=%s,channels=%d,rate=8000,layout=%sinterleaved", format->name,
                    channels, format->family == AUDIO ? "" : "non-");
  else
    g_string_printf(
        text, "other/tensors,format=static,num_tensors=1,framerate=30/1,types=%s,dimensions=", format->name);
  if (format->family == TENSOR_SIGNAL) g_string_append_printf(text, "%d", width);
  if (format->family == TENSOR_PIXELS)
    g_string_append_printf(text, "(string)%d:%d:%d:1", channels, width, height);
  if (format->family == TENSOR_PLANES)
    g_string_append_printf(text, "(string)%d:%d:%d", width, height, channels);
  return gst_caps_from_string(text->str);
}

typedef struct {
  gsize offset, step, pitch;
} Placement;

static Placement place(const Frame *frame, int plane, gsize *size) {
  gsize bytes = frame->bytes, row = bytes * frame->width;
  *size = row * frame->height * frame->n_planes;
  switch (frame->format.family) {
  case VIDEO: {
    GstVideoInfo info = video_info(frame);
    *size = info.size;
    if (plane == 3 && has_padding_byte(&frame->format))
      return (Placement){frame->format.name[0] == 'x' ? 0 : 3, 4, info.stride[0]};
    if (plane == 2 && g_str_has_prefix(frame->format.name, "P010")) /* GStreamer 1.22 has this offset wrong */
      return (Placement){info.offset[1] + 2, 4, info.stride[1]};
    return (Placement){GST_VIDEO_INFO_COMP_OFFSET(&info, plane), GST_VIDEO_INFO_COMP_PSTRIDE(&info, plane),
                       GST_VIDEO_INFO_COMP_STRIDE(&info, plane)};
  }
  case BAYER: *size = GST_ROUND_UP_4(row) * frame->height; return (Placement){0, bytes, GST_ROUND_UP_4(row)};
  case PLANAR_AUDIO:
  case TENSOR_PLANES: return (Placement){plane * row * frame->height, bytes, row};
  default: return (Placement){plane * bytes, bytes * frame->n_planes, row * frame->n_planes};
  }
}

static void write_sample(const Frame *frame, double sample, guint8 *at) {
  if (frame->is_float) {
    memcpy(at, frame->bits == 32 ? (void *)&(float){(float)sample} : (void *)&sample, frame->bytes);
    return;
  }
  guint64 bits = (guint64)(gint64)sample << (g_str_has_prefix(frame->format.name, "P010") ? 6 : 0);
  gboolean is_big_endian = g_str_has_suffix(frame->format.name, "_BE");
  for (int i = 0; i < frame->bytes; i++) at[is_big_endian ? frame->bytes - 1 - i : i] = bits >> 8 * i;
}

GstBuffer *frame_to_buffer(const Frame *frame) {
  gsize size;
  place(frame, 0, &size);
  guint8 *data = g_malloc0(size);
  for (int i = 0; i < frame->n_planes; i++) {
    const Plane *plane = &frame->planes[i];
    Placement at = place(frame, i, &size);
    /* Interlaced chroma has as many rows in each field, so it may have one more than the picture needs. */
    const gsize rows = plane->height, is_paired = frame->format.interlaced && i &&
                                                  GST_VIDEO_FORMAT_INFO_H_SUB(video_info(frame).finfo, i);
    for (gsize y = 0; y < rows + (is_paired && rows % 2); y++)
      for (gsize x = 0; x < (gsize)plane->width; x++)
        write_sample(frame, plane->samples[(y < rows ? y : MAX(rows, 2) - 2) * plane->width + x],
                     data + at.offset + y * at.pitch + x * at.step);
  }
  GstBuffer *buffer = gst_buffer_new_wrapped(data, size);
  if (frame->format.family == PLANAR_AUDIO) {
    GstAudioInfo info;
    gst_audio_info_set_format(&info, gst_audio_format_from_string(frame->format.name), 8000, frame->n_planes,
                              NULL);
    info.layout = GST_AUDIO_LAYOUT_NON_INTERLEAVED;
    gst_buffer_add_audio_meta(buffer, &info, frame->width, NULL);
  }
  return buffer;
}

static Frame *frame_for_picture(const GstCaps *caps) {
  const GstStructure *structure = gst_caps_get_structure(caps, 0);
  Format format = {gst_structure_has_name(structure, "video/x-raw") ? VIDEO : BAYER,
                   g_intern_string(gst_structure_get_string(structure, "format"))};
  GstVideoInfo info;
  g_assert_true(gst_video_info_from_caps(&info, caps));
  format.interlaced = GST_VIDEO_INFO_IS_INTERLACED(&info);
  if (GST_VIDEO_INFO_IS_YUV(&info)) {
    const GstVideoColorMatrix matrix = info.colorimetry.matrix;
    format.full_range = info.colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255;
    format.matrix = matrix == GST_VIDEO_COLOR_MATRIX_BT601    ? 601
                    : matrix == GST_VIDEO_COLOR_MATRIX_BT709  ? 709
                    : matrix == GST_VIDEO_COLOR_MATRIX_BT2020 ? 2020
                                                              : -1;
  }
  return frame_new(&format, info.width, info.height);
}

static Frame *frame_for_audio(const GstStructure *structure, gsize size) {
  Format format = {
      g_str_equal(gst_structure_get_string(structure, "layout"), "interleaved") ? AUDIO : PLANAR_AUDIO,
      g_intern_string(gst_structure_get_string(structure, "format"))};
  g_assert_true(gst_structure_get_int(structure, "channels", &format.channels));
  g_autoptr(Frame) one = frame_new(&format, 1, 1);
  return frame_new(&format, (int)(size / one->bytes / format.channels), 1);
}

static Frame *frame_for_tensor(const GstStructure *structure) {
  const char *type = g_intern_string(gst_structure_get_string(structure, "types"));
  char *text = (char *)gst_structure_get_string(structure, "dimensions");
  int size[3] = {1, 1, 1};
  gst_structure_get_int(structure, "dimensions", size);
  for (int i = 0; text && *text && i < 3; i++) size[i] = (int)g_ascii_strtoll(text + (i > 0), &text, 10);
  if (size[2] == 1)
    return frame_new(&(Format){size[1] > 1 ? TENSOR_PIXELS : TENSOR_SIGNAL, type, 1}, size[0], size[1]);
  return size[0] <= 4 ? frame_new(&(Format){TENSOR_PIXELS, type, size[0]}, size[1], size[2])
                      : frame_new(&(Format){TENSOR_PLANES, type, size[2]}, size[0], size[1]);
}

static void read_plane(Frame *frame, int index, const GstMapInfo *map) {
  const Plane *plane = &frame->planes[index];
  const gboolean is_big_endian = g_str_has_suffix(frame->format.name, "_BE");
  const int shift = g_str_has_prefix(frame->format.name, "P010") ? 6 : 0;
  gsize size;
  const Placement at = place(frame, index, &size);
  g_assert_cmpuint(map->size, ==, size);
  for (gsize i = 0; i < (gsize)plane->width * plane->height; i++) {
    union {
      guint64 bits;
      float narrow;
      double wide;
    } sample = {0};
    memcpy(&sample, map->data + at.offset + i / plane->width * at.pitch + i % plane->width * at.step,
           frame->bytes);
    const double whole = (double)(is_big_endian ? GUINT16_SWAP_LE_BE(sample.bits) : sample.bits >> shift);
    if (frame->is_float)
      plane->samples[i] = frame->bits == 32 ? sample.narrow : sample.wide;
    else
      plane->samples[i] = frame->is_signed && whole > frame->highest ? whole + 2 * frame->lowest : whole;
  }
}

Frame *frame_from_sample(GstSample *sample) {
  const GstStructure *structure = gst_caps_get_structure(gst_sample_get_caps(sample), 0);
  GstMapInfo map;
  g_assert_true(gst_buffer_map(gst_sample_get_buffer(sample), &map, GST_MAP_READ));
  Frame *frame = gst_structure_has_name(structure, "audio/x-raw") ? frame_for_audio(structure, map.size)
                 : gst_structure_has_name(structure, "other/tensors")
                     ? frame_for_tensor(structure)
                     : frame_for_picture(gst_sample_get_caps(sample));
  for (int i = 0; i < frame->n_planes; i++) read_plane(frame, i, &map);
  gst_buffer_unmap(gst_sample_get_buffer(sample), &map);
  return frame;
}

static gboolean is_nan_at(const Frame *frame, const guint8 *data, gsize byte) {
  if (!frame->is_float) return FALSE;
  union {
    float narrow;
    double wide;
  } sample;
  memcpy(&sample, data + byte - byte % frame->bytes, frame->bytes);
  return frame->bits == 32 ? isnan(sample.narrow) : isnan(sample.wide);
}

char *frame_compare(const Frame *expected, GstBuffer *buffer) {
  g_autoptr(GstBuffer) model = frame_to_buffer(expected);
  GstMapInfo want, got;
  if (!buffer || !gst_buffer_map(buffer, &got, GST_MAP_READ)) return g_strdup("no buffer that can be mapped");
  gst_buffer_map(model, &want, GST_MAP_READ);
  char *difference = NULL;
  if (want.size != got.size) difference = g_strdup_printf("%zu bytes, not %zu", got.size, want.size);
  for (gsize i = 0; !difference && i < want.size; i++)
    if (want.data[i] != got.data[i] &&
        !(is_nan_at(expected, want.data, i) && is_nan_at(expected, got.data, i)))
      difference = g_strdup_printf("byte %zu of %zu is %d, not %d", i, want.size, got.data[i], want.data[i]);
  if (!difference && expected->format.family == PLANAR_AUDIO) {
    const GstAudioMeta *meta = gst_buffer_get_audio_meta(buffer);
    if (!meta || meta->samples != (gsize)expected->width ||
        meta->offsets[expected->n_planes - 1] != want.size - want.size / expected->n_planes)
      difference = g_strdup("a wrong GstAudioMeta");
  }
  gst_buffer_unmap(buffer, &got);
  gst_buffer_unmap(model, &want);
  return difference;
}
