#include "operations/polygons.h"

#include <gpuflow/report.h>
#include <string.h>

enum { MAX_CORNERS = 256, MAX_TEXT = 1 << 20 };

/* GStreamer may have written it, as a structure: its name comes first, and types stand in brackets. */
#define TYPE "(?:\\(\\w+\\)\\s*+)?"
#define HEAD "^[^=<>,]*+,|^\\s*+(?:zones|ignore|\\w*+;)?\\s*+$|^\\s*+<(?=\\s*+<)|^\\s*+<\\s*+>\\s*+$"
#define ENTRY "\\G\\s*+(?:([^=<>,]*+)=)?\\s*+" TYPE "<([^<>]*+)>\\s*+(?:,|[;>]?\\s*+$)"

static void clear_polygon(gpointer data) {
  GpuflowPolygon *polygon = data;
  g_free(polygon->name);
  g_array_unref(polygon->numbers);
}

static const char *read_numbers(const char *text, GArray *numbers) {
  g_auto(GStrv) parts = g_strsplit(text, ",", 2 * MAX_CORNERS + 1);
  if (g_strv_length(parts) > 2 * MAX_CORNERS) return "has more than the limit of 256 corners";
  for (char **part = parts; *part; part++) {
    char *start = g_strstrip(*part), *end;
    if (*start == '(' && strchr(start, ')')) start = strchr(start, ')') + 1;
    double number = g_ascii_strtod(start, &end);
    if (end == start || *end) return "has something that is not a number";
    if (!(number >= 0 && number <= 1))
      return "has a number outside 0 to 1: they are fractions of the frame, not pixels";
    g_array_append_val(numbers, number);
  }
  return numbers->len < 6 || numbers->len % 2 ? "needs an x and a y for each of three corners or more" : NULL;
}

static const char *check_name(const GArray *polygons) {
  const GpuflowPolygon *all = &g_array_index(polygons, GpuflowPolygon, 0), *last = all + polygons->len - 1;
  if (!last->name) return "needs a name, as in zones,door=<0,0,0.5,0,0.5,1>";
  for (; all < last; all++)
    if (g_str_equal(all->name, last->name)) return "has the name of an earlier one";
  return NULL;
}

GArray *gpuflow_polygons_parse(const char *text, const char *property, gboolean needs_names, GError **error) {
  g_autoptr(GArray) polygons = g_array_new(FALSE, FALSE, sizeof(GpuflowPolygon));
  g_array_set_clear_func(polygons, clear_polygon);
  if (!text || !*text) return g_steal_pointer(&polygons);
  const gint length = (gint)MIN(strlen(text), MAX_TEXT);
  g_autoptr(GRegex) head = g_regex_new(HEAD, G_REGEX_RAW, 0, NULL),
                    entry = g_regex_new(ENTRY, G_REGEX_RAW, 0, NULL);
  g_autoptr(GMatchInfo) start = NULL;
  gint at = 0;
  /* Bare numbers are a mistake, and not a structure's name. */
  if (!g_ascii_isdigit(*text) && g_regex_match_full(head, text, length, 0, 0, &start, NULL))
    g_match_info_fetch_pos(start, 0, NULL, &at);
  for (guint number = 1; text[at]; number++) {
    g_autoptr(GMatchInfo) match = NULL;
    const char *problem = number > GPUFLOW_MAX_ZONES ? "is past the limit of 32" : NULL;
    if (!problem && !g_regex_match_full(entry, text, length, at, 0, &match, NULL))
      problem = "is not written as name=<x,y,x,y,x,y>";
    if (!problem) {
      g_autofree char *name = g_match_info_fetch(match, 1), *numbers = g_match_info_fetch(match, 2);
      GpuflowPolygon polygon = {*g_strstrip(name) ? g_utf8_make_valid(name, -1) : NULL,
                                g_array_new(FALSE, FALSE, sizeof(double))};
      g_array_append_val(polygons, polygon);
      g_match_info_fetch_pos(match, 0, NULL, &at);
      problem = read_numbers(numbers, polygon.numbers);
    }
    if (!problem && needs_names) problem = check_name(polygons);
    if (!problem) continue;
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "Polygon %u of \"%s\" %s", number, property,
                problem);
    return NULL;
  }
  return g_steal_pointer(&polygons);
}
