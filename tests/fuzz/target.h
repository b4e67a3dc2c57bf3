/* What libFuzzer calls. tools/fuzz builds the targets and runs them. */
#pragma once

#include <glib.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const guint8 *data, gsize size);

static inline void assert_message(const GError *error, const char *pattern) {
  g_assert_true(g_utf8_validate(error->message, -1, NULL));
  if (!g_pattern_match_simple(pattern, error->message)) g_assert_cmpstr(error->message, ==, pattern);
}
