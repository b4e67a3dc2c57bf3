#include "backlog.h"

/* About what an item costs beside its data, so that events and tiny buffers are bounded too. */
#define OVERHEAD 512

typedef GstGpuflowItem Item;

void gst_gpuflow_backlog_init(GstGpuflowBacklog *backlog) {
  *backlog = (GstGpuflowBacklog){.newest = GST_GPUFLOW_DAWN};
  gst_gpuflow_timeline_init(&backlog->timeline);
}

static void free_item(gpointer item) {
  gst_mini_object_unref(((Item *)item)->object);
  g_free(item);
}

void gst_gpuflow_backlog_clear(GstGpuflowBacklog *backlog) {
  g_queue_clear_full(&backlog->items, free_item);
  gst_gpuflow_backlog_init(backlog);
}

static void append(GstGpuflowBacklog *backlog, const Item *item) {
  g_queue_push_tail(&backlog->items, g_memdup2(item, sizeof *item));
  backlog->size += item->size;
}

static gboolean outlasts_flush(GstMiniObject *object) {
  if (!GST_IS_EVENT(object) || !GST_EVENT_IS_STICKY(object)) return FALSE;
  GstEventType type = GST_EVENT_TYPE(object);
  return type != GST_EVENT_SEGMENT && type != GST_EVENT_EOS && type != GST_EVENT_STREAM_GROUP_DONE;
}

void gst_gpuflow_backlog_flush(GstGpuflowBacklog *backlog) {
  GQueue items = backlog->items;
  *backlog = (GstGpuflowBacklog){backlog->timeline, .newest = GST_GPUFLOW_DAWN};
  for (GList *link = items.head; link; link = link->next) {
    Item *item = link->data;
    if (outlasts_flush(item->object))
      append(backlog, &(Item){gst_mini_object_ref(item->object), .size = OVERHEAD});
  }
  g_queue_clear_full(&items, free_item);
}

static gboolean is_scarce(GstBuffer *buffer) {
  if (gst_buffer_get_parent_buffer_meta(buffer)) return TRUE;
  if (!buffer->pool) {
    /* gpuflow's arrays may wrap a pool's buffer. Copying one costs nothing unless it does. */
    GstMemory *memory = gst_buffer_n_memory(buffer) ? gst_buffer_peek_memory(buffer, 0) : NULL;
    return memory && memory->allocator && g_str_has_prefix(memory->allocator->mem_type, "Gpuflow");
  }
  g_autoptr(GstStructure) config = gst_buffer_pool_get_config(buffer->pool);
  guint max_buffers = 0;
  gst_buffer_pool_config_get_params(config, NULL, NULL, NULL, &max_buffers);
  return max_buffers != 0;
}

GstBuffer *gst_gpuflow_buffer_to_keep(GstBuffer *buffer) {
  if (!is_scarce(buffer)) return buffer;
  GstBuffer *copy = gst_buffer_copy_deep(buffer);
  gst_buffer_unref(buffer);
  for (GstMeta *parent; copy && (parent = gst_buffer_get_meta(copy, GST_PARENT_BUFFER_META_API_TYPE));)
    if (!gst_buffer_remove_meta(copy, parent)) break;
  return copy;
}

/* A keyframe may come as several buffers with one timestamp, its headers first. The first stands for all. */
static void join_keyframe(GstGpuflowBacklog *backlog, Item *item) {
  Item *first = item;
  for (GList *link = backlog->items.tail; link && item->is_key; link = link->prev) {
    Item *earlier = link->data;
    if (!GST_IS_BUFFER(earlier->object)) continue;
    if (earlier->span.start != item->span.start || earlier->is_doomed) break;
    first = earlier;
    if (first->is_key) break;
  }
  if (first != item) first->is_key = TRUE, item->is_key = FALSE;
}

/* Planes can only be cut through their meta. */
static GstBuffer *describe_planes(GstBuffer *buffer, const GstGpuflowTimeline *timeline) {
  gsize n_samples = gst_buffer_get_size(buffer) / timeline->frame_size;
  if (!n_samples || gst_buffer_get_audio_meta(buffer)) return buffer;
  GstAudioInfo info;
  gst_audio_info_set_format(&info, timeline->format, timeline->rate_n, timeline->n_channels, NULL);
  info.layout = GST_AUDIO_LAYOUT_NON_INTERLEAVED;
  gst_buffer_add_audio_meta(buffer = gst_buffer_make_writable(buffer), &info, n_samples, NULL);
  return buffer;
}

gboolean gst_gpuflow_backlog_add_buffer(GstGpuflowBacklog *backlog, GstBuffer *buffer, GError **error) {
  GstGpuflowTimeline *timeline = &backlog->timeline;
  gsize size = gst_buffer_get_size(buffer);
  if (timeline->frame_size && size % timeline->frame_size && !gst_buffer_get_audio_meta(buffer)) {
    g_set_error(error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
                "A buffer of %" G_GSIZE_FORMAT
                " bytes ends in the middle of a frame of %d. Put rawaudioparse "
                "before the gate",
                size, timeline->frame_size);
    gst_buffer_unref(buffer);
    return FALSE;
  }
  Item item = {.span = gst_gpuflow_timeline_place(timeline, buffer),
               .is_raw_video = timeline->is_raw_video,
               .size = size + OVERHEAD,
               .rate = timeline->rate_n,
               .frame_size = timeline->frame_size,
               .speed = timeline->segment.rate};
  gboolean is_raw = item.is_raw_video || item.frame_size;
  item.is_key = is_raw || !GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_DELTA_UNIT);
  if (!is_raw) join_keyframe(backlog, &item);
  if (item.frame_size && timeline->is_planar) buffer = describe_planes(buffer, timeline);
  /* Downstream can't count for itself, once some buffers are left out. */
  if (!GST_BUFFER_PTS_IS_VALID(buffer) && !GST_BUFFER_DTS_IS_VALID(buffer)) {
    buffer = gst_buffer_make_writable(buffer);
    *(is_raw ? &buffer->pts : &buffer->dts) = item.span.timestamp;
    if (item.span.duration) buffer->duration = item.span.duration;
  }
  item.object = GST_MINI_OBJECT(buffer);
  item.lap = backlog->lap += item.span.start < backlog->newest - GST_GPUFLOW_JUMP;
  backlog->newest = item.span.start;
  append(backlog, &item);
  return TRUE;
}

void gst_gpuflow_backlog_add_event(GstGpuflowBacklog *backlog, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
    GstCaps *caps;
    gst_event_parse_caps(event, &caps);
    gst_gpuflow_timeline_set_caps(&backlog->timeline, caps);
  } else if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) {
    /* Gaps need a segment of time. */
    g_autoptr(GstEvent) original = event;
    gst_gpuflow_timeline_set_segment(&backlog->timeline, original);
    gst_event_set_seqnum(event = gst_event_new_segment(&backlog->timeline.segment),
                         gst_event_get_seqnum(original));
  }
  Item item = {GST_MINI_OBJECT(event), .size = OVERHEAD};
  backlog->n_ends += GST_EVENT_TYPE(event) == GST_EVENT_EOS;
  append(backlog, &item);
}

const GstGpuflowItem *gst_gpuflow_backlog_peek(GstGpuflowBacklog *backlog) {
  return g_queue_peek_head(&backlog->items);
}

void gst_gpuflow_backlog_remove_oldest(GstGpuflowBacklog *backlog) {
  Item *item = g_queue_pop_head(&backlog->items);
  backlog->size -= item->size;
  free_item(item);
}
