/* What a gate holds until control has said whether it is wanted. The caller locks. */
#pragma once

#include "control.h"

typedef struct {
  GstMiniObject *object; /* a buffer or a serialized event; the rest is for a buffer */
  GstGpuflowSpan span;
  gboolean is_key, is_raw_video;
  gboolean passes; /* set as it leaves */

  /* For the judge. */
  gsize size;
  guint lap;
  gboolean is_doomed;
  gint rate, frame_size; /* of raw audio */
  double speed;
  guint64 n_taken; /* samples that have left */
} GstGpuflowItem;

typedef struct {
  GstGpuflowTimeline timeline;
  GQueue items;
  guint64 size;  /* in bytes */
  guint n_ends;  /* of stream, among the items */
  gint64 newest; /* the running time of the last buffer to come */
  guint lap;     /* how often time has gone back */
  gboolean is_open;
  gint64 latest_passed;         /* the highest running time to pass since the last keyframe */
  gint64 lost_from, lost_until; /* what was dropped before control had passed it */
} GstGpuflowBacklog;

void gst_gpuflow_backlog_init(GstGpuflowBacklog *backlog);
void gst_gpuflow_backlog_clear(GstGpuflowBacklog *backlog);

/* Keeps only what outlasts a flush, such as caps. */
void gst_gpuflow_backlog_flush(GstGpuflowBacklog *backlog);

/* Takes `buffer`, and returns it or a copy that can be held for long without starving a pool. It needs no
 * lock. NULL if there is no memory for the copy. */
GstBuffer *gst_gpuflow_buffer_to_keep(GstBuffer *buffer);

/* These take the buffer or the event. */
gboolean gst_gpuflow_backlog_add_buffer(GstGpuflowBacklog *backlog, GstBuffer *buffer, GError **error);
void gst_gpuflow_backlog_add_event(GstGpuflowBacklog *backlog, GstEvent *event);

/* The oldest item, which the backlog keeps, or NULL. */
const GstGpuflowItem *gst_gpuflow_backlog_peek(GstGpuflowBacklog *backlog);

void gst_gpuflow_backlog_remove_oldest(GstGpuflowBacklog *backlog);
