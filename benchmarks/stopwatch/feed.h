/* Noise to send. It is made once, so that a source costs nothing, like a camera with DMA. */
#pragma once

#include "stopwatch.h"

typedef struct {
  GpuflowLayout layout;
  gsize size;
  GstClockTime duration;
} Format;

/* `frames` is the length of a buffer of audio. */
gboolean format_from_caps(Format *format, const GstCaps *caps, guint frames, GError **error);

void format_fill(const Format *format, guint8 *data);

/* How many buffers it takes to overflow the caches. */
guint format_count_ring(const Format *format, const char *memory);

/* That many GstBuffers of noise in `memory`: "pageable", "pinned" or "device". The caller owns a reference.
 */
GPtrArray *ring_get(const GstCaps *caps, guint frames, const char *memory);

/* Frees the rings that nobody has got since the last call. */
void rings_trim(void);
