#include "engine/engine.h"

#include "base/spin.h"

enum { TRIM_INTERVAL = G_TIME_SPAN_SECOND, LEAST_HALF = 4, LONG_LAUNCH = 2 << 20 };

/* All the static functions here but the threads' own are called with the lock held. */

static guint count_running(const GpuflowEngine *engine) {
  return engine->started == engine->finished ? 0 : engine->last_count;
}

static gboolean is_deep(const GpuflowEngine *engine) {
  const GpuflowJob *first = engine->queue.head->data;
  return first->gains_by_depth && !first->is_light;
}

/* With no copies to overlap, one launch behind the one that runs keeps the device busy, if the two are of a
 * size. More would only make them smaller, and so would starting the second as soon as it has a job. */
static gboolean can_start(const GpuflowEngine *engine) {
  if (engine->starter.is_taken || !engine->is_wanted) return FALSE;
  const guint64 in_flight = engine->started - engine->finished;
  if (!in_flight || !is_deep(engine)) return in_flight < GPUFLOW_SLOTS;
  return in_flight == 1 && 4 * engine->queue.length >= 3 * count_running(engine);
}

/* A rush of light jobs takes turns with the others. */
static gboolean can_overtake(const GpuflowEngine *engine) {
  return engine->last_long > engine->finished && engine->n_light && !engine->is_stuck && engine->is_wanted &&
         !engine->starter.is_taken &&
         !(engine->has_overtaken && !((const GpuflowJob *)engine->queue.head->data)->is_light &&
           can_start(engine));
}

/* The streams can send no more until some of their jobs are done, so a launch leaves half to run meanwhile.
 */
static guint count_most_jobs(const GpuflowEngine *engine) {
  return is_deep(engine) ? MAX((engine->queue.length + count_running(engine) + 1) / 2, LEAST_HALF)
                         : G_MAXUINT;
}

static gboolean can_finish(const GpuflowEngine *engine) {
  return !engine->finisher.is_taken && engine->finished < engine->started;
}

/* Returns whether the worker must be signalled. */
static gboolean rouse(GpuflowWorker *worker, gboolean has_work) {
  if (!has_work || !worker->is_resting) return FALSE;
  worker->is_resting = FALSE;
  return worker->is_asleep;
}

/* Signalling is a system call even when nobody waits, and under the lock it would wake a thread only to block
 * it. */
static void unlock_and_wake(GpuflowEngine *engine) {
  gboolean starter = rouse(&engine->starter, can_start(engine) || can_overtake(engine));
  gboolean finisher = rouse(&engine->finisher, can_finish(engine));
  g_mutex_unlock(&engine->lock);
  if (starter) g_cond_signal(&engine->starter.wake);
  if (finisher) g_cond_signal(&engine->finisher.wake);
}

static void take_batch(GpuflowEngine *engine, GpuflowLaunch *launch, guint64 number, guint most) {
  engine->starter.is_taken = TRUE;
  launch->batch = ++engine->n_batches;
  launch->number = number;
  gpuflow_launch_take_batch(launch, &engine->queue, most, engine->backend);
  engine->n_light -= launch->n_light;
  engine->is_wanted = engine->queue.length > 0;
}

static void start_next(GpuflowEngine *engine, gboolean is_awaited) {
  GpuflowLaunch *launch = &engine->launches[engine->started % GPUFLOW_SLOTS];
  take_batch(engine, launch, engine->started + 1, count_most_jobs(engine));
  launch->is_alone = is_awaited && launch->jobs.length == 1;
  engine->last_count = launch->jobs.length;
  if (launch->size >= LONG_LAUNCH && !launch->n_light) engine->last_long = launch->number;
  engine->has_overtaken = FALSE;
  unlock_and_wake(engine);
  gpuflow_launch_start(launch, engine->backend);
  gpuflow_lock(&engine->lock);
  engine->started++;
  engine->starter.is_taken = FALSE;
}

/* No other launch starts until this one is done, so its jobs' successors need not be held back. */
static void overtake(GpuflowEngine *engine) {
  GpuflowLaunch *launch = &engine->launches[GPUFLOW_OVERTAKING_SLOT];
  take_batch(engine, launch, engine->finished, G_MAXUINT);
  engine->is_stuck = !launch->jobs.length;
  if (!engine->is_stuck) {
    engine->is_overtaking = engine->has_overtaken = TRUE;
    unlock_and_wake(engine);
    gpuflow_launch_start(launch, engine->backend);
    gpuflow_launch_finish(launch, engine->backend);
    gpuflow_lock(&engine->lock);
  }
  engine->is_overtaking = engine->starter.is_taken = FALSE;
}

static void finish_next(GpuflowEngine *engine) {
  GpuflowLaunch *launch = &engine->launches[engine->finished % GPUFLOW_SLOTS];
  engine->finisher.is_taken = TRUE;
  unlock_and_wake(engine);
  gpuflow_launch_finish(launch, engine->backend);
  gpuflow_lock(&engine->lock);
  engine->finished++;
  engine->is_stuck = engine->finisher.is_taken = FALSE;
}

static gboolean is_roused(gconstpointer worker) { return !((const GpuflowWorker *)worker)->is_resting; }

static void rest(GpuflowEngine *engine, GpuflowWorker *worker, gint64 until) {
  worker->is_resting = TRUE;
  unlock_and_wake(engine);
  gpuflow_poll_if_spare(is_roused, worker);
  gpuflow_lock(&engine->lock);
  worker->is_asleep = TRUE;
  if (worker->is_resting) g_cond_wait_until(&worker->wake, &engine->lock, until);
  worker->is_asleep = FALSE;
  worker->is_resting = FALSE;
}

G_NORETURN static gpointer run_starter(gpointer data) {
  GpuflowEngine *engine = data;
  gint64 next_trim = 0;
  gpuflow_lock(&engine->lock);
  for (;;) {
    gint64 now = g_get_monotonic_time();
    if (now >= next_trim) {
      unlock_and_wake(engine);
      gpuflow_pool_trim(engine->pool, TRIM_INTERVAL);
      next_trim = now + TRIM_INTERVAL;
      gpuflow_lock(&engine->lock);
    }
    if (can_overtake(engine))
      overtake(engine);
    else if (can_start(engine))
      start_next(engine, FALSE);
    else
      rest(engine, &engine->starter, next_trim);
  }
}

G_NORETURN static gpointer run_finisher(gpointer data) {
  GpuflowEngine *engine = data;
  gpuflow_lock(&engine->lock);
  for (;;) {
    if (can_finish(engine))
      finish_next(engine);
    else
      rest(engine, &engine->finisher, g_get_monotonic_time() + G_TIME_SPAN_DAY);
  }
}

gboolean gpuflow_engine_queue(GpuflowEngine *engine, GpuflowJob *job, GpuflowUrgency urgency) {
  gpuflow_job_ref(job);
  gpuflow_lock(&engine->lock);
  job->stage = GPUFLOW_JOB_SUBMITTED;
  gboolean runs_here = urgency == GPUFLOW_AWAITED && !engine->queue.length && !engine->starter.is_taken &&
                       engine->started == engine->finished;
  engine->starter.is_taken |= runs_here;
  engine->is_wanted |= urgency != GPUFLOW_DEFERRED;
  g_queue_push_tail_link(&engine->queue, &job->link);
  if (job->is_light) engine->n_light++, engine->is_stuck = FALSE;
  unlock_and_wake(engine);
  return runs_here;
}

void gpuflow_engine_hurry(GpuflowEngine *engine) {
  gpuflow_lock(&engine->lock);
  engine->is_wanted = engine->queue.length > 0;
  unlock_and_wake(engine);
}

void gpuflow_engine_run(GpuflowEngine *engine) {
  gpuflow_lock(&engine->lock);
  start_next(engine, TRUE);
  finish_next(engine);
  unlock_and_wake(engine);
}

GpuflowEngine *gpuflow_engine_new(GpuflowBackend *backend) {
  GpuflowEngine *engine = g_new0(GpuflowEngine, 1);
  engine->backend = backend;
  engine->pool = gpuflow_pool_new(backend);
  engine->plans = gpuflow_plans_new(backend);
  g_mutex_init(&engine->lock);
  g_cond_init(&engine->starter.wake);
  g_cond_init(&engine->finisher.wake);
  for (guint i = 0; i < GPUFLOW_ALL_SLOTS; i++) gpuflow_launch_init(&engine->launches[i], i, engine->pool);
  return engine;
}

gboolean gpuflow_engine_start_threads(GpuflowEngine *engine, GError **error) {
  if (!engine->starter.thread)
    engine->starter.thread = g_thread_try_new("gpuflow-start", run_starter, engine, error);
  if (engine->starter.thread && !engine->finisher.thread)
    engine->finisher.thread = g_thread_try_new("gpuflow-finish", run_finisher, engine, error);
  return engine->finisher.thread != NULL;
}

void gpuflow_engine_settle(GpuflowEngine *engine) {
  gpuflow_lock(&engine->lock);
  for (guint64 started = engine->started; engine->finished < started || engine->is_overtaking;
       gpuflow_lock(&engine->lock)) {
    g_mutex_unlock(&engine->lock);
    g_usleep(100);
  }
  g_mutex_unlock(&engine->lock);
}
