#include "engine/stager.h"

#include "base/parallel.h"
#include "base/trace.h"
#include "engine/plan.h"

enum { LEAST_SIZE = 96 << 10, MOST_SIZE = 4 << 20, MOST_THREADS = 6 };
enum { DONE, WAITING, TAKEN };

static struct {
  GMutex lock;
  GQueue jobs;
  atomic_uint n_waiting;
  guint n_threads, n_idle;
  _Atomic guint64 n_taken, n_released;
} stager;

static void copy(GpuflowJob *job, gboolean shares) {
  if (!atomic_compare_exchange_strong(&job->staging, &(int){WAITING}, TAKEN)) return;
  const GpuflowView from = gpuflow_array_view(job->input),
                    to = gpuflow_view_of_block(&job->layout, job->staged);
  GpuflowTrace trace = gpuflow_trace_begin("stage", job->plan->name, 1);
  gpuflow_copy_planes(&job->layout, job->plan->input_planes, &from, &to, shares);
  gpuflow_trace_end(&trace);
  g_clear_pointer(&job->input, gpuflow_array_unref);
  job->staging = DONE;
}

static gboolean has_work(gconstpointer unused) { return stager.n_waiting > 0; }

/* It stays for a moment after its last job, since waking a thread would cost the stream a good part of a
 * copy. */
static void work(gpointer data, guint index) {
  for (gboolean may_linger = TRUE;;) {
    gpuflow_lock(&stager.lock);
    GpuflowJob *job = g_queue_pop_head(&stager.jobs);
    stager.n_waiting = stager.jobs.length;
    if (!job && !may_linger) break;
    stager.n_idle -= job != NULL;
    g_mutex_unlock(&stager.lock);
    may_linger = job || gpuflow_poll(has_work, NULL);
    if (!job) continue;
    copy(job, FALSE);
    gpuflow_job_unref(job);
    stager.n_released++;
    g_autoptr(GMutexLocker) locker = gpuflow_lock(&stager.lock);
    stager.n_idle++;
  }
  stager.n_threads--, stager.n_idle--;
  g_mutex_unlock(&stager.lock);
}

gboolean gpuflow_job_stage(GpuflowJob *job, gboolean may_wait, GError **error) {
  const gsize size = gpuflow_measure_planes(&job->layout, job->plan->input_planes);
  if (!(job->staged = gpuflow_block_new(job->chain, size, error))) return FALSE;
  job->source = gpuflow_view_of_block(&job->layout, job->staged);
  job->staging = WAITING;
  const guint most = size < LEAST_SIZE || size > MOST_SIZE || !may_wait
                         ? 0
                         : MIN(gpuflow_parallel_count_threads() / 2, MOST_THREADS);
  if (!most) {
    copy(job, TRUE);
    return TRUE;
  }
  gpuflow_lock(&stager.lock);
  g_queue_push_tail(&stager.jobs, gpuflow_job_ref(job));
  stager.n_taken++;
  const gboolean needs_thread =
      (stager.n_waiting = stager.jobs.length) > stager.n_idle && stager.n_threads < most;
  stager.n_threads += needs_thread, stager.n_idle += needs_thread;
  g_mutex_unlock(&stager.lock);
  if (needs_thread) gpuflow_parallel_start(work);
  return TRUE;
}

static gboolean is_done(gconstpointer job) { return ((const GpuflowJob *)job)->staging == DONE; }

void gpuflow_job_finish_staging(GpuflowJob *job) {
  if (is_done(job)) return;
  copy(job, TRUE);
  gpuflow_await(is_done, job);
}

void gpuflow_stager_settle(void) {
  for (const guint64 taken = stager.n_taken; stager.n_released < taken;) g_usleep(100);
}
