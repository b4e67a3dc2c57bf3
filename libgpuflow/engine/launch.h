/* A launch runs one batch: jobs of one plan, from any number of streams. */
#pragma once

#include "base/numbers.h"
#include "engine/plan.h"
#include "engine/pool.h"

/* A stream's buffers that take turns in a routine go through it in rounds. Each number of rounds is a graph
 * of its own. */
enum { GPUFLOW_MAX_ROUNDS = 4 };

typedef struct {
  guint8 *to;
  const guint8 *from;
  gsize size;
} GpuflowTransfer;

/* Where a pass's tasks are in the table. */
typedef struct {
  gsize offset;
  guint n_runs; /* the first tasks, which can run side by side; any others follow from their `next` */
} GpuflowLaunchPass;

struct GpuflowLaunch {
  guint slot;
  guint64 batch;     /* counts up from 1 */
  guint64 number;    /* the same, without those that overtake; for one of those, that of the last to finish */
  gboolean is_alone; /* the engine was idle, and its caller waits */
  GpuflowPlan *plan;
  gboolean graph;
  GQueue jobs;
  guint n_light;
  gsize size; /* of its jobs */

  /* What the back end does, in this order. */
  GArray *uploads; /* GpuflowTransfer */
  GArray *moves;   /* the same, within the device, after the kernels of earlier launches; from NULL, zeros */
  GpuflowBlock *table;        /* on the host; it stays with the slot */
  GpuflowBlock *device_table; /* for a back end that wants a copy */
  gsize table_size;
  gsize tallies_size; /* the table's last part, which the back end leaves filled in on the host */
  guint n_tasks;
  guint n_rounds;    /* the most tasks of one stream */
  GArray *passes;    /* GpuflowLaunchPass; empty if there is nothing to run */
  GArray *downloads; /* GpuflowTransfer */

  GpuflowPool *pool;
  GPtrArray *scratch; /* blocks to release when it is done */
  GError *error;      /* of all its jobs */
};

void gpuflow_launch_init(GpuflowLaunch *launch, guint slot, GpuflowPool *pool);

/* Moves the queue's first job into the launch, and others that can run with it, up to `most`. One that
 * overtakes gets only light jobs whose states are at rest, so it may get none. */
void gpuflow_launch_take_batch(GpuflowLaunch *launch, GQueue *queue, guint most,
                               const GpuflowBackend *backend);

/* Finds memory for the jobs, and starts those that got it. */
void gpuflow_launch_start(GpuflowLaunch *launch, GpuflowBackend *backend);

/* Waits for the device, and finishes the jobs. The launch is then empty. */
void gpuflow_launch_finish(GpuflowLaunch *launch, GpuflowBackend *backend);

/* Has bytes that last as long as the launch copied into the device's memory. */
void gpuflow_launch_upload(GpuflowLaunch *launch, const GpuflowBackend *backend, GBytes *bytes,
                           GpuflowBlock *to);

/* Writes the table for the jobs that have not failed, and ages their states. */
gboolean gpuflow_launch_write_table(GpuflowLaunch *launch, const GpuflowBackend *backend, GError **error);

/* A state's rows hold whole tiles and are aligned, so that a kernel loads them with no checks. */
static inline gsize gpuflow_memo_pitch(const GpuflowInstruction *instruction, guint64 columns) {
  return gpuflow_round_up(columns, 32) * gpuflow_type_size(instruction->memo_type);
}

static inline const GpuflowTask *gpuflow_launch_task(const GpuflowLaunch *launch, guint pass, guint index) {
  gsize offset = g_array_index(launch->passes, GpuflowLaunchPass, pass).offset;
  return (const GpuflowTask *)(gpuflow_block_get_data(launch->table) + offset +
                               index * gpuflow_plan_pass(launch->plan, pass)->task_size);
}
