/* A text is refused with a message, or gives all its polygons, within the limits, and in a form that can be
 * written and read again. */
#include <gpuflow/report.h>
#include <string.h>

#include "operations/polygons.h"
#include "target.h"

static char *check_and_write(const GArray *polygons, gboolean needs_names) {
  g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
  GString *text = g_string_new(polygons->len ? "zones" : "");
  g_assert_cmpuint(polygons->len, <=, GPUFLOW_MAX_ZONES);
  for (guint i = 0; i < polygons->len; i++) {
    const GpuflowPolygon *polygon = &g_array_index(polygons, GpuflowPolygon, i);
    const guint count = polygon->numbers->len;
    g_assert_true(count >= 6 && count <= 512 && count % 2 == 0);
    g_assert_true(!polygon->name || g_utf8_validate(polygon->name, -1, NULL));
    g_assert_true(!needs_names || (polygon->name && g_hash_table_add(names, polygon->name)));
    g_string_append_printf(text, ",%s=", polygon->name ? polygon->name : "");
    for (guint j = 0; j < count; j++) {
      double number = g_array_index(polygon->numbers, double, j);
      g_assert_true(number >= 0 && number <= 1);
      g_string_append_printf(text, "%c%.17g", j ? ',' : '<', number);
    }
    g_string_append_c(text, '>');
  }
  return g_string_free(text, FALSE);
}

/* The innermost brackets that have something in them. */
static guint count_lists(const char *text) {
  guint count = 0;
  while ((text = strchr(text, '<'))) {
    text += 1 + strcspn(text + 1, "<>,");
    count += *text == ',';
  }
  return count;
}

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size) {
  if (!size) return 0;
  const gboolean needs_names = data[0] & 1;
  g_autofree char *text = g_strndup((const char *)data + 1, size - 1);
  g_autoptr(GError) error = NULL;
  g_autoptr(GArray) polygons = gpuflow_polygons_parse(text, "zones", needs_names, &error);
  if (!polygons) {
    assert_message(error, "Polygon * of \"zones\" *");
    return 0;
  }
  g_assert_cmpuint(polygons->len, ==, count_lists(text));
  g_autofree char *written = check_and_write(polygons, needs_names);
  g_autoptr(GArray) again = gpuflow_polygons_parse(written, "zones", needs_names, &error);
  g_assert_no_error(error);
  g_autofree char *rewritten = check_and_write(again, needs_names);
  g_assert_cmpstr(written, ==, rewritten);
  return 0;
}
