/* Steps. A step is one use of an operation, with its own parameters and state. Parameters may be set and read
 * from any thread; one thread at a time makes the other calls. */
#pragma once

#include <gpuflow/array.h>
#include <gpuflow/operation.h>
#include <gpuflow/report.h>

G_BEGIN_DECLS

/* The caller owns the step, and may free it while its jobs still run. With NULL, using the step is an error.
 */
GPUFLOW_API GpuflowStep *gpuflow_step_new(const GpuflowOperation *operation);
GPUFLOW_API void gpuflow_step_free(GpuflowStep *step);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowStep, gpuflow_step_free)

/* Sets a parameter, by its name, from the next array on: one number for a number or a choice's index, and any
 * count for a list. The numbers are copied. */
GPUFLOW_API gboolean gpuflow_step_set(GpuflowStep *step, const char *name, const double *numbers, guint count,
                                      GError **error);

/* A copy of a parameter's doubles, which the caller owns; NULL if there is no such parameter. */
GPUFLOW_API GArray *gpuflow_step_get(GpuflowStep *step, const char *name);

/* Sets a text, a file's path, or a choice by its name. The text is copied; NULL unsets it. */
GPUFLOW_API gboolean gpuflow_step_set_text(GpuflowStep *step, const char *name, const char *text,
                                           GError **error);

/* A copy, which the caller owns; NULL if it is not set. */
GPUFLOW_API char *gpuflow_step_get_text(GpuflowStep *step, const char *name);

/* Says what the result should be like, for an operation that can give several: `convert` and `calibrate` take
 * its format, and `scale` its size if it has none of its own. It is copied; NULL unsets it. */
GPUFLOW_API void gpuflow_step_want(GpuflowStep *step, const GpuflowLayout *result);

/* Says whether the next images are interlaced: their rows belong to two fields by turns, which `convert` and
 * `scale` then keep apart. At first they are not. */
GPUFLOW_API void gpuflow_step_set_fields(GpuflowStep *step, gboolean has_fields);

/* Where the step, as it was last prepared or recorded, puts the picture. Fails if it does not crop or scale.
 */
GPUFLOW_API gboolean gpuflow_step_get_placement(GpuflowStep *step, GpuflowPlacement *placement);

/* Of a step that gives a signal's results at a pace of its own. */
typedef struct {
  GpuflowPace pace;
  gint64 next;  /* where the next result starts, in frames from the next array's first; often below 0 */
  double bytes; /* of memory that it needs for each frame of an array */
} GpuflowTiming;

/* As it was last prepared or recorded. Fails if it has no pace. */
GPUFLOW_API gboolean gpuflow_step_get_timing(GpuflowStep *step, GpuflowTiming *timing);

/* What its results are, as it is set now. */
GPUFLOW_API GpuflowResult gpuflow_step_get_result(GpuflowStep *step);

/* Finds what is wrong whatever the data may be: it reads the step's files anew, parses its texts, and
 * compiles its kernel for `chain`, unless that is NULL. Recording would find the same. */
GPUFLOW_API gboolean gpuflow_step_check(GpuflowStep *step, GpuflowChain *chain, gboolean has_operand,
                                        GError **error);

/* Checks that the step, as it is set, can take arrays of `input` with no operand, and gives the layout of its
 * results: of one, if they have a pace. */
GPUFLOW_API gboolean gpuflow_step_prepare(GpuflowStep *step, const GpuflowLayout *input,
                                          GpuflowLayout *output, GError **error);

/* Records the step, and returns the promise of its result. Takes the caller's reference to `input`, even when
 * it fails, and gives NULL for NULL, so that a chain of calls needs one check. `operand` may be NULL, and
 * stays the caller's. A result that nobody else holds when the next step is recorded is never written to
 * memory. */
GPUFLOW_API GpuflowArray *gpuflow_step_record(GpuflowStep *step, GpuflowArray *input, GpuflowArray *operand,
                                              GError **error);

/* The report of the array last recorded, once, for the caller to own; NULL if it has none. */
GPUFLOW_API GpuflowReport *gpuflow_step_take_report(GpuflowStep *step);

/* Forgets the state, from the next array on. A new layout or device does so too. */
GPUFLOW_API void gpuflow_step_restart(GpuflowStep *step);

G_END_DECLS
