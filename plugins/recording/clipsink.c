/* gpuclipsink: writes each opening of a gate to a file of its own. */
#include <gst/base/base.h>

#include "clip.h"
#include "headers.h"
#include "marks.h"
#include "preroll.h"
#include "samples.h"

#define DEFAULT_LOCATION "clip-%03d.mp4"

typedef struct {
  GstBaseSink parent;
  /* Under the object's lock. */
  char *pattern;
  const GstGpuflowContainer *container;

  GMutex lock; /* for the rest: a gate's notice comes on a thread of its own */
  GstGpuflowLocation *location;
  GstGpuflowTimeline timeline;
  GstGpuflowHeaders headers;
  GstCaps *caps;
  GstGpuflowClip *clip;
  gboolean has_new_caps, has_failed;
  gint64 last_frame; /* that the gate has given notice of */
} GstGpuClipSink;

typedef GstBaseSinkClass GstGpuClipSinkClass;

G_DEFINE_TYPE(GstGpuClipSink, gst_gpuflow_clip_sink, GST_TYPE_BASE_SINK)

enum { PROP_LOCATION = 1 };

#define LOCK(self) g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(self)->lock)

static gboolean fail(GstGpuClipSink *self, const GError *error) {
  self->has_failed = TRUE;
  gst_element_message_full(GST_ELEMENT(self), GST_MESSAGE_ERROR, error->domain, error->code,
                           g_strdup(error->message), NULL, __FILE__, GST_FUNCTION, __LINE__);
  return FALSE;
}

/* With the lock held. */
static void close_clip(GstGpuClipSink *self) {
  if (!self->clip) return;
  g_autoptr(GError) error = NULL;
  GstStructure *report = gst_gpuflow_clip_close(g_steal_pointer(&self->clip), &error);
  if (report)
    gst_element_post_message(GST_ELEMENT(self), gst_message_new_element(GST_OBJECT(self), report));
  else
    fail(self, error);
}

static GstFlowReturn render(GstBaseSink *sink, GstBuffer *input) {
  GstGpuClipSink *self = (GstGpuClipSink *)sink;
  LOCK(self);
  if (!self->caps) {
    GST_ELEMENT_ERROR(self, CORE, NEGOTIATION, ("The stream has no caps. Put a parser before the sink"),
                      (NULL));
    return GST_FLOW_NOT_NEGOTIATED;
  }
  gsize size = gst_buffer_get_size(input);
  if (!size) return GST_FLOW_OK;
  GstGpuflowSpan span = gst_gpuflow_timeline_place(&self->timeline, input);
  gboolean is_key = self->timeline.is_raw_video || self->timeline.frame_size ||
                    !GST_BUFFER_FLAG_IS_SET(input, GST_BUFFER_FLAG_DELTA_UNIT);
  /* A parser may refine its caps between keyframes, where no file could begin. */
  if (self->clip && is_key && (self->has_new_caps || !gst_gpuflow_clip_has_room(self->clip, size)))
    close_clip(self);
  if (self->has_failed) return GST_FLOW_ERROR;

  g_autoptr(GstBuffer) buffer =
      gst_gpuflow_headers_pass(&self->headers, gst_buffer_ref(input), is_key && !self->clip);
  if (!(buffer = gst_gpuflow_samples_convert(buffer, &self->timeline, span.n_samples))) {
    GST_ELEMENT_ERROR(self, STREAM, FORMAT,
                      ("A buffer of %" G_GSIZE_FORMAT " bytes can't be read as its caps describe it", size),
                      (NULL));
    return GST_FLOW_ERROR;
  }
  if (!self->clip) {
    if (!is_key) return GST_FLOW_OK;
    g_autoptr(GError) error = NULL;
    self->clip = gst_gpuflow_clip_new(self->container, self->location, self->caps, &error);
    self->has_new_caps = FALSE;
    if (!self->clip) return fail(self, error), GST_FLOW_ERROR;
  }
  if (!gst_gpuflow_clip_write(self->clip, g_steal_pointer(&buffer), &span, &self->timeline.segment) ||
      gst_gpuflow_clip_ends_with(self->clip, self->last_frame))
    close_clip(self);
  return self->has_failed ? GST_FLOW_ERROR : GST_FLOW_OK;
}

static gboolean set_caps(GstBaseSink *sink, GstCaps *caps) {
  GstGpuClipSink *self = (GstGpuClipSink *)sink;
  g_autoptr(GstCaps) adapted = gst_gpuflow_container_adapt_caps(caps);
  g_autoptr(GError) error = NULL;
  LOCK(self);
  if (!gst_gpuflow_container_check(self->container, adapted, &error)) {
    close_clip(self);
    return self->has_failed ? FALSE : fail(self, error);
  }
  self->has_new_caps |= self->caps && !gst_caps_is_equal(self->caps, adapted);
  gst_caps_replace(&self->caps, adapted);
  gst_gpuflow_timeline_set_caps(&self->timeline, caps);
  gst_gpuflow_headers_set_caps(&self->headers, caps);
  return TRUE;
}

/* It takes anything, so that set_caps() can say what is wrong with it. But raw video that could come in
 * several formats is steered to one that the container holds. */
static gboolean query(GstBaseSink *sink, GstQuery *query) {
  if (GST_QUERY_TYPE(query) != GST_QUERY_ACCEPT_CAPS)
    return GST_BASE_SINK_CLASS(gst_gpuflow_clip_sink_parent_class)->query(sink, query);
  gst_query_set_accept_caps_result(query, TRUE);
  return TRUE;
}

static GstCaps *get_caps(GstBaseSink *sink, GstCaps *filter) {
  if (!filter) return gst_caps_new_any();
  GST_OBJECT_LOCK(sink);
  const GstGpuflowContainer *container = ((GstGpuClipSink *)sink)->container;
  GST_OBJECT_UNLOCK(sink);
  if (!container || !gst_caps_get_size(filter) ||
      !gst_structure_has_name(gst_caps_get_structure(filter, 0), "video/x-raw"))
    return gst_caps_ref(filter);
  g_autoptr(GstCaps) held = gst_gpuflow_container_get_caps(container);
  return gst_caps_can_intersect(filter, held)
             ? gst_caps_intersect_full(held, filter, GST_CAPS_INTERSECT_FIRST)
             : gst_caps_ref(filter);
}

static gboolean handle_event(GstBaseSink *sink, GstEvent *event) {
  GstGpuClipSink *self = (GstGpuClipSink *)sink;
  GstEventType type = GST_EVENT_TYPE(event);
  gboolean ok = TRUE;
  if (type == GST_EVENT_SEGMENT) {
    LOCK(self);
    gst_gpuflow_timeline_set_segment(&self->timeline, event);
  } else if (type == GST_EVENT_EOS || type == GST_EVENT_FLUSH_STOP || gst_gpuflow_event_is_mark(event)) {
    LOCK(self);
    close_clip(self);
    if (type == GST_EVENT_FLUSH_STOP) self->last_frame = GST_GPUFLOW_NEVER;
    ok = type != GST_EVENT_EOS || !self->has_failed;
  } else if (type == GST_EVENT_CUSTOM_DOWNSTREAM_OOB) {
    LOCK(self);
    if (gst_gpuflow_event_parse_notice(event, &self->last_frame) && self->clip &&
        gst_gpuflow_clip_ends_with(self->clip, self->last_frame))
      close_clip(self);
  }
  if (ok) return GST_BASE_SINK_CLASS(gst_gpuflow_clip_sink_parent_class)->event(sink, event);
  gst_event_unref(event);
  return FALSE;
}

static gboolean start(GstBaseSink *sink) {
  GstGpuClipSink *self = (GstGpuClipSink *)sink;
  g_autofree char *pattern = NULL;
  g_object_get(self, "location", &pattern, NULL);
  g_autoptr(GError) error = NULL;
  LOCK(self);
  const GstGpuflowContainer *container = gst_gpuflow_container_find(pattern ? pattern : "", &error);
  if (!container || !(self->location = gst_gpuflow_location_new(pattern, &error))) return fail(self, error);
  GST_OBJECT_LOCK(self);
  self->container = container;
  GST_OBJECT_UNLOCK(self);
  gst_gpuflow_timeline_init(&self->timeline);
  self->last_frame = GST_GPUFLOW_NEVER;
  self->has_failed = FALSE;
  return TRUE;
}

static void stop(GstGpuClipSink *self) {
  LOCK(self);
  close_clip(self);
  g_clear_pointer(&self->location, gst_gpuflow_location_free);
  gst_gpuflow_headers_clear(&self->headers);
  gst_clear_caps(&self->caps);
}

/* GstBaseSink's own start and stop come at NULL. In READY, `location` may change and a clip must be whole. */
static GstStateChangeReturn change_state(GstElement *element, GstStateChange change) {
  if (change == GST_STATE_CHANGE_READY_TO_PAUSED && !start(GST_BASE_SINK(element)))
    return GST_STATE_CHANGE_FAILURE;
  gst_gpuflow_let_preroll_finish(element, change);
  GstStateChangeReturn result =
      GST_ELEMENT_CLASS(gst_gpuflow_clip_sink_parent_class)->change_state(element, change);
  if (change == GST_STATE_CHANGE_PAUSED_TO_READY) stop((GstGpuClipSink *)element);
  return result;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GstGpuClipSink *self = (GstGpuClipSink *)object;
  GST_OBJECT_LOCK(self);
  g_free(self->pattern);
  self->pattern = g_value_dup_string(value);
  GST_OBJECT_UNLOCK(self);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GST_OBJECT_LOCK(object);
  g_value_set_string(value, ((GstGpuClipSink *)object)->pattern);
  GST_OBJECT_UNLOCK(object);
}

static void finalize(GObject *object) {
  GstGpuClipSink *self = (GstGpuClipSink *)object;
  g_free(self->pattern);
  g_mutex_clear(&self->lock);
  G_OBJECT_CLASS(gst_gpuflow_clip_sink_parent_class)->finalize(object);
}

static void gst_gpuflow_clip_sink_class_init(GstGpuClipSinkClass *klass) {
  static GstStaticPadTemplate pad =
      GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);
  GObjectClass *object = G_OBJECT_CLASS(klass);
  GstElementClass *element = GST_ELEMENT_CLASS(klass);
  object->set_property = set_property;
  object->get_property = get_property;
  object->finalize = finalize;
  element->change_state = change_state;
  klass->render = render;
  klass->set_caps = set_caps;
  klass->get_caps = get_caps;
  klass->query = query;
  klass->event = handle_event;
  g_object_class_install_property(
      object, PROP_LOCATION,
      g_param_spec_string(
          "location", "Location",
          "The clips' names: a path with a number such as %03d, that ends in .mp4, .mkv or .wav",
          DEFAULT_LOCATION, G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY));
  gst_element_class_add_static_pad_template(element, &pad);
  gst_element_class_set_static_metadata(element, "gpuflow clip sink", "Sink/File",
                                        "Writes each opening of a gate to a playable file of its own",
                                        GST_GPUFLOW_AUTHOR);
  gst_element_class_add_static_metadata(
      element, GST_GPUFLOW_METADATA_DETAILS,
      "It reports each clip when it is closed, and never overwrites a file. See [Recording](recording.md).");
}

static void gst_gpuflow_clip_sink_init(GstGpuClipSink *self) {
  g_mutex_init(&self->lock);
  self->pattern = g_strdup(DEFAULT_LOCATION);
  /* Its first buffer may be hours away. */
  g_object_set(self, "sync", FALSE, "async", FALSE, "enable-last-sample", FALSE, NULL);
}
