/* The engine of one device. It launches whatever is queued as soon as a slot is free, and never waits for
 * more: batches form only while the device is busy. It lasts as long as the process. */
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

  GPUFLOW_APART;
  GMutex lock;
  GQueue queue;
  gboolean is_wanted; /* the queue holds more than deferred jobs */
  guint64 started, finished;
  GpuflowWorker starter, finisher;

  GPUFLOW_APART;
  GpuflowLaunch launches[GPUFLOW_SLOTS];
};

/* `device` is "cpu", "cuda:N" or a PCI bus id. */
GpuflowEngine *gpuflow_engine_open(const char *device, GError **error);

typedef enum { GPUFLOW_DEFERRED, GPUFLOW_WANTED, GPUFLOW_AWAITED } GpuflowUrgency;

/* Queues a prepared job. Returns TRUE if it is awaited and the engine is idle: the caller must then call
 * gpuflow_engine_run(), which takes less time than waking another thread would. */
gboolean gpuflow_engine_queue(GpuflowEngine *engine, GpuflowJob *job, GpuflowUrgency urgency);

/* Starts what has been deferred. */
void gpuflow_engine_hurry(GpuflowEngine *engine);

void gpuflow_engine_run(GpuflowEngine *engine);
