#include "samples.h"

GstAudioFormat gst_gpuflow_samples_choose_format(GstAudioFormat format) {
  const GstAudioFormatInfo *info = gst_audio_format_get_info(format);
  if (GST_AUDIO_FORMAT_INFO_IS_FLOAT(info))
    return info->width == 32 ? GST_AUDIO_FORMAT_F32LE : GST_AUDIO_FORMAT_F64LE;
  return gst_audio_format_build_integer(info->width > 8, G_LITTLE_ENDIAN, info->width, info->width);
}

static void interleave(guint8 *to, const guint8 *from, const GstAudioMeta *meta,
                       const GstGpuflowTimeline *timeline, gsize n_frames) {
  const gsize size = timeline->frame_size / timeline->n_channels;
  for (gint channel = 0; channel < timeline->n_channels; channel++) {
    const guint8 *plane = from + (meta && meta->offsets ? meta->offsets[channel] : channel * n_frames * size);
    for (gsize i = 0; i < n_frames; i++)
      memcpy(to + i * timeline->frame_size + channel * size, plane + i * size, size);
  }
}

/* In place, since the width stays. */
static void repack(guint8 *data, gsize count, GstAudioFormat from, GstAudioFormat to) {
  const GstAudioFormatInfo *input = gst_audio_format_get_info(from), *output = gst_audio_format_get_info(to);
  double unpacked[256];
  for (gsize at = 0; at < count; at += G_N_ELEMENTS(unpacked)) {
    gint length = (gint)MIN(count - at, G_N_ELEMENTS(unpacked));
    input->unpack_func(input, GST_AUDIO_PACK_FLAG_TRUNCATE_RANGE, unpacked, data + at * input->width / 8,
                       length);
    output->pack_func(output, GST_AUDIO_PACK_FLAG_NONE, unpacked, data + at * input->width / 8, length);
  }
}

GstBuffer *gst_gpuflow_samples_convert(GstBuffer *buffer, const GstGpuflowTimeline *timeline,
                                       gsize n_frames) {
  GstAudioFormat format = timeline->frame_size ? gst_gpuflow_samples_choose_format(timeline->format) : 0;
  if (!timeline->frame_size || (format == timeline->format && !timeline->is_planar)) return buffer;
  g_autoptr(GstBuffer) input = buffer;
  gsize size = n_frames * timeline->frame_size;
  GstMapInfo map;
  if (gst_buffer_get_size(input) < size || !gst_buffer_map(input, &map, GST_MAP_READ)) return NULL;
  guint8 *data = timeline->is_planar ? g_malloc(size) : g_memdup2(map.data, size);
  if (timeline->is_planar) interleave(data, map.data, gst_buffer_get_audio_meta(input), timeline, n_frames);
  gst_buffer_unmap(input, &map);
  if (format != timeline->format) repack(data, n_frames * timeline->n_channels, timeline->format, format);
  GstBuffer *output = gst_buffer_new_wrapped(data, size);
  gst_buffer_copy_into(output, input, GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  return output;
}
