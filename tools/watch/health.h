/* Counts what goes through a pipeline, to tell the troubles that no element reports. */
#pragma once

#include "analysis.h"
#include "camera.h"

typedef struct {
  Camera *camera;
  const Analysis *analysis;
  /* Monotonic times. Those of the last data and frame start as `began`. */
  gint64 began;
  _Atomic gint64 last_data, first_frame, last_frame, last_result;
  _Atomic guint64 n_frames;
  _Atomic guint n_undecoded;     /* coded frames that no picture accounts for */
  _Atomic GstClockTime position; /* the last frame's running time */
  _Atomic double seconds_late;   /* that frame's age */
  atomic_bool has_damage;        /* set here, and cleared by whoever reports it */
  /* These belong to the decoder's thread. */
  int width, height;
  GstSegment segment;
} Health;

/* `health` must outlive the pipeline. It prints the lines "up" and "resized". */
void health_init(Health *health, Camera *camera, GstElement *parser);
void health_follow(Health *health, const Analysis *analysis);

/* NULL, or the cause for which to give up on this pipeline, with a message to free. */
const char *health_check(const Health *health, char **message);
