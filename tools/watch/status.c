#include "status.h"

char *status_describe(const Watch *watch, const GPtrArray *cameras, double frames_per_second) {
  guint count = cameras->len, n_files = 0, n_done = 0, n_up = 0;
  guint64 n_clips = 0;
  double progress = 0;
  g_autoptr(GString) down = g_string_new(NULL);
  for (guint i = 0; i < count; i++) {
    const Camera *camera = cameras->pdata[i];
    CameraState state = camera->state;
    n_clips += camera->n_clips;
    if (camera->settings->address.path) {
      n_files++;
      n_done += state == CAMERA_DONE;
      progress += camera->progress;
    } else if (state == CAMERA_DOWN) {
      g_string_append_printf(down, "%s%s", down->len ? ", " : "; down: ", camera->settings->name);
      if (watch->devices[1]) g_string_append_printf(down, " (%s)", camera->device);
    } else {
      n_up += state == CAMERA_UP;
    }
  }
  GString *line = g_string_new(NULL);
  if (n_files < count) g_string_append_printf(line, "%u of %u cameras up, ", n_up, count - n_files);
  if (n_files)
    g_string_append_printf(line, "%.0f%%, %u of %u files done, ", 100 * progress / n_files, n_done, n_files);
  g_string_append_printf(line, "%.0f frames/s", frames_per_second);
  if (watch->clips) g_string_append_printf(line, ", clips: %" G_GUINT64_FORMAT, n_clips);
  return g_string_free(g_string_append(line, down->str), FALSE);
}
