/* A request's `steps`, such as "gpuadd value=1 ! gpuabs", for its `caps` and `frames`, through the C library.
 */
#pragma once

#include "feed.h"

typedef struct {
  GpuflowChain *chain;
  Format format;
  GPtrArray *steps;
} Steps;

/* `device` may be NULL. Clear `steps` even if this fails. */
gboolean steps_init(Steps *steps, JsonObject *request, const char *device, GError **error);
void steps_clear(Steps *steps);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Steps, steps_clear)

/* What they make of one array. Either may be NULL. */
typedef struct {
  GpuflowArray *array;   /* unless the steps only look at their input */
  GpuflowReport *report; /* the last step's */
} Result;

/* Returns the job, which the result owns, or NULL. */
GpuflowJob *steps_record(Steps *steps, const GpuflowView *input, gboolean to_host, Result *result,
                         GError **error);
void result_clear(Result *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Result, result_clear)
