/* A take is all that comes out when a whole signal goes through some steps, cut into buffers in some way. */
#pragma once

#include "../support/rig.h"

enum { RATE = 8000 };

/* The time of a frame in a signal that starts at 1 s. */
GstClockTime time_of(gint64 frame);

/* Noise with an offset, louder now and then, and with stretches of zeros. In floats a few samples are NaN or
 * huge. */
Frame *signal_new(const Format *format, int length, guint seed);

/* Pushes `count` frames, from `first` on. */
void push_frames(Rig *rig, const Frame *signal, int first, int count);

/* Pushes it all, and ends the stream. With a `cut` of 0 the lengths are mixed. */
void push_cut(Rig *rig, const Frame *signal, int cut);

typedef struct {
  GArray *values;     /* doubles: frame after frame, or buffer after buffer */
  GArray *times;      /* GstClockTime, of each buffer */
  GArray *starts;     /* guint: where each begins in `values` */
  GstCaps *caps;      /* NULL if nothing came out */
  GPtrArray *reports; /* GstStructure */
} Take;

/* Reads the sink until the end of the stream. */
Take *take_read(Rig *rig);

/* `upload` has gpuupload's properties. */
Take *take_new(const char *upload, const char *steps, const Frame *signal, int cut);
void take_free(Take *take);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Take, take_free)

static inline double value_at(const GArray *values, gsize index) {
  return g_array_index(values, double, index);
}
