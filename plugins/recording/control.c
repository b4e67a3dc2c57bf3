#include "control.h"

#include <json-glib/json-glib.h>
#include <math.h>

/* gpustats writes long lines for many channels. These only keep a wrong stream from taking all the memory,
 * or the parser's stack. */
#define MAX_LINE (64 << 20)
#define MAX_DEPTH 256
#define MAX_SECONDS 1e9
#define BLANKS " \t\r"

static void clear_event(gpointer event) { g_free(((GstGpuflowEvent *)event)->owner); }

void gst_gpuflow_control_init(GstGpuflowControl *control) {
  *control = (GstGpuflowControl){.line = g_string_new(NULL)};
  control->events = g_array_new(FALSE, FALSE, sizeof(GstGpuflowEvent));
  g_array_set_clear_func(control->events, clear_event);
  gst_gpuflow_timeline_init(&control->timeline);
  gst_gpuflow_control_forget(control);
}

void gst_gpuflow_control_clear(GstGpuflowControl *control) {
  g_string_free(control->line, TRUE);
  g_array_unref(control->events);
}

void gst_gpuflow_control_forget(GstGpuflowControl *control) {
  g_array_set_size(control->events, 0);
  control->position = control->settled = GST_GPUFLOW_DAWN;
  control->lap = 0;
}

static GstGpuflowEvent *event_at(const GstGpuflowControl *control, guint index) {
  return &g_array_index(control->events, GstGpuflowEvent, index);
}

/* An event that is still open at `settled` has changed within `hold` of it. */
static gint64 last_change(const GstGpuflowEvent *event, gint64 settled) {
  return event->owner ? MAX(event->last, settled - event->hold) : event->last;
}

/* Time has gone back to `time`. An open event carries on as a new one. */
static void begin_lap(GstGpuflowControl *control, gint64 time) {
  control->lap++;
  for (guint i = control->events->len; i--;) {
    GstGpuflowEvent *event = event_at(control, i);
    if (!event->owner) continue;
    GstGpuflowEvent rest = {g_steal_pointer(&event->owner), time, time, event->hold, control->lap};
    event->last = control->position;
    g_array_append_val(control->events, rest);
  }
}

static void advance(GstGpuflowControl *control, GstClockTime timestamp, gboolean is_complete) {
  if (!GST_CLOCK_TIME_IS_VALID(timestamp)) return;
  gint64 time = gst_gpuflow_running_time(&control->timeline.segment, timestamp);
  if (time < control->position - GST_GPUFLOW_JUMP) begin_lap(control, time);
  if (is_complete || time != control->position)
    control->settled = is_complete ? time : MIN(time, control->position);
  control->position = time;
}

G_GNUC_PRINTF(3, 4)
static gboolean refuse(const GstGpuflowControl *control, GError **error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *cause = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_autofree char *start = g_utf8_make_valid(control->line->str, (gssize)MIN(control->line->len, 80));
  g_set_error(error, GST_STREAM_ERROR, GST_STREAM_ERROR_DECODE,
              "Line %" G_GUINT64_FORMAT
              " on the control pad %s: '%s'. Feed it from gpuevents, or with lines "
              "such as {\"event\":\"start\",\"time\":1.5}",
              control->n_lines + 1, cause, g_strchomp(start));
  return FALSE;
}

/* Leaves `seconds` alone if the member is missing or null. */
static gboolean get_seconds(JsonObject *object, const char *name, double *seconds) {
  JsonNode *node = json_object_get_member(object, name);
  if (!node || JSON_NODE_HOLDS_NULL(node)) return TRUE;
  GType type = json_node_get_value_type(node);
  if (type != G_TYPE_DOUBLE && type != G_TYPE_INT64) return FALSE;
  *seconds = json_node_get_double(node);
  return fabs(*seconds) <= MAX_SECONDS * 4;
}

static gint64 to_running_time(const GstSegment *segment, double stream_time) {
  double elapsed =
      (stream_time * GST_SECOND - (double)segment->time) / (segment->applied_rate * segment->rate);
  return gst_gpuflow_running_time(segment, segment->start) +
         llround(CLAMP(elapsed, -MAX_SECONDS * GST_SECOND, MAX_SECONDS * GST_SECOND));
}

static char *name_owner(JsonObject *object) {
  JsonNode *element = json_object_get_member(object, "element"),
           *zone = json_object_get_member(object, "zone");
  g_autofree char *first = element ? json_to_string(element, FALSE) : g_strdup("");
  g_autofree char *second = zone ? json_to_string(zone, FALSE) : NULL;
  return g_strjoin(",", first, second, NULL);
}

static gboolean read_report(GstGpuflowControl *control, JsonObject *object, gboolean is_timed,
                            GError **error) {
  JsonNode *node = json_object_get_member(object, "event");
  const char *kind = node && JSON_NODE_HOLDS_VALUE(node) ? json_node_get_string(node) : NULL;
  gboolean starts = g_strcmp0(kind, "start") == 0;
  if (!starts && g_strcmp0(kind, "end") != 0) return TRUE;

  const GstSegment *segment = &control->timeline.segment;
  double seconds = NAN, hold = 0;
  if (!get_seconds(object, "time", &seconds))
    return refuse(control, error, "has a time that is not in seconds");
  if (!get_seconds(object, "hold", &hold) || hold < 0)
    return refuse(control, error, "has a hold that is not in seconds");
  if (isnan(seconds) && !is_timed) return refuse(control, error, "has neither a time nor a timestamp");
  gint64 time = isnan(seconds) ? control->position : to_running_time(segment, seconds);
  if (!is_timed) control->position = MAX(control->position, time);

  g_autofree char *owner = name_owner(object);
  for (guint i = control->events->len; i--;) {
    GstGpuflowEvent *event = event_at(control, i);
    if (g_strcmp0(event->owner, owner) != 0) continue;
    if (starts) return TRUE;
    event->last = MAX(time, event->start);
    g_clear_pointer(&event->owner, g_free);
    return TRUE;
  }
  GstGpuflowEvent event = {NULL, time, time,
                           llround(MIN(hold / fabs(segment->rate), MAX_SECONDS) * GST_SECOND)};
  if (!starts) return TRUE;
  event.owner = g_steal_pointer(&owner);
  event.lap = control->lap;
  g_array_append_val(control->events, event);
  return TRUE;
}

/* JSON-GLib takes several values in a row, and leaks all but the last. It also takes comments and single
 * quotes, which would hide brackets from this count. */
static gboolean is_one_shallow_object(const GString *line) {
  gsize i = strspn(line->str, BLANKS);
  if (line->str[i++] != '{') return FALSE;
  gboolean in_string = FALSE;
  for (gint depth = 1; depth; i++) {
    if (i >= line->len || depth > MAX_DEPTH) return FALSE;
    char letter = line->str[i];
    if (!in_string && strchr("'/#\\", letter)) return FALSE;
    if (letter == '\\') i++;
    if (letter == '"') in_string = !in_string;
    if (!in_string) depth += (letter == '[' || letter == '{') - (letter == ']' || letter == '}');
  }
  return i + strspn(line->str + i, BLANKS) == line->len;
}

static gboolean read_line(GstGpuflowControl *control, gboolean is_timed, GError **error) {
  GString *line = control->line;
  gboolean ok = TRUE;
  if (g_str_has_prefix(line->str, "\xef\xbb\xbf"))
    g_string_erase(line, 0, 3); /* the mark that some editors put first */
  if (strspn(line->str, BLANKS) < line->len) {
    g_autoptr(JsonParser) parser = json_parser_new_immutable();
    gboolean is_json =
        is_one_shallow_object(line) && json_parser_load_from_data(parser, line->str, (gssize)line->len, NULL);
    JsonNode *root = is_json ? json_parser_get_root(parser) : NULL;
    ok = root && JSON_NODE_HOLDS_OBJECT(root)
             ? read_report(control, json_node_get_object(root), is_timed, error)
             : refuse(control, error, "is not a JSON object");
  }
  g_string_truncate(line, 0);
  control->n_lines++;
  return ok;
}

gboolean gst_gpuflow_control_read(GstGpuflowControl *control, GstBuffer *buffer, GError **error) {
  GstMapInfo map;
  if (!gst_buffer_map(buffer, &map, GST_MAP_READ)) return refuse(control, error, "can't be read");
  advance(control, GST_BUFFER_PTS(buffer), FALSE);
  gboolean ok = TRUE;
  for (gsize at = 0; ok && at < map.size;) {
    const guint8 *newline = memchr(map.data + at, '\n', map.size - at);
    gsize length = newline ? (gsize)(newline - map.data) - at : map.size - at;
    g_string_append_len(control->line, (const char *)map.data + at, (gssize)length);
    at += length + 1;
    if (control->line->len > MAX_LINE)
      ok = refuse(control, error, "is longer than %d MiB", MAX_LINE >> 20);
    else if (newline)
      ok = read_line(control, GST_BUFFER_PTS_IS_VALID(buffer), error);
  }
  gst_buffer_unmap(buffer, &map);
  return ok;
}

gboolean gst_gpuflow_control_handle(GstGpuflowControl *control, GstEvent *event, GError **error) {
  GstClockTime timestamp;
  switch (GST_EVENT_TYPE(event)) {
  case GST_EVENT_STREAM_START: control->has_ended = FALSE; break;
  case GST_EVENT_SEGMENT: gst_gpuflow_timeline_set_segment(&control->timeline, event); break;
  case GST_EVENT_GAP:
    /* Its duration is left out: that of a camera's frame may reach past the next frame. */
    gst_event_parse_gap(event, &timestamp, NULL);
    advance(control, timestamp, TRUE);
    break;
  case GST_EVENT_FLUSH_STOP:
    gst_gpuflow_control_clear(control);
    gst_gpuflow_control_init(control);
    break;
  case GST_EVENT_EOS: control->has_ended = TRUE; return read_line(control, FALSE, error);
  default: break;
  }
  return TRUE;
}

void gst_gpuflow_control_prune(GstGpuflowControl *control, gint64 time, gint lap) {
  for (guint i = control->events->len; i--;) {
    const GstGpuflowEvent *event = event_at(control, i);
    gboolean is_past = lap < 0 || (gint)event->lap == lap ? event->last < time : (gint)event->lap < lap;
    if (is_past && !event->owner) g_array_remove_index(control->events, i);
  }
}

gboolean gst_gpuflow_wishes_get(const GstGpuflowWishes *wishes, guint index, gint64 *from, gint64 *to) {
  const GstGpuflowControl *control = wishes->control;
  if (index >= control->events->len) return FALSE;
  gint64 settled = control->has_ended ? GST_GPUFLOW_NEVER : MAX(control->settled, wishes->assumed);
  *from = event_at(control, index)->start - wishes->pre_roll;
  *to = last_change(event_at(control, index), settled) + wishes->post_roll;
  if (wishes->lap >= 0 && (gint)event_at(control, index)->lap != wishes->lap) *from = *to = GST_GPUFLOW_NEVER;
  return TRUE;
}

gboolean gst_gpuflow_wishes_touch(const GstGpuflowWishes *wishes, gint64 start, gint64 end) {
  gint64 from, to;
  for (guint i = 0; gst_gpuflow_wishes_get(wishes, i, &from, &to); i++)
    if (from < end && to >= start) return TRUE;
  return FALSE;
}

gint64 gst_gpuflow_wishes_get_horizon(const GstGpuflowWishes *wishes) {
  const GstGpuflowControl *control = wishes->control;
  if (control->has_ended) return GST_GPUFLOW_NEVER;
  gint64 horizon = MAX(control->position, wishes->assumed) - wishes->pre_roll, from, to;
  for (guint i = 0; gst_gpuflow_wishes_get(wishes, i, &from, &to); i++)
    if (event_at(control, i)->owner) horizon = MIN(horizon, to);
  return horizon;
}
