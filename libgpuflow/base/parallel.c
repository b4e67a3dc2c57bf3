#include "base/parallel.h"

#include <stdatomic.h>

/* Counted, because a helper may get to it only after the caller has done all the work and gone. */
typedef struct {
  GpuflowParallelFunc function;
  gpointer data;
  guint count;
  atomic_uint next, done;
  GMutex lock;
  GCond all_done;
} Loop;

static void clear_loop(gpointer data) {
  Loop *loop = data;
  g_mutex_clear(&loop->lock);
  g_cond_clear(&loop->all_done);
}

/* Returns whether this thread finished the loop. */
static gboolean take_turns(Loop *loop) {
  guint taken = 0;
  for (guint index; (index = atomic_fetch_add(&loop->next, 1)) < loop->count; taken++)
    loop->function(loop->data, index);
  return taken && atomic_fetch_add(&loop->done, taken) + taken == loop->count;
}

static void help(gpointer data, gpointer unused) {
  Loop *loop = data;
  if (take_turns(loop)) {
    g_mutex_lock(&loop->lock);
    g_cond_signal(&loop->all_done);
    g_mutex_unlock(&loop->lock);
  }
  g_atomic_rc_box_release_full(loop, clear_loop);
}

static gpointer new_pool(gpointer unused) {
  /* If the threads can't be had, the callers do the work themselves. */
  return g_thread_pool_new(help, NULL, (gint)g_get_num_processors() - 1, TRUE, NULL);
}

static GThreadPool *get_pool(void) {
  static GOnce once = G_ONCE_INIT;
  return g_once(&once, new_pool, NULL);
}

guint gpuflow_parallel_count_threads(void) {
  static atomic_uint count; /* asking takes the pool's lock */
  if (!count) count = get_pool() ? g_thread_pool_get_num_threads(get_pool()) + 1 : 1;
  return count;
}

static Loop *new_loop(guint count, GpuflowParallelFunc function, gpointer data) {
  Loop *loop = g_atomic_rc_box_new0(Loop);
  loop->function = function;
  loop->data = data;
  loop->count = count;
  g_mutex_init(&loop->lock);
  g_cond_init(&loop->all_done);
  return loop;
}

void gpuflow_parallel_start(GpuflowParallelFunc function) {
  g_thread_pool_push(get_pool(), new_loop(1, function, NULL), NULL);
}

void gpuflow_parallel_for(guint count, guint max_threads, GpuflowParallelFunc function, gpointer data) {
  guint helpers = MIN(count, max_threads) - 1;
  if (count <= 1 || helpers == 0) {
    for (guint i = 0; i < count; i++) function(data, i);
    return;
  }
  helpers = MIN(helpers, gpuflow_parallel_count_threads() - 1);

  Loop *loop = new_loop(count, function, data);
  for (guint i = 0; i < helpers; i++) g_thread_pool_push(get_pool(), g_atomic_rc_box_acquire(loop), NULL);
  if (!take_turns(loop)) {
    g_mutex_lock(&loop->lock);
    while (atomic_load(&loop->done) < count) g_cond_wait(&loop->all_done, &loop->lock);
    g_mutex_unlock(&loop->lock);
  }
  g_atomic_rc_box_release_full(loop, clear_loop);
}
