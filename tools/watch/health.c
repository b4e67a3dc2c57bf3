#include "health.h"

#include "output.h"

/* No decoder holds back this many: H.264 reorders 16 frames at most, and libav adds one for each thread. */
enum { MAX_HELD_FRAMES = 48 };
/* Nor does a sound picture take this many, with its second field or hidden frames. Noise gives a picture now
 * and then, which must not make up for all that gave none. */
enum { FRAMES_PER_PICTURE = 4 };
enum { LEAST_SIDE = 16 }; /* that a muxer takes */
/* In timeouts. A picture must wait for a keyframe, which some cameras send rarely. */
enum { PICTURE_PATIENCE = 3, BACKLOG_PATIENCE = 6 };

static GstPadProbeReturn on_data(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  ((Health *)data)->last_data = g_get_monotonic_time();
  return GST_PAD_PROBE_OK;
}

/* The detector may be hundreds of frames behind the decoder. */
static GstPadProbeReturn on_result(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  ((Health *)data)->last_result = g_get_monotonic_time();
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn on_coded_frame(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Health *health = data;
  if (health->n_frames && ++health->n_undecoded > MAX_HELD_FRAMES) {
    health->has_damage = TRUE;
    health->n_undecoded = 0;
  }
  return GST_PAD_PROBE_OK;
}

static gboolean is_too_small(const GstCaps *caps) {
  int width = LEAST_SIDE, height = LEAST_SIDE;
  gst_structure_get(gst_caps_get_structure(caps, 0), "width", G_TYPE_INT, &width, "height", G_TYPE_INT,
                    &height, NULL);
  return MIN(width, height) < LEAST_SIDE;
}

/* A parser may read noise as a header, even one with a negative width. Such caps would stop the decoder, and
 * be taken for trouble with the clips. */
static GstPadProbeReturn on_coded_event(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  if (GST_EVENT_TYPE(info->data) != GST_EVENT_CAPS) return GST_PAD_PROBE_OK;
  g_autoptr(GstCaps) before = gst_pad_get_current_caps(pad);
  GstCaps *caps;
  gst_event_parse_caps(info->data, &caps);
  if (!before || is_too_small(before) || !is_too_small(caps)) return GST_PAD_PROBE_OK;
  ((Health *)data)->has_damage = TRUE;
  return GST_PAD_PROBE_DROP;
}

static void report_size(Health *health, GstPad *pad) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  int width = 0, height = 0;
  if (!caps) return;
  gst_structure_get(gst_caps_get_structure(caps, 0), "width", G_TYPE_INT, &width, "height", G_TYPE_INT,
                    &height, NULL);
  if (width == health->width && height == health->height) return;
  JsonObject *report = report_new(health->camera->settings->name, health->width ? "resized" : "up");
  json_object_set_int_member(report, "width", health->width = width);
  json_object_set_int_member(report, "height", health->height = height);
  GstElement *decoder = health->analysis->decoder;
  json_object_set_string_member(report, "decoder",
                                decoder ? GST_OBJECT_NAME(gst_element_get_factory(decoder)) : NULL);
  camera_print(health->camera, report);
}

/* Frames are timed by the camera's clock, which drifts by seconds a day, and gpuevents works out `utc` from
 * their age on ours. So its base time follows the frames, but by too little to hide a backlog. */
static void follow_clock(Health *health, gint64 microseconds_passed) {
  GstElement *events = health->analysis->events;
  GstClockTime now = gst_element_get_current_running_time(events), position = health->position;
  if (!GST_CLOCK_TIME_IS_VALID(now) || !GST_CLOCK_TIME_IS_VALID(position)) return;
  GstClockTimeDiff age = GST_CLOCK_DIFF(position, now), most = microseconds_passed * GST_USECOND / 1000;
  gst_element_set_base_time(events, gst_element_get_base_time(events) + CLAMP(age, -most, most));
  health->seconds_late = (double)age / GST_SECOND;
}

static GstPadProbeReturn on_frame(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Health *health = data;
  GstBuffer *frame = GST_PAD_PROBE_INFO_BUFFER(info);
  report_size(health, pad);
  gint64 previous = atomic_exchange(&health->last_frame, g_get_monotonic_time());
  if (!health->n_frames) health->first_frame = health->last_frame;
  if (GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_CORRUPTED)) health->has_damage = TRUE;
  if (health->segment.format == GST_FORMAT_TIME)
    health->position = gst_segment_to_running_time(&health->segment, GST_FORMAT_TIME, GST_BUFFER_PTS(frame));
  if (health->camera->settings->address.uri) follow_clock(health, health->last_frame - previous);
  guint n_undecoded = health->n_undecoded;
  health->n_undecoded = n_undecoded - MIN(n_undecoded, FRAMES_PER_PICTURE);
  health->n_frames++;
  health->camera->n_frames++;
  health->camera->state = CAMERA_UP;
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn on_event(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  GstEvent *event = GST_PAD_PROBE_INFO_EVENT(info);
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) gst_event_copy_segment(event, &((Health *)data)->segment);
  return GST_PAD_PROBE_OK;
}

static void probe(Health *health, GstElement *element, GstPadProbeType type, GstPadProbeCallback callback) {
  g_autoptr(GstPad) pad = gst_element_get_static_pad(element, "sink");
  gst_pad_add_probe(pad, type, callback, health, NULL);
}

void health_init(Health *health, Camera *camera, GstElement *parser) {
  health->camera = camera;
  health->last_data = health->last_frame = health->began = g_get_monotonic_time();
  health->position = GST_CLOCK_TIME_NONE;
  probe(health, parser, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST, on_data);
}

void health_follow(Health *health, const Analysis *analysis) {
  health->analysis = analysis;
  if (analysis->decoder) {
    probe(health, analysis->video, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_coded_event);
    probe(health, analysis->decoder, GST_PAD_PROBE_TYPE_BUFFER, on_coded_frame);
  }
  probe(health, analysis->upload, GST_PAD_PROBE_TYPE_BUFFER, on_frame);
  probe(health, analysis->upload, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_event);
  g_autoptr(GstPad) results = gst_element_get_static_pad(analysis->events, "src");
  gst_pad_add_probe(results, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, on_result, health, NULL);
}

static double seconds_since(gint64 time) { return (double)(g_get_monotonic_time() - time) / G_USEC_PER_SEC; }

const char *health_check(const Health *health, char **message) {
  double timeout = settings_get_seconds(health->camera->settings, "timeout");
  if (health->camera->settings->address.path) {
    /* parsebin swallows the error of a demuxer that fails just as it starts, and then nothing more happens.
     */
    if (health->analysis || seconds_since(health->last_data) <= timeout) return NULL;
    *message = g_strdup("No video can be read from it");
    return "broken";
  }
  if (seconds_since(health->last_data) > timeout) {
    *message =
        g_strdup_printf(health->last_data == health->began ? "No video has come in %g s of trying"
                                                           : "It is connected, but has been silent for %g s",
                        timeout);
    return "stalled";
  }
  if (seconds_since(health->last_frame) > PICTURE_PATIENCE * timeout) {
    *message = g_strdup_printf(
        "Its data has given no picture for %g s. If its keyframes are rarer, raise \"timeout\"",
        PICTURE_PATIENCE * timeout);
    return "broken";
  }
  /* The jitter buffer drops nothing, so what we are too slow for would fill the memory. */
  if (health->seconds_late > BACKLOG_PATIENCE * timeout) {
    *message = g_strdup_printf("Its frames are %g s late: the machine or the network is overloaded",
                               BACKLOG_PATIENCE * timeout);
    return "late";
  }
  return NULL;
}
