/* gpugate: the element, its properties, and what downstream asks of it. */
#include "gate.h"

#include <math.h>

#include "preroll.h"

#define DEFAULT_ROLL 2
#define MAX_ROLL 86400
#define USUAL_BYTES (512 << 20)
#define MOST_BYTES (4ULL << 30)

typedef GstElementClass GstGpuGateClass;

G_DEFINE_TYPE(GstGpuGate, gst_gpuflow_gate, GST_TYPE_ELEMENT)

enum { PROP_PRE_ROLL = 1, PROP_POST_ROLL, PROP_MAX_BYTES };

/* Control usually has the stream's source, which must not seek twice. If it has its own, nothing may be
 * judged until both have sought. */
static gboolean seek(GstGpuGate *self, GstEvent *event) {
  double rate;
  GstSeekFlags flags;
  gst_event_parse_seek(event, &rate, NULL, &flags, NULL, NULL, NULL, NULL);
  g_mutex_lock(&self->lock);
  gboolean flushes = (flags & GST_SEEK_FLAG_FLUSH) != 0;
  guint n_flushes = self->n_control_flushes;
  self->n_seeks += flushes;
  g_mutex_unlock(&self->lock);
  gboolean ok = rate > 0 && gst_pad_push_event(self->sink, gst_event_ref(event));
  g_mutex_lock(&self->lock);
  gboolean is_apart = n_flushes == self->n_control_flushes;
  g_mutex_unlock(&self->lock);
  if (ok && flushes && is_apart) gst_pad_push_event(self->control_pad, gst_event_ref(event));
  gst_event_unref(event);
  LOCK(self);
  self->n_seeks -= flushes;
  g_cond_broadcast(&self->changed);
  return ok;
}

static gboolean src_activate(GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active) {
  if (mode != GST_PAD_MODE_PUSH) return FALSE;
  if (active) return gst_gpuflow_gate_start_work((GstGpuGate *)parent);
  gst_gpuflow_gate_interrupt((GstGpuGate *)parent);
  return gst_pad_stop_task(pad);
}

static gboolean src_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  GstGpuGate *self = (GstGpuGate *)parent;
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEEK) return seek(self, event);
  if (GST_EVENT_TYPE(event) == GST_EVENT_QOS) {
    /* Pre-roll is late by design, and upstream must not skip frames for it. */
    gst_event_unref(event);
    return TRUE;
  }
  if (GST_EVENT_TYPE(event) == GST_EVENT_RECONFIGURE) {
    LOCK(self);
    if (self->flow == GST_FLOW_NOT_LINKED) self->flow = GST_FLOW_OK;
  }
  return gst_pad_push_event(self->sink, event);
}

static gboolean src_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  GstGpuGate *self = (GstGpuGate *)parent;
  if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY) return gst_pad_query_default(pad, parent, query);
  if (!gst_pad_peer_query(self->sink, query)) return FALSE;
  gboolean is_live, control_is_live = FALSE;
  GstClockTime least, control_least = 0;
  gst_query_parse_latency(query, &is_live, &least, NULL);
  g_autoptr(GstQuery) other = gst_query_new_latency();
  if (gst_pad_peer_query(self->control_pad, other))
    gst_query_parse_latency(other, &control_is_live, &control_least, NULL);
  LOCK(self);
  least = MAX(least, control_is_live ? control_least : 0) + llround(self->pre_roll * GST_SECOND);
  gst_query_set_latency(query, is_live, least, GST_CLOCK_TIME_NONE);
  return TRUE;
}

/* Control is no part of the stream: caps and queries go between the other two pads. */
static GstIterator *iterate_links(GstPad *pad, GstObject *parent) {
  GstGpuGate *self = (GstGpuGate *)parent;
  if (pad == self->control_pad) return gst_iterator_new_single(GST_TYPE_PAD, NULL);
  g_auto(GValue) other = G_VALUE_INIT;
  g_value_set_object(g_value_init(&other, GST_TYPE_PAD), pad == self->sink ? self->output.pad : self->sink);
  return gst_iterator_new_single(GST_TYPE_PAD, &other);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange change) {
  GstGpuGate *self = (GstGpuGate *)element;
  gst_gpuflow_let_preroll_finish(element, change);
  GstStateChangeReturn result =
      GST_ELEMENT_CLASS(gst_gpuflow_gate_parent_class)->change_state(element, change);
  if (change == GST_STATE_CHANGE_PAUSED_TO_READY) {
    gst_gpuflow_output_reset(&self->output);
    gst_gpuflow_headers_clear(&self->output.headers);
  }
  LOCK(self);
  if (change == GST_STATE_CHANGE_PAUSED_TO_READY) {
    gst_gpuflow_backlog_clear(&self->backlog);
    gst_gpuflow_control_clear(&self->control);
    gst_gpuflow_control_init(&self->control);
    self->patience.has_played = FALSE;
  }
  /* Another branch's sink may stop the stream before the gate has anything more for its own. */
  if (change == GST_STATE_CHANGE_PLAYING_TO_PAUSED) self->owes_preroll = TRUE;
  /* After a very short spell of playing, a sink asks for its preroll only when it is to play again. */
  if (change == GST_STATE_CHANGE_PAUSED_TO_PLAYING && self->patience.has_played) self->owes_preroll = TRUE;
  self->patience.is_playing = GST_STATE_TRANSITION_NEXT(change) == GST_STATE_PLAYING;
  self->patience.has_played |= self->patience.is_playing;
  if (self->patience.waiting_since) self->patience.waiting_since = g_get_monotonic_time();
  g_cond_broadcast(&self->changed);
  return result;
}

gboolean gst_gpuflow_gate_is_full(GstGpuGate *self) {
  const GstGpuflowBacklog *backlog = &self->backlog;
  if (self->max_bytes) return backlog->size > self->max_bytes;
  if (backlog->size <= USUAL_BYTES) return FALSE;
  const GList *link = backlog->items.head;
  while (link && !GST_IS_BUFFER(((GstGpuflowItem *)link->data)->object)) link = link->next;
  return backlog->size > MOST_BYTES || !link ||
         (double)(backlog->newest - ((GstGpuflowItem *)link->data)->span.start) >
             (self->pre_roll + 1) * GST_SECOND;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GstGpuGate *self = (GstGpuGate *)object;
  g_mutex_lock(&self->lock);
  if (id == PROP_MAX_BYTES)
    self->max_bytes = g_value_get_uint64(value);
  else
    *(id == PROP_PRE_ROLL ? &self->pre_roll : &self->post_roll) = g_value_get_double(value);
  g_cond_broadcast(&self->changed);
  g_mutex_unlock(&self->lock);
  if (id == PROP_PRE_ROLL)
    gst_element_post_message(GST_ELEMENT(self), gst_message_new_latency(GST_OBJECT(self)));
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GstGpuGate *self = (GstGpuGate *)object;
  LOCK(self);
  if (id == PROP_MAX_BYTES)
    g_value_set_uint64(value, self->max_bytes);
  else
    g_value_set_double(value, id == PROP_PRE_ROLL ? self->pre_roll : self->post_roll);
}

static void finalize(GObject *object) {
  GstGpuGate *self = (GstGpuGate *)object;
  gst_gpuflow_control_clear(&self->control);
  g_mutex_clear(&self->lock);
  g_cond_clear(&self->changed);
  G_OBJECT_CLASS(gst_gpuflow_gate_parent_class)->finalize(object);
}

static void gst_gpuflow_gate_class_init(GstGpuGateClass *klass) {
  static GstStaticPadTemplate pads[] = {
      GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY),
      GST_STATIC_PAD_TEMPLATE("control", GST_PAD_SINK, GST_PAD_ALWAYS,
                              GST_STATIC_CAPS("application/x-ndjson")),
      GST_STATIC_PAD_TEMPLATE("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY),
  };
  const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING;
  GObjectClass *object = G_OBJECT_CLASS(klass);
  object->set_property = set_property;
  object->get_property = get_property;
  object->finalize = finalize;
  klass->change_state = change_state;
  g_object_class_install_property(
      object, PROP_PRE_ROLL,
      g_param_spec_double("pre-roll", "Pre-roll", "Seconds to pass before an event's start", 0, MAX_ROLL,
                          DEFAULT_ROLL, flags));
  g_object_class_install_property(
      object, PROP_POST_ROLL,
      g_param_spec_double("post-roll", "Post-roll", "Seconds to pass after an event's last change", 0,
                          MAX_ROLL, DEFAULT_ROLL, flags));
  g_object_class_install_property(
      object, PROP_MAX_BYTES,
      g_param_spec_uint64(
          "max-bytes", "Maximum bytes",
          "The most bytes that the gate holds. 0 is 512 MiB, or up to 4 GiB if pre-roll needs it", 0,
          G_MAXUINT64, 0, flags));
  for (gsize i = 0; i < G_N_ELEMENTS(pads); i++) gst_element_class_add_static_pad_template(klass, &pads[i]);
  gst_element_class_set_static_metadata(klass, "gpuflow gate", "Filter", "Passes a stream only around events",
                                        GST_GPUFLOW_AUTHOR);
  gst_element_class_add_static_metadata(klass, GST_GPUFLOW_METADATA_DETAILS,
                                        "It takes any stream on `sink`, and the lines of `gpuevents` on "
                                        "`control`. Coded video opens on a keyframe, "
                                        "and a signal is cut at the sample. See [Recording](recording.md).");
}

static GstPad *add_pad(GstGpuGate *self, const char *name) {
  GstPad *pad = gst_pad_new_from_template(gst_element_get_pad_template(GST_ELEMENT(self), name), name);
  gst_pad_set_iterate_internal_links_function(pad, iterate_links);
  gst_element_add_pad(GST_ELEMENT(self), pad);
  return pad;
}

static void gst_gpuflow_gate_init(GstGpuGate *self) {
  g_mutex_init(&self->lock);
  g_cond_init(&self->changed);
  self->pre_roll = self->post_roll = DEFAULT_ROLL;
  gst_gpuflow_backlog_init(&self->backlog);
  gst_gpuflow_control_init(&self->control);

  self->sink = add_pad(self, "sink");
  GST_PAD_SET_PROXY_CAPS(self->sink);
  self->control_pad = add_pad(self, "control");
  gst_gpuflow_gate_connect_inputs(self);
  self->output.pad = add_pad(self, "src");
  gst_pad_set_activatemode_function(self->output.pad, src_activate);
  gst_pad_set_event_function(self->output.pad, src_event);
  gst_pad_set_query_function(self->output.pad, src_query);
  GST_PAD_SET_PROXY_CAPS(self->output.pad);
}
