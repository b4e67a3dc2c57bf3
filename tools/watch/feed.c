#include "feed.h"

#include <glib-unix.h>
#include <json-glib/json-glib.h>
#include <unistd.h>

typedef struct {
  FeedFunc on_camera;
  gpointer data;
  GString *text; /* read, and not yet a whole line */
  guint n_lines;
} Feed;

#define REFUSE(error)                                                                                       \
  (g_set_error(error, JSON_PARSER_ERROR, JSON_PARSER_ERROR_INVALID_DATA,                                    \
               "This is no line of --export, which has the texts element and uri, and an object of texts, " \
               "settings"),                                                                                 \
   FALSE)

static char *describe_address(const Address *address) {
  if (!address->path) return g_strescape(address->text, NULL); /* JSON holds only UTF-8 */
  g_autofree char *folder = g_get_current_dir(),
                  *path =
                      g_build_filename(g_path_is_absolute(address->path) ? "/" : folder, address->path, NULL);
  return g_filename_to_uri(path, NULL, NULL);
}

char *feed_describe(const Settings *settings) {
  g_autoptr(JsonObject) camera = json_object_new();
  g_autofree char *uri = describe_address(&settings->address);
  JsonObject *values = json_object_new();
  json_object_set_string_member(camera, "element", settings->name);
  json_object_set_string_member(camera, "uri", uri);
  json_object_set_object_member(camera, "settings", values);
  for (gint i = 0; i < gst_structure_n_fields(settings->values); i++) {
    const char *key = gst_structure_nth_field_name(settings->values, i);
    g_autofree char *text = settings_get_text(settings, key);
    json_object_set_string_member(values, key, text);
  }
  g_autoptr(JsonNode) root = json_node_init_object(json_node_alloc(), camera);
  return json_to_string(root, FALSE);
}

/* NULL if there is no such member, or it is no text. */
static const char *read_text(JsonReader *reader, const char *member) {
  const char *text = json_reader_read_member(reader, member) ? json_reader_get_string_value(reader) : NULL;
  json_reader_end_member(reader);
  return text;
}

/* The parser's own errors may quote a password. */
static gboolean read_camera(Settings *settings, const char *line, GError **error) {
  g_autoptr(JsonNode) root = json_from_string(line, NULL);
  if (!root || !JSON_NODE_HOLDS_OBJECT(root)) return REFUSE(error);
  g_autoptr(JsonReader) reader = json_reader_new(root);
  const char *name = read_text(reader, "element"), *escaped = read_text(reader, "uri");
  if (!name || !*name || !escaped) return REFUSE(error);
  settings->name = g_strdup(name);
  g_autofree char *uri = g_strcompress(escaped);
  if (!address_parse(&settings->address, uri, "", error)) return FALSE;
  g_auto(GStrv) keys = json_reader_read_member(reader, "settings") ? json_reader_list_members(reader) : NULL;
  for (char **key = keys; key && *key; key++) {
    const char *text = read_text(reader, *key);
    if (!(text ? settings_set(settings, *key, text, error) : REFUSE(error))) return FALSE;
  }
  return keys || REFUSE(error);
}

static void take_line(Feed *feed, gsize length) {
  g_autofree char *line = g_strndup(feed->text->str, length);
  g_string_erase(feed->text, 0, (gssize)length);
  feed->n_lines++;
  if (!*g_strstrip(line)) return;
  g_autoptr(GError) error = NULL;
  Settings *settings = settings_new(NULL);
  if (!read_camera(settings, line, &error)) settings->problem = g_strdup(error->message);
  if (!settings->name) settings->name = g_strdup_printf("line %u", feed->n_lines);
  feed->on_camera(settings, feed->data);
}

/* One read, which can't block, so that half a line does not hold up a signal. */
static gboolean on_input(int fd, GIOCondition condition, gpointer data) {
  Feed *feed = data;
  char piece[4096];
  gssize length = read(fd, piece, sizeof piece);
  if (length <= 0) {
    take_line(feed, feed->text->len);
    feed->on_camera(NULL, feed->data);
    return G_SOURCE_REMOVE;
  }
  g_string_append_len(feed->text, piece, length);
  for (const char *end; (end = memchr(feed->text->str, '\n', feed->text->len));)
    take_line(feed, end + 1 - feed->text->str);
  return G_SOURCE_CONTINUE;
}

static void free_feed(gpointer feed) {
  g_string_free(((Feed *)feed)->text, TRUE);
  g_free(feed);
}

GSource *feed_start(FeedFunc on_camera, gpointer data) {
  GSource *source = g_unix_fd_source_new(STDIN_FILENO, G_IO_IN);
  Feed feed = {.on_camera = on_camera, .data = data, .text = g_string_new(NULL)};
  g_source_set_callback(source, G_SOURCE_FUNC(on_input), g_memdup2(&feed, sizeof feed), free_feed);
  g_source_attach(source, NULL);
  return source;
}
