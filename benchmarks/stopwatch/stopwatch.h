/* The program that does the benchmarks' timing. It answers each line of JSON on its input with another. */
#pragma once

#include <json-glib/json-glib.h>

#include "plugins/caps.h"

/* Each of these fills in `answer`, or fails. */
typedef gboolean Task(JsonObject *request, JsonObject *answer, GError **error);
Task time_pipeline, time_arrays, time_copies, check_steps;

/* Ends the program if the call fails, which takes `&failure`. It is for what no request should bring about.
 */
#define MUST(call)                                                          \
  G_STMT_START {                                                            \
    GError *failure = NULL;                                                 \
    if (!(call)) g_error("%s: %s", #call, failure ? failure->message : ""); \
  }                                                                         \
  G_STMT_END
