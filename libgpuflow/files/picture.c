#include <errno.h>
#include <fcntl.h>
#include <gpuflow/layout.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats.h"

gboolean gpuflow_picture_refuse(GError **error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_propagate_error(error, g_error_new_valist(GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, format, arguments));
  va_end(arguments);
  return FALSE;
}

void *gpuflow_picture_allocate(guint64 bytes, GError **error) {
  void *memory = bytes <= G_MAXSSIZE ? g_try_malloc0(bytes) : NULL;
  if (!memory)
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_MEMORY,
                "there is no memory for %" G_GUINT64_FORMAT " bytes", bytes);
  return memory;
}

GpuflowPicture *gpuflow_picture_new(guint32 width, guint32 height, guint32 channels, GError **error) {
  guint64 count = (guint64)width * height * channels;
  if (count == 0 || MAX(width, height) > GPUFLOW_MAX_SIDE || count > GPUFLOW_PICTURE_MAX_SAMPLES) {
    gpuflow_picture_refuse(error, "it claims to be %ux%u, and the limits are 1 to %u a side and %u samples",
                           width, height, GPUFLOW_MAX_SIDE, GPUFLOW_PICTURE_MAX_SAMPLES);
    return NULL;
  }
  GpuflowPicture picture = {width, height, channels, gpuflow_picture_allocate(count * sizeof(float), error)};
  return picture.samples ? g_memdup2(&picture, sizeof picture) : NULL;
}

void gpuflow_picture_free(GpuflowPicture *picture) {
  if (picture) g_free(picture->samples);
  g_free(picture);
}

static FILE *open_regular(const char *path, GError **error) {
  struct stat status;
  gboolean exists = stat(path, &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) {
    gpuflow_picture_refuse(error, "it is %s, not a file",
                           S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
    return NULL;
  }
  /* Should a pipe take the file's place just now, opening it must not wait for a writer. */
  int descriptor = exists ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
  FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "rb");
  if (file) return file;
  gpuflow_picture_refuse(error, "%s", errno == ENOENT ? "there is no such file" : g_strerror(errno));
  if (descriptor >= 0) close(descriptor);
  return NULL;
}

static GpuflowPicture *read_by_content(FILE *file, GError **error) {
  char start[4] = {0};
  ssize_t length = pread(fileno(file), start, sizeof start, 0);
  if (memcmp(start, "\x89PNG", sizeof start) == 0) return gpuflow_picture_read_png(file, error);
  static const char *const tiff[] = {"II*\0", "MM\0*", "II+\0", "MM\0+"};
  for (guint i = 0; i < G_N_ELEMENTS(tiff); i++)
    if (memcmp(start, tiff[i], sizeof start) == 0) return gpuflow_picture_read_tiff(file, error);
  if (length < 0)
    gpuflow_picture_refuse(error, "%s", g_strerror(errno));
  else
    gpuflow_picture_refuse(error, length ? "it is neither TIFF nor PNG" : "it is empty");
  return NULL;
}

GpuflowPicture *gpuflow_picture_read(const char *path, GError **error) {
  FILE *file = open_regular(path, error);
  GpuflowPicture *picture = file ? read_by_content(file, error) : NULL;
  if (file) (void)fclose(file);
  if (!picture) {
    g_autofree char *name = g_filename_display_name(path);
    g_prefix_error(error, "Can't read \"%s\": ", name);
  }
  return picture;
}
