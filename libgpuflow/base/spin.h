/* Short waits. Putting a thread to sleep and waking it costs both sides several microseconds, more in a
 * virtual machine, which is more than a small buffer's whole budget. */
#pragma once

#include <glib.h>

/* Keeps what follows off the cache lines of what comes before, such as a reference count, which another
 * thread writes. Processors fetch lines in pairs. */
#define GPUFLOW_APART guint8 G_PASTE(apart, __LINE__)[128]

static inline void gpuflow_spin_pause(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

/* For a lock that is only ever held for a moment. The result may go into a g_autoptr(GMutexLocker). */
static inline GMutexLocker *gpuflow_lock(GMutex *lock) {
  for (guint pauses = 1; pauses <= 128; pauses *= 2) {
    if (g_mutex_trylock(lock)) return (GMutexLocker *)lock;
    for (guint i = 0; i < pauses; i++) gpuflow_spin_pause();
  }
  return g_mutex_locker_new(lock);
}

typedef gboolean (*GpuflowCondition)(gconstpointer data);

/* Polls for some tens of microseconds at most, and returns whether the condition came true. */
gboolean gpuflow_poll(GpuflowCondition condition, gconstpointer data);

/* Polls, and then naps between looks, each for a small part of the time so far. On a GPU that notices the end
 * 75 us sooner than sleeping until an interrupt does. */
void gpuflow_await(GpuflowCondition condition, gconstpointer data);

/* As gpuflow_poll(), for a wait on another thread, which needs a core too: it gives up at once unless there
 * are some to spare. */
gboolean gpuflow_poll_if_spare(GpuflowCondition condition, gconstpointer data);
