/* gpuevents: writes the reports that come down the stream as lines of JSON, and turns each buffer into a gap.
 */
#include "element.h"
#include "line.h"

typedef struct {
  GstGpuflowElement parent;
  /* These belong to whichever thread pushes. */
  GstFlowReturn flow;    /* of the lines since the last buffer */
  GstClockTime position; /* of the last line or gap, for buffers with no timestamp */
  gboolean has_written, knows_source, is_live;
} GstGpuEvents;

typedef GstGpuflowElementClass GstGpuEventsClass;

G_DEFINE_TYPE(GstGpuEvents, gst_gpuflow_events, gst_gpuflow_element_get_type())

static gboolean source_is_live(GstGpuEvents *self) {
  if (!self->knows_source) self->knows_source = gst_gpuflow_query_is_live(self->parent.sink, &self->is_live);
  return self->knows_source && self->is_live;
}

static GDateTime *find_utc(GstGpuEvents *self, const GstStructure *report) {
  GstClockTime now = gst_element_get_current_running_time(GST_ELEMENT(self)), then = now;
  gst_structure_get_uint64(report, "running-time", &then);
  g_autoptr(GDateTime) present = g_date_time_new_now_utc();
  return g_date_time_add(present, GST_CLOCK_TIME_IS_VALID(now) ? GST_CLOCK_DIFF(now, then) / GST_USECOND : 0);
}

/* Lines are timed even if the samples came in a segment of bytes, where a sink would seek to their offset. */
static GstEvent *begin_segment(GstGpuEvents *self, GstEvent *event) {
  GstSegment segment;
  gst_event_copy_segment(event, &segment);
  if (segment.format != GST_FORMAT_TIME) {
    g_autoptr(GstEvent) original = event;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    gst_event_set_seqnum(event = gst_event_new_segment(&segment), gst_event_get_seqnum(original));
  }
  self->position = segment.start;
  self->has_written = FALSE;
  return event;
}

static gboolean push_event(GstPad *pad, GstEvent *event) {
  GstGpuEvents *self = (GstGpuEvents *)GST_PAD_PARENT(pad);
  const char *element;
  GstClockTime at;
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) event = begin_segment(self, event);
  const GstStructure *report = gst_gpuflow_event_get_report(event, &element, &at);
  if (!report) return gst_pad_push_event(pad, event);
  g_autoptr(GDateTime) utc = source_is_live(self) ? find_utc(self, report) : NULL;
  GstBuffer *line = gst_gpuflow_line_new(report, element, utc);
  gst_event_unref(event);
  if (GST_CLOCK_TIME_IS_VALID(at)) self->position = at;
  GST_BUFFER_PTS(line) = self->position;
  self->flow = gst_pad_push(pad, line);
  self->has_written = GST_CLOCK_TIME_IS_VALID(at);
  return self->flow == GST_FLOW_OK;
}

/* A stop reaches the sink first. A stream that did not hear of it would go on, and hold up the stop of every
 * other. */
static GstFlowReturn flow_of_refused_gap(GstPad *pad) {
  g_autoptr(GstPad) peer = gst_pad_get_peer(pad);
  if (gst_gpuflow_pad_is_flushing(pad) || (peer && gst_gpuflow_pad_is_flushing(peer)))
    return GST_FLOW_FLUSHING;
  return peer ? GST_FLOW_OK : GST_FLOW_NOT_LINKED;
}

static GstFlowReturn push(GstPad *pad, GstBuffer *buffer) {
  GstGpuEvents *self = (GstGpuEvents *)GST_PAD_PARENT(pad);
  GstFlowReturn flow = self->has_written ? self->flow : GST_FLOW_OK;
  if (GST_BUFFER_PTS_IS_VALID(buffer)) self->position = GST_BUFFER_PTS(buffer);
  if (!self->has_written &&
      !gst_pad_push_event(pad, gst_event_new_gap(self->position, GST_BUFFER_DURATION(buffer))))
    flow = flow_of_refused_gap(pad);
  self->has_written = FALSE;
  gst_buffer_unref(buffer);
  return flow;
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange change) {
  GstGpuEvents *self = (GstGpuEvents *)element;
  if (change == GST_STATE_CHANGE_READY_TO_PAUSED) self->knows_source = FALSE;
  return GST_ELEMENT_CLASS(gst_gpuflow_events_parent_class)->change_state(element, change);
}

static void gst_gpuflow_events_class_init(GstGpuEventsClass *klass) {
  klass->parent.change_state = change_state;
  klass->gives_reports = TRUE;
  klass->outlet = (GstGpuflowOutlet){push, push_event};
  gst_gpuflow_element_class_describe(klass, "gpuflow events",
                                     "Gives the reports of the elements before it as lines of JSON");
  gst_element_class_add_static_metadata(&klass->parent, GST_GPUFLOW_METADATA_DETAILS,
                                        "It downloads no samples. It gives `application/x-ndjson`, one "
                                        "buffer for each [report](data.md#reports), and a gap "
                                        "for each buffer that completes none.");
}

static void gst_gpuflow_events_init(GstGpuEvents *self) {}
