#include "wall.h"

#include <glib-unix.h>

#include "output.h"
#include "status.h"

enum { MAX_OPEN_FILES = 64, STATUS_MS = 500, SECONDS_TO_STOP = 30 };

typedef struct {
  Watch watch;
  Camera *cameras;
  guint count;
  _Atomic guint n_running;
  int signal; /* that stopped it, or 0 */
  /* At the last status line. */
  guint64 n_frames;
  gint64 time;
} Wall;

static void run(gpointer camera, gpointer data) {
  camera_run(camera);
  ((Wall *)data)->n_running--;
  g_main_context_wakeup(NULL);
}

/* A dead disk, or a reader that has stopped reading, must not keep the process alive. Nothing is printed,
 * since that may be what is stuck. */
static void give_up(int number) { _exit(1); }

static gboolean stop(gpointer data) {
  g_cancellable_cancel(((Wall *)data)->watch.stop);
  return G_SOURCE_REMOVE;
}

static gboolean stop_for_signal(Wall *wall, int number) {
  if (!wall->signal) {
    wall->signal = number;
    (void)signal(SIGALRM, give_up);
    alarm(SECONDS_TO_STOP);
  }
  stop(wall);
  return G_SOURCE_CONTINUE;
}

static gboolean on_interrupt(gpointer wall) { return stop_for_signal(wall, SIGINT); }
static gboolean on_terminate(gpointer wall) { return stop_for_signal(wall, SIGTERM); }

static gboolean show_status(gpointer data) {
  Wall *wall = data;
  guint64 n_frames = 0;
  gint64 now = g_get_monotonic_time();
  for (guint i = 0; i < wall->count; i++) n_frames += wall->cameras[i].n_frames;
  g_autofree char *line =
      status_describe(wall->cameras, wall->count,
                      (double)(n_frames - wall->n_frames) * G_USEC_PER_SEC / (double)(now - wall->time));
  output_status(line);
  wall->n_frames = n_frames;
  wall->time = now;
  return G_SOURCE_CONTINUE;
}

static int get_exit_status(const Wall *wall) {
  int status = 0;
  for (guint i = 0; i < wall->count; i++) {
    if (wall->cameras[i].has_failed) return 1;
    if (wall->cameras[i].was_cut_short && wall->signal) status = 128 + wall->signal;
  }
  return status;
}

int wall_run(const GPtrArray *cameras, const char *device, const char *clips) {
  g_autoptr(GCancellable) stopping = g_cancellable_new();
  g_autofree Camera *all = g_new0(Camera, cameras->len);
  Wall wall = {.watch = {device, clips, stopping},
               .cameras = all,
               .count = cameras->len,
               .n_running = cameras->len,
               .time = g_get_monotonic_time()};
  guint interrupt = g_unix_signal_add(SIGINT, on_interrupt, &wall),
        terminate = g_unix_signal_add(SIGTERM, on_terminate, &wall);
  if (isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0)
    g_timeout_add(STATUS_MS, show_status, &wall);
  output_start(stop, &wall);

  GThreadPool *live = g_thread_pool_new(run, &wall, -1, FALSE, NULL),
              *files = g_thread_pool_new(run, &wall, MAX_OPEN_FILES, FALSE, NULL);
  for (guint i = 0; i < wall.count; i++) {
    all[i].watch = &wall.watch;
    all[i].settings = cameras->pdata[i];
    g_thread_pool_push(all[i].settings->address.path ? files : live, &all[i], NULL);
  }
  while (wall.n_running) g_main_context_iteration(NULL, TRUE);
  g_thread_pool_free(live, FALSE, TRUE);
  g_thread_pool_free(files, FALSE, TRUE);

  /* Only the wait for stdout's reader is left, which a signal may now simply end. */
  g_source_remove(interrupt);
  g_source_remove(terminate);
  return output_finish() ? get_exit_status(&wall) : 1;
}
