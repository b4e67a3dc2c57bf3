#include "regions.h"

#include <gst/video/video.h>

#ifdef GST_GPUFLOW_HAS_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

static gboolean move_span(guint32 *first, guint32 *count, GpuflowRange from, GpuflowRange to) {
  const guint64 start = MAX(*first, from.first),
                end = MIN((guint64)*first + *count, (guint64)from.first + from.count);
  if (start >= end) return FALSE;
  *first = to.first + (start - from.first) * to.count / from.count;
  *count = to.first + gst_util_uint64_scale_ceil(end - from.first, to.count, from.count) - *first;
  return TRUE;
}

gboolean gst_gpuflow_region_move(GpuflowChangedRegion *region, const GpuflowPlacement *placement) {
  return move_span(&region->x, &region->width, placement->from_x, placement->to_x) &&
         move_span(&region->y, &region->height, placement->from_y, placement->to_y);
}

static void add_object(GstBuffer *buffer, const GstVideoRegionOfInterestMeta *region) {
#ifdef GST_GPUFLOW_HAS_ANALYTICS
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(buffer);
  gst_analytics_relation_meta_add_od_mtd(meta ? meta : gst_buffer_add_analytics_relation_meta(buffer),
                                         region->roi_type, (gint)region->x, (gint)region->y, (gint)region->w,
                                         (gint)region->h, 1, &(GstAnalyticsODMtd){0});
#endif
}

void gst_gpuflow_buffer_add_region(GstBuffer *buffer, const GpuflowChangedRegion *region, gint id) {
  GstVideoRegionOfInterestMeta *meta = gst_buffer_add_video_region_of_interest_meta(
      buffer, "motion", region->x, region->y, region->width, region->height);
  meta->id = id;
  add_object(buffer, meta);
}

typedef struct {
  const GpuflowPlacement *placement;
  gboolean had_objects;
} Move;

static gboolean move_meta(GstBuffer *buffer, GstMeta **meta, gpointer data) {
  Move *move = data;
  const GType api = (*meta)->info->api;
  if (api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE) {
    GstVideoRegionOfInterestMeta *box = (GstVideoRegionOfInterestMeta *)*meta;
    GpuflowChangedRegion region = {box->x, box->y, box->w, box->h};
    if (!gst_gpuflow_region_move(&region, move->placement)) *meta = NULL;
    box->x = region.x, box->y = region.y, box->w = region.width, box->h = region.height;
    return TRUE;
  }
  const gboolean is_objects = g_str_equal(g_type_name(api), "GstAnalyticsRelationMetaAPI");
  move->had_objects |= is_objects;
  if (is_objects || gst_meta_api_type_has_tag(api, g_quark_from_static_string(GST_META_TAG_VIDEO_SIZE_STR)))
    *meta = NULL;
  return TRUE;
}

void gst_gpuflow_buffer_move_regions(GstBuffer *buffer, const GpuflowPlacement *placement) {
  Move move = {placement};
  gst_buffer_foreach_meta(buffer, move_meta, &move);
  gpointer state = NULL;
  for (GstMeta *meta; move.had_objects && (meta = gst_buffer_iterate_meta_filtered(
                                               buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE));)
    add_object(buffer, (GstVideoRegionOfInterestMeta *)meta);
}
