/* The engine of one device. It launches whatever is queued as soon as a slot is free, and never waits for more:
 * batches form only while the device is busy. It lasts as long as the process. */
#pragma once

#include "engine/launch.h"

typedef struct GpuflowEngine GpuflowEngine;

typedef struct {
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

  GMutex lock;
  GQueue queue;
  GpuflowLaunch launches[GPUFLOW_SLOTS];
  guint64 started, finished;
  GpuflowWorker starter, finisher;
};

/* `device` is "cpu", "cuda:N" or a PCI bus id. */
GpuflowEngine *gpuflow_engine_open(const char *device, GError **error);

/* Queues a prepared job. Returns TRUE if the engine is idle and the caller `will_wait`: it must then call
 * gpuflow_engine_run(), which takes less time than waking another thread would. */
gboolean gpuflow_engine_queue(GpuflowEngine *engine, GpuflowJob *job, gboolean will_wait);
void gpuflow_engine_run(GpuflowEngine *engine);
