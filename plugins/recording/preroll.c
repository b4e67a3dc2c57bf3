#include "preroll.h"

#define KEY "gpuflow-rests-in-paused"
#define MOMENT (40 * G_TIME_SPAN_MILLISECOND)

void gst_gpuflow_let_preroll_finish(GstElement *element, GstStateChange change) {
  g_autoptr(GstObject) top = gst_object_ref(element);
  for (GstObject *parent; (parent = gst_object_get_parent(top)); top = parent) gst_object_unref(top);
  GST_OBJECT_LOCK(top);
  gboolean rests = GST_STATE_TARGET(top) == GST_STATE_PAUSED;
  GST_OBJECT_UNLOCK(top);
  if (change == GST_STATE_CHANGE_READY_TO_PAUSED)
    g_object_set_data(G_OBJECT(top), KEY, GINT_TO_POINTER(rests));
  if (change == GST_STATE_CHANGE_PAUSED_TO_PLAYING && g_object_steal_data(G_OBJECT(top), KEY))
    g_usleep(MOMENT);
}
