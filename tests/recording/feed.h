/* Feeds a gate's two pads, and reads what comes out of it or of a clip sink. */
#pragma once

#include "../support/process.h"
#include "../support/rig.h"

/* The tests' frames come ten a second, so frame N is at N * TICK. */
#define TICK (GST_SECOND / 10)
#define RAW_CAPS "video/x-raw,format=GRAY8,width=4,height=1,framerate=10/1"
#define CODED_CAPS "video/x-test,framerate=10/1"

/* Put it first in a rig's description. The gate is named "gate", and its properties and the rest follow. */
#define CONTROLLED_GATE "identity name=second ! gate.control gpugate name=gate "

void feed_init(int *argc, char ***argv);

/* Marks the test as skipped if it runs on a GPU whose host lacks one of these elements. Elsewhere only
 * x265enc may be missing, which some builds of GStreamer leave out. */
gboolean skip_without(const char *elements);

/* A gate before an appsink named "sink", with both pads ready for buffers. */
Rig *gate_new(const char *properties, const char *caps);
void begin_stream(Rig *rig, const char *caps);
void begin_control(Rig *rig);

/* Four bytes, each of them the frame's number. */
GstBuffer *new_frame(guint number);

/* Frames `first` to `last`, with a keyframe at each multiple of `gop`. */
void push_frames(Rig *rig, guint first, guint last, guint gop);

/* These go to the control pad. */
GstFlowReturn say(Rig *rig, GstClockTime timestamp, const char *text);
void say_event(Rig *rig, double start, double end); /* in seconds, with no timestamps */
void say_gap(Rig *rig, GstClockTime timestamp);

/* The frames' numbers up to the end of the stream, as "3-7 |12-14": a bar stands for DISCONT. */
char *pull_frames(Rig *rig);
void expect_frame(Rig *rig, guint number);

#define ASSERT_FRAMES(rig, expected)            \
  G_STMT_START {                                \
    g_autofree char *frames = pull_frames(rig); \
    g_assert_cmpstr(frames, ==, expected);      \
  }                                             \
  G_STMT_END

/* The next message of that type. It fails on any other error. */
GstMessage *wait_for(Rig *rig, GstMessageType type);

/* A scratch folder that is the current one until it is freed. */
typedef char Folder;
Folder *enter_folder(void);
void leave_folder(Folder *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Folder, leave_folder)

/* The names in the current folder, sorted, with a space between them. */
char *list_folder(void);

#define ASSERT_FILES(expected)              \
  G_STMT_START {                            \
    g_autofree char *names = list_folder(); \
    g_assert_cmpstr(names, ==, expected);   \
  }                                         \
  G_STMT_END

/* For a pipeline with sources of its own: rig_new() would take over a pad that waits for a demuxer. */
Rig *launch(const char *description);

/* Runs one to its end. Returns the reports of its clip sinks. */
G_GNUC_PRINTF(1, 2) GPtrArray *run_to_end(const char *description, ...);

/* The samples that reach the end of one. */
G_GNUC_PRINTF(1, 2) GPtrArray *collect(const char *description, ...);
