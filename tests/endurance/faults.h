/* Makes calls fail: those of the back end that GPUFLOW_DEVICE names, and those of NVIDIA's libraries under
 * it. */
#pragma once

#include <glib.h>

typedef enum { ONCE, WITH_RETRY, FOR_GOOD } Span;

typedef struct {
  const char *name;
  const char *message; /* a glob for the error that it causes */
  gboolean is_retried; /* so that one failure alone may do no harm */
  Span longest;        /* that is worth trying */
  gboolean is_aimed;   /* a test of its own makes the call, so the others need not try it */
  guint n_failures, n_in_batches;
} Fault;

/* Call this before any pipeline runs. The array, of Fault pointers, lasts as long as the process. */
const GPtrArray *faults_install(void);

/* Makes the n-th call from now fail, counting from 1. */
void fault_arm(Fault *fault, guint n, Span span);

/* Returns whether a call has failed. */
gboolean fault_disarm(void);

/* Makes each launch slow to start, so that jobs queue up. */
void faults_set_slow(gboolean is_slow);

/* Has the engine let go of all that it keeps, and asserts that nothing is left. */
void assert_no_leaks(void);
