/* Counts buffers from any thread, and finds their rate once it is steady. There is one, for the process. */
#pragma once

#include "stopwatch.h"

void meter_start(guint n_streams);
void meter_count_sent(gsize size);

/* Once for each stream, when its first result is there. */
void meter_count_started(void);

/* `sent_at` is from gst_util_get_timestamp(). */
void meter_add_latency(GstClockTime sent_at);

/* Ends the measurement with a copy of `error`, unless it has one. */
void meter_fail(const GError *error);

/* After the request's `delay`, watches spans of its `seconds`, until one is hardly faster than the one
 * before, and describes that one. */
gboolean meter_read(JsonObject *request, JsonObject *answer, GError **error);
