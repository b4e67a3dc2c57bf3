/* Every operation's element, with each format that it takes. A fault's result is held against that of clean
 * buffers, sent one at a time through the same element on the CPU, with nothing fused. */
#pragma once

#include <gpuflow/operation.h>

#include "../support/rig.h"

enum { WIDTH = 34, HEIGHT = 10 }; /* every subject takes this size; a signal has WIDTH frames in a buffer */

typedef struct {
  const GpuflowOperation *operation;
  char *steps;     /* the element is named "step" */
  GArray *formats; /* Format: all images or all signals, and at least two */
} Subject;

/* Subject pointers. The array lasts as long as the process. */
const GPtrArray *all_subjects(void);

/* Several at a time. */
void for_each_subject(void (*check)(const Subject *subject));

/* Adds a test that does that. */
void add_fault(const char *path, void (*check)(const Subject *subject));

static inline const Format *format_of(const Subject *subject, guint index) {
  return &g_array_index(subject->formats, Format, index);
}

/* The kernel that gpukernel runs here knows only one plane of bytes. */
static inline gboolean is_mirror(const GpuflowOperation *operation) {
  return g_str_equal(operation->name, "kernel");
}

/* Random ones; a signal's ignore `height`. */
GPtrArray *frames_new(const Format *format, int width, int height, guint count);
void push_all(Rig *rig, const GPtrArray *frames);

/* Samples, up to the end of the stream. */
GPtrArray *pull_all(Rig *rig, const char *sink);

Rig *plain_rig_new(const Subject *subject);

/* What the clean run gives, or NULL if it refuses the frames. */
GPtrArray *run_plain(const Subject *subject, const GPtrArray *frames);

/* Of their bytes, laid end to end. */
void assert_same(const Subject *subject, const GPtrArray *expected, const GPtrArray *actual);

/* Ends the stream, and asserts that the sink got what the clean run makes of the frames. */
void expect_plain(const Subject *subject, Rig *rig, const GPtrArray *frames);
