/* GLib's locks and counts are futexes and atomics in code that ThreadSanitizer has not compiled, so it sees
 * none of the order that they make. These stand in front of GLib's functions, and tell it. */
#include <dlfcn.h>
#include <glib.h>

void acquire(const volatile void *address) __asm__("__tsan_acquire");
void release(const volatile void *address) __asm__("__tsan_release");
const char *suppressions(void) __asm__("__tsan_default_suppressions");

#define REAL(name)                                  \
  ({                                                \
    static _Thread_local __typeof__(&name) real;    \
    real ? real : (real = dlsym(RTLD_NEXT, #name)); \
  })

/* GLib's calls to the C library for its own queues and tables are under locks that it takes directly. */
const char *suppressions(void) { return "called_from_lib:libglib-2.0.so\n"; }

/* With few cores, the engine neither polls nor stages on several threads. */
guint g_get_num_processors(void) { return 8; }

void g_mutex_lock(GMutex *mutex) {
  REAL(g_mutex_lock)(mutex);
  acquire(mutex);
}

gboolean g_mutex_trylock(GMutex *mutex) {
  gboolean is_taken = REAL(g_mutex_trylock)(mutex);
  if (is_taken) acquire(mutex);
  return is_taken;
}

void g_mutex_unlock(GMutex *mutex) {
  release(mutex);
  REAL(g_mutex_unlock)(mutex);
}

void g_cond_wait(GCond *cond, GMutex *mutex) {
  release(mutex);
  REAL(g_cond_wait)(cond, mutex);
  acquire(mutex);
}

gboolean g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end_time) {
  release(mutex);
  gboolean is_signalled = REAL(g_cond_wait_until)(cond, mutex, end_time);
  acquire(mutex);
  return is_signalled;
}

gboolean g_atomic_ref_count_dec(gatomicrefcount *arc) {
  release(arc);
  gboolean is_last = REAL(g_atomic_ref_count_dec)(arc);
  if (is_last) acquire(arc);
  return is_last;
}

gboolean g_atomic_ref_count_compare(gatomicrefcount *arc, gint val) {
  gboolean is_equal = REAL(g_atomic_ref_count_compare)(arc, val);
  acquire(arc);
  return is_equal;
}

static _Thread_local GDestroyNotify clear_box;

static void acquire_and_clear(gpointer box) {
  acquire(box);
  if (clear_box) clear_box(box);
}

void g_atomic_rc_box_release_full(gpointer mem_block, GDestroyNotify clear_func) {
  release(mem_block);
  clear_box = clear_func;
  REAL(g_atomic_rc_box_release_full)(mem_block, acquire_and_clear);
}

typedef struct {
  GOnce *once;
  GThreadFunc function;
  gpointer data;
} Once;

static gpointer run_and_release(gpointer data) {
  Once *call = data;
  gpointer result = call->function(call->data);
  release(&call->once->status); /* which g_once() loads */
  return result;
}

gpointer g_once_impl(GOnce *once, GThreadFunc func, gpointer arg) {
  gpointer result = REAL(g_once_impl)(once, run_and_release, &(Once){once, func, arg});
  acquire(&once->status);
  return result;
}

static void acquire_and_run(gpointer data, gpointer function) {
  acquire(data);
  ((GFunc)function)(data, NULL);
}

GThreadPool *g_thread_pool_new(GFunc func, gpointer user_data, gint max_threads, gboolean exclusive,
                               GError **error) {
  g_assert_null(user_data);
  return REAL(g_thread_pool_new)(acquire_and_run, func, max_threads, exclusive, error);
}

gboolean g_thread_pool_push(GThreadPool *pool, gpointer data, GError **error) {
  release(data);
  return REAL(g_thread_pool_push)(pool, data, error);
}
