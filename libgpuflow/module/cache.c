/* An entry is a file named by its key: the SHA-256 of the key and the image, in hexadecimal, and then the
 * image. */
#include "module/cache.h"

#include <glib/gstdio.h>
#include <string.h>
#include <utime.h>

enum { SEAL_SIZE = 64, MAX_ENTRIES = 4096 };

static char *get_folder(void) { return g_build_filename(g_get_user_cache_dir(), "gpuflow", "kernels", NULL); }

static char *make_seal(const char *key, gconstpointer image, gsize size) {
  g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
  g_checksum_update(checksum, (const guchar *)key, -1);
  g_checksum_update(checksum, image, (gssize)size);
  return g_strdup(g_checksum_get_string(checksum));
}

GBytes *gpuflow_cache_load(const char *key) {
  g_autofree char *folder = get_folder(), *path = g_build_filename(folder, key, NULL), *entry = NULL;
  gsize size;
  if (!g_file_get_contents(path, &entry, &size, NULL) || size <= SEAL_SIZE) return NULL;
  g_autofree char *seal = make_seal(key, entry + SEAL_SIZE, size - SEAL_SIZE);
  if (memcmp(seal, entry, SEAL_SIZE) != 0) return NULL;
  g_utime(path, NULL); /* marks it as used */
  return g_bytes_new(entry + SEAL_SIZE, size - SEAL_SIZE);
}

/* When the folder is full, removes the entries that were last used earlier than the average one. */
static void make_room(const char *folder) {
  g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
  g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
  for (const char *name; dir && (name = g_dir_read_name(dir));)
    g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
  if (paths->len < MAX_ENTRIES) return;
  g_autofree gint64 *used = g_new(gint64, paths->len);
  gint64 sum = 0;
  for (guint i = 0; i < paths->len; i++) {
    GStatBuf status;
    sum += used[i] =
        g_stat(paths->pdata[i], &status) == 0 ? status.st_mtime : g_get_real_time() / G_USEC_PER_SEC;
  }
  for (guint i = 0; i < paths->len; i++)
    if (used[i] <= sum / paths->len) g_unlink(paths->pdata[i]);
}

void gpuflow_cache_store(const char *key, GBytes *image) {
  g_autofree char *folder = get_folder(), *path = g_build_filename(folder, key, NULL);
  if (g_mkdir_with_parents(folder, 0700) != 0) return;
  make_room(folder);
  gsize size;
  gconstpointer data = g_bytes_get_data(image, &size);
  g_autofree char *seal = make_seal(key, data, size);
  g_autoptr(GString) entry = g_string_append_len(g_string_new(seal), data, (gssize)size);
  g_file_set_contents_full(path, entry->str, (gssize)entry->len, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
}
