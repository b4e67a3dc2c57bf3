#include "marks.h"

#define MARK "gpugate"
#define NOTICE "gpugate-closed"

GstEvent *gst_gpuflow_mark_new(gboolean opens) {
  return gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM,
                              gst_structure_new(MARK, "open", G_TYPE_BOOLEAN, opens, NULL));
}

gboolean gst_gpuflow_event_is_mark(GstEvent *event) { return gst_event_has_name(event, MARK); }

GstEvent *gst_gpuflow_notice_new(gint64 last_frame) {
  return gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM_OOB,
                              gst_structure_new(NOTICE, "last-frame", G_TYPE_INT64, last_frame, NULL));
}

gboolean gst_gpuflow_event_parse_notice(GstEvent *event, gint64 *last_frame) {
  return gst_event_has_name(event, NOTICE) &&
         gst_structure_get_int64(gst_event_get_structure(event), "last-frame", last_frame);
}
