#include "element.h"

#include "bridge.h"
#include "memory.h"
#include "operand.h"
#include "segment.h"

G_DEFINE_ABSTRACT_TYPE(GstGpuflowElement, gst_gpuflow_element, GST_TYPE_ELEMENT)

/* What `caps` on `pad` allow on the other one. */
static GstCaps *opposite_caps(GstGpuflowElement *self, GstPad *pad, GstCaps *caps, gboolean is_prepared) {
  const GstGpuflowElementClass *klass = gst_gpuflow_element_class(self);
  g_autoptr(GstCaps) ours = gst_pad_get_pad_template_caps(pad);
  g_autoptr(GstCaps) theirs = gst_pad_get_pad_template_caps(pad == self->sink ? self->src : self->sink);
  g_autoptr(GstCaps) possible = gst_caps_intersect_full(caps, ours, GST_CAPS_INTERSECT_FIRST);
  if (klass->gives_reports && !gst_caps_is_empty(possible)) return g_steal_pointer(&theirs);
  g_autoptr(GstCaps) opposite = gst_caps_new_empty();
  for (guint i = 0; i < gst_caps_get_size(possible); i++)
    gst_gpuflow_caps_append_opposite(
        opposite, gst_caps_get_structure(possible, i), GST_PAD_DIRECTION(pad),
        klass->get_result ? klass->get_result(self, is_prepared) : GPUFLOW_RESULT_SAME);
  return gst_caps_intersect_full(opposite, theirs, GST_CAPS_INTERSECT_FIRST);
}

static gboolean query_caps(GstGpuflowElement *self, GstPad *pad, GstQuery *query) {
  GstPad *other = pad == self->sink ? self->src : self->sink;
  GstCaps *filter;
  gst_query_parse_caps(query, &filter);
  g_autoptr(GstCaps) peer_filter = filter ? opposite_caps(self, pad, filter, FALSE) : NULL;
  g_autoptr(GstCaps) peer = gst_pad_peer_query_caps(other, peer_filter);
  g_autoptr(GstCaps) caps = opposite_caps(self, other, peer, FALSE);
  g_autoptr(GstCaps) result =
      filter ? gst_caps_intersect_full(filter, caps, GST_CAPS_INTERSECT_FIRST) : gst_caps_ref(caps);
  gst_query_set_caps_result(query, result);
  return TRUE;
}

static gboolean set_caps(GstGpuflowElement *self, GstCaps *caps) {
  const GstGpuflowElementClass *klass = gst_gpuflow_element_class(self);
  self->needs_caps = FALSE;
  g_autoptr(GError) error = NULL;
  g_autoptr(GstCaps) result = NULL;
  if (gst_gpuflow_inlet_set_caps(&self->inlet, caps, &error)) {
    if (klass->prepare) klass->prepare(self);
    g_autoptr(GstCaps) possible = opposite_caps(self, self->sink, caps, TRUE);
    result =
        klass->choose_caps ? klass->choose_caps(self, caps, possible, &error) : g_steal_pointer(&possible);
  }
  if (!result) {
    gst_gpuflow_inlet_refuse(&self->inlet, caps);
    gst_gpuflow_element_fail(self, NULL, error);
    return FALSE;
  }
  self->duration = self->inlet.info.duration;
  result = gst_caps_fixate(result);
  self->gives_planar_audio = self->inlet.info.is_planar_audio &&
                             gst_structure_has_name(gst_caps_get_structure(result, 0), "audio/x-raw");
  return gst_gpuflow_delivery_push_event(self->delivery, gst_event_new_caps(result));
}

void gst_gpuflow_element_renew_caps(GstGpuflowElement *self) {
  self->needs_caps = TRUE;
  gst_pad_mark_reconfigure(self->src); /* so that no element upstream records for this one */
}

gboolean gst_gpuflow_element_update_caps(GstGpuflowElement *self) {
  g_autoptr(GstCaps) caps =
      self->needs_caps && self->inlet.is_negotiated ? gst_pad_get_current_caps(self->sink) : NULL;
  return !caps || set_caps(self, caps) || self->inlet.is_negotiated;
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  GstGpuflowElement *self = (GstGpuflowElement *)parent;
  return gst_gpuflow_operand_is_engaged(self->operand)
             ? gst_gpuflow_operand_push(self->operand, GST_MINI_OBJECT(buffer))
             : gst_gpuflow_element_process(self, buffer);
}

static void restart(GstGpuflowElement *self, gboolean is_flush) {
  self->has_given = FALSE;
  if (self->reporter) gst_gpuflow_reporter_restart(self->reporter, is_flush);
  if (gst_gpuflow_element_class(self)->restart) gst_gpuflow_element_class(self)->restart(self);
}

static void send_reports(GstGpuflowElement *self, void (*give)(GstGpuflowReporter *, GQueue *)) {
  GQueue reports = G_QUEUE_INIT;
  if (self->reporter && gst_gpuflow_segment_drain(self)) give(self->reporter, &reports);
  while (reports.length) gst_gpuflow_delivery_push_event(self->delivery, g_queue_pop_head(&reports));
}

gboolean gst_gpuflow_element_handle_event(GstGpuflowElement *self, GstEvent *event) {
  const GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_CAPS || type == GST_EVENT_SEGMENT || type == GST_EVENT_SEGMENT_DONE ||
      type == GST_EVENT_EOS)
    send_reports(self, gst_gpuflow_reporter_finish);
  if (type == GST_EVENT_CAPS) {
    g_autoptr(GstEvent) taken = event;
    GstCaps *caps;
    gst_event_parse_caps(taken, &caps);
    return set_caps(self, caps);
  }
  if (type == GST_EVENT_FLUSH_STOP) restart(self, TRUE);
  if (type == GST_EVENT_SEGMENT) gst_event_copy_segment(event, &self->inlet.segment);
  gboolean result = gst_gpuflow_delivery_push_event(self->delivery, event);
  if (type == GST_EVENT_SEGMENT) send_reports(self, gst_gpuflow_reporter_take_flushed);
  return result;
}

static gboolean take_event(GstGpuflowElement *self, GstEvent *event) {
  GstEventType type = GST_EVENT_TYPE(event);
  if (self->operand && type == GST_EVENT_FLUSH_START) gst_gpuflow_operand_interrupt(self->operand);
  if (self->operand && type == GST_EVENT_FLUSH_STOP) {
    GstEvent *caps = gst_gpuflow_operand_reset(self->operand);
    gboolean result = gst_gpuflow_element_handle_event(self, event);
    if (caps) gst_gpuflow_element_handle_event(self, caps);
    return result;
  }
  if (GST_EVENT_IS_SERIALIZED(event) && gst_gpuflow_operand_is_engaged(self->operand))
    return gst_gpuflow_operand_push(self->operand, GST_MINI_OBJECT(event)) != GST_FLOW_FLUSHING;
  return gst_gpuflow_element_handle_event(self, event);
}

/* GStreamer would make an error of any refused event, though the element is only being stopped or flushed. */
static GstFlowReturn sink_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  GstGpuflowElement *self = (GstGpuflowElement *)parent;
  const GstFlowReturn refusal =
      GST_EVENT_TYPE(event) == GST_EVENT_CAPS ? GST_FLOW_NOT_NEGOTIATED : GST_FLOW_ERROR;
  if (take_event(self, event)) return GST_FLOW_OK;
  return gst_gpuflow_pad_is_flushing(self->sink) || gst_gpuflow_pad_is_flushing(self->src) ? GST_FLOW_FLUSHING
                                                                                           : refusal;
}

static gboolean src_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  GstGpuflowElement *self = (GstGpuflowElement *)parent;
  const GstGpuflowElementClass *klass = gst_gpuflow_element_class(self);
  if (GST_EVENT_TYPE(event) == GST_EVENT_RECONFIGURE && klass->get_result &&
      klass->get_result(self, FALSE) >= GPUFLOW_RESULT_RESIZED)
    gst_gpuflow_element_renew_caps(self);
  GstSeekFlags flags = 0;
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEEK && self->operand)
    gst_event_parse_seek(event, NULL, NULL, &flags, NULL, NULL, NULL, NULL);
  if (flags & GST_SEEK_FLAG_FLUSH) gst_gpuflow_operand_mark_seek(self->operand, FALSE);
  gboolean result = gst_pad_event_default(pad, parent, event);
  if (flags & GST_SEEK_FLAG_FLUSH) gst_gpuflow_operand_mark_seek(self->operand, TRUE);
  return result;
}

static gboolean gives_context(GstGpuflowElement *self, GstQuery *query) {
  const GstGpuflowElementClass *klass = gst_gpuflow_element_class(self);
  return GST_QUERY_TYPE(query) == GST_QUERY_CONTEXT && klass->give_context &&
         klass->give_context(self, query);
}

static gboolean sink_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  GstGpuflowElement *self = (GstGpuflowElement *)parent;
  if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS) return query_caps(self, pad, query);
  if (gives_context(self, query)) return TRUE;
  /* Results are packed and come from the engine's memory, so downstream has no say in allocation. */
  if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION)
    return !gst_gpuflow_element_class(self)->propose_allocation ||
           gst_gpuflow_element_class(self)->propose_allocation(self, query);
  if (GST_QUERY_IS_SERIALIZED(query) && !(self->operand ? gst_gpuflow_operand_drain(self->operand)
                                                        : gst_gpuflow_delivery_drain(self->delivery)))
    return FALSE;
  return gst_pad_query_default(pad, parent, query);
}

static gboolean src_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  GstGpuflowElement *self = (GstGpuflowElement *)parent;
  if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS) return query_caps(self, pad, query);
  if (gst_gpuflow_element_answer_chain_query(self, query) || gives_context(self, query)) return TRUE;
  if (!gst_pad_query_default(pad, parent, query)) return FALSE;
  if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY) return TRUE;
  GstClockTime duration = self->duration, delay = self->delay, least, most;
  gboolean is_live;
  const GstClockTime held = gst_gpuflow_segment_ends_at(self) && GST_CLOCK_TIME_IS_VALID(duration)
                                ? GST_GPUFLOW_MIN_IN_FLIGHT * duration
                                : 0;
  gst_query_parse_latency(query, &is_live, &least, &most);
  gst_query_set_latency(query, is_live, least + delay,
                        GST_CLOCK_TIME_IS_VALID(most) ? most + delay + held : most);
  return TRUE;
}

static gboolean activate_src(GstPad *pad, GstObject *parent, GstPadMode mode, gboolean is_active) {
  GstGpuflowElement *self = (GstGpuflowElement *)parent;
  if (self->operand && !is_active) gst_gpuflow_operand_interrupt(self->operand);
  if (is_active)
    gst_gpuflow_delivery_reset(self->delivery);
  else
    gst_gpuflow_delivery_interrupt(self->delivery);
  gst_pad_mark_reconfigure(pad);
  return mode == GST_PAD_MODE_PUSH;
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange change) {
  GstGpuflowElement *self = (GstGpuflowElement *)element;
  GstStateChangeReturn result =
      GST_ELEMENT_CLASS(gst_gpuflow_element_parent_class)->change_state(element, change);
  if (change == GST_STATE_CHANGE_PAUSED_TO_READY) {
    gst_gpuflow_delivery_reset(self->delivery);
    gst_gpuflow_inlet_reset(&self->inlet);
    g_autoptr(GstEvent) unused = self->operand ? gst_gpuflow_operand_reset(self->operand) : NULL;
    gst_clear_object(&self->next);
    restart(self, FALSE);
    if (!gst_gpuflow_element_class(self)->starts_chain) gst_gpuflow_element_set_chain(self, NULL);
  }
  return result;
}

static GstPad *request_pad(GstElement *element, GstPadTemplate *template, const char *name,
                           const GstCaps *caps) {
  return gst_gpuflow_operand_request(((GstGpuflowElement *)element)->operand, template);
}

static void release_pad(GstElement *element, GstPad *pad) {
  gst_gpuflow_operand_release(((GstGpuflowElement *)element)->operand);
}

static void constructed(GObject *object) {
  GstGpuflowElement *self = (GstGpuflowElement *)object;
  GstElementClass *klass = GST_ELEMENT_GET_CLASS(self);
  G_OBJECT_CLASS(gst_gpuflow_element_parent_class)->constructed(object);
  self->sink = gst_pad_new_from_template(gst_element_class_get_pad_template(klass, "sink"), "sink");
  self->src = gst_pad_new_from_template(gst_element_class_get_pad_template(klass, "src"), "src");
  self->delivery = gst_gpuflow_delivery_new(self->src, gst_gpuflow_element_class(self)->outlet);
  if (gst_gpuflow_element_class(self)->takes_operand) self->operand = gst_gpuflow_operand_new(self);
  GST_OBJECT_FLAG_SET(self->sink, GST_PAD_FLAG_ACCEPT_TEMPLATE | GST_PAD_FLAG_ACCEPT_INTERSECT);
  gst_pad_set_chain_function(self->sink, chain);
  gst_pad_set_event_full_function(self->sink, sink_event);
  gst_pad_set_query_function(self->sink, sink_query);
  gst_pad_set_event_function(self->src, src_event);
  gst_pad_set_query_function(self->src, src_query);
  gst_pad_set_activatemode_function(self->src, activate_src);
  gst_element_add_pad(GST_ELEMENT(self), self->sink);
  gst_element_add_pad(GST_ELEMENT(self), self->src);
}

static void finalize(GObject *object) {
  GstGpuflowElement *self = (GstGpuflowElement *)object;
  g_clear_pointer(&self->chain, gpuflow_chain_unref);
  g_clear_pointer(&self->operand, gst_gpuflow_operand_free);
  g_clear_pointer(&self->reporter, gst_gpuflow_reporter_free);
  gst_gpuflow_inlet_reset(&self->inlet);
  gst_gpuflow_delivery_free(self->delivery);
  G_OBJECT_CLASS(gst_gpuflow_element_parent_class)->finalize(object);
}

/* A buffer that stands for no result has come this far for the sake of its job and its reports. Until there
 * is a result, a gap lets the sink preroll: behind a tee, the other branches would fill up and wait for that.
 */
static GstFlowReturn push_result(GstPad *pad, GstBuffer *buffer) {
  GstGpuflowElement *self = (GstGpuflowElement *)GST_PAD_PARENT(pad);
  if (gst_buffer_get_size(buffer) || !gst_gpuflow_buffer_get_idle_job(buffer)) {
    atomic_store_explicit(&self->has_given, TRUE, memory_order_relaxed);
    return gst_pad_push(pad, buffer);
  }
  if (!self->has_given)
    gst_pad_push_event(pad,
                       gst_event_new_gap(GST_BUFFER_PTS_IS_VALID(buffer) ? GST_BUFFER_PTS(buffer) : 0, 0));
  gst_buffer_unref(buffer);
  return GST_PAD_IS_FLUSHING(pad) ? GST_FLOW_FLUSHING : GST_FLOW_OK;
}

static void gst_gpuflow_element_class_init(GstGpuflowElementClass *klass) {
  G_OBJECT_CLASS(klass)->constructed = constructed;
  G_OBJECT_CLASS(klass)->finalize = finalize;
  klass->parent.change_state = change_state;
  klass->parent.request_new_pad = request_pad;
  klass->parent.release_pad = release_pad;
  klass->outlet = (GstGpuflowOutlet){push_result, gst_pad_push_event};
}

static void gst_gpuflow_element_init(GstGpuflowElement *self) { self->duration = GST_CLOCK_TIME_NONE; }

/* Takes the caps. */
static void add_template(GstGpuflowElementClass *klass, const char *name, GstPadDirection direction,
                         GstPadPresence presence, GstCaps *caps) {
  GST_MINI_OBJECT_FLAG_SET(caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  gst_element_class_add_pad_template(&klass->parent, gst_pad_template_new(name, direction, presence, caps));
  gst_caps_unref(caps);
}

static GstCaps *with_cuda(GstCaps *caps) { return gst_caps_merge(caps, gst_gpuflow_bridge_new_caps()); }

void gst_gpuflow_element_class_describe(GstGpuflowElementClass *klass, const char *name,
                                        const char *description) {
  add_template(
      klass, "sink", GST_PAD_SINK, GST_PAD_ALWAYS,
      klass->starts_chain ? with_cuda(gst_gpuflow_caps_new(TRUE, TRUE)) : gst_gpuflow_caps_new(FALSE, TRUE));
  add_template(klass, "src", GST_PAD_SRC, GST_PAD_ALWAYS,
               klass->gives_reports       ? gst_caps_new_empty_simple("application/x-ndjson")
               : klass->gives_masks       ? gst_gpuflow_caps_new_masks()
               : klass->gives_host_memory ? with_cuda(gst_gpuflow_caps_new(TRUE, FALSE))
                                          : gst_gpuflow_caps_new(FALSE, TRUE));
  if (klass->takes_operand)
    add_template(klass, "operand", GST_PAD_SINK, GST_PAD_REQUEST, gst_gpuflow_caps_new(FALSE, TRUE));
  gst_element_class_set_metadata(&klass->parent, name, "Filter/Video/Audio/Hardware", description,
                                 GST_GPUFLOW_AUTHOR);
}
