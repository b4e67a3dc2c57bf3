/* Formulas: an operation's arithmetic, ready for both back ends. See gpuflow/define-formula.h to make one. */
#pragma once

#include <gpuflow/error.h>

#include "kernels/routine.h"

G_BEGIN_DECLS

enum { GPUFLOW_MAX_INPUTS = 4, GPUFLOW_MAX_CONSTANTS = 4 };

/* What the CPU back end hands a formula's loop. Every void pointer is to floats or to doubles, as the loop
 * is. */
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

/* What it hands the loop of a window's formula: three taps to fold from the start, or with no first tap two
 * more to fold into the output. */
typedef struct {
  int count;
  const void *taps[3];
  const GpuflowConstant *weights; /* one for each of the three */
  double start;
  void *output;
} GpuflowFold;

typedef struct {
  const char *name;
  const char *source; /* the text of the file that defines it, for NVRTC */
  guint n_inputs, n_constants;
  gboolean has_state;
  void (*loops[2])(const GpuflowStrip *strip); /* in float, in double */
  void (*folds[2])(const GpuflowFold *fold);   /* in their place, for a window */
} GpuflowFormula;

/* A part of a routine. See gpuflow/define-phase.h to make one. */
typedef struct {
  const char *name;
  const char *source; /* as a formula's; NULL for an FFT, which a library does */
  void (*row)(const GpuflowWork *work, int y, int columns);
  gboolean is_spread;
} GpuflowPhase;

G_END_DECLS
