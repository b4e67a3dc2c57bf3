/* Which of an operand's samples go with each buffer of the input. It does no locking and no waiting. */
#pragma once

#include "plugin.h"

typedef struct {
  GQueue queue;
  gsize n_bytes;    /* in the queue */
  guint64 n_frames; /* of a signal, in the queue */
  gboolean has_begun, has_ended;
  gboolean repeats;         /* it was a signal of one array, which from then on is all that counts */
  GstClockTime quiet_until; /* nothing earlier is to come */

  GpuflowArray *current; /* the image in use; or a signal's first array, in case it is the only one */
  gboolean is_current;   /* it is not from before a flush */
  guint64 offset;        /* the frames that have been used of the queue's first array, or of the only one */
} GstGpuflowPairing;

/* A flush keeps the image in use, in case no other comes. Zeroed is the same as cleared. */
void gst_gpuflow_pairing_flush(GstGpuflowPairing *pairing);
void gst_gpuflow_pairing_clear(GstGpuflowPairing *pairing);

/* Takes the reference to `array`. `start` is a running time, or none; `is_from_start` says that no seek has
 * skipped anything. */
void gst_gpuflow_pairing_add(GstGpuflowPairing *pairing, GpuflowArray *array, GstClockTime start,
                             gboolean is_from_start);
void gst_gpuflow_pairing_end(GstGpuflowPairing *pairing);

/* Makes `current` the newest image that is not later than `time`, or the first. Returns whether no image that
 * is yet to come could be a better one. With no times, each call takes the next. */
gboolean gst_gpuflow_pairing_advance(GstGpuflowPairing *pairing, GstClockTime time);

/* How many frames of a signal could be taken now. */
guint64 gst_gpuflow_pairing_count_frames(const GstGpuflowPairing *pairing);

/* That many, or fewer, as one array, which the caller owns. */
GpuflowArray *gst_gpuflow_pairing_take_frames(GstGpuflowPairing *pairing, guint64 count, GError **error);
