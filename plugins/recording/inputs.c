/* gpugate's two sink pads. */
#include <gst/video/video.h>

#include "gate.h"

/* With the lock held. */
static GstFlowReturn wait_for_room(GstGpuGate *self) {
  self->patience.sink_thread = g_thread_self();
  g_cond_broadcast(&self->changed);
  while (self->flow == GST_FLOW_OK && gst_gpuflow_gate_is_full(self) && !self->backlog.n_ends)
    g_cond_wait(&self->changed, &self->lock);
  return self->flow;
}

static GstFlowReturn fail(GstGpuGate *self, const GError *error) {
  gst_element_message_full(GST_ELEMENT(self), GST_MESSAGE_ERROR, error->domain, error->code,
                           g_strdup(error->message), NULL, __FILE__, GST_FUNCTION, __LINE__);
  return GST_FLOW_ERROR;
}

static GstFlowReturn sink_chain(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  GstGpuGate *self = (GstGpuGate *)parent;
  if (!(buffer = gst_gpuflow_buffer_to_keep(buffer))) {
    GST_ELEMENT_ERROR(self, RESOURCE, NO_SPACE_LEFT, ("There is no memory to hold a buffer. Lower pre-roll"),
                      (NULL));
    return GST_FLOW_ERROR;
  }
  gboolean is_live = FALSE;
  if (!self->knows_source) gst_gpuflow_query_is_live(pad, &is_live);
  g_autoptr(GError) error = NULL;
  g_mutex_lock(&self->lock);
  self->patience.is_live |= is_live;
  self->knows_source = TRUE;
  GstFlowReturn flow = self->flow;
  if (flow != GST_FLOW_OK)
    gst_buffer_unref(buffer);
  else if (gst_gpuflow_backlog_add_buffer(&self->backlog, buffer, &error))
    flow = wait_for_room(self);
  g_mutex_unlock(&self->lock);
  return error ? fail(self, error) : flow;
}

static gboolean hold_event(GstGpuGate *self, GstEvent *event) {
  LOCK(self);
  if (self->flow == GST_FLOW_FLUSHING) {
    gst_event_unref(event);
    return FALSE;
  }
  gboolean is_fresh =
      GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT || GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START;
  if (is_fresh && self->flow == GST_FLOW_EOS) self->flow = GST_FLOW_OK;
  gst_gpuflow_backlog_add_event(&self->backlog, event);
  return wait_for_room(self) != GST_FLOW_FLUSHING;
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  GstGpuGate *self = (GstGpuGate *)parent;
  GstPad *src = self->output.pad;
  const GstSegment *segment;
  switch (GST_EVENT_TYPE(event)) {
  case GST_EVENT_FLUSH_START:
    gst_gpuflow_gate_interrupt(self);
    gst_pad_push_event(src, event);
    gst_pad_pause_task(src);
    return TRUE;
  case GST_EVENT_FLUSH_STOP:
    gst_gpuflow_gate_interrupt(self); /* in case no flush had started */
    gst_pad_pause_task(src);
    gst_pad_push_event(src, event);
    return gst_pad_is_active(src) && gst_gpuflow_gate_start_work(self);
  case GST_EVENT_SEGMENT:
    gst_event_parse_segment(event, &segment);
    if (segment->rate > 0) break;
    GST_ELEMENT_ERROR(self, STREAM, NOT_IMPLEMENTED,
                      ("The gate can't play backwards. Seek with a rate above 0"), (NULL));
    gst_event_unref(event);
    return FALSE;
  default: break;
  }
  return GST_EVENT_IS_SERIALIZED(event) ? hold_event(self, event) : gst_pad_push_event(src, event);
}

/* A serialized query can't wait its turn, which comes only when later buffers have. Nor is a pool from
 * downstream of any use: it is not made to lend seconds of frames. */
static gboolean sink_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION) {
    GstCaps *caps;
    gst_query_parse_allocation(query, &caps, NULL);
    /* Whoever takes frames in a device's memory reads their strides from the meta. */
    if (caps && gst_structure_has_name(gst_caps_get_structure(caps, 0), "video/x-raw") &&
        !gst_caps_features_contains(gst_caps_get_features(caps, 0), GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY))
      gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
    return TRUE;
  }
  if (GST_QUERY_IS_SERIALIZED(query)) return GST_QUERY_TYPE(query) == GST_QUERY_DRAIN;
  return gst_pad_query_default(pad, parent, query);
}

static GstFlowReturn control_chain(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  GstGpuGate *self = (GstGpuGate *)parent;
  g_autoptr(GError) error = NULL;
  g_mutex_lock(&self->lock);
  gst_gpuflow_control_read(&self->control, buffer, &error);
  gst_gpuflow_patience_hear(&self->patience);
  g_cond_broadcast(&self->changed);
  g_mutex_unlock(&self->lock);
  gst_buffer_unref(buffer);
  return error ? fail(self, error) : GST_FLOW_OK;
}

static gboolean control_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  GstGpuGate *self = (GstGpuGate *)parent;
  g_autoptr(GError) error = NULL;
  g_mutex_lock(&self->lock);
  gst_gpuflow_control_handle(&self->control, event, &error);
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) {
    self->n_control_flushes++;
    self->control_has_flushed = self->knows_source;
  } else if (GST_EVENT_IS_SERIALIZED(event)) {
    gst_gpuflow_patience_hear(&self->patience);
  }
  g_cond_broadcast(&self->changed);
  g_mutex_unlock(&self->lock);
  gst_event_unref(event);
  if (error) fail(self, error);
  return !error;
}

void gst_gpuflow_gate_connect_inputs(GstGpuGate *self) {
  gst_pad_set_chain_function(self->sink, sink_chain);
  gst_pad_set_event_function(self->sink, sink_event);
  gst_pad_set_query_function(self->sink, sink_query);
  gst_pad_set_chain_function(self->control_pad, control_chain);
  gst_pad_set_event_function(self->control_pad, control_event);
}
