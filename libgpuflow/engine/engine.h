/* The engine of one device. It launches whatever is queued as soon as a slot is free, and never waits for
 * more: batches form only while the device is busy. Light jobs overtake long launches. It lasts as long as
 * the process. */
#pragma once

#include "engine/launch.h"

typedef struct GpuflowEngine GpuflowEngine;

typedef struct {
  GPUFLOW_APART;
  GThread *thread;
  GCond wake;
  atomic_bool is_resting; /* polling this, or */
  gboolean is_asleep;
  gboolean is_taken; /* by that thread, or by a stream's own */
} GpuflowWorker;

struct GpuflowEngine {
  GpuflowBackend *backend;
  GpuflowPool *pool;
  GpuflowPlans *plans;
  atomic_uint n_chains;

  GPUFLOW_APART;
  GMutex lock;
  GQueue queue;
  gboolean is_wanted; /* the queue holds more than deferred jobs */
  guint64 n_batches, started, finished;
  guint64 last_long;                     /* the number of the last launch that is worth overtaking */
  guint n_light;                         /* in the queue */
  gboolean is_stuck;                     /* none of those could overtake, and nothing has changed since */
  gboolean is_overtaking, has_overtaken; /* the second since the last launch that did not */
  guint last_count;                      /* the jobs in the last launch started */
  GpuflowWorker starter, finisher;

  GPUFLOW_APART;
  GpuflowLaunch launches[GPUFLOW_ALL_SLOTS];
};

GpuflowEngine *gpuflow_engine_new(GpuflowBackend *backend);
gboolean gpuflow_engine_start_threads(GpuflowEngine *engine, GError **error);

/* Waits for the launches now in flight, and for their jobs to be let go. */
void gpuflow_engine_settle(GpuflowEngine *engine);

/* `device` is "cpu", "cuda:N" or a PCI bus id. It counts one more chain. */
GpuflowEngine *gpuflow_engine_open(const char *device, GError **error);

/* Lets go of all that the back end's engine has on the device, unless a chain is still there. */
void gpuflow_engine_release(GpuflowBackend *backend);

typedef enum { GPUFLOW_DEFERRED, GPUFLOW_WANTED, GPUFLOW_AWAITED } GpuflowUrgency;

/* Queues a prepared job. Returns TRUE if it is awaited and the engine is idle: the caller must then call
 * gpuflow_engine_run(), which takes less time than waking another thread would. */
gboolean gpuflow_engine_queue(GpuflowEngine *engine, GpuflowJob *job, GpuflowUrgency urgency);

/* Starts what has been deferred. */
void gpuflow_engine_hurry(GpuflowEngine *engine);

void gpuflow_engine_run(GpuflowEngine *engine);
