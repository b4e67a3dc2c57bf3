#include "camera.h"

#include "attempt.h"
#include "output.h"

/* In seconds. A camera that drops each connection soon after its first frames is not tried any faster for
 * them. */
static const double first_wait = 0.5, steady_after = 10;

void camera_print(const Camera *camera, JsonObject *report) {
  json_object_set_string_member(report, "device", camera->device);
  output_report(report);
}

void camera_report(Camera *camera, const char *event, const char *cause, const char *message) {
  g_autofree char *hidden = hide_passwords(message);
  JsonObject *report = report_new(camera->settings->name, event);
  json_object_set_string_member(report, "cause", cause);
  json_object_set_string_member(report, "message", hidden);
  camera_print(camera, report);
  if (!g_str_equal(event, "error")) return;
  camera->has_failed = TRUE;
  output_complain("%s: %s", camera->settings->name, hidden);
}

static void sleep_unless_stopped(GCancellable *stop, double seconds) {
  GPollFD fd;
  if (!g_cancellable_make_pollfd(stop, &fd)) {
    g_usleep((gulong)(seconds * G_USEC_PER_SEC));
    return;
  }
  g_poll(&fd, 1, (int)(seconds * 1000));
  g_cancellable_release_fd(stop);
}

static Outcome run_with_any_decoder(Camera *camera) {
  Outcome outcome = attempt_run(camera, TRUE);
  if (!outcome.gpu_refused || g_cancellable_is_cancelled(camera->watch->stop)) return outcome;
  g_autofree char *reason = outcome.message,
                  *message =
                      g_strconcat("The GPU's decoder gave no frame, so software takes over. ", reason, NULL);
  camera_report(camera, "warning", "decoder", message);
  return attempt_run(camera, FALSE);
}

static void run_file(Camera *camera) {
  Outcome outcome = run_with_any_decoder(camera);
  if (outcome.cause) camera_report(camera, "error", outcome.cause, outcome.message);
  camera->was_cut_short = !outcome.is_finished;
  g_free(outcome.message);
}

static void run_camera(Camera *camera) {
  double longest = settings_get_seconds(camera->settings, "retry"), wait = first_wait;
  const char *reported = NULL;
  while (!g_cancellable_is_cancelled(camera->watch->stop)) {
    Outcome outcome = run_with_any_decoder(camera);
    g_autofree char *message = outcome.message;
    /* A camera that stays down for a week is one line. */
    if (outcome.cause && (outcome.n_frames || g_strcmp0(outcome.cause, reported) != 0))
      camera_report(camera, "down", reported = outcome.cause, message);
    if (outcome.is_finished) return;
    camera->state = CAMERA_DOWN;
    if (outcome.seconds_up > steady_after) wait = first_wait;
    /* Cameras that were lost together are not all called at once. */
    sleep_unless_stopped(camera->watch->stop, MIN(wait, longest) * g_random_double_range(0.8, 1));
    wait = MIN(2 * wait, longest);
  }
}

void camera_run(Camera *camera) {
  gboolean is_file = camera->settings->address.path != NULL;
  if (camera->settings->problem)
    camera_report(camera, "error", "unsupported", camera->settings->problem);
  else if (g_cancellable_is_cancelled(camera->watch->stop))
    camera->was_cut_short = is_file;
  else if (is_file)
    run_file(camera);
  else
    run_camera(camera);
  JsonObject *report = report_new(camera->settings->name, "done");
  json_object_set_int_member(report, "frames", (gint64)camera->n_frames);
  json_object_set_int_member(report, "clips", (gint64)camera->n_clips);
  json_object_set_boolean_member(
      report, "stopped",
      g_cancellable_is_cancelled(camera->watch->stop) && (!is_file || camera->was_cut_short));
  camera_print(camera, report);
  camera->progress = 1;
  camera->state = CAMERA_DONE;
}
