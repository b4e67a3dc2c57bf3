/* A script is some random buffers for a pipeline, and all that the CPU makes of them when nothing disturbs
 * it. */
#pragma once

#include "../support/rig.h"

typedef struct {
  const char *name;
  Format format;
  int width, height;
  const char *line;  /* all between the source and the sink */
  const char *model; /* a line that gives the same, if the CPU can't run that one */
  gboolean has_fft;  /* which differs in its last bits between the back ends */
} Pipeline;

/* Small streams that together take the engine's main paths. */
enum { N_PIPELINES = 13 };
extern const Pipeline pipelines[N_PIPELINES];

typedef struct {
  GPtrArray *inputs, *outputs; /* GstSample */
  GPtrArray *reports;          /* strings */
} Script;

/* No script is longer than this. */
#define SCRIPT_TIME (10 * GST_SECOND)

/* Each `variant` has a layout of its own, so a step's state restarts when one follows another. */
Script *script_new(const Pipeline *pipeline, guint variant, guint n_buffers);
void script_free(Script *script);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Script, script_free)
