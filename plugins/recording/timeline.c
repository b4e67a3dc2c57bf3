#include "timeline.h"

void gst_gpuflow_timeline_init(GstGpuflowTimeline *timeline) {
  *timeline = (GstGpuflowTimeline){.first_arrival = GST_CLOCK_TIME_NONE, .last_dts = GST_CLOCK_TIME_NONE};
  gst_segment_init(&timeline->segment, GST_FORMAT_TIME);
}

/* GstAudioInfo would refuse many channels with no mask. */
static void set_audio(GstGpuflowTimeline *timeline, const GstStructure *audio) {
  const char *name = gst_structure_get_string(audio, "format");
  if (!name || !gst_structure_get_int(audio, "channels", &timeline->n_channels)) return;
  timeline->format = gst_audio_format_from_string(name);
  timeline->frame_size =
      gst_audio_format_get_info(timeline->format)->width / 8 * CLAMP(timeline->n_channels, 0, G_MAXUINT16);
}

void gst_gpuflow_timeline_set_caps(GstGpuflowTimeline *timeline, const GstCaps *caps) {
  const GstStructure *structure = gst_caps_get_structure(caps, 0);
  timeline->is_raw_video = gst_structure_has_name(structure, "video/x-raw");
  timeline->is_planar = g_strcmp0(gst_structure_get_string(structure, "layout"), "non-interleaved") == 0;
  timeline->rate_n = timeline->frame_size = 0;
  timeline->rate_d = 1;
  if (!gst_structure_has_name(structure, "audio/x-raw"))
    gst_structure_get_fraction(structure, "framerate", &timeline->rate_n, &timeline->rate_d);
  else if (gst_structure_get_int(structure, "rate", &timeline->rate_n) && timeline->rate_n > 0)
    set_audio(timeline, structure);
  timeline->anchor = timeline->next;
  timeline->n_frames = 0;
}

void gst_gpuflow_timeline_set_segment(GstGpuflowTimeline *timeline, GstEvent *event) {
  gst_event_copy_segment(event, &timeline->segment);
  if (timeline->segment.format != GST_FORMAT_TIME) gst_segment_init(&timeline->segment, GST_FORMAT_TIME);
  timeline->anchor = timeline->next = timeline->segment.start;
  timeline->first_arrival = timeline->last_dts = GST_CLOCK_TIME_NONE;
  timeline->n_frames = 0;
}

gint64 gst_gpuflow_running_time(const GstSegment *segment, GstClockTime timestamp) {
  guint64 time = 0;
  gint sign = gst_segment_to_running_time_full(segment, GST_FORMAT_TIME, timestamp, &time);
  return sign * (gint64)MIN(time, GST_GPUFLOW_NEVER / 2);
}

static GstClockTime time_of_arrival(GstGpuflowTimeline *timeline) {
  GstClockTime now = gst_util_get_timestamp();
  if (!GST_CLOCK_TIME_IS_VALID(timeline->first_arrival)) timeline->first_arrival = now;
  return timeline->anchor + now - timeline->first_arrival;
}

GstGpuflowSpan gst_gpuflow_timeline_place(GstGpuflowTimeline *timeline, GstBuffer *buffer) {
  GstGpuflowSpan span = {GST_BUFFER_PTS_IS_VALID(buffer) ? buffer->pts : buffer->dts};
  /* Of a frame that comes in parts, only the first may have the PTS. */
  if (!GST_BUFFER_PTS_IS_VALID(buffer) && GST_BUFFER_DTS_IS_VALID(buffer) &&
      buffer->dts == timeline->last_dts)
    span.timestamp = timeline->last_timestamp;
  timeline->last_dts = buffer->dts;
  if (timeline->frame_size) {
    const GstAudioMeta *meta = gst_buffer_get_audio_meta(buffer);
    span.n_samples = meta ? meta->samples : gst_buffer_get_size(buffer) / timeline->frame_size;
  }
  gboolean has_duration = !timeline->frame_size && GST_BUFFER_DURATION_IS_VALID(buffer);
  if (GST_CLOCK_TIME_IS_VALID(span.timestamp)) {
    timeline->anchor = span.timestamp;
    timeline->first_arrival = GST_CLOCK_TIME_NONE;
    timeline->n_frames = 0;
  } else {
    span.timestamp = has_duration || timeline->rate_n > 0 ? timeline->next : time_of_arrival(timeline);
  }

  timeline->next = timeline->last_timestamp = span.timestamp;
  if (has_duration) {
    timeline->anchor = timeline->next += buffer->duration;
    timeline->n_frames = 0;
  } else if (timeline->rate_n > 0) {
    timeline->n_frames += timeline->frame_size ? span.n_samples : 1;
    timeline->next =
        timeline->anchor +
        gst_util_uint64_scale(timeline->n_frames, timeline->rate_d * GST_SECOND, timeline->rate_n);
  }
  span.duration = timeline->next - span.timestamp;
  span.start = gst_gpuflow_running_time(&timeline->segment, span.timestamp);
  span.end = gst_gpuflow_running_time(&timeline->segment, timeline->next);
  return span;
}
