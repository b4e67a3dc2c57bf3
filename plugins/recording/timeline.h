/* Places a stream's buffers in running time, whatever timestamps they have or lack. */
#pragma once

#include <gst/audio/audio.h>

#include "../plugin.h"

/* Running times here are signed, since a keyframe may lie before its segment. These two stand for no limit,
 * and leave room to add to them. */
#define GST_GPUFLOW_DAWN (G_MININT64 / 4)
#define GST_GPUFLOW_NEVER (G_MAXINT64 / 4)

/* Time that goes back by more than this has jumped: no codec reorders so far. */
#define GST_GPUFLOW_JUMP (2 * (gint64)GST_SECOND)

typedef struct {
  GstSegment segment; /* always in time */
  gboolean is_raw_video, is_planar;
  gint rate_n, rate_d; /* frames a second, or 0 */
  gint frame_size;     /* of raw audio, as are the next two; otherwise 0 */
  gint n_channels;
  GstAudioFormat format;

  /* Buffers with no timestamp are counted from the last that had one, so that rounding never adds up. */
  GstClockTime anchor, next, first_arrival;
  guint64 n_frames;
  GstClockTime last_timestamp, last_dts;
} GstGpuflowTimeline;

typedef struct {
  GstClockTime timestamp, duration; /* always valid */
  gint64 start, end;                /* in running time */
  guint64 n_samples;                /* of raw audio; otherwise 0 */
} GstGpuflowSpan;

void gst_gpuflow_timeline_init(GstGpuflowTimeline *timeline);
void gst_gpuflow_timeline_set_caps(GstGpuflowTimeline *timeline, const GstCaps *caps);

/* A segment of bytes counts as one of time that starts at 0. */
void gst_gpuflow_timeline_set_segment(GstGpuflowTimeline *timeline, GstEvent *event);

/* Call it once for each buffer, in order. It goes by the PTS, the DTS, the rate or else the arrival. */
GstGpuflowSpan gst_gpuflow_timeline_place(GstGpuflowTimeline *timeline, GstBuffer *buffer);

gint64 gst_gpuflow_running_time(const GstSegment *segment, GstClockTime timestamp);
