/* GKeyFile gets one line at a time. Given the whole file, it merges groups of the same name, keeps the last
 * of two equal keys, and quotes a bad line, password and all, without its number. */
#include "keyfile.h"

typedef struct {
  const char *folder;
  Settings *defaults, *current;
  GPtrArray *cameras;
  GHashTable *groups, *keys; /* those seen: in the file, and in the current group */
} Reader;

#define REFUSE(error, ...) (g_set_error(error, G_KEY_FILE_ERROR, G_KEY_FILE_ERROR_PARSE, __VA_ARGS__), FALSE)

static gboolean begin_group(Reader *reader, char *name, GError **error) {
  reader->current = NULL;
  g_hash_table_remove_all(reader->keys);
  if (!*g_strstrip(name) || strstr(name, "://"))
    return REFUSE(error, "Give the camera a name, as in [door], and put its URI below that, after uri=");
  if (!g_hash_table_add(reader->groups, g_strdup(name)))
    return REFUSE(error, "[%s] comes twice. Give each camera a name of its own", name);
  if (g_str_equal(name, "defaults"))
    reader->current = reader->defaults;
  else
    g_ptr_array_add(reader->cameras, reader->current = settings_new(name));
  return TRUE;
}

static gboolean set_key(Reader *reader, const char *key, const char *text, GError **error) {
  if (!reader->current)
    return REFUSE(error, "A key needs a group above it: [defaults], or a camera's [name]");
  if (!g_hash_table_add(reader->keys, g_strdup(key)))
    return REFUSE(error, "\"%s\" comes twice. Remove one", key);
  if (!g_str_equal(key, "uri")) return settings_set(reader->current, key, text, error);
  if (reader->current == reader->defaults) return REFUSE(error, "\"uri\" belongs under a camera's [name]");
  if (strstr(text, "://") && g_regex_match_simple("\\s[#;]", text, 0, 0))
    return REFUSE(error, "\"uri\" has a comment after it. Give that a line of its own");
  if (address_parse(&reader->current->address, text, reader->folder, error)) return TRUE;
  g_prefix_error(error, "\"uri\": ");
  return FALSE;
}

static gboolean read_line(Reader *reader, const char *line, GError **error) {
  if (!*line || *line == '#') return TRUE;
  g_autoptr(GKeyFile) file = g_key_file_new();
  g_autofree char *text = g_strconcat(*line == '[' ? "" : "[group]\n", line, NULL);
  if (!g_key_file_load_from_data(file, text, -1, G_KEY_FILE_KEEP_TRANSLATIONS, NULL))
    return REFUSE(error, "This is not a [name], a key=value or a # comment");
  g_autofree char *group = g_key_file_get_start_group(file);
  if (*line == '[') return begin_group(reader, group, error);
  g_auto(GStrv) keys = g_key_file_get_keys(file, group, NULL, NULL);
  g_autofree char *value = g_key_file_get_value(file, group, keys[0], NULL);
  return set_key(reader, keys[0], value, error);
}

static gboolean read_lines(Reader *reader, const char *path, const char *text, GError **error) {
  g_auto(GStrv) lines = g_regex_split_simple("\r\n|\r|\n", text, 0, 0);
  for (guint i = 0; lines[i]; i++) {
    if (read_line(reader, g_strstrip(lines[i]), error)) continue;
    if (reader->current && *lines[i] != '[') g_prefix_error(error, "[%s]: ", reader->current->name);
    g_prefix_error(error, "%s:%u: ", path, i + 1);
    return FALSE;
  }
  for (guint i = 0; i < reader->cameras->len; i++) {
    const Settings *camera = reader->cameras->pdata[i];
    if (!camera->address.label)
      return REFUSE(error, "%s: [%s]: \"uri\" is missing. Add uri=rtsp://HOST/PATH, or a file", path,
                    camera->name);
  }
  return TRUE;
}

gboolean keyfile_read(const char *path, Settings *defaults, GPtrArray *cameras, GError **error) {
  static const char bom[] = "\xEF\xBB\xBF";
  g_autofree char *text = NULL, *folder = g_path_get_dirname(path);
  gsize length;
  if (!g_file_get_contents(path, &text, &length, error)) return FALSE;
  if (!g_utf8_validate_len(text, length, NULL))
    return REFUSE(error, "%s: This is not UTF-8 text. Save it as UTF-8", path);
  g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  Reader reader = {
      .folder = folder, .defaults = defaults, .cameras = cameras, .groups = groups, .keys = keys};
  return read_lines(&reader, path, g_str_has_prefix(text, bom) ? text + strlen(bom) : text, error);
}
