#include "attempt.h"

#include "breaker.h"
#include "health.h"
#include "output.h"
#include "source.h"

static const GstClockTime tick = 200 * GST_MSECOND;
/* How long a pipeline that is ending may go without a result. A sound one is only slow, but one that has
 * failed may never pass its EOS on. */
static const gint64 sound_drain_time = 20 * G_TIME_SPAN_SECOND, failed_drain_time = 2 * G_TIME_SPAN_SECOND;
static const gint64 time_between_warnings = 10 * G_TIME_SPAN_SECOND;

typedef struct {
  Camera *camera;
  gboolean is_file, may_decode_on_gpu;
  GstElement *pipeline;
  Analysis analysis; /* empty until the video's format is known */
  Health health;
  Outcome outcome;
  gboolean is_ending, has_ended, has_stream_error;
  gboolean was_stopped; /* by the user; hanging up then makes errors of its own */
  gint64 next_warning;
  gint64 clips_failed_at; /* or 0 while they are written */
} Attempt;

/* Takes `message`. Later troubles mostly follow from the first. */
static void fail(Attempt *attempt, const char *cause, char *message) {
  Outcome *outcome = &attempt->outcome;
  attempt->is_ending = TRUE;
  if (outcome->cause || attempt->was_stopped) {
    g_free(message);
    return;
  }
  outcome->cause = cause;
  outcome->message = message;
}

static void warn(Attempt *attempt, const char *cause, const char *message) {
  gint64 now = g_get_monotonic_time();
  if (now < attempt->next_warning) return;
  attempt->next_warning = now + time_between_warnings;
  camera_report(attempt->camera, "warning", cause, message);
}

/* The first line of `debug` is a place in GStreamer's source. The rest is often the only word of the cause.
 */
static char *explain(const GError *error, const char *debug) {
  const char *detail = debug ? strchr(debug, '\n') : NULL;
  char *text = detail ? g_strdup_printf("%s (%s)", error->message, detail + 1) : g_strdup(error->message);
  return g_strdelimit(text, "\r\n", ' ');
}

/* A camera's events go on without clips. A file can be run again, and so stops. */
static void on_clips_error(Attempt *attempt, char *message) {
  if (!attempt->clips_failed_at) camera_report(attempt->camera, "error", "clips", message);
  attempt->clips_failed_at = g_get_monotonic_time();
  attempt->is_ending |= attempt->is_file;
  g_free(message);
}

static void retry_clips(Attempt *attempt) {
  double wait = settings_get_seconds(attempt->camera->settings, "retry") * G_USEC_PER_SEC;
  if (!attempt->clips_failed_at || (double)(g_get_monotonic_time() - attempt->clips_failed_at) < wait) return;
  attempt->clips_failed_at = 0;
  breaker_reset(attempt->analysis.clip_sink);
}

static void on_error(Attempt *attempt, GstMessage *message) {
  g_autoptr(GError) error = NULL;
  g_autofree char *debug = NULL;
  gst_message_parse_error(message, &error, &debug);
  attempt->has_stream_error |= error->domain != GST_RESOURCE_ERROR;
  GstElement *clip_sink = attempt->analysis.clip_sink;
  if (clip_sink && gst_object_has_as_ancestor(GST_MESSAGE_SRC(message), GST_OBJECT(clip_sink)))
    on_clips_error(attempt, explain(error, debug));
  else if (g_error_matches(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_AUTHORIZED) && !attempt->is_file)
    fail(attempt, "password", g_strdup("It refuses the user name or the password, or wants one"));
  else if (error->domain == GST_RESOURCE_ERROR)
    fail(attempt, "unreachable", explain(error, debug));
  else
    fail(attempt, "broken", explain(error, debug));
}

static void on_warning(Attempt *attempt, GstMessage *message) {
  g_autoptr(GError) error = NULL;
  g_autofree char *debug = NULL;
  gst_message_parse_warning(message, &error, &debug);
  g_autofree char *text = explain(error, debug);
  /* rtspsrc warns of a closed connection, and then ends the stream, which says the same. */
  if (attempt->is_ending || g_error_matches(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ)) return;
  warn(attempt, error->domain == GST_STREAM_ERROR ? "broken" : "other", text);
}

static void on_video(Attempt *attempt, const GstStructure *video) {
  const Camera *camera = attempt->camera;
  Analysis *analysis = &attempt->analysis;
  g_autoptr(GError) error = NULL;
  if (attempt->is_ending) return;
  if (!analysis_init(analysis, camera->settings, gst_value_get_caps(gst_structure_get_value(video, "caps")),
                     camera->device, attempt->may_decode_on_gpu, camera->watch->clips, &error)) {
    fail(attempt, "unsupported", g_strdup(error->message));
    return;
  }
  health_follow(&attempt->health, analysis);
  if (analysis->clip_sink) breaker_install(analysis->clip_sink);
  gst_bin_add(GST_BIN(attempt->pipeline), analysis->bin);
  /* An element that can't start has posted why. */
  if (!gst_element_sync_state_with_parent(analysis->bin)) {
    attempt->is_ending = attempt->has_ended = TRUE;
    return;
  }
  if (analysis->clip_sink) breaker_reset(analysis->clip_sink);
  if (!source_link(video, analysis->input))
    fail(attempt, "unsupported", g_strdup("The decoder, or the clips' container, does not take this video"));
}

static void on_clip(Attempt *attempt, const GstStructure *clip) {
  guint64 time = 0, duration = 0;
  gst_structure_get(clip, "stream-time", G_TYPE_UINT64, &time, "duration", G_TYPE_UINT64, &duration, NULL);
  g_autofree char *location = g_utf8_make_valid(gst_structure_get_string(clip, "location"), -1);
  JsonObject *report = report_new(attempt->camera->settings->name, "clip");
  json_object_set_string_member(report, "location", location);
  json_object_set_double_member(report, "time", (double)time / GST_SECOND);
  json_object_set_double_member(report, "duration", (double)duration / GST_SECOND);
  camera_print(attempt->camera, report);
  attempt->camera->n_clips++;
}

/* A file on a web server has a length, and must not be fetched for ever. Cameras' claims of one are not
 * trusted. */
static gboolean is_download(const Attempt *attempt) {
  gint64 duration = 0;
  return !g_str_has_prefix(attempt->camera->settings->address.uri, "rtsp") &&
         gst_pad_peer_query_duration(attempt->analysis.input, GST_FORMAT_TIME, &duration) && duration > 0;
}

static void on_end(Attempt *attempt) {
  attempt->has_ended = TRUE;
  if (attempt->is_ending) return;
  if (!attempt->health.n_frames)
    fail(attempt, "broken", g_strdup("It ended before its first picture"));
  else if (attempt->is_file || is_download(attempt))
    attempt->outcome.is_finished = TRUE;
  else
    fail(attempt, "closed", g_strdup("It has ended its stream, or closed the connection"));
  attempt->is_ending = TRUE;
}

/* FALSE if no message came. */
static gboolean handle_message(Attempt *attempt, GstClockTime timeout) {
  g_autoptr(GstMessage) message = gst_bus_timed_pop(GST_ELEMENT_BUS(attempt->pipeline), timeout);
  if (!message) return FALSE;
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR)
    on_error(attempt, message);
  else if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING)
    on_warning(attempt, message);
  else if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS)
    on_end(attempt);
  else if (gst_message_has_name(message, "gpuclipsink"))
    on_clip(attempt, gst_message_get_structure(message));
  else if (gst_message_has_name(message, "video"))
    on_video(attempt, gst_message_get_structure(message));
  else if (gst_message_has_name(message, "no-video"))
    fail(attempt, "unsupported", g_strdup("It has no video"));
  return TRUE;
}

static void check(Attempt *attempt) {
  char *message = NULL;
  const char *cause = health_check(&attempt->health, &message);
  if (cause) fail(attempt, cause, message);
  if (!attempt->is_ending) retry_clips(attempt);
  if (atomic_exchange(&attempt->health.has_damage, FALSE)) warn(attempt, "broken", "Some frames are damaged");
  gint64 duration = 0;
  GstClockTime position = attempt->health.position;
  if (attempt->is_file && GST_CLOCK_TIME_IS_VALID(position) &&
      gst_pad_peer_query_duration(attempt->analysis.input, GST_FORMAT_TIME, &duration) && duration > 0)
    attempt->camera->progress = MIN((double)position / (double)duration, 1);
}

static void play(Attempt *attempt) {
  if (gst_element_set_state(attempt->pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE) {
    attempt->is_ending = TRUE;
    return;
  }
  gint64 next_check = 0;
  while (!attempt->is_ending && !g_cancellable_is_cancelled(attempt->camera->watch->stop)) {
    handle_message(attempt, tick);
    if (g_get_monotonic_time() < next_check && !attempt->has_ended) continue;
    next_check = g_get_monotonic_time() + (gint64)GST_TIME_AS_USECONDS(tick);
    check(attempt);
  }
  attempt->was_stopped = !attempt->is_ending && !attempt->is_file;
  attempt->is_ending = TRUE;
}

static void send_eos(GstElement *bin, gpointer input) { gst_pad_send_event(input, gst_event_new_eos()); }

/* EOS ends the open events and closes the clip. It goes in after the source, which may be stuck, and from
 * another thread, since it waits its turn behind the data. */
static void drain(Attempt *attempt) {
  if (!attempt->analysis.bin || attempt->has_ended) return;
  gst_element_call_async(attempt->analysis.bin, send_eos, gst_object_ref(attempt->analysis.input),
                         gst_object_unref);
  gint64 began = g_get_monotonic_time();
  while (!attempt->has_ended) {
    gint64 patience =
        attempt->has_stream_error || attempt->clips_failed_at ? failed_drain_time : sound_drain_time;
    if (g_get_monotonic_time() > MAX(began, attempt->health.last_result) + patience) return;
    handle_message(attempt, tick);
  }
}

Outcome attempt_run(Camera *camera, gboolean may_decode_on_gpu) {
  g_autoptr(GstElement) pipeline = gst_pipeline_new(NULL);
  Attempt attempt = {.camera = camera,
                     .is_file = camera->settings->address.path != NULL,
                     .may_decode_on_gpu = may_decode_on_gpu,
                     .pipeline = pipeline};
  g_autoptr(GError) error = NULL;
  GstElement *parser = source_add(GST_BIN(pipeline), camera->settings, &error);
  if (!parser) return (Outcome){.cause = "unsupported", .message = g_strdup(error->message)};
  health_init(&attempt.health, camera, parser);
  gst_pipeline_set_auto_flush_bus(GST_PIPELINE(pipeline), FALSE); /* stopping may close a clip */

  play(&attempt);
  drain(&attempt);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  while (handle_message(&attempt, 0)) continue;
  gst_bus_set_flushing(GST_ELEMENT_BUS(pipeline), TRUE);

  Outcome *outcome = &attempt.outcome;
  outcome->n_frames = attempt.health.n_frames;
  if (outcome->n_frames)
    outcome->seconds_up = (double)(attempt.health.last_frame - attempt.health.first_frame) / G_USEC_PER_SEC;
  outcome->gpu_refused = attempt.analysis.decodes_on_gpu && outcome->cause && !outcome->n_frames;
  return *outcome;
}
