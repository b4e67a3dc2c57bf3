/* gpuevents: writes the reports that come down the stream as lines of JSON, and turns each buffer into a gap.
 */
#include <json-glib/json-glib.h>
#include <math.h>

#include "element.h"

typedef struct {
  GstGpuflowElement parent;
  /* These belong to whichever thread pushes. */
  GstFlowReturn flow;    /* of the lines since the last buffer */
  GstClockTime position; /* of the last line or gap, for buffers with no timestamp */
  gboolean has_written, knows_source, is_live;
} GstGpuEvents;

typedef GstGpuflowElementClass GstGpuEventsClass;

G_DEFINE_TYPE(GstGpuEvents, gst_gpuflow_events, gst_gpuflow_element_get_type())

/* JSON has no NaN and no infinity, so those are null. */
static void add_number(JsonBuilder *json, double number) {
  if (isfinite(number))
    json_builder_add_double_value(json, number);
  else
    json_builder_add_null_value(json);
}

static void add_value(JsonBuilder *json, const GValue *value);

static void add_fields(JsonBuilder *json, const GstStructure *structure) {
  static const char *const written_first[] = {"timestamp", "stream-time", "running-time", "duration", "event",
                                              "zone",      NULL};
  for (gint i = 0; i < gst_structure_n_fields(structure); i++) {
    const char *field = gst_structure_nth_field_name(structure, i);
    if (!g_strv_contains(written_first, field))
      add_value(json_builder_set_member_name(json, field), gst_structure_get_value(structure, field));
  }
}

static void add_value(JsonBuilder *json, const GValue *value) {
  if (GST_VALUE_HOLDS_ARRAY(value)) {
    json_builder_begin_array(json);
    for (guint i = 0; i < gst_value_array_get_size(value); i++)
      add_value(json, gst_value_array_get_value(value, i));
    json_builder_end_array(json);
  } else if (GST_VALUE_HOLDS_STRUCTURE(value)) {
    add_fields(json_builder_begin_object(json), gst_value_get_structure(value));
    json_builder_end_object(json);
  } else if (G_VALUE_HOLDS_DOUBLE(value)) {
    add_number(json, g_value_get_double(value));
  } else {
    json_builder_add_int_value(
        json, G_VALUE_HOLDS_INT(value) ? g_value_get_int(value) : (gint64)g_value_get_uint64(value));
  }
}

static void add_text(JsonBuilder *json, const char *name, const char *text) {
  g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
  if (valid) json_builder_add_string_value(json_builder_set_member_name(json, name), valid);
}

static GstClockTime get_time(const GstStructure *report, const char *field) {
  GstClockTime time = GST_CLOCK_TIME_NONE;
  gst_structure_get_uint64(report, field, &time);
  return time;
}

static void add_seconds(JsonBuilder *json, const char *name, GstClockTime time) {
  add_number(json_builder_set_member_name(json, name),
             GST_CLOCK_TIME_IS_VALID(time) ? (double)time / GST_SECOND : NAN);
}

static gboolean source_is_live(GstGpuEvents *self) {
  if (!self->knows_source) self->knows_source = gst_gpuflow_query_is_live(self->parent.sink, &self->is_live);
  return self->knows_source && self->is_live;
}

static void add_utc(GstGpuEvents *self, JsonBuilder *json, GstClockTime running_time) {
  GstClockTime now = gst_element_get_current_running_time(GST_ELEMENT(self));
  gint64 age = GST_CLOCK_TIME_IS_VALID(now) ? GST_CLOCK_DIFF(running_time, now) / GST_USECOND : 0;
  g_autoptr(GDateTime) present = g_date_time_new_now_utc(), then = g_date_time_add(present, -age);
  g_autofree char *text = g_date_time_format(then, "%FT%T.%fZ");
  json_builder_add_string_value(json_builder_set_member_name(json, "utc"), text);
}

static GstBuffer *new_line(GstGpuEvents *self, const GstStructure *report, const char *element) {
  g_autoptr(JsonBuilder) json = json_builder_begin_object(json_builder_new());
  add_text(json, "element", element);
  add_text(json, "event", gst_structure_get_string(report, "event"));
  add_text(json, "zone", gst_structure_get_string(report, "zone"));
  add_seconds(json, "time", get_time(report, "stream-time"));
  if (source_is_live(self)) add_utc(self, json, get_time(report, "running-time"));
  if (gst_structure_has_field(report, "duration"))
    add_seconds(json, "duration", get_time(report, "duration"));
  add_fields(json, report);
  g_autoptr(JsonNode) root = json_builder_get_root(json_builder_end_object(json));
  g_autofree char *text = json_to_string(root, FALSE);
  char *line = g_strconcat(text, "\n", NULL);
  return gst_buffer_new_wrapped(line, strlen(line));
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
  GstBuffer *line = new_line(self, report, element);
  gst_event_unref(event);
  if (GST_CLOCK_TIME_IS_VALID(at)) self->position = at;
  GST_BUFFER_PTS(line) = self->position;
  self->flow = gst_pad_push(pad, line);
  self->has_written = GST_CLOCK_TIME_IS_VALID(at);
  return self->flow == GST_FLOW_OK;
}

static GstFlowReturn push(GstPad *pad, GstBuffer *buffer) {
  GstGpuEvents *self = (GstGpuEvents *)GST_PAD_PARENT(pad);
  GstFlowReturn flow = self->has_written ? self->flow : GST_FLOW_OK;
  if (GST_BUFFER_PTS_IS_VALID(buffer)) self->position = GST_BUFFER_PTS(buffer);
  if (!self->has_written &&
      !gst_pad_push_event(pad, gst_event_new_gap(self->position, GST_BUFFER_DURATION(buffer))))
    flow = GST_PAD_IS_FLUSHING(pad) ? GST_FLOW_FLUSHING
           : gst_pad_is_linked(pad) ? GST_FLOW_OK
                                    : GST_FLOW_NOT_LINKED;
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
