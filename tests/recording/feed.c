#include "feed.h"

#include <glib/gstdio.h>

void feed_init(int *argc, char ***argv) {
  /* The rig looks for the plugin from the folder of the other tests. */
  g_autofree char *program = g_canonicalize_filename((*argv)[0], NULL), *here = g_path_get_dirname(program);
  g_autofree char *tests = g_path_get_dirname(here);
  g_setenv("G_TEST_BUILDDIR", tests, TRUE);
  rig_init(argc, argv);
}

gboolean skip_without(const char *elements) {
  g_auto(GStrv) names = g_strsplit(elements, " ", -1);
  for (char **name = names; *name; name++) {
    g_autoptr(GstElementFactory) factory = gst_element_factory_find(*name);
    if (factory || !(on_gpu() || g_str_equal(*name, "x265enc"))) continue;
    g_test_skip_printf("needs %s", *name);
    return TRUE;
  }
  return FALSE;
}

void begin_stream(Rig *rig, const char *caps) {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  rig_set_caps(rig, gst_caps_from_string(caps));
  rig->has_segment = gst_pad_push_event(rig->src, gst_event_new_segment(&segment));
}

void begin_control(Rig *rig) { begin_stream(rig->second, "application/x-ndjson"); }

Rig *gate_new(const char *properties, const char *caps) {
  Rig *rig = rig_new(CONTROLLED_GATE "%s ! SINK name=sink", properties);
  begin_stream(rig, caps);
  begin_control(rig);
  return rig;
}

GstBuffer *new_frame(guint number) {
  GstBuffer *buffer = gst_buffer_new_allocate(NULL, 4, NULL);
  gst_buffer_memset(buffer, 0, number, 4);
  buffer->pts = number * TICK;
  buffer->duration = TICK;
  return buffer;
}

void push_frames(Rig *rig, guint first, guint last, guint gop) {
  for (guint i = first; i <= last; i++) {
    GstBuffer *buffer = new_frame(i);
    if (i % gop) GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DELTA_UNIT);
    g_assert_cmpint(gst_pad_push(rig->src, buffer), ==, GST_FLOW_OK);
  }
}

GstFlowReturn say(Rig *rig, GstClockTime timestamp, const char *text) {
  GstBuffer *buffer = gst_buffer_new_memdup(text, strlen(text));
  buffer->pts = timestamp;
  return gst_pad_push(rig->second->src, buffer);
}

void say_event(Rig *rig, double start, double end) {
  g_autofree char *lines =
      g_strdup_printf("{\"event\":\"start\",\"time\":%.0fe-9}\n{\"event\":\"end\",\"time\":%.0fe-9}\n",
                      start * 1e9, end * 1e9);
  g_assert_cmpint(say(rig, GST_CLOCK_TIME_NONE, lines), ==, GST_FLOW_OK);
}

void say_gap(Rig *rig, GstClockTime timestamp) {
  g_assert_true(gst_pad_push_event(rig->second->src, gst_event_new_gap(timestamp, GST_CLOCK_TIME_NONE)));
}

static guint8 get_number(GstSample *sample) {
  guint8 number = 0;
  gst_buffer_extract(gst_sample_get_buffer(sample), 0, &number, 1);
  return number;
}

char *pull_frames(Rig *rig) {
  GString *text = g_string_new(NULL);
  gsize end_of_first = 0;
  gint last = -2;
  for (GstSample *sample; (sample = rig_pull(rig, "sink")); gst_sample_unref(sample)) {
    gboolean is_discont = GST_BUFFER_IS_DISCONT(gst_sample_get_buffer(sample));
    gint number = get_number(sample);
    if (!is_discont && number == last + 1)
      g_string_append_printf(g_string_truncate(text, end_of_first), "-%d", number);
    else
      g_string_append_printf(text, "%s%s%d", text->len ? " " : "", is_discont ? "|" : "", number),
          end_of_first = text->len;
    last = number;
  }
  return g_string_free(text, FALSE);
}

void expect_frame(Rig *rig, guint number) {
  g_autoptr(GstSample) sample = rig_pull(rig, "sink");
  g_assert_nonnull(sample);
  g_assert_cmpuint(get_number(sample), ==, number);
}

GstMessage *wait_for(Rig *rig, GstMessageType type) {
  GstMessage *message =
      gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(rig->pipeline), 120 * GST_SECOND, type | GST_MESSAGE_ERROR);
  g_assert_nonnull(message);
  g_autoptr(GError) error = NULL;
  if (!(GST_MESSAGE_TYPE(message) & type)) gst_message_parse_error(message, &error, NULL);
  g_assert_no_error(error);
  return message;
}

Folder *enter_folder(void) {
  char *previous = g_get_current_dir();
  g_autofree char *folder = make_scratch_folder();
  g_assert_no_errno(g_chdir(folder));
  return previous;
}

void leave_folder(Folder *folder) {
  g_autofree char *scratch = g_get_current_dir();
  g_assert_no_errno(g_chdir(folder));
  remove_scratch_folder(scratch);
  g_free(folder);
}

static gint compare_names(gconstpointer a, gconstpointer b) { return strcmp(*(char **)a, *(char **)b); }

char *list_folder(void) {
  g_autoptr(GDir) folder = g_dir_open(".", 0, NULL);
  g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
  for (const char *name; (name = g_dir_read_name(folder));) g_ptr_array_add(names, g_strdup(name));
  g_ptr_array_sort(names, compare_names);
  g_ptr_array_add(names, NULL);
  return g_strjoinv(" ", (char **)names->pdata);
}

Rig *launch(const char *description) {
  Rig *rig = g_new0(Rig, 1);
  ASSERT_OK(rig->pipeline = gst_object_ref_sink(gst_parse_launch(description, &error)));
  gst_element_set_state(rig->pipeline, GST_STATE_PLAYING);
  return rig;
}

GPtrArray *run_to_end(const char *description, ...) {
  va_list arguments;
  va_start(arguments, description);
  g_autofree char *line = g_strdup_vprintf(description, arguments);
  va_end(arguments);
  g_autoptr(Rig) rig = launch(line);
  GPtrArray *reports = g_ptr_array_new_with_free_func((GDestroyNotify)gst_structure_free);
  while (TRUE) {
    g_autoptr(GstMessage) message = wait_for(rig, GST_MESSAGE_ELEMENT | GST_MESSAGE_EOS);
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS) return reports;
    if (gst_message_has_name(message, "gpuclipsink"))
      g_ptr_array_add(reports, gst_structure_copy(gst_message_get_structure(message)));
  }
}

GPtrArray *collect(const char *description, ...) {
  va_list arguments;
  va_start(arguments, description);
  g_autofree char *line = g_strdup_vprintf(description, arguments);
  va_end(arguments);
  g_autofree char *whole = g_strconcat(line, " ! appsink name=sink sync=false wait-on-eos=false", NULL);
  g_autoptr(Rig) rig = launch(whole);
  gst_message_unref(wait_for(rig, GST_MESSAGE_EOS));
  GPtrArray *samples = g_ptr_array_new_with_free_func((GDestroyNotify)gst_sample_unref);
  for (GstSample *sample; (sample = rig_pull(rig, "sink"));) g_ptr_array_add(samples, sample);
  return samples;
}
