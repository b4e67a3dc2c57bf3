/* What the elements should make of a whole signal, from their reference page: each result is summed afresh,
 * in long doubles. */
#pragma once

#include "take.h"

typedef struct {
  GArray *values, *bounds; /* doubles, in a take's order. A bound is how far that value may be out */
  guint each;              /* the values in each frame or spectrum */
  guint every;             /* the input's frames from one to the next */
} Expectation;

/* For one element of signal_cases. Of a picture it gives the values that the picture is drawn from. */
Expectation *expect(const char *text, const Frame *signal);
void expectation_free(Expectation *expectation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Expectation, expectation_free)

double step_number(const GstStructure *step, const char *name, double otherwise);
gboolean step_says(const GstStructure *step, const char *name, const char *value);
