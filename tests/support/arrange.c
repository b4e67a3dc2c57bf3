#include "arrange.h"

#include <gst/video/video.h>
#include <string.h>

GstBuffer *rearrange(const Frame *frame, Arrangement how) {
  g_autoptr(GstBuffer) clean = frame_to_buffer(frame);
  g_autoptr(GstCaps) caps = frame_caps(frame);
  GstVideoInfo info;
  GstMapInfo map;
  g_assert_true(gst_video_info_from_caps(&info, caps));
  gst_buffer_map(clean, &map, GST_MAP_READ);
  GstBuffer *buffer = gst_buffer_new();
  gsize offsets[GST_VIDEO_MAX_PLANES] = {0};
  gint pitches[GST_VIDEO_MAX_PLANES] = {0};
  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES(&info); plane++) {
    gint components[GST_VIDEO_MAX_COMPONENTS];
    gst_video_format_info_component(info.finfo, plane, components);
    gint c = info.finfo->format == GST_VIDEO_FORMAT_YUY2 ? 1 : components[0],
         step = info.finfo->pixel_stride[c];
    gsize rows = GST_VIDEO_INFO_COMP_HEIGHT(&info, c),
          row_bytes = (gsize)GST_VIDEO_INFO_COMP_WIDTH(&info, c) * step;
    gsize left = (gsize)(how.left >> info.finfo->w_sub[c]) * step, top = how.top >> info.finfo->h_sub[c];
    gsize pitch = left + row_bytes + how.extra_pitch, size = 3 + (top + rows - 1) * pitch + left + row_bytes;
    guint8 *data = memset(g_malloc(size), 0xa5, size);
    for (gsize y = 0; y < rows; y++)
      memcpy(data + 3 + (top + y) * pitch + left, map.data + info.offset[plane] + y * info.stride[plane],
             row_bytes);
    offsets[plane] = gst_buffer_get_size(buffer) + 3;
    pitches[plane] = (gint)pitch;
    gst_buffer_append_memory(buffer, gst_memory_new_wrapped(0, data, size, 0, size, data, g_free));
  }
  gst_buffer_unmap(clean, &map);
  if (!how.split) gst_buffer_replace_all_memory(buffer, gst_buffer_get_all_memory(buffer));
  gst_buffer_add_video_meta_full(buffer, 0, info.finfo->format, how.left + frame->width,
                                 how.top + frame->height, GST_VIDEO_INFO_N_PLANES(&info), offsets, pitches);
  if (how.left) {
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(buffer);
    crop->x = how.left, crop->y = how.top, crop->width = frame->width, crop->height = frame->height;
  }
  return buffer;
}

void push_from_pool(Rig *rig, GstBufferPool *pool, const GPtrArray *frames) {
  g_assert_true(gst_buffer_pool_set_active(pool, TRUE));
  for (guint i = 0; i < frames->len; i++) {
    g_autoptr(GstBuffer) samples = frame_to_buffer(frames->pdata[i]);
    GstBuffer *buffer;
    GstMapInfo map;
    g_assert_cmpint(gst_buffer_pool_acquire_buffer(pool, &buffer, NULL), ==, GST_FLOW_OK);
    g_assert_true(gst_buffer_map(buffer, &map, GST_MAP_WRITE));
    g_assert_cmpuint(gst_buffer_extract(samples, 0, map.data, map.size), ==, gst_buffer_get_size(samples));
    gst_buffer_unmap(buffer, &map);
    g_assert_cmpint(rig_push_buffer(rig, buffer), ==, GST_FLOW_OK);
  }
  g_assert_true(gst_buffer_pool_set_active(pool, FALSE));
}
