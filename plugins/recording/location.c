#include "location.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>

struct GstGpuflowLocation {
  GString *before, *after; /* the number */
  char conversion;         /* 0 if the pattern has none */
  int width, digits;
  guint next;
};

void gst_gpuflow_location_free(GstGpuflowLocation *location) {
  g_string_free(location->before, TRUE);
  g_string_free(location->after, TRUE);
  g_free(location);
}

static int read_count(const char **text) {
  int count = 0;
  for (; g_ascii_isdigit(**text); ++*text) count = MIN(count * 10 + (**text - '0'), 255);
  return count;
}

/* Reads what follows a percent sign. Returns its last letter, or NULL if it is no integer conversion. */
static const char *read_conversion(GstGpuflowLocation *location, const char *text) {
  gboolean has_zeros = *text == '0';
  int width = read_count(&text), digits = has_zeros ? width : 1;
  if (*text == '.') text++, digits = read_count(&text);
  text += strspn(text, "l");
  if (!*text || !strchr("diuoxX", *text)) return NULL;
  location->conversion = *text;
  location->width = width;
  location->digits = MAX(digits, 1);
  return text;
}

/* Returns what is wrong, or NULL. */
static const char *parse(GstGpuflowLocation *location, const char *pattern) {
  for (const char *at = pattern; *at; at++) {
    gboolean has_number = location->conversion != 0;
    const char *last = *at == '%' ? read_conversion(location, at + 1) : NULL;
    if (last && has_number) return "has more than one number. Keep one, and write a percent sign as %%";
    if (!last) g_string_append_c(has_number ? location->after : location->before, *at);
    at = last ? last : at + g_str_has_prefix(at, "%%");
  }
  if (strchr(location->after->str, '/'))
    return "has its number in a folder's name. Put it in the file's, and write a percent sign as %%";
  const char *extension = location->conversion ? NULL : strrchr(location->before->str, '.');
  if (extension) {
    g_string_assign(location->after, extension);
    g_string_truncate(location->before, extension - location->before->str);
  }
  return NULL;
}

static char *format_path(const GstGpuflowLocation *location, guint number) {
  GString *path = g_string_new(location->before->str);
  int width = location->width, digits = location->digits;
  switch (location->conversion) {
  case 0: number ? g_string_append_printf(path, "-%u", number) : (void)0; break;
  case 'o': g_string_append_printf(path, "%*.*o", width, digits, number); break;
  case 'x': g_string_append_printf(path, "%*.*x", width, digits, number); break;
  case 'X': g_string_append_printf(path, "%*.*X", width, digits, number); break;
  default: g_string_append_printf(path, "%*.*u", width, digits, number); break;
  }
  return g_string_free(g_string_append(path, location->after->str), FALSE);
}

/* Only making a file tells for sure, and the first clip may be hours away. */
static gboolean check_folder(const GstGpuflowLocation *location, GError **error) {
  g_autofree char *first = format_path(location, 0), *folder = g_path_get_dirname(first);
  g_autofree char *trial = g_build_filename(folder, ".gpuclipsink-XXXXXX", NULL);
  int fd = g_mkstemp_full(trial, O_WRONLY | O_CLOEXEC, 0600), number = errno;
  if (fd >= 0) {
    g_unlink(trial);
    g_close(fd, NULL);
    return TRUE;
  }
  g_autofree char *name = g_filename_display_name(folder);
  g_set_error(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_WRITE,
              "Clips can't be written to the folder \"%s\": %s. %s, or change location", name,
              g_strerror(number), number == ENOENT ? "Create it" : "Make it writable");
  return FALSE;
}

GstGpuflowLocation *gst_gpuflow_location_new(const char *pattern, GError **error) {
  GstGpuflowLocation *location = g_new(GstGpuflowLocation, 1);
  *location = (GstGpuflowLocation){g_string_new(NULL), g_string_new(NULL)};
  const char *problem = parse(location, pattern);
  if (!problem && check_folder(location, error)) return location;
  g_autofree char *name = g_filename_display_name(pattern);
  if (problem)
    g_set_error(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS, "location \"%s\" %s", name, problem);
  gst_gpuflow_location_free(location);
  return NULL;
}

void gst_gpuflow_set_write_error(GError **error, const char *path, int number) {
  gboolean is_full = number == ENOSPC || number == EDQUOT || number == EFBIG;
  g_autofree char *name = g_filename_display_name(path);
  g_set_error(error, GST_RESOURCE_ERROR,
              is_full ? GST_RESOURCE_ERROR_NO_SPACE_LEFT : GST_RESOURCE_ERROR_WRITE,
              "Could not write \"%s\": %s. %s, or change location", name, g_strerror(number),
              is_full ? "Free some space" : "Check the folder");
}

int gst_gpuflow_location_create(GstGpuflowLocation *location, char **path, GError **error) {
  while (TRUE) {
    g_autofree char *candidate = format_path(location, location->next++);
    int fd = g_open(candidate, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 && errno == EEXIST) continue;
    if (fd < 0)
      gst_gpuflow_set_write_error(error, candidate, errno);
    else
      *path = g_steal_pointer(&candidate);
    return fd;
  }
}
