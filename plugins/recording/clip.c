#include "clip.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <stdatomic.h>
#include <unistd.h>

#include "order.h"

/* The timestamp of a clip's time 0. It leaves room for a DTS before that. */
#define ORIGIN ((gint64)(3600 * GST_SECOND))

struct GstGpuflowClip {
  const GstGpuflowContainer *container;
  char *path;
  GstElement *pipeline;
  GstPad *feed, *drain; /* before and after it */
  GstFlowReturn flow;
  guint64 n_bytes;
  GstStructure *report;          /* from the first buffer on */
  gint64 start, end, last_frame; /* in running time */
  GstGpuflowOrder order;
  gboolean has_frames, is_reordered, is_past_keyframe;

  /* The muxer's thread's own, until the pipeline has stopped. */
  int fd, write_error;
  guint64 offset, size;
  GQueue rewrites; /* buffers, each with its offset, that wait until the file's end is safe */
  atomic_bool is_closing;
};

/* Each buffer goes straight to the kernel, so that it outlives the process. */
static void write_buffer(GstGpuflowClip *clip, GstBuffer *buffer, guint64 offset) {
  GstMapInfo map;
  if (!gst_buffer_map(buffer, &map, GST_MAP_READ)) {
    clip->write_error = EIO;
    return;
  }
  for (gsize done = 0; done < map.size && !clip->write_error;) {
    ssize_t count = pwrite(clip->fd, map.data + done, map.size - done, (off_t)(offset + done));
    if (count > 0)
      done += count, clip->size = MAX(clip->size, offset + done);
    else if (count == 0 || errno != EINTR)
      clip->write_error = count ? errno : ENOSPC;
  }
  gst_buffer_unmap(buffer, &map);
}

/* mp4mux ends a file by striking out its first index, and then adding the last. A full disk in between would
 * leave none. */
static GstFlowReturn drain_buffer(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  GstGpuflowClip *clip = gst_pad_get_element_private(pad);
  buffer = gst_buffer_make_writable(buffer);
  GST_BUFFER_OFFSET(buffer) = clip->offset;
  clip->offset += gst_buffer_get_size(buffer);
  if (clip->is_closing && clip->offset <= clip->size)
    g_queue_push_tail(&clip->rewrites, gst_buffer_ref(buffer));
  else
    write_buffer(clip, buffer, GST_BUFFER_OFFSET(buffer));
  gst_buffer_unref(buffer);
  if (!clip->write_error) return GST_FLOW_OK;
  gst_bus_post(GST_ELEMENT_BUS(clip->pipeline), gst_message_new_eos(NULL));
  return GST_FLOW_ERROR;
}

static gboolean drain_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  GstGpuflowClip *clip = gst_pad_get_element_private(pad);
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) {
    const GstSegment *segment;
    gst_event_parse_segment(event, &segment);
    if (segment->format == GST_FORMAT_BYTES) clip->offset = segment->start;
  } else if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) {
    gst_bus_post(GST_ELEMENT_BUS(clip->pipeline), gst_message_new_eos(NULL));
  }
  gst_event_unref(event);
  return TRUE;
}

static gboolean drain_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  if (GST_QUERY_TYPE(query) != GST_QUERY_SEEKING) return gst_pad_query_default(pad, parent, query);
  gst_query_set_seeking(query, GST_FORMAT_BYTES, TRUE, 0, -1);
  return TRUE;
}

static gboolean feed_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY) return gst_pad_query_default(pad, parent, query);
  gst_query_set_latency(query, FALSE, 0, GST_CLOCK_TIME_NONE);
  return TRUE;
}

/* A parser may find no frame at all, and mp4mux can't end a file that it has not begun. */
static GstPadProbeReturn guard_muxer(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  GstGpuflowClip *clip = data;
  clip->has_frames |= GST_IS_BUFFER(info->data);
  if (clip->has_frames) return GST_PAD_PROBE_REMOVE;
  if (GST_EVENT_TYPE(info->data) != GST_EVENT_EOS) return GST_PAD_PROBE_OK;
  gst_bus_post(GST_ELEMENT_BUS(clip->pipeline), gst_message_new_eos(NULL));
  return GST_PAD_PROBE_DROP;
}

static GstBusSyncReply keep_outcome(GstBus *bus, GstMessage *message, gpointer unused) {
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR || GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS)
    return GST_BUS_PASS;
  gst_message_unref(message);
  return GST_BUS_DROP;
}

static GstPad *add_pad(GstGpuflowClip *clip, GstPadDirection direction, GstPadQueryFunction query) {
  GstPad *pad = gst_object_ref_sink(gst_pad_new(NULL, direction));
  gst_pad_set_element_private(pad, clip);
  gst_pad_set_query_function(pad, query);
  gboolean feeds = direction == GST_PAD_SRC;
  if (!feeds) {
    gst_pad_set_chain_function(pad, drain_buffer);
    gst_pad_set_event_function(pad, drain_event);
  }
  g_autoptr(GstPad) peer =
      gst_bin_find_unlinked_pad(GST_BIN(clip->pipeline), feeds ? GST_PAD_SINK : GST_PAD_SRC);
  gst_pad_link_full(feeds ? pad : peer, feeds ? peer : pad, GST_PAD_LINK_CHECK_NOTHING);
  gst_pad_set_active(pad, TRUE);
  return pad;
}

GstGpuflowClip *gst_gpuflow_clip_new(const GstGpuflowContainer *container, GstGpuflowLocation *location,
                                     GstCaps *caps, GError **error) {
  g_autofree char *description = gst_gpuflow_container_describe(container, caps);
  GstElement *pipeline = gst_parse_launch_full(description, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
  if (!pipeline) return NULL;
  GstGpuflowClip *clip = g_new(GstGpuflowClip, 1);
  *clip = (GstGpuflowClip){container, .pipeline = gst_object_ref_sink(pipeline)};
  if ((clip->fd = gst_gpuflow_location_create(location, &clip->path, error)) < 0) {
    gst_object_unref(pipeline);
    g_free(clip);
    return NULL;
  }
  gst_bus_set_sync_handler(GST_ELEMENT_BUS(pipeline), keep_outcome, NULL, NULL);
  g_autoptr(GstElement) entry = gst_bin_get_by_name(GST_BIN(pipeline), "entry");
  gst_pad_add_probe(entry->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                    guard_muxer, clip, NULL);
  clip->feed = add_pad(clip, GST_PAD_SRC, feed_query);
  clip->drain = add_pad(clip, GST_PAD_SINK, drain_query);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);

  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.start = segment.position = ORIGIN;
  gst_pad_push_event(clip->feed, gst_event_new_stream_start("clip"));
  gst_pad_push_event(clip->feed, gst_event_new_caps(caps));
  gst_pad_push_event(clip->feed, gst_event_new_segment(&segment));
  return clip;
}

static void begin(GstGpuflowClip *clip, const GstGpuflowSpan *span, const GstSegment *segment) {
  clip->start = clip->end = clip->last_frame = span->start;
  guint64 stream_time = 0;
  if (gst_segment_to_stream_time_full(segment, GST_FORMAT_TIME, span->timestamp, &stream_time) < 0)
    stream_time = 0;
  // clang-format off
  clip->report = gst_structure_new("gpuclipsink",
      "location", G_TYPE_STRING, clip->path,
      "timestamp", G_TYPE_UINT64, span->timestamp,
      "stream-time", G_TYPE_UINT64, stream_time,
      "running-time", G_TYPE_UINT64, (guint64)MAX(span->start, 0), NULL);
  // clang-format on
}

static void push_ordered(GstGpuflowClip *clip, gboolean is_ending) {
  for (GstBuffer *buffer; (buffer = gst_gpuflow_order_take(&clip->order, is_ending));) {
    if (clip->flow == GST_FLOW_OK)
      clip->flow = gst_pad_push(clip->feed, buffer);
    else
      gst_buffer_unref(buffer);
  }
}

gboolean gst_gpuflow_clip_write(GstGpuflowClip *clip, GstBuffer *buffer, const GstGpuflowSpan *span,
                                const GstSegment *segment) {
  if (!clip->report) begin(clip, span, segment);
  if (span->start < clip->last_frame - GST_GPUFLOW_JUMP) {
    /* A file's time can't go back, so it carries on from where it was. */
    clip->start -= MAX(clip->end, clip->last_frame + (gint64)GST_MSECOND) - span->start;
    clip->end = clip->last_frame = span->start;
  }
  if (span->start < clip->start && !clip->is_past_keyframe && GST_BUFFER_PTS_IS_VALID(buffer) &&
      GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_DELTA_UNIT)) {
    /* In an open GOP these refer to frames from before the clip. */
    gst_buffer_unref(buffer);
    return TRUE;
  }
  gint64 decoded =
      GST_BUFFER_DTS_IS_VALID(buffer) ? gst_gpuflow_running_time(segment, buffer->dts) : span->start;
  clip->is_reordered |= decoded != span->start || span->start < clip->last_frame;
  clip->is_past_keyframe |= span->start > clip->start;
  clip->last_frame = MAX(clip->last_frame, span->start);
  clip->end = MAX(clip->end, span->end);
  clip->n_bytes += gst_buffer_get_size(buffer);

  buffer = gst_buffer_make_writable(buffer);
  buffer->pts = ORIGIN + MAX(span->start - clip->start, 0);
  gboolean keeps_dts = clip->container->needs_dts && GST_BUFFER_DTS_IS_VALID(buffer);
  buffer->dts = keeps_dts ? (GstClockTime)MAX(ORIGIN + decoded - clip->start, 0) : GST_CLOCK_TIME_NONE;
  buffer->duration = span->end > span->start ? (GstClockTime)(span->end - span->start) : GST_CLOCK_TIME_NONE;
  if (clip->container->needs_dts) {
    gst_gpuflow_order_add(&clip->order, buffer);
    push_ordered(clip, FALSE);
  } else {
    clip->flow = gst_pad_push(clip->feed, buffer);
  }
  return clip->flow == GST_FLOW_OK;
}

gboolean gst_gpuflow_clip_has_room(const GstGpuflowClip *clip, gsize size) {
  return clip->n_bytes + size <= clip->container->max_bytes;
}

gboolean gst_gpuflow_clip_ends_with(const GstGpuflowClip *clip, gint64 frame) {
  return clip->last_frame == frame && !clip->is_reordered;
}

/* Returns the first message to tell how the pipeline ended, or NULL if it only refused its input. */
static GstMessage *finish(GstGpuflowClip *clip) {
  push_ordered(clip, TRUE);
  if (clip->end == clip->last_frame) clip->end += (gint64)clip->order.interval;
  clip->is_closing = TRUE;
  gboolean is_ending = clip->flow == GST_FLOW_OK && gst_pad_push_event(clip->feed, gst_event_new_eos());
  GstMessage *outcome =
      gst_bus_timed_pop(GST_ELEMENT_BUS(clip->pipeline), is_ending ? GST_CLOCK_TIME_NONE : 0);
  gst_element_set_state(clip->pipeline, GST_STATE_NULL);
  for (GstBuffer *buffer; (buffer = g_queue_pop_head(&clip->rewrites)); gst_buffer_unref(buffer))
    write_buffer(clip, buffer, GST_BUFFER_OFFSET(buffer));
  if (close(clip->fd) != 0 && !clip->write_error) clip->write_error = errno;
  if (!clip->size || !clip->has_frames) g_unlink(clip->path);
  return outcome;
}

GstStructure *gst_gpuflow_clip_close(GstGpuflowClip *clip, GError **error) {
  g_autoptr(GstMessage) outcome = finish(clip);
  g_autoptr(GstStructure) report = clip->report;
  g_autoptr(GError) cause = NULL;
  if (outcome && GST_MESSAGE_TYPE(outcome) == GST_MESSAGE_ERROR)
    gst_message_parse_error(outcome, &cause, NULL);
  gboolean ok = clip->has_frames && outcome && !cause && !clip->write_error && clip->flow == GST_FLOW_OK;
  if (ok) {
    gst_structure_set(report, "duration", G_TYPE_UINT64, (guint64)(clip->end - clip->start), NULL);
  } else if (clip->write_error) {
    gst_gpuflow_set_write_error(error, clip->path, clip->write_error);
  } else {
    g_autofree char *name = g_filename_display_name(clip->path);
    g_set_error(
        error, GST_STREAM_ERROR, GST_STREAM_ERROR_MUX,
        "Could not put the stream into \"%s\" (%s). Put its parser before the gate, or try another container",
        name,
        cause        ? cause->message
        : clip->flow ? gst_flow_get_name(clip->flow)
                     : "it has no whole frame");
  }
  gst_object_unref(clip->pipeline);
  gst_object_unref(clip->feed);
  gst_object_unref(clip->drain);
  g_free(clip->path);
  g_free(clip);
  return ok ? g_steal_pointer(&report) : NULL;
}
