/* The events by which a gate tells a clip sink where each opening begins and ends. */
#pragma once

#include "../plugin.h"

/* Serialized: it comes before an opening's first buffer, or after its last. */
GstEvent *gst_gpuflow_mark_new(gboolean opens);
gboolean gst_gpuflow_event_is_mark(GstEvent *event);

/* An encoder keeps a closing mark until its next frame, which may be hours away. A notice is not serialized,
 * and so gets past it: it names the running time of the opening's last frame. */
GstEvent *gst_gpuflow_notice_new(gint64 last_frame);
gboolean gst_gpuflow_event_parse_notice(GstEvent *event, gint64 *last_frame);
