/* Control lines are refused with a message, or give sound events; and where buffers cut them changes nothing.
 */
#include "plugins/recording/control.h"

#include "target.h"
#include "tests/support/lsan.h"

static void describe_events(GString *text, const GArray *events) {
  g_autoptr(GHashTable) open = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < events->len; i++) {
    const GstGpuflowEvent *event = &g_array_index(events, GstGpuflowEvent, i);
    g_assert_true(GST_GPUFLOW_DAWN < event->start && event->start <= event->last);
    g_assert_true(event->last < GST_GPUFLOW_NEVER && event->hold >= 0 && event->hold < GST_GPUFLOW_NEVER);
    g_assert_true(!event->owner || g_hash_table_add(open, event->owner));
    g_string_append_printf(text, "%" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %s\n",
                           event->start, event->last, event->hold, event->owner ? event->owner : "ended");
  }
}

/* Returns the events, and then the error if there was one. */
static char *read_in_pieces(const guint8 *data, gsize size, gsize piece, GstClockTime timestamp) {
  GstGpuflowControl control;
  gst_gpuflow_control_init(&control);
  g_autoptr(GError) error = NULL;
  gboolean ok = TRUE;
  for (gsize at = 0; ok && at < size; at += piece) {
    g_autoptr(GstBuffer) buffer = gst_buffer_new_memdup(data + at, MIN(piece, size - at));
    GST_BUFFER_PTS(buffer) = timestamp;
    ok = gst_gpuflow_control_read(&control, buffer, &error);
  }
  g_autoptr(GstEvent) end = gst_event_new_eos();
  ok = ok && gst_gpuflow_control_handle(&control, end, &error);
  g_assert_cmpint(ok, ==, !error);
  if (error) assert_message(error, "Line * on the control pad *");

  GString *text = g_string_new(NULL);
  describe_events(text, control.events);
  gst_gpuflow_control_clear(&control);
  return g_string_free(g_string_append(text, error ? error->message : ""), FALSE);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  g_setenv("GST_REGISTRY_DISABLE", "yes", TRUE);
  gst_init(NULL, NULL);
  return 0;
}

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size) {
  if (!size) return 0;
  const GstClockTime timestamp = data[0] & 1 ? GST_SECOND : GST_CLOCK_TIME_NONE;
  /* JSON-GLib 1.6 leaks a string as it refuses a broken pair of surrogates. */
  const gboolean has_surrogate = memmem(data, size, "\\ud", 3) || memmem(data, size, "\\uD", 3);
  if (has_surrogate) ignore_leaks();
  g_autofree char *whole = read_in_pieces(data + 1, size - 1, size, timestamp),
                  *cut = read_in_pieces(data + 1, size - 1, 1 + data[0] / 2, timestamp);
  if (has_surrogate) watch_leaks();
  g_assert_cmpstr(whole, ==, cut);
  return 0;
}
