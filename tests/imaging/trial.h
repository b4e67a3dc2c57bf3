/* A trial sends random frames of one format through some steps. On the CPU, with each element in a chain of
 * its own, a lone element must agree with its model. On the device under test, every setting of fuse, graph
 * and batch-size must then give those very bytes. */
#pragma once

#include "../support/rig.h"
#include "model.h"

/* The widest crosses a CPU strip, and the last is all whole tiles. */
#define USUAL_SIZES "37x11 1x1 1x7 6x1 2x2 5x3 1031x3 64x8"
#define FEW_SIZES "37x11 1x1 6x4"
#define LARGE_SIZE "1283x721"

typedef struct {
  Format format;
  const char *sizes; /* one after another in one stream; those that a tensor's caps can't tell are left out */
  Format wanted;     /* if it has a name, the caps after gpudownload */
  gboolean is_extra; /* each kernel takes a GPU's compiler a while, so this one runs only on the CPU */
  char *steps;
} Trial;

/* rig_init(), for a test in this folder. */
void trials_init(int *argc, char ***argv);

/* Keeps the trial for trials_run(). */
G_GNUC_PRINTF(2, 3) void trial_add(Trial trial, const char *steps, ...);

/* Runs those kept, side by side, and fails the test with all that went wrong. */
void trials_run(void);

/* The formats of all_formats() that are of images. */
#define EACH_IMAGE_FORMAT(format) \
  for (const Format *format = next_image_format(NULL); format; format = next_image_format(format))
const Format *next_image_format(const Format *last);

gboolean format_is_tensor(const Format *format);

/* The sink's next buffer. */
Frame *pull_frame(Rig *rig);

/* Sends a random frame, and asserts that the sink then gets what the model makes of it with `step`. */
void expect_step(Rig *rig, const Format *format, int width, int height, const char *step);
