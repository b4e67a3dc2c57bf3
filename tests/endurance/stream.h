/* A running pipeline with a source thread of its own. It asserts that each buffer and report that comes out
 * is the next one due. One thread controls it. */
#pragma once

#include "script.h"

typedef struct Stream Stream;

Stream *stream_new(const Pipeline *pipeline);
void stream_free(Stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_free)

/* Fills in the script's outputs and reports. */
void stream_record(const Pipeline *pipeline, Script *script);

/* Queues the script's inputs, and makes its results due. */
void stream_play(Stream *stream, const Script *script);

/* Waits until at most `n_left` buffers are due and, if that is 0, no reports. Asserts that there is no error.
 */
void stream_wait(Stream *stream, guint n_left);

/* Ends the stream. Returns its first error, which it owns, or else asserts that nothing is still due. */
const char *stream_end(Stream *stream);

typedef enum { AT_SOURCE, AT_SINK } Side;

/* Holds up the buffer that comes after `n_before` others. */
void stream_stall(Stream *stream, Side side, guint n_before, gulong microseconds);

/* These return the number of buffers that were still due, and no longer are. */
guint stream_seek(Stream *stream);
guint stream_stop(Stream *stream);

void stream_start(Stream *stream);

/* Ends its threads for good. Its elements are still playing, and hold what they held. */
void stream_freeze(Stream *stream);

/* What all streams together have found right so far. */
guint64 count_right_buffers(void);
guint64 count_right_reports(void);
