/* An entry gives back the image that was stored; one that is changed, cut, made longer or renamed is a miss.
 */
#include "module/cache.h"

#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "target.h"

/* The input starts with this, and the rest is the image. */
typedef struct {
  guint16 at;
  guint8 n_removed, n_inserted; /* what is inserted is the image's start */
  guint8 is_renamed;
} Damage;

/* In place of the C library's: waiting for the disk would be nearly all of each run. */
int fsync(int fd) { return 0; }

/* Beside the program, to keep out of the user's cache. */
int LLVMFuzzerInitialize(int *argc, char ***argv) {
  g_autofree char *program = g_canonicalize_filename((*argv)[0], NULL), *folder = g_path_get_dirname(program);
  g_setenv("XDG_CACHE_HOME", folder, TRUE);
  return 0;
}

static char *path_of(const char *key) {
  return g_build_filename(g_get_user_cache_dir(), "gpuflow", "kernels", key, NULL);
}

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size) {
  Damage damage;
  if (size <= sizeof damage) return 0;
  memcpy(&damage, data, sizeof damage);
  g_autoptr(GBytes) image = g_bytes_new(data + sizeof damage, size - sizeof damage);
  const char *key = damage.is_renamed & 1 ? "b2" : "a1";
  g_autofree char *from = path_of("a1"), *to = path_of(key), *stored = NULL;
  gsize length;
  gpuflow_cache_store("a1", image);
  g_assert_true(g_file_get_contents(from, &stored, &length, NULL) && g_unlink(from) == 0);

  g_autoptr(GString) entry = g_string_new_len(stored, (gssize)length);
  const gsize at = damage.at % (length + 1);
  g_string_erase(entry, (gssize)at, (gssize)MIN(damage.n_removed, length - at));
  g_string_insert_len(entry, (gssize)at, (const char *)data + sizeof damage,
                      (gssize)MIN(damage.n_inserted, size - sizeof damage));
  g_assert_true(g_file_set_contents(to, entry->str, (gssize)entry->len, NULL));
  g_autoptr(GBytes) loaded = gpuflow_cache_load(key);
  g_unlink(to);

  if (g_str_equal(from, to) && entry->len == length && memcmp(entry->str, stored, length) == 0)
    g_assert_true(loaded && g_bytes_equal(loaded, image));
  else
    g_assert_null(loaded);
  return 0;
}
