/* Reads the lines on a gate's control pad, and keeps the events that they tell of. The caller locks. */
#pragma once

#include "timeline.h"

typedef struct {
  char *owner;        /* its element and zone while it is open; NULL once it has ended */
  gint64 start, last; /* running times of its first change, and of the last that is known */
  gint64 hold;
  guint lap;
} GstGpuflowEvent;

typedef struct {
  GstGpuflowTimeline timeline;
  GString *line; /* the start of one whose end is yet to come */
  guint64 n_lines;
  GArray *events;  /* GstGpuflowEvent */
  gint64 position; /* no event that is yet to be told of starts before this */
  gint64 settled;  /* the last buffer whose lines have all been read */
  guint lap;       /* how often time has gone back */
  gboolean has_ended;
} GstGpuflowControl;

/* What the events ask for, with their rolls. Control is taken to have reached `assumed`, if it has not. */
typedef struct {
  GstGpuflowControl *control;
  gint64 pre_roll, post_roll, assumed;
  gint lap; /* only its events count; -1 for all */
} GstGpuflowWishes;

void gst_gpuflow_control_init(GstGpuflowControl *control);
void gst_gpuflow_control_clear(GstGpuflowControl *control);

/* Forgets the events and the position, but not the segment or an end of stream. */
void gst_gpuflow_control_forget(GstGpuflowControl *control);

/* These fail on a malformed line. */
gboolean gst_gpuflow_control_read(GstGpuflowControl *control, GstBuffer *buffer, GError **error);
gboolean gst_gpuflow_control_handle(GstGpuflowControl *control, GstEvent *event, GError **error);

/* Forgets the events that have ended, if that was before `time` or in a lap before `lap`. */
void gst_gpuflow_control_prune(GstGpuflowControl *control, gint64 time, gint lap);

/* The running times, both inclusive, that event `index` is so far known to ask for. FALSE past the last. */
gboolean gst_gpuflow_wishes_get(const GstGpuflowWishes *wishes, guint index, gint64 *from, gint64 *to);

/* Whether any asks for a time from `start` up to, but not including, `end`. */
gboolean gst_gpuflow_wishes_touch(const GstGpuflowWishes *wishes, gint64 start, gint64 end);

/* What is not asked for before this time never will be. */
gint64 gst_gpuflow_wishes_get_horizon(const GstGpuflowWishes *wishes);
