#include "output.h"

#include <errno.h>
#include <glib-unix.h>
#include <gst/gst.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "address.h"

enum { MAX_BACKLOG = 10000 }; /* lines */

typedef struct {
  enum { LINE, COMPLAINT, STATUS } kind;
  char *text;
} Item;

static struct {
  GThreadPool *writer;
  GSourceFunc on_closed;
  gpointer data;
  /* These belong to the writer. */
  char *status;
  int failure; /* stdout's errno */
} output;

static void write_line(const char *line) {
  if (output.failure || (fputs(line, stdout) != EOF && fflush(stdout) == 0)) return;
  output.failure = errno;
  g_idle_add(output.on_closed, output.data);
}

static void write_item(gpointer data, gpointer unused) {
  g_autofree Item *item = data;
  g_autofree char *text = item->text;
  if (output.status) (void)fputs("\r\033[K", stderr);
  if (item->kind == LINE) write_line(text);
  if (item->kind == COMPLAINT) (void)fprintf(stderr, "gpuflow-watch: %s\n", text);
  if (item->kind == STATUS) {
    g_free(output.status);
    output.status = g_steal_pointer(&text);
  }
  if (output.status) (void)fputs(output.status, stderr);
}

static void push(int kind, char *text) {
  g_thread_pool_push(output.writer, g_memdup2(&(Item){kind, text}, sizeof(Item)), NULL);
}

void output_line(const char *line, gsize length) {
  while (g_thread_pool_unprocessed(output.writer) > MAX_BACKLOG) g_usleep(10 * G_TIME_SPAN_MILLISECOND);
  push(LINE, g_strndup(line, length));
}

JsonObject *report_new(const char *camera, const char *event) {
  JsonObject *report = json_object_new();
  json_object_set_string_member(report, "element", camera);
  json_object_set_string_member(report, "event", event);
  return report;
}

void output_report(JsonObject *report) {
  g_autoptr(GDateTime) now = g_date_time_new_now_utc();
  g_autofree char *utc = g_date_time_format(now, "%FT%T.%fZ");
  json_object_set_string_member(report, "utc", utc);
  g_autoptr(JsonNode) root = json_node_new(JSON_NODE_OBJECT);
  json_node_take_object(root, report);
  g_autofree char *text = json_to_string(root, FALSE), *line = g_strconcat(text, "\n", NULL);
  output_line(line, strlen(line));
}

void output_complain(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  push(COMPLAINT, g_strdup_vprintf(format, arguments));
  va_end(arguments);
}

/* A line that wraps can't be erased, and a control character in a name would drive the terminal. */
void output_status(const char *text) {
  if (g_thread_pool_unprocessed(output.writer)) return;
  struct winsize size = {0};
  int room = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
  GString *line = g_string_new(NULL);
  for (; *text; text = g_utf8_next_char(text)) {
    gunichar c = g_utf8_get_char(text);
    if ((room -= 1 + g_unichar_iswide(c)) <= 0) break;
    g_string_append_unichar(line, g_unichar_iscntrl(c) ? ' ' : c);
  }
  push(STATUS, g_string_free(line, FALSE));
}

static gboolean on_reader_gone(int fd, GIOCondition condition, gpointer unused) {
  output.on_closed(output.data);
  return G_SOURCE_REMOVE;
}

void output_start(GSourceFunc on_closed, gpointer data) {
  output.on_closed = on_closed;
  output.data = data;
  output.writer = g_thread_pool_new(write_item, NULL, 1, TRUE, NULL);
  /* The next write, which would tell too, may be hours away. */
  g_unix_fd_add(STDOUT_FILENO, G_IO_ERR | G_IO_HUP, on_reader_gone, NULL);
}

gboolean output_finish(void) {
  push(STATUS, NULL);
  g_thread_pool_free(g_steal_pointer(&output.writer), FALSE, TRUE);
  if (!output.failure || output.failure == EPIPE) return TRUE;
  g_printerr("gpuflow-watch: Can't write the events to stdout: %s\n", g_strerror(output.failure));
  return FALSE;
}

static void log_gstreamer(GstDebugCategory *category, GstDebugLevel level, const char *file,
                          const char *function, int line, GObject *object, GstDebugMessage *message,
                          gpointer unused) {
  if (level >= GST_LEVEL_MEMDUMP) return; /* a password in hexadecimal can't be found */
  g_autofree char *text = gst_debug_log_get_line(category, level, file, function, line, object, message),
                  *hidden = hide_passwords(text);
  (void)fputs(hidden, stderr);
}

static void log_glib(const char *domain, GLogLevelFlags level, const char *message, gpointer unused) {
  g_autofree char *hidden = hide_passwords(message);
  g_log_default_handler(domain, level, hidden, NULL);
}

void output_guard_logs(void) {
  gst_debug_remove_log_function(gst_debug_log_default);
  gst_debug_add_log_function(log_gstreamer, NULL, NULL);
  g_log_set_default_handler(log_glib, NULL);
}
