/* Everything that the program prints. A thread of its own writes it, so that a slow reader or a paused
 * terminal does not stop the recording. Any thread may call these, between output_start() and
 * output_finish(). */
#pragma once

#include <json-glib/json-glib.h>

/* `on_closed` runs in the main context once stdout takes no more. */
void output_start(GSourceFunc on_closed, gpointer data);
/* Writes what is left. FALSE if stdout failed for any reason but its reader leaving. */
gboolean output_finish(void);

/* A line for stdout, with its newline. */
void output_line(const char *line, gsize length);

/* A line of the program's own. output_report() adds the time, prints it and frees it. */
JsonObject *report_new(const char *camera, const char *event);
void output_report(JsonObject *report);

/* A line for stderr. */
void output_complain(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Replaces the status line. Only for when stderr is a terminal. */
void output_status(const char *text);

/* Sends GStreamer's and GLib's logs to stderr through hide_passwords(). */
void output_guard_logs(void);
