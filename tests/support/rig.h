/* A pipeline under test. The test pushes into it as a source would; its appsinks keep what comes out. */
#pragma once

#include <gst/app/app.h>

#include "reference.h"

typedef struct Rig {
  GstElement *pipeline;
  struct Rig *second; /* feeds the element named "second", if there is one; it has no pipeline */
  GstPad *src;
  GstCaps *caps;
  gboolean has_segment;
  guint64 n_pushed;
} Rig;

/* Starts GLib's tests and GStreamer, with the plugin beside the test, and the CPU unless GPUFLOW_DEVICE is
 * set. */
void rig_init(int *argc, char ***argv);

/* The same for a test in a folder under tests/. */
void rig_init_in_folder(int *argc, char ***argv);

gboolean on_gpu(void);

/* Marks the test as skipped, and returns TRUE, unless it runs on a GPU. */
gboolean skip_without_gpu(void);

/* `description` as for gst-launch, with one sink pad unlinked. "SINK" in it stands for an appsink that waits
 * for no clock and no preroll. */
G_GNUC_PRINTF(1, 2) Rig *rig_new(const char *description, ...);

/* "gpuupload name=upload ! STEPS ! gpudownload name=download ! SINK name=sink". */
Rig *rig_new_steps(const char *steps);
void rig_free(Rig *rig);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_free)

/* The pipeline owns what these return. */
GstElement *rig_element(Rig *rig, const char *name);
GstPad *rig_pad(Rig *rig, const char *element, const char *pad);

/* These take the caps and the buffer. Caps are sent only if they are new. A buffer with no timestamp gets
 * one. */
gboolean rig_set_caps(Rig *rig, GstCaps *caps);
GstFlowReturn rig_push_buffer(Rig *rig, GstBuffer *buffer);

/* Sends the frame with its caps, and asserts that it was taken. */
void rig_push(Rig *rig, const Frame *frame);

void rig_flush(Rig *rig);
void rig_end(Rig *rig);

/* The next sample of an appsink, or NULL at the end of the stream. */
GstSample *rig_pull(Rig *rig, const char *sink);

/* Asserts that the sink's next buffer is `expected`. */
void rig_expect(Rig *rig, const char *sink, const Frame *expected);

/* Asserts that an error is on the bus, or comes soon, with a message that matches the glob `pattern`. */
void rig_expect_error(Rig *rig, const char *pattern);

/* A counter in the stats of the element "upload". */
guint64 rig_stat(Rig *rig, const char *name);

/* Random frames and what `steps` make of them. */
typedef struct {
  GPtrArray *inputs, *outputs;
} Clip;

Clip *clip_new(const Format *format, int width, int height, guint count, const char *steps);
void clip_free(Clip *clip);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Clip, clip_free)

/* Pushes all the inputs, with no pause between them. */
void rig_push_clip(Rig *rig, const Clip *clip);
void rig_expect_clip(Rig *rig, const char *sink, const Clip *clip);

#define ASSERT_FRAME(expected, buffer)                                 \
  G_STMT_START {                                                       \
    g_autofree char *difference = frame_compare((expected), (buffer)); \
    g_assert_cmpstr(difference, ==, NULL);                             \
  }                                                                    \
  G_STMT_END

/* For calls that take `&error`. */
#define ASSERT_OK(call)               \
  G_STMT_START {                      \
    g_autoptr(GError) error = NULL;   \
    gboolean succeeded = (call) != 0; \
    g_assert_no_error(error);         \
    g_assert_true(succeeded);         \
  }                                   \
  G_STMT_END

#define ASSERT_REFUSED(call, pattern)                                                                   \
  G_STMT_START {                                                                                        \
    g_autoptr(GError) error = NULL;                                                                     \
    g_assert_false(call);                                                                               \
    if (!g_pattern_match_simple(pattern, error->message)) g_assert_cmpstr(error->message, ==, pattern); \
  }                                                                                                     \
  G_STMT_END

/* Calls `function` on each of an array's items, on several threads, so that their streams share launches. */
void run_side_by_side(GFunc function, gconstpointer items, gsize item_size, guint count, gpointer data);

/* Steps with state, for tests that are about something else. */
#define STATEFUL_STEPS "gpumultiply factor=1.5 ! gpuchangedetect method=average threshold=20 rate=0.25"
#define SIGNAL_STEPS "gpumultiply factor=0.75 ! gpuchangedetect method=adjacent threshold=9"
