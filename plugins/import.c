#include "import.h"

#include <gst/video/video.h>

#include "bridge.h"
#include "memory.h"

/* The buffer itself is held, and not just its memory, or its pool would hand that out again. */
typedef struct {
  GstBuffer *buffer;
  guint n_maps;
  GstMapInfo maps[];
} Mapping;

/* Where a plane lies in a buffer. */
typedef struct {
  gsize offset, pitch, span;
} Extent;

static void unmap(gpointer data) {
  Mapping *mapping = data;
  for (guint i = 0; i < mapping->n_maps; i++)
    if (mapping->maps[i].memory) gst_buffer_unmap(mapping->buffer, &mapping->maps[i]);
  gst_buffer_unref(mapping->buffer);
  g_free(mapping);
}

static gboolean has_rows_of_channels(const GpuflowLayout *layout) {
  return layout->format.kind == GPUFLOW_SIGNAL && layout->format.weave == GPUFLOW_WEAVE_STACKED;
}

/* Padding is ignored, but further frames would be lost. */
static gboolean check_one_frame(GstBuffer *buffer, gsize size, gsize frame_size, GError **error) {
  enum { MOST_PADDING = 1024 }; /* of a smaller frame */
  if (size < frame_size + MAX(frame_size, MOST_PADDING) || gst_buffer_get_video_meta(buffer)) return TRUE;
  const gboolean is_from_file = buffer->offset_end - buffer->offset == size;
  if (size % frame_size && !is_from_file) return TRUE;
  g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
              "A buffer of %" G_GSIZE_FORMAT " bytes holds several frames of %" G_GSIZE_FORMAT
              ". From a file, rawvideoparse or filesrc's blocksize gives one at a time",
              size, frame_size);
  return FALSE;
}

gboolean gst_gpuflow_buffer_get_layout(GstBuffer *buffer, const GstGpuflowInfo *info, GpuflowLayout *layout,
                                       GError **error) {
  *layout = info->layout;
  gsize size = gst_buffer_get_size(buffer);
  if (!info->is_audio) return check_one_frame(buffer, size, info->size, error);
  const GstAudioMeta *meta = gst_buffer_get_audio_meta(buffer);
  layout->width = meta ? meta->samples : size / info->size;
  if (meta ? layout->width > 0 : size % info->size == 0) return gst_gpuflow_check_size(size, error);
  g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
              "A buffer of %" G_GSIZE_FORMAT " bytes ends in the middle of a frame of %" G_GSIZE_FORMAT
              " bytes, and would need %" G_GSIZE_FORMAT
              ": rawaudioparse cuts a byte stream into whole frames",
              size, info->size, (layout->width + 1) * info->size);
  return FALSE;
}

/* The caps describe the picture after the crop. Any other crop is a hint for the sink, and is passed on. */
static const GstVideoCropMeta *get_crop(GstBuffer *buffer, const GpuflowLayout *layout) {
  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta(buffer);
  return crop && crop->width == layout->width && crop->height == layout->height ? crop : NULL;
}

static gboolean refuse(GError **error, const char *message) {
  g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, message);
  return FALSE;
}

static gboolean follow_video_meta(GstBuffer *buffer, const GstVideoMeta *meta, const GpuflowLayout *layout,
                                  const GpuflowGeometry *geometry, Extent *extents, GError **error) {
  const GstVideoCropMeta *crop = get_crop(buffer, layout);
  guint64 x = crop ? crop->x : 0, y = crop ? crop->y : 0;
  if (meta->n_planes < geometry->n_planes || x + layout->width > meta->width ||
      y + layout->height > meta->height) {
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
                "A frame of %ux%u in %u planes can't hold the %" G_GUINT64_FORMAT "x%u at %" G_GUINT64_FORMAT
                ",%" G_GUINT64_FORMAT " in %u planes that its caps describe",
                meta->width, meta->height, meta->n_planes, layout->width, layout->height, x, y,
                geometry->n_planes);
    return FALSE;
  }
  for (guint i = 0; i < layout->format.n_components; i++) {
    const GpuflowComponent *component = &layout->format.components[i];
    const GpuflowPlane *plane = &geometry->planes[component->plane];
    gint pitch = meta->stride[component->plane];
    if (pitch < 0 || ((gsize)pitch < plane->row_bytes && plane->rows > 1)) {
      g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
                  "A stride of %d bytes is less than a row of %" G_GSIZE_FORMAT, pitch, plane->row_bytes);
      return FALSE;
    }
    if (component->plane == 0 && component->x_shift && x % 2)
      return refuse(error, "A crop of packed 4:2:2 must start at an even column");
    gsize offset = meta->offset[component->plane];
    extents[component->plane] = (Extent){MIN(offset, G_MAXSIZE / 4) + (y >> component->y_shift) * pitch +
                                             (x >> component->x_shift) * component->step,
                                         pitch, gpuflow_plane_span(plane, pitch)};
  }
  return TRUE;
}

/* Whether the channels lie at even steps, as rows of one plane must. */
static gboolean follow_audio_meta(const GstAudioMeta *meta, const GpuflowPlane *plane, Extent *extent) {
  gsize pitch = meta->offsets[1] - meta->offsets[0];
  for (gsize i = 1; i < plane->rows; i++)
    if (meta->offsets[i] < meta->offsets[i - 1] || meta->offsets[i] - meta->offsets[i - 1] != pitch)
      return FALSE;
  *extent = (Extent){meta->offsets[0], pitch, gpuflow_plane_span(plane, pitch)};
  return TRUE;
}

static gboolean refuse_short(GstBuffer *buffer, gsize needed, GError **error) {
  g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
              "A buffer of %" G_GSIZE_FORMAT " bytes is too short: its format needs %" G_GSIZE_FORMAT
              ". From a file, rawvideoparse or filesrc's blocksize gives whole frames",
              gst_buffer_get_size(buffer), needed);
  return FALSE;
}

static GpuflowArray *copy_channels(GstBuffer *buffer, const GstAudioMeta *meta, const GpuflowLayout *layout,
                                   const GpuflowPlane *plane, GpuflowChain *chain, GError **error) {
  g_autoptr(GpuflowBlock) block = gpuflow_block_new(chain, plane->size, error);
  if (!block) return NULL;
  guint8 *data = gpuflow_block_get_data(block);
  for (gsize i = 0; i < plane->rows; i++) {
    if (gst_buffer_extract(buffer, meta->offsets[i], data + i * plane->pitch, plane->row_bytes) ==
        plane->row_bytes)
      continue;
    refuse_short(buffer, meta->offsets[i] + plane->row_bytes, error);
    return NULL;
  }
  GpuflowView view = gpuflow_view_of_block(layout, block);
  return gpuflow_array_wrap(chain, layout, &view,
                            &(GpuflowLoan){(GDestroyNotify)gpuflow_block_unref, g_steal_pointer(&block)},
                            error);
}

/* Maps only the memories that each plane lies in, so that planes in memories of their own are not merged. */
static gboolean map_planes(Mapping *mapping, const Extent *extents, guint n_planes, GpuflowChain *chain,
                           GpuflowView *view, GError **error) {
  gsize needed = 0;
  for (guint i = 0; i < n_planes; i++) needed = MAX(needed, extents[i].offset + extents[i].span);
  if (needed > gst_buffer_get_size(mapping->buffer)) return refuse_short(mapping->buffer, needed, error);
  const GstMapFlags on_device =
      gst_buffer_n_memory(mapping->buffer) == 1
          ? gst_gpuflow_bridge_reach(gst_buffer_peek_memory(mapping->buffer, 0), chain)
          : 0;
  view->place = on_device ? GPUFLOW_PLACE_DEVICE : GPUFLOW_PLACE_PINNED;
  for (guint i = 0; i < n_planes; i++) {
    guint first, count;
    gsize skip;
    GstMapInfo *map = &mapping->maps[i];
    if (!gst_buffer_find_memory(mapping->buffer, extents[i].offset, extents[i].span, &first, &count, &skip) ||
        !gst_buffer_map_range(mapping->buffer, first, (gint)count, map, GST_MAP_READ | on_device))
      return refuse(error, "A buffer's memory could not be mapped for reading");
    mapping->n_maps++;
    view->data[i] = map->data + skip;
    view->pitch[i] = extents[i].pitch;
    if (!on_device && gst_gpuflow_memory_get_place(map->memory) != GPUFLOW_PLACE_PINNED)
      view->place = GPUFLOW_PLACE_HOST;
    /* A memory can be mapped only 255 times at once, and imagefreeze sends the same one for ever. */
    if (map->memory == gst_buffer_peek_memory(mapping->buffer, first) &&
        (on_device || gst_gpuflow_memory_stays_put(map->memory))) {
      GstMapInfo done = *map;
      gst_buffer_unmap(mapping->buffer, &done);
      map->memory = NULL;
    }
  }
  return TRUE;
}

GpuflowArray *gst_gpuflow_buffer_wrap(GstBuffer *buffer, const GpuflowLayout *layout, GpuflowChain *chain,
                                      gboolean is_scarce, GError **error) {
  GpuflowGeometry geometry;
  gpuflow_layout_measure(layout, &geometry);
  Extent extents[GPUFLOW_MAX_COMPONENTS] = {0};
  for (guint i = 0; i < geometry.n_planes; i++)
    extents[i] = (Extent){geometry.planes[i].offset, geometry.planes[i].pitch, geometry.planes[i].size};

  const GstVideoMeta *video = layout->format.padded ? gst_buffer_get_video_meta(buffer) : NULL;
  const GstAudioMeta *audio = has_rows_of_channels(layout) ? gst_buffer_get_audio_meta(buffer) : NULL;
  if (video && !follow_video_meta(buffer, video, layout, &geometry, extents, error)) return NULL;
  if (audio && (!audio->offsets || audio->info.channels != (gint)layout->channels)) {
    refuse(error, "A buffer's GstAudioMeta does not have the channels or the layout of its caps");
    return NULL;
  }
  if (audio && !follow_audio_meta(audio, geometry.planes, extents))
    return copy_channels(buffer, audio, layout, geometry.planes, chain, error);

  Mapping *mapping = g_malloc(sizeof(Mapping) + geometry.n_planes * sizeof(GstMapInfo));
  *mapping = (Mapping){gst_buffer_ref(buffer), 0};
  GpuflowView view = {0};
  GpuflowLoan loan = {unmap, mapping, is_scarce};
  if (!map_planes(mapping, extents, geometry.n_planes, chain, &view, error)) {
    unmap(mapping);
    return NULL;
  }
  for (guint i = 0; i < geometry.n_planes; i++)
    loan.ends_early |= view.data[i] + geometry.planes[i].size > mapping->maps[i].data + mapping->maps[i].size;
  return gpuflow_array_wrap(chain, layout, &view, &loan, error);
}

gboolean gst_gpuflow_buffer_is_packed(GstBuffer *buffer, const GpuflowLayout *layout) {
  const GstVideoMeta *video = layout->format.padded ? gst_buffer_get_video_meta(buffer) : NULL;
  const GstAudioMeta *audio = has_rows_of_channels(layout) ? gst_buffer_get_audio_meta(buffer) : NULL;
  if (!video && !audio) return TRUE;
  GpuflowGeometry geometry;
  gpuflow_layout_measure(layout, &geometry);
  Extent extents[GPUFLOW_MAX_COMPONENTS] = {0};
  if (video ? !follow_video_meta(buffer, video, layout, &geometry, extents, NULL)
            : !audio->offsets || audio->info.channels != (gint)layout->channels ||
                  !follow_audio_meta(audio, geometry.planes, extents))
    return FALSE;
  for (guint i = 0; i < geometry.n_planes; i++)
    if (extents[i].offset != geometry.planes[i].offset || extents[i].pitch != geometry.planes[i].pitch)
      return FALSE;
  return TRUE;
}

static gboolean describes_memory(const GstMeta *meta) {
  GType api = meta->info->api;
  return api == GST_AUDIO_META_API_TYPE || gst_meta_api_type_has_tag(api, _gst_meta_tag_memory) ||
         gst_meta_api_type_has_tag(api, g_quark_from_static_string(GST_META_TAG_MEMORY_REFERENCE_STR));
}

void gst_gpuflow_buffer_copy_metadata(GstBuffer *to, GstBuffer *from, const GpuflowLayout *layout) {
  gst_buffer_copy_into(to, from, GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  gpointer state = NULL;
  for (GstMeta *meta; (meta = gst_buffer_iterate_meta(from, &state));) {
    if (!meta->info->transform_func || describes_memory(meta) ||
        (layout && (gconstpointer)meta == get_crop(from, layout)))
      continue;
    meta->info->transform_func(to, meta, from, _gst_meta_transform_copy,
                               &(GstMetaTransformCopy){FALSE, 0, -1});
  }
}

void gst_gpuflow_buffer_describe(GstBuffer *buffer, gboolean is_planar_audio, const GpuflowLayout *layout) {
  GstAudioMeta *old = gst_buffer_get_audio_meta(buffer);
  const GstAudioFormat format =
      is_planar_audio ? gst_gpuflow_audio_format(layout->format.type) : GST_AUDIO_FORMAT_UNKNOWN;
  if (old && GST_AUDIO_INFO_FORMAT(&old->info) == format && old->samples == layout->width &&
      old->info.channels == (gint)layout->channels && old->info.rate == (gint)layout->rate)
    return;
  if (old) gst_buffer_remove_meta(buffer, &old->meta);
  if (!is_planar_audio || !layout->width) return;
  GstAudioInfo audio;
  gst_audio_info_set_format(&audio, format, (gint)layout->rate, (gint)layout->channels, NULL);
  audio.layout = GST_AUDIO_LAYOUT_NON_INTERLEAVED;
  gst_buffer_add_audio_meta(buffer, &audio, layout->width, NULL);
}
