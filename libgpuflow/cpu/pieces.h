/* How a task is cut into strips, and those are grouped into pieces: the rectangles that threads take. */
#pragma once

#include "cpu/schedule.h"

typedef struct {
  gint64 columns;
  guint32 rows;
  gboolean is_flat; /* the task's rows lie end to end, and count as one */
  int lanes;        /* of a strip */
  gint64 piece_columns;
  guint32 piece_rows;
  guint pieces_across, n_pieces;
} GpuflowCut;

/* The threads have `n_tasks` to share out, this among them. */
GpuflowCut gpuflow_cut(const GpuflowSchedule *schedule, const GpuflowTask *task, guint n_tasks);

/* Runs a piece of one of a pass's `tasks`, and of those that follow it. Fails only if this thread gets no
 * memory for its strips. */
gboolean gpuflow_piece_run(const GpuflowSchedule *schedule, gconstpointer tasks, const GpuflowTask *task,
                           const GpuflowCut *cut, guint piece);
