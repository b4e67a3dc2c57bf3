/* A pipeline with all that happens to it, which can be played any number of times. */
#pragma once

#include "../support/rig.h"

enum { MAX_BUFFERS = 32, MAX_SINKS = 4 };

#define PLAIN_UPLOAD "device=cpu fuse=false graph=false batch-size=1"

/* What is done for one buffer, in this order. Only `input` must be set. */
typedef struct {
  gboolean flushes;
  char *element, *value;
  const char *property;
  GstSample *operand, *input;
} Turn;

typedef struct {
  GString
      *pipeline; /* for rig_new(), with UPLOAD for gpuupload's settings, and sinks named sink0 and so on */
  guint n_sinks, n_turns;
  Turn turns[MAX_BUFFERS];
  gboolean is_inexact[MAX_SINKS]; /* the sink gets magnitudes from a GPU's FFT */
  GPtrArray *operations, *stills;
} Script;

Script *script_new(void);
void script_free(Script *script);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Script, script_free)

typedef struct {
  char *refusal;                 /* NULL if the stream reached its end */
  GPtrArray *samples[MAX_SINKS]; /* with NULL for each flush */
} Outcome;

Outcome *script_play(const Script *script, const char *upload);
void outcome_free(Outcome *outcome);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outcome, outcome_free)
