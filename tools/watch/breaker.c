#include "breaker.h"

typedef struct {
  GstPad *sink;
  GMutex lock; /* holds the stream back during a restart */
} Breaker;

static GstPadProbeReturn pass(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Breaker *breaker = data;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&breaker->lock);
  if (GST_IS_EVENT(info->data))
    gst_pad_send_event(breaker->sink, info->data);
  else if (GST_IS_BUFFER(info->data))
    gst_pad_chain(breaker->sink, info->data);
  else
    gst_pad_chain_list(breaker->sink, info->data);
  GST_PAD_PROBE_INFO_FLOW_RETURN(info) = GST_FLOW_OK;
  return GST_PAD_PROBE_HANDLED;
}

static void breaker_free(gpointer data) {
  Breaker *breaker = data;
  gst_object_unref(breaker->sink);
  g_mutex_clear(&breaker->lock);
  g_free(breaker);
}

void breaker_install(GstElement *sink) {
  Breaker *breaker = g_new0(Breaker, 1);
  breaker->sink = gst_element_get_static_pad(sink, "sink");
  g_mutex_init(&breaker->lock);
  gst_element_set_locked_state(sink, TRUE);
  g_object_set_data_full(G_OBJECT(sink), "breaker", breaker, breaker_free);
  g_autoptr(GstPad) source = gst_pad_get_peer(breaker->sink);
  gst_pad_add_probe(source, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, pass, breaker, NULL);
}

static gboolean send_again(GstPad *source, GstEvent **event, gpointer sink) {
  gst_pad_send_event(sink, gst_event_ref(*event));
  return TRUE;
}

void breaker_reset(GstElement *sink) {
  Breaker *breaker = g_object_get_data(G_OBJECT(sink), "breaker");
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&breaker->lock);
  g_autoptr(GstPad) source = gst_pad_get_peer(breaker->sink);
  gst_element_set_locked_state(sink, FALSE);
  gst_element_set_state(sink, GST_STATE_READY);
  if (gst_element_sync_state_with_parent(sink))
    gst_pad_sticky_events_foreach(source, send_again, breaker->sink);
}
