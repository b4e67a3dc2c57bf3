/* Formulas: an operation's arithmetic, ready for both back ends. See gpuflow/define-formula.h to make one. */
#pragma once

#include <gpuflow/error.h>

#include "kernels/routine.h"

G_BEGIN_DECLS

enum { GPUFLOW_MAX_INPUTS = 4, GPUFLOW_MAX_CONSTANTS = 4 };

/* What the CPU holds a value in. Whole lanes are for samples that are only moved, compared or counted. */
typedef enum { GPUFLOW_FLOATS, GPUFLOW_DOUBLES, GPUFLOW_BYTES, GPUFLOW_SHORTS, GPUFLOW_N_LANES } GpuflowLane;

/* What the CPU back end hands a formula's loop. Every void pointer is to the loop's own lanes. */
typedef struct {
  int count;
  const void *inputs[GPUFLOW_MAX_INPUTS];
  gboolean last_is_uniform; /* the last input is one number, not `count` of them */
  const GpuflowConstant *constants;
  void *state;
  double age;
  gboolean rounds;
  double low, high;
  void *output; /* may be one of the inputs */
} GpuflowStrip;

/* What it hands the loop of a window's formula. */
typedef struct {
  int count, n_taps; /* which is odd, and at least 3 */
  const void *const *taps;
  const GpuflowConstant *weights; /* one for each tap */
  double start;
  void *output; /* may be the first tap */
} GpuflowFold;

typedef struct {
  const char *name;
  const char *source; /* the text of the file that defines it, for NVRTC */
  guint n_inputs, n_constants;
  gboolean has_state;
  void (*loops[GPUFLOW_N_LANES])(const GpuflowStrip *strip); /* NULL for lanes that it does not take */
  void (*folds[GPUFLOW_N_LANES])(const GpuflowFold *fold);   /* in their place, for a window */
  gboolean
      is_rounded_mean; /* of a window: its weights are all equal, and its value goes only to be rounded */
} GpuflowFormula;

/* A part of a routine. See gpuflow/define-phase.h to make one. */
typedef struct {
  const char *name;
  const char *source; /* as a formula's; NULL for an FFT, which a library does */
  void (*row)(const GpuflowWork *work, int y, int columns);
  gboolean is_spread;
} GpuflowPhase;

G_END_DECLS
