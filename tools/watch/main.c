/* gpuflow-watch: prints what moves before cameras or in files, and records it. docs/watch.md is its manual.
 */
#include <errno.h>
#include <glib/gstdio.h>
#include <locale.h>
#include <sys/resource.h>

#include "devices.h"
#include "feed.h"
#include "keyfile.h"
#include "output.h"
#include "wall.h"

enum { FAILED = 1, MISUSED = 2 };

/* All are taken as bytes, so that no locale can refuse them. */
static struct {
  char *config, *clips, *device, **sets, **inputs;
  gboolean exports, is_fed, wants_version;
} options;

#define REFUSE(error, ...) (g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, __VA_ARGS__), FALSE)

static gboolean parse_options(int argc, char **argv, GError **error) {
  const GOptionEntry entries[] = {
      {"clips", 0, 0, G_OPTION_ARG_FILENAME, &options.clips, "Record each event to a clip in DIR", "DIR"},
      {"config", 0, 0, G_OPTION_ARG_FILENAME, &options.config, "Read cameras and settings from a key file",
       "FILE"},
      {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.sets, "Set a default, such as hold=3 or pre-roll=5",
       "KEY=VALUE"},
      {"device", 0, 0, G_OPTION_ARG_FILENAME, &options.device,
       "Spread the cameras over these: auto (every GPU), cpu or cuda:N", "DEVICE,..."},
      {"export", 0, 0, G_OPTION_ARG_NONE, &options.exports,
       "Only print the cameras, passwords and all, as lines for --feed"},
      {"feed", 0, 0, G_OPTION_ARG_NONE, &options.is_fed,
       "Watch the cameras that come on stdin, until that ends"},
      {"version", 0, 0, G_OPTION_ARG_NONE, &options.wants_version, "Print gpuflow's version"},
      {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.inputs, NULL, "[URI|FILE]..."},
      {0},
  };
  g_autoptr(GOptionContext) context = g_option_context_new(NULL);
  g_option_context_set_summary(context,
                               "Watches cameras or video files, and prints what moves as lines of JSON.");
  g_option_context_set_description(context,
                                   "A key file has a group for each camera, and may have [defaults]:\n\n"
                                   "  [door]\n  uri=rtsp://USER:PASSWORD@HOST/PATH\n"
                                   "  zones=zones,step=<0,0.5,1,0.5,1,1,0,1>\n  pre-roll=5\n");
  g_option_context_add_main_entries(context, entries, NULL);
  if (!g_option_context_parse(context, &argc, &argv, error)) {
    /* It quotes the whole of --unknown=URI. */
    (*error)->message[strcspn((*error)->message, "=:")] = '\0';
    return FALSE;
  }
  /* An option whose value was forgotten takes the URI after it. */
  const char *values[] = {options.clips, options.config, options.device};
  for (guint i = 0; i < G_N_ELEMENTS(values); i++)
    if (values[i] && (!*values[i] || strstr(values[i], "://")))
      return REFUSE(error, "--clips needs a folder, --config a file, and --device a device");
  if (options.is_fed && (options.config || options.sets || options.inputs || options.exports))
    return REFUSE(error, "--feed takes its cameras and their settings from stdin alone");
  return TRUE;
}

/* A build's own plugin comes first, and the installed one is found under any prefix. */
static gboolean load_plugin(GError **error) {
  g_autofree char *program = g_file_read_link("/proc/self/exe", NULL),
                  *folder = g_path_get_dirname(program ? program : "/"),
                  *built = g_build_filename(folder, "..", "plugins", PLUGIN_NAME, NULL);
  g_autoptr(GstPlugin) plugin = g_file_test(built, G_FILE_TEST_EXISTS) ? gst_plugin_load_file(built, NULL)
                                                                       : gst_plugin_load_by_name("gpuflow");
  if (!plugin) plugin = gst_plugin_load_file(PLUGIN_FOLDER "/" PLUGIN_NAME, error);
  g_prefix_error(error, "Can't load gpuflow's plugin. Check GST_PLUGIN_PATH and LD_LIBRARY_PATH. ");
  return plugin != NULL;
}

static gboolean has_name(gconstpointer camera, gconstpointer name) {
  return g_strcmp0(((const Settings *)camera)->name, name) == 0;
}

static gboolean add_input(GPtrArray *cameras, const char *text, GError **error) {
  g_autoptr(Settings) camera = settings_new(NULL);
  if (!address_parse(&camera->address, text, "", error)) return FALSE;
  camera->name = g_strdup(camera->address.label);
  for (guint n = 2; g_ptr_array_find_with_equal_func(cameras, camera->name, has_name, NULL); n++) {
    g_free(camera->name);
    camera->name = g_strdup_printf("%s-%u", camera->address.label, n);
  }
  g_ptr_array_add(cameras, g_steal_pointer(&camera));
  return TRUE;
}

static gboolean gather(GPtrArray *cameras, GError **error) {
  g_autoptr(Settings) defaults = settings_new("defaults");
  if (options.config && !keyfile_read(options.config, defaults, cameras, error)) return FALSE;
  for (char **set = options.sets; set && *set; set++) {
    g_auto(GStrv) parts = g_strsplit(*set, "=", 2);
    if (g_strv_length(parts) != 2) return REFUSE(error, "--set needs KEY=VALUE");
    if (settings_set(defaults, parts[0], parts[1], error)) continue;
    g_prefix_error(error, "--set: ");
    return FALSE;
  }
  for (guint i = 0; options.inputs && options.inputs[i]; i++) {
    if (add_input(cameras, options.inputs[i], error)) continue;
    g_prefix_error(error, "Input %u: ", i + 1);
    return FALSE;
  }
  for (guint i = 0; i < cameras->len; i++) settings_inherit(cameras->pdata[i], defaults);
  return cameras->len ||
         REFUSE(error, "There is nothing to watch. Give a URI, a file, or a key file with a camera");
}

static gboolean export(const GPtrArray *cameras, GError **error) {
  for (guint i = 0; i < cameras->len; i++) {
    g_autofree char *line = feed_describe(cameras->pdata[i]);
    (void)puts(line);
  }
  return (fflush(stdout) == 0 && !ferror(stdout)) ||
         REFUSE(error, "Can't write the cameras to stdout: %s", g_strerror(errno));
}

static gboolean prepare_folder(const char *folder, GError **error) {
  return (g_mkdir_with_parents(folder, 0777) == 0 && g_access(folder, W_OK | X_OK) == 0) ||
         REFUSE(error, "Can't write clips to \"%s\": %s", folder, g_strerror(errno));
}

/* A camera takes a dozen descriptors, and the usual soft limit is 1,024. */
static void allow_many_descriptors(void) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

static int complain(const GError *error, const char *advice, int status) {
  g_autofree char *hidden = hide_passwords(error->message);
  g_printerr("gpuflow-watch: %s%s\n", hidden, advice);
  return status;
}

int main(int argc, char **argv) {
  g_autoptr(GError) error = NULL;
  (void)setlocale(LC_CTYPE, "");
  if (!parse_options(argc, argv, &error)) return complain(error, ". Try --help", MISUSED);
  if (options.wants_version) {
    g_print("gpuflow %s\n", VERSION);
    return 0;
  }
  /* These two become errors of the write that caused them. */
  (void)signal(SIGPIPE, SIG_IGN);
  (void)signal(SIGXFSZ, SIG_IGN);
  allow_many_descriptors();
  gst_init(NULL, NULL);
  output_guard_logs();
  if (!load_plugin(&error)) return complain(error, "", FAILED);
  g_autoptr(GPtrArray) cameras = g_ptr_array_new_with_free_func((GDestroyNotify)settings_free);
  if (!options.is_fed && !gather(cameras, &error)) return complain(error, "", MISUSED);
  if (options.exports) return export(cameras, &error) ? 0 : complain(error, "", FAILED);
  g_auto(GStrv) devices = devices_choose(options.device, &error);
  if (!devices || (options.clips && !prepare_folder(options.clips, &error)))
    return complain(error, "", FAILED);
  return wall_run(cameras, options.is_fed, devices, options.clips);
}
