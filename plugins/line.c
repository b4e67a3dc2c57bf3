/* json-glib escapes the texts. It does not write the rest, because it gives every number 17
 * digits: 35.920000000000002. */
#include "line.h"

#include <json-glib/json-glib.h>
#include <math.h>

/* JSON has no NaN and no infinity, so those are null. */
static void add_number(GString *line, double number) {
  static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
  char text[G_ASCII_DTOSTR_BUF_SIZE] = "null";
  for (guint i = 0; isfinite(number) && i < G_N_ELEMENTS(formats); i++)
    if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, formats[i], number), NULL) == number) break;
  g_string_append(line, text);
  if (!strpbrk(text, ".en")) g_string_append(line, ".0");
}

/* `name` is one of gpuflow's own, and needs no escapes. */
static GString *add_name(GString *line, const char *name) {
  g_string_append(line, line->str[line->len - 1] == '{' ? "\"" : ",\"");
  g_string_append(line, name);
  return g_string_append(line, "\":");
}

static void add_text(GString *line, const char *name, const char *text) {
  if (!text) return;
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  g_autoptr(JsonNode) node = json_node_init_string(json_node_alloc(), valid);
  g_autofree char *quoted = json_to_string(node, FALSE);
  g_string_append(add_name(line, name), quoted);
}

static void add_seconds(GString *line, const char *name, const GstStructure *report, const char *field) {
  GstClockTime time;
  if (gst_structure_get_uint64(report, field, &time))
    add_number(add_name(line, name), GST_CLOCK_TIME_IS_VALID(time) ? (double)time / GST_SECOND : NAN);
}

static void add_value(GString *line, const GValue *value);

/* Ends the object, with the fields that gst_gpuflow_line_new() has not put first. */
static void add_fields(GString *line, const GstStructure *structure) {
  static const char *const written[] = {"timestamp", "stream-time", "running-time", "duration", "event",
                                        "zone",      NULL};
  for (gint i = 0; i < gst_structure_n_fields(structure); i++) {
    const char *field = gst_structure_nth_field_name(structure, i);
    if (!g_strv_contains(written, field))
      add_value(add_name(line, field), gst_structure_get_value(structure, field));
  }
  g_string_append_c(line, '}');
}

static void add_value(GString *line, const GValue *value) {
  if (G_VALUE_TYPE(value) == GST_TYPE_ARRAY) {
    g_string_append_c(line, '[');
    for (guint i = 0; i < gst_value_array_get_size(value); i++)
      add_value(g_string_append(line, i ? "," : ""), gst_value_array_get_value(value, i));
    g_string_append_c(line, ']');
  } else if (G_VALUE_TYPE(value) == GST_TYPE_STRUCTURE) {
    add_fields(g_string_append_c(line, '{'), gst_value_get_structure(value));
  } else if (G_VALUE_TYPE(value) == G_TYPE_DOUBLE) {
    add_number(line, g_value_get_double(value));
  } else {
    g_string_append_printf(
        line, "%" G_GUINT64_FORMAT,
        G_VALUE_HOLDS_INT(value) ? (guint64)g_value_get_int(value) : g_value_get_uint64(value));
  }
}

GstBuffer *gst_gpuflow_line_new(const GstStructure *report, const char *element, GDateTime *utc) {
  GString *line = g_string_append_c(g_string_sized_new(255), '{');
  g_autofree char *date = utc ? g_date_time_format(utc, "%FT%T.%fZ") : NULL;
  add_text(line, "element", element);
  add_text(line, "event", gst_structure_get_string(report, "event"));
  add_text(line, "zone", gst_structure_get_string(report, "zone"));
  add_seconds(line, "time", report, "stream-time");
  add_text(line, "utc", date);
  add_seconds(line, "duration", report, "duration");
  add_fields(line, report);
  const gsize size = g_string_append_c(line, '\n')->len;
  return gst_buffer_new_wrapped(g_string_free(line, FALSE), size);
}
