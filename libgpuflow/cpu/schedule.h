/* The CPU's form of a pass. It has no compiler, so it runs each instruction as a loop over a strip: part of a
 * row, short enough for all the live values to stay in the first-level cache. */
#pragma once

#include "engine/plan.h"

/* The longest strip. */
enum { GPUFLOW_STRIP_LANES = 2048 };

/* What the taps of a strip that resizes take. */
enum { GPUFLOW_TAPS_REGISTERS = 4 };

typedef struct {
  guint reg;                         /* the strip that holds its value */
  gboolean needs_strip;              /* for a constant: some use can't take it as one number */
  gboolean runs;                     /* FALSE if only windows read it: they compute it for themselves */
  GArray *slice;                     /* for a gather: what its input is computed from */
  GpuflowComponent component;        /* for a load; for a store, its first */
  guint8 places[GPUFLOW_MAX_INPUTS]; /* for a store: of each input in a cell */
  guint first_row;                   /* for a window: where its own start among the rows that windows keep */
  guint tally;                       /* for a tally: its number among those */
} GpuflowScheduled;

/* A plane or a memo that the strips go through. */
typedef struct {
  guint index;
  gboolean is_memo;
  gboolean is_state; /* a memo that the buffer before has left in the cache */
  guint8 step, x_shift, y_shift;
  guint8 below; /* the rows by which it is read ahead of the strip */
} GpuflowFetched;

enum { GPUFLOW_MAX_FETCHED = 16 };

typedef struct {
  const GpuflowPass *pass;
  GArray *code; /* its instructions, with their lanes chosen */
  GpuflowScheduled *instructions;
  guint n_registers; /* the last is for any instruction's own use */
  guint n_rows, n_tallies;
  GpuflowValue *running; /* the instructions that run, in order */
  guint n_running, n_fetched;
  GpuflowFetched fetched[GPUFLOW_MAX_FETCHED];
  int most_lanes; /* of a strip */
} GpuflowSchedule;

void gpuflow_schedule_init(GpuflowSchedule *schedule, const GpuflowPass *pass);
void gpuflow_schedule_clear(gpointer data);
