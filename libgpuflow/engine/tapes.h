/* A routine's part in a launch: its memory, its table, its tapes, and the grids that follow from its frames.
 */
#pragma once

#include "engine/launch.h"

/* The bytes that a node, of any kind, adds to its tapes. */
gsize gpuflow_node_measure_tapes(const GpuflowNode *node);

/* `node` is of the stream's first job in the launch. */
gboolean gpuflow_launch_place_routine(GpuflowLaunch *launch, const GpuflowBackend *backend,
                                      const GpuflowNode *node, GError **error);

/* Fills in a copy of the constants of a routine that runs at once, and moves its tapes on. */
void gpuflow_job_write_routine(const GpuflowJob *job, guint node, GpuflowConstant *constants);

/* How many of a routine's tasks must start a phase: at least 1. Those after them have no rows in it. */
guint gpuflow_launch_count_busy(const GpuflowLaunch *launch, guint pass, guint phase);
