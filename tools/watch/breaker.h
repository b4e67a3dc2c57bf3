/* Keeps a sink's failure from the rest of its pipeline, so that a full disk stops a camera's clips but not
 * its events. The sink still posts its error. */
#pragma once

#include <gst/gst.h>

/* `sink` must be linked. It stays stopped until breaker_reset(), so that its bin starts even if it can't. */
void breaker_install(GstElement *sink);

/* Starts the sink afresh, in the middle of the stream too. If it can't start, it posts an error. */
void breaker_reset(GstElement *sink);
