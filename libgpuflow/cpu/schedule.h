/* The CPU's form of a pass. It has no compiler, so it runs each instruction as a loop over a strip: part of a
 * row, short enough for all the live values to stay in the first-level cache. */
#pragma once

#include "engine/plan.h"

/* The longest strip, and how many of them a thread takes at once. Such a piece's state stays in the
 * second-level cache from one buffer to the next. */
enum { GPUFLOW_STRIP_LANES = 2048, GPUFLOW_PIECE_STRIPS = 32 };

typedef struct {
  guint reg;            /* the strip that holds its value */
  gboolean needs_strip; /* for a constant: some use can't take it as one number */
  gboolean runs;        /* FALSE if only windows read it: they compute it for themselves */
  GArray *slice;        /* for a gather: what its input is computed from */
  guint first_row;      /* for a window: where its own start among the rows that windows keep */
} GpuflowScheduled;

typedef struct {
  const GpuflowPass *pass;
  GpuflowScheduled *instructions;
  guint n_registers; /* the last is for any instruction's own use */
  guint n_rows;
} GpuflowSchedule;

void gpuflow_schedule_init(GpuflowSchedule *schedule, const GpuflowPass *pass);
void gpuflow_schedule_clear(gpointer data);

/* How many strips a task has. */
guint64 gpuflow_schedule_count_strips(const GpuflowSchedule *schedule, const GpuflowTask *task);

/* Runs some strips of one of a pass's `tasks`, and of those that follow it. Fails only if this thread gets no
 * memory for them. */
gboolean gpuflow_schedule_run(const GpuflowSchedule *schedule, gconstpointer tasks, const GpuflowTask *task,
                              guint64 first_strip, guint64 end_strip);
