/* One camera or file, watched by a thread of its own, so that no wait for one holds up another. */
#pragma once

#include <gio/gio.h>
#include <json-glib/json-glib.h>
#include <stdatomic.h>

#include "settings.h"

/* What all cameras share. */
typedef struct {
  GStrv devices;     /* each "cpu" or "cuda:N" */
  const char *clips; /* a folder, or NULL */
  GCancellable *stop;
} Watch;

typedef enum { CAMERA_STARTING, CAMERA_UP, CAMERA_DOWN, CAMERA_DONE } CameraState;

typedef struct {
  const Watch *watch;
  const Settings *settings;
  const char *device; /* of its decoder and its analysis */
  /* Any thread may read these. */
  _Atomic CameraState state;
  _Atomic guint64 n_frames, n_clips;
  _Atomic double progress; /* through a file, from 0 to 1 */
  atomic_bool has_failed, was_cut_short;
} Camera;

/* Returns at the end of a file, or once `stop` is cancelled. */
void camera_run(Camera *camera);

/* Prints a line from report_new(), with the camera's device. */
void camera_print(const Camera *camera, JsonObject *report);

/* Prints a line of trouble. An "error" also goes to stderr, and into the exit status. */
void camera_report(Camera *camera, const char *event, const char *cause, const char *message);
