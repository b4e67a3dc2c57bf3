#include "wall.h"

#include <glib-unix.h>

#include "feed.h"
#include "output.h"
#include "status.h"

enum { MAX_OPEN_FILES = 64, STATUS_MS = 500, SECONDS_TO_STOP = 30 };

typedef struct {
  Watch watch;
  GPtrArray *settings, *cameras;
  GThreadPool *live, *files;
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

static void start_camera(Wall *wall, const Settings *settings) {
  Camera *camera = g_new0(Camera, 1);
  camera->watch = &wall->watch;
  camera->settings = settings;
  camera->device = wall->watch.devices[wall->cameras->len % g_strv_length(wall->watch.devices)];
  g_ptr_array_add(wall->cameras, camera);
  wall->n_running++;
  g_thread_pool_push(settings->address.path ? wall->files : wall->live, camera, NULL);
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

/* Whoever fed it may be dead, so the end of stdin has a signal's time limit. */
static void on_feed(Settings *settings, gpointer data) {
  Wall *wall = data;
  if (!settings) {
    stop_for_signal(wall, SIGHUP);
    return;
  }
  g_ptr_array_add(wall->settings, settings);
  start_camera(wall, settings);
}

static gboolean show_status(gpointer data) {
  Wall *wall = data;
  guint64 n_frames = 0;
  gint64 now = g_get_monotonic_time();
  for (guint i = 0; i < wall->cameras->len; i++) n_frames += ((Camera *)wall->cameras->pdata[i])->n_frames;
  g_autofree char *line =
      status_describe(&wall->watch, wall->cameras,
                      (double)(n_frames - wall->n_frames) * G_USEC_PER_SEC / (double)(now - wall->time));
  output_status(line);
  wall->n_frames = n_frames;
  wall->time = now;
  return G_SOURCE_CONTINUE;
}

static int get_exit_status(const Wall *wall) {
  int status = 0;
  for (guint i = 0; i < wall->cameras->len; i++) {
    const Camera *camera = wall->cameras->pdata[i];
    if (camera->has_failed) return 1;
    if (camera->was_cut_short && wall->signal) status = 128 + wall->signal;
  }
  return status;
}

int wall_run(GPtrArray *cameras, gboolean is_fed, GStrv devices, const char *clips) {
  g_autoptr(GCancellable) stopping = g_cancellable_new();
  g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
  Wall wall = {.watch = {devices, clips, stopping},
               .settings = cameras,
               .cameras = all,
               .time = g_get_monotonic_time()};
  guint interrupt = g_unix_signal_add(SIGINT, on_interrupt, &wall),
        terminate = g_unix_signal_add(SIGTERM, on_terminate, &wall);
  if (isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0)
    g_timeout_add(STATUS_MS, show_status, &wall);
  output_start(stop, &wall);

  wall.live = g_thread_pool_new(run, &wall, -1, FALSE, NULL);
  wall.files = g_thread_pool_new(run, &wall, MAX_OPEN_FILES, FALSE, NULL);
  for (guint i = 0; i < cameras->len; i++) start_camera(&wall, cameras->pdata[i]);
  g_autoptr(GSource) feed = is_fed ? feed_start(on_feed, &wall) : NULL;
  if (feed) output_report(report_new(NULL, "ready"));
  while (wall.n_running || (feed && !g_cancellable_is_cancelled(stopping)))
    g_main_context_iteration(NULL, TRUE);
  if (feed) g_source_destroy(feed);
  g_thread_pool_free(wall.live, FALSE, TRUE);
  g_thread_pool_free(wall.files, FALSE, TRUE);

  /* Only the wait for stdout's reader is left, which a signal may now simply end. */
  g_source_remove(interrupt);
  g_source_remove(terminate);
  return output_finish() ? get_exit_status(&wall) : 1;
}
