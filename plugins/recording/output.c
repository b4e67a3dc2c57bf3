#include "output.h"

#include <gst/video/video.h>

#include "marks.h"

#define MAX_HELD_GAPS 1000

void gst_gpuflow_output_reset(GstGpuflowOutput *output) {
  gst_clear_event(&output->old_gap);
  *output = (GstGpuflowOutput){output->pad, output->headers, GST_CLOCK_TIME_NONE};
}

void gst_gpuflow_output_nudge(GstGpuflowOutput *output) {
  if (GST_CLOCK_TIME_IS_VALID(output->position))
    gst_pad_push_event(output->pad, gst_event_new_gap(output->position, 0));
}

/* An encoder keeps every event until its next frame, so a quiet night would fill the memory with gaps. */
static gboolean gaps_pile_up(GstGpuflowOutput *output) {
  if (output->n_gaps < MAX_HELD_GAPS) return FALSE;
  if (!gst_event_is_writable(output->old_gap)) return TRUE;
  gst_clear_event(&output->old_gap);
  output->n_gaps = 0;
  return FALSE;
}

static void send_gap(GstGpuflowOutput *output, const GstGpuflowSpan *span) {
  GstClockTime end = span->timestamp + span->duration;
  if (!GST_CLOCK_TIME_IS_VALID(output->position) || end <= output->position || gaps_pile_up(output)) return;
  GstClockTime start = output->has_begun ? output->position : MAX(output->position, span->timestamp);
  GstEvent *gap = gst_event_new_gap(start, end - start);
  if (!output->n_gaps++) output->old_gap = gst_event_ref(gap);
  output->position = end;
  output->has_begun = TRUE;
  gst_pad_push_event(output->pad, gap);
}

static void close_opening(GstGpuflowOutput *output) {
  if (!output->is_open) return;
  output->is_open = FALSE;
  /* A parser gives up the frame that it holds at the first gap, and the mark at the second. */
  gst_gpuflow_output_nudge(output);
  gst_pad_push_event(output->pad, gst_gpuflow_mark_new(FALSE));
  gst_gpuflow_output_nudge(output);
  if (output->is_raw_video) gst_pad_push_event(output->pad, gst_gpuflow_notice_new(output->last_frame));
}

static GstBuffer *begin_opening(GstGpuflowOutput *output, const GstGpuflowItem *item, GstBuffer *buffer) {
  output->is_open = output->has_begun = TRUE;
  output->keyframe = item->span.start;
  gst_pad_push_event(output->pad, gst_gpuflow_mark_new(TRUE));
  if (item->is_raw_video)
    gst_pad_push_event(
        output->pad, gst_video_event_new_downstream_force_key_unit(item->span.timestamp, GST_CLOCK_TIME_NONE,
                                                                   GST_CLOCK_TIME_NONE, TRUE, 0));
  buffer = gst_buffer_make_writable(buffer);
  GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
  GST_BUFFER_FLAG_UNSET(buffer, GST_BUFFER_FLAG_DELTA_UNIT); /* it may be only the start of its keyframe */
  return buffer;
}

static void send_event(GstGpuflowOutput *output, GstEvent *event) {
  GstCaps *caps;
  const GstSegment *segment;
  switch (GST_EVENT_TYPE(event)) {
  case GST_EVENT_CAPS:
    gst_event_parse_caps(event, &caps);
    gst_gpuflow_headers_set_caps(&output->headers, caps);
    break;
  case GST_EVENT_SEGMENT:
    gst_event_parse_segment(event, &segment);
    output->position = segment->start;
    output->has_begun = FALSE;
    break;
  case GST_EVENT_EOS:
    close_opening(output);
    output->position = GST_CLOCK_TIME_NONE;
    break;
  default: break;
  }
  gst_pad_push_event(output->pad, event);
}

GstFlowReturn gst_gpuflow_output_send(GstGpuflowOutput *output, const GstGpuflowItem *item) {
  if (GST_IS_EVENT(item->object)) {
    send_event(output, GST_EVENT(item->object));
    return GST_FLOW_OK;
  }
  GstBuffer *buffer =
      gst_gpuflow_headers_pass(&output->headers, GST_BUFFER(item->object), item->passes && !output->is_open);
  if (!item->passes) {
    gst_buffer_unref(buffer);
    close_opening(output);
    send_gap(output, &item->span);
    return gst_pad_is_linked(output->pad) ? GST_FLOW_OK : GST_FLOW_NOT_LINKED;
  }
  if (!output->is_open) {
    buffer = begin_opening(output, item, buffer);
  } else if (!item->is_key && item->span.start < output->keyframe && GST_BUFFER_PTS_IS_VALID(buffer)) {
    /* In an open GOP these refer to frames from before the opening. */
    gst_buffer_unref(buffer);
    return GST_FLOW_OK;
  } else if (item->span.start > output->keyframe) {
    output->keyframe = GST_GPUFLOW_DAWN;
  }
  output->is_raw_video = item->is_raw_video;
  output->last_frame = item->span.start;
  if (GST_CLOCK_TIME_IS_VALID(output->position))
    output->position = MAX(output->position, item->span.timestamp + item->span.duration);
  return gst_pad_push(output->pad, buffer);
}
