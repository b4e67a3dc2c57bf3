/* The life of one pipeline: one connection to a camera, or one pass over a file. */
#pragma once

#include "camera.h"

typedef struct {
  const char *cause; /* of the first trouble, in a word; NULL for none */
  char *message;     /* the same in full; the caller's to free */
  guint64 n_frames;
  double seconds_up;
  gboolean is_finished; /* it was a recording, and has been watched to its end */
  gboolean gpu_refused; /* the GPU's decoder failed before its first frame */
} Outcome;

/* Returns with the events ended, the clips closed and the pipeline gone. */
Outcome attempt_run(Camera *camera, gboolean may_decode_on_gpu);
