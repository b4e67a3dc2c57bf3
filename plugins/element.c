#include "element.h"

#include <gst/video/video.h>

#include "import.h"
#include "memory.h"
#include "segment.h"

G_DEFINE_ABSTRACT_TYPE(GstGpuflowElement, gst_gpuflow_element, GST_TYPE_ELEMENT)

#define CHAIN_QUERY "gpuflow-chain"

void gst_gpuflow_element_set_chain(GstGpuflowElement *self, GpuflowChain *chain) {
  GST_OBJECT_LOCK(self);
  g_autoptr(GpuflowChain) old = self->chain;
  self->chain = chain;
  GST_OBJECT_UNLOCK(self);
}

/* ---- Buffers ---- */

static gboolean is_from_bounded_pool(GstGpuflowElement *self, const GstBuffer *buffer) {
  if (!buffer->pool) return FALSE;
  g_autoptr(GstBufferPool) known = g_weak_ref_get(&self->pool);
  if (known != buffer->pool) {
    g_autoptr(GstStructure) config = gst_buffer_pool_get_config(buffer->pool);
    guint most = 0;
    gst_buffer_pool_config_get_params(config, NULL, NULL, NULL, &most);
    self->pool_is_bounded = most > 0;
    g_weak_ref_set(&self->pool, buffer->pool);
  }
  return self->pool_is_bounded;
}

/* The chain of the nearest gpuflow element upstream, or else a new one on the default device. */
static GpuflowChain *find_chain(GstGpuflowElement *self, GError **error) {
  g_autoptr(GstQuery) query = gst_query_new_custom(GST_QUERY_CUSTOM, gst_structure_new_empty(CHAIN_QUERY));
  GpuflowChain *chain = NULL;
  if (gst_pad_peer_query(self->sink, query))
    gst_structure_get(gst_query_get_structure(query), "chain", G_TYPE_POINTER, &chain, NULL);
  return chain ? chain : gpuflow_chain_new(NULL, error);
}

static gboolean answer_chain_query(GstGpuflowElement *self, GstQuery *query) {
  const GstStructure *structure = gst_query_get_structure(query);
  if (GST_QUERY_TYPE(query) != GST_QUERY_CUSTOM || !structure ||
      !gst_structure_has_name(structure, CHAIN_QUERY))
    return FALSE;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(GST_OBJECT_GET_LOCK(self));
  if (self->chain)
    gst_structure_set(gst_query_writable_structure(query), "chain", G_TYPE_POINTER,
                      gpuflow_chain_ref(self->chain), NULL);
  return self->chain != NULL;
}

/* Gives the buffer's samples, and makes `*buffer` one that is ready for the result. */
static GpuflowArray *take_array(GstGpuflowElement *self, GstBuffer **buffer, GError **error) {
  GpuflowLayout layout;
  if (!gst_gpuflow_buffer_get_layout(*buffer, &self->info, &layout, error)) return NULL;
  gboolean starts_chain = gst_gpuflow_element_class(self)->starts_chain, is_stolen = FALSE;
  GpuflowArray *array = NULL;
  if (gst_gpuflow_buffer_is_packed(*buffer, &layout)) {
    if (starts_chain && !gst_gpuflow_buffer_settle(*buffer, &layout, error)) return NULL;
    is_stolen = !starts_chain && !gst_buffer_get_video_meta(*buffer) &&
                (array = gst_gpuflow_buffer_steal_array(*buffer, &layout));
    if (!array) array = gst_gpuflow_buffer_get_array(*buffer, &layout);
  }
  if (is_stolen) return array;
  if (array && starts_chain) {
    array = gpuflow_array_to_chain(array, self->chain, error);
  } else if (!array) {
    /* Something upstream has written to the buffer, or has made its own. */
    if (!self->chain) gst_gpuflow_element_set_chain(self, find_chain(self, error));
    if (!self->chain) return NULL;
    array =
        gst_gpuflow_buffer_wrap(*buffer, &layout, self->chain, is_from_bounded_pool(self, *buffer), error);
  }
  GstBuffer *shell = gst_gpuflow_buffer_new_like(*buffer, &layout);
  gst_buffer_unref(*buffer);
  *buffer = shell;
  return array;
}

static GstFlowReturn push(GstGpuflowElement *self, GstBuffer *buffer, GpuflowJob *job) {
  return self->ends_segment ? gst_gpuflow_delivery_push(self->delivery, buffer, job)
                            : gst_pad_push(self->src, buffer);
}

static GstFlowReturn fail(GstGpuflowElement *self, GstBuffer *buffer, const GError *error) {
  gst_clear_buffer(&buffer);
  /* What came before is still good, and an application stops at the error. */
  if (!gst_gpuflow_segment_drain(self)) return GST_FLOW_FLUSHING;
  gst_gpuflow_post_error(GST_ELEMENT(self), error);
  return GST_FLOW_ERROR;
}

/* Takes the reference to `array`. */
static GpuflowArray *record(GstGpuflowElement *self, GstBuffer *buffer, GpuflowArray *array, GError **error) {
  GpuflowChain *chain = gpuflow_array_get_chain(array);
  if (chain != self->chain) gst_gpuflow_element_set_chain(self, gpuflow_chain_ref(chain));
  if (gst_gpuflow_element_class(self)->process)
    array = gst_gpuflow_element_class(self)->process(self, buffer, array, error);
  return array && self->ends_segment ? gpuflow_array_to_keep(array, error) : array;
}

/* Records the steps from `self` to `last`, and pushes from that. Takes the buffer and the array. */
static GstFlowReturn run(GstGpuflowElement *self, GstGpuflowElement *last, GstBuffer *buffer,
                         GpuflowArray *array) {
  const GpuflowJob *earlier_job = gpuflow_array_get_job(array);
  g_autoptr(GError) error = NULL;
  while ((array = record(self, buffer, array, &error)) && self != last) self = self->next;
  if (!array) return fail(self, buffer, error);
  gst_gpuflow_buffer_set_array(buffer, array, gst_gpuflow_element_class(self)->gives_host_memory);
  gst_gpuflow_buffer_describe(buffer, &self->info, gpuflow_array_get_layout(array));
  if (self->ends_segment && GST_BUFFER_DURATION_IS_VALID(buffer) &&
      GST_BUFFER_DURATION(buffer) != self->duration)
    self->duration = GST_BUFFER_DURATION(buffer);

  GpuflowJob *job = gpuflow_array_get_job(array);
  if (!job || job == earlier_job || self->ends_segment) return push(self, buffer, job);
  /* The buffer may be dropped or kept on its way, and a step with state must see it all the same. */
  g_autoptr(GpuflowJob) held = gpuflow_job_ref(job);
  GstFlowReturn flow = push(self, buffer, job);
  if (gpuflow_job_is_submitted(job) || gpuflow_job_wait(job, &error) || flow != GST_FLOW_OK) return flow;
  return fail(self, NULL, error);
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  GstGpuflowElement *self = (GstGpuflowElement *)parent;
  if (!self->is_negotiated) {
    gst_buffer_unref(buffer);
    return GST_FLOW_NOT_NEGOTIATED;
  }
  gst_gpuflow_segment_update(self);
  g_autoptr(GError) error = NULL;
  if (gst_gpuflow_element_class(self)->receive && !gst_gpuflow_element_class(self)->receive(self, &error))
    return fail(self, buffer, error);
  if (gst_buffer_get_size(buffer) == 0) return push(self, buffer, NULL);
  GpuflowArray *array = take_array(self, &buffer, &error);
  if (!array) return fail(self, buffer, error);

  /* With steps recorded already, an element upstream has tried this and found something in the way. */
  GpuflowJob *job = gpuflow_array_get_job(array);
  GstGpuflowElement *last = !job || gpuflow_job_is_submitted(job) ? gst_gpuflow_segment_enter(self) : self;
  GstFlowReturn flow = run(self, last, buffer, array);
  gst_gpuflow_segment_leave(self, last);
  return flow;
}

/* ---- Caps ---- */

/* What `caps` on `pad` allow on the other one. */
static GstCaps *opposite_caps(GstGpuflowElement *self, GstPad *pad, GstCaps *caps) {
  g_autoptr(GstCaps) ours = gst_pad_get_pad_template_caps(pad);
  g_autoptr(GstCaps) theirs = gst_pad_get_pad_template_caps(pad == self->sink ? self->src : self->sink);
  g_autoptr(GstCaps) possible = gst_caps_intersect_full(caps, ours, GST_CAPS_INTERSECT_FIRST);
  g_autoptr(GstCaps) opposite = gst_caps_new_empty();
  for (guint i = 0; i < gst_caps_get_size(possible); i++)
    gst_gpuflow_caps_append_opposite(opposite, gst_caps_get_structure(possible, i), GST_PAD_DIRECTION(pad),
                                     gst_gpuflow_element_class(self)->result);
  return gst_caps_intersect_full(opposite, theirs, GST_CAPS_INTERSECT_FIRST);
}

static gboolean query_caps(GstGpuflowElement *self, GstPad *pad, GstQuery *query) {
  GstPad *other = pad == self->sink ? self->src : self->sink;
  GstCaps *filter;
  gst_query_parse_caps(query, &filter);
  g_autoptr(GstCaps) peer_filter = filter ? opposite_caps(self, pad, filter) : NULL;
  g_autoptr(GstCaps) peer = gst_pad_peer_query_caps(other, peer_filter);
  g_autoptr(GstCaps) caps = opposite_caps(self, other, peer);
  g_autoptr(GstCaps) result =
      filter ? gst_caps_intersect_full(filter, caps, GST_CAPS_INTERSECT_FIRST) : gst_caps_ref(caps);
  gst_query_set_caps_result(query, result);
  return TRUE;
}

static gboolean set_caps(GstGpuflowElement *self, GstEvent *event) {
  const GstGpuflowElementClass *klass = gst_gpuflow_element_class(self);
  GstCaps *caps;
  gst_event_parse_caps(event, &caps);
  g_autoptr(GError) error = NULL;
  self->is_negotiated = gst_gpuflow_info_from_caps(&self->info, caps, &error) &&
                        (!klass->prepare || klass->prepare(self, &self->info.layout, &error));
  if (!self->is_negotiated) {
    fail(self, NULL, error);
    return FALSE;
  }
  self->duration = self->info.duration;
  g_autoptr(GstCaps) result = gst_caps_fixate(opposite_caps(self, self->sink, caps));
  return gst_gpuflow_delivery_push_event(self->delivery, gst_event_new_caps(result));
}

/* ---- Events, queries and states ---- */

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  GstGpuflowElement *self = (GstGpuflowElement *)parent;
  switch (GST_EVENT_TYPE(event)) {
  case GST_EVENT_CAPS: {
    g_autoptr(GstEvent) taken = event;
    return set_caps(self, taken);
  }
  case GST_EVENT_SEGMENT: gst_event_copy_segment(event, &self->segment); break;
  case GST_EVENT_FLUSH_STOP:
    if (gst_gpuflow_element_class(self)->restart) gst_gpuflow_element_class(self)->restart(self);
    break;
  default: break;
  }
  return gst_gpuflow_delivery_push_event(self->delivery, event);
}

static gboolean sink_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  GstGpuflowElement *self = (GstGpuflowElement *)parent;
  if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS) return query_caps(self, pad, query);
  /* Results are packed and come from the engine's memory, so downstream has no say in allocation. */
  if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION)
    return !gst_gpuflow_element_class(self)->propose_allocation ||
           gst_gpuflow_element_class(self)->propose_allocation(self, query);
  if (GST_QUERY_IS_SERIALIZED(query) && !gst_gpuflow_delivery_drain(self->delivery)) return FALSE;
  return gst_pad_query_default(pad, parent, query);
}

static gboolean src_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  GstGpuflowElement *self = (GstGpuflowElement *)parent;
  if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS) return query_caps(self, pad, query);
  if (answer_chain_query(self, query)) return TRUE;
  if (!gst_pad_query_default(pad, parent, query)) return FALSE;
  GstClockTime duration = self->duration, least, most;
  gboolean is_live;
  if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY && gst_gpuflow_segment_ends_at(self) &&
      GST_CLOCK_TIME_IS_VALID(duration)) {
    gst_query_parse_latency(query, &is_live, &least, &most);
    if (GST_CLOCK_TIME_IS_VALID(most))
      gst_query_set_latency(query, is_live, least, most + GST_GPUFLOW_MIN_IN_FLIGHT * duration);
  }
  return TRUE;
}

static gboolean activate_src(GstPad *pad, GstObject *parent, GstPadMode mode, gboolean is_active) {
  GstGpuflowElement *self = (GstGpuflowElement *)parent;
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
    gst_segment_init(&self->segment, GST_FORMAT_UNDEFINED);
    self->is_negotiated = FALSE;
    gst_clear_object(&self->next);
    if (gst_gpuflow_element_class(self)->restart) gst_gpuflow_element_class(self)->restart(self);
    if (!gst_gpuflow_element_class(self)->starts_chain) gst_gpuflow_element_set_chain(self, NULL);
  }
  return result;
}

static void constructed(GObject *object) {
  GstGpuflowElement *self = (GstGpuflowElement *)object;
  GstElementClass *klass = GST_ELEMENT_GET_CLASS(self);
  G_OBJECT_CLASS(gst_gpuflow_element_parent_class)->constructed(object);
  self->sink = gst_pad_new_from_template(gst_element_class_get_pad_template(klass, "sink"), "sink");
  self->src = gst_pad_new_from_template(gst_element_class_get_pad_template(klass, "src"), "src");
  self->delivery = gst_gpuflow_delivery_new(self->src);
  GST_OBJECT_FLAG_SET(self->sink, GST_PAD_FLAG_ACCEPT_TEMPLATE | GST_PAD_FLAG_ACCEPT_INTERSECT);
  gst_pad_set_chain_function(self->sink, chain);
  gst_pad_set_event_function(self->sink, sink_event);
  gst_pad_set_query_function(self->sink, sink_query);
  gst_pad_set_query_function(self->src, src_query);
  gst_pad_set_activatemode_function(self->src, activate_src);
  gst_element_add_pad(GST_ELEMENT(self), self->sink);
  gst_element_add_pad(GST_ELEMENT(self), self->src);
}

static void finalize(GObject *object) {
  GstGpuflowElement *self = (GstGpuflowElement *)object;
  g_clear_pointer(&self->chain, gpuflow_chain_unref);
  g_weak_ref_clear(&self->pool);
  gst_gpuflow_delivery_free(self->delivery);
  G_OBJECT_CLASS(gst_gpuflow_element_parent_class)->finalize(object);
}

static void gst_gpuflow_element_class_init(GstGpuflowElementClass *klass) {
  G_OBJECT_CLASS(klass)->constructed = constructed;
  G_OBJECT_CLASS(klass)->finalize = finalize;
  klass->parent.change_state = change_state;
}

static void gst_gpuflow_element_init(GstGpuflowElement *self) { self->duration = GST_CLOCK_TIME_NONE; }

void gst_gpuflow_element_class_describe(GstGpuflowElementClass *klass, const char *name,
                                        const char *description) {
  g_autoptr(GstCaps) input = gst_gpuflow_caps_new(klass->starts_chain, TRUE);
  g_autoptr(GstCaps) output = klass->result == GPUFLOW_RESULT_MASK
                                  ? gst_gpuflow_caps_new_masks()
                                  : gst_gpuflow_caps_new(klass->gives_host_memory, !klass->gives_host_memory);
  GST_MINI_OBJECT_FLAG_SET(input, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  GST_MINI_OBJECT_FLAG_SET(output, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  gst_element_class_add_pad_template(&klass->parent,
                                     gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, input));
  gst_element_class_add_pad_template(&klass->parent,
                                     gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, output));
  gst_element_class_set_metadata(&klass->parent, name, "Filter/Video/Audio/Hardware", description,
                                 GST_GPUFLOW_AUTHOR);
}
