/* What the test's own process holds. */
#pragma once

#include <glib.h>

/* A field of /proc/self/status, such as "VmRSS" (in KiB) or "Threads". */
gint64 process_status(const char *field);

/* A new, empty folder. The caller owns the string. */
char *make_scratch_folder(void);
void remove_scratch_folder(const char *folder);

/* Runs the current test in a new process, asserts that it passed there, and returns TRUE. In that process it
 * returns FALSE. */
gboolean passed_in_own_process(void);
