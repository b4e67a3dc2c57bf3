#include "rig.h"

#include <gpuflow/toolchain.h>
#include <stdlib.h>

#include "lsan.h"

/* Only a hang takes this long, even under a sanitizer. */
#define PATIENCE (120 * GST_SECOND)

#if GPUFLOW_HAS_FEATURE(address_sanitizer)
/* GLib makes its table of quarks as it loads, and abandons it on purpose when it outgrows it. The stack is
 * too short to suppress that by name, so this leaves out what libraries allocate before the program starts.
 */
__attribute__((section(".preinit_array"), used)) static void (*before_libraries)(void) = ignore_leaks;
__attribute__((constructor)) static void after_libraries(void) { watch_leaks(); }
#endif

void rig_init(int *argc, char ***argv) {
  /* Run by hand from the project's root, a test still finds its files. */
  g_setenv("G_TEST_SRCDIR", "tests", FALSE);
  g_test_init(argc, argv, NULL);
  g_setenv("GPUFLOW_DEVICE", "cpu", FALSE);
  g_autofree char *plugins =
      g_strdup_printf("%1$s/../plugins:%1$s/../examples", g_test_get_dir(G_TEST_BUILT));
  g_setenv("GST_PLUGIN_PATH", plugins, TRUE);
  gst_init(argc, argv);
  g_assert_cmpint(atexit(gst_deinit), ==, 0); /* where the leak tracer reports */
}

void rig_init_in_folder(int *argc, char ***argv) {
  g_autofree char *program = g_canonicalize_filename((*argv)[0], NULL),
                  *tests = g_canonicalize_filename("../..", program);
  g_setenv("G_TEST_BUILDDIR", tests, TRUE);
  rig_init(argc, argv);
}

gboolean on_gpu(void) { return !g_str_equal(g_getenv("GPUFLOW_DEVICE"), "cpu"); }

gboolean skip_without_gpu(void) {
  if (!on_gpu()) g_test_skip("needs GPUFLOW_DEVICE=cuda:0");
  return !on_gpu();
}

/* Takes the reference to `sink`, which may be NULL. */
static GstPad *feed(GstPad *sink) {
  if (!sink) return NULL;
  GstPad *src = gst_object_ref_sink(gst_pad_new("test", GST_PAD_SRC));
  gst_pad_set_active(src, TRUE);
  g_assert_cmpint(gst_pad_link_full(src, sink, GST_PAD_LINK_CHECK_NOTHING), ==, GST_PAD_LINK_OK);
  gst_object_unref(sink);
  return src;
}

Rig *rig_new(const char *description, ...) {
  va_list arguments;
  va_start(arguments, description);
  g_autoptr(GString) line = g_string_new(NULL);
  g_string_vprintf(line, description, arguments);
  va_end(arguments);
  g_string_replace(line, "SINK", "appsink sync=false async=false wait-on-eos=false enable-last-sample=false",
                   0);

  Rig *rig = g_new0(Rig, 1);
  g_autoptr(GError) error = NULL;
  rig->pipeline =
      gst_object_ref_sink(gst_parse_launch_full(line->str, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error));
  g_assert_no_error(error);
  g_autoptr(GstElement) second = gst_bin_get_by_name(GST_BIN(rig->pipeline), "second");
  if (second) {
    rig->second = g_new0(Rig, 1);
    rig->second->src = feed(gst_element_get_static_pad(second, "sink"));
  }
  rig->src = feed(gst_bin_find_unlinked_pad(GST_BIN(rig->pipeline), GST_PAD_SINK));
  gst_element_set_state(rig->pipeline, GST_STATE_PLAYING);
  return rig;
}

Rig *rig_new_steps(const char *steps) {
  return rig_new("gpuupload name=upload ! %s ! gpudownload name=download ! SINK name=sink", steps);
}

static void free_source(Rig *rig) {
  gst_clear_object(&rig->src);
  gst_clear_caps(&rig->caps);
  g_free(rig);
}

void rig_free(Rig *rig) {
  g_autoptr(GstMessage) error = gst_bus_pop_filtered(GST_ELEMENT_BUS(rig->pipeline), GST_MESSAGE_ERROR);
  g_autofree char *unexpected = error ? gst_structure_to_string(gst_message_get_structure(error)) : NULL;
  g_assert_cmpstr(unexpected, ==, NULL);
  g_assert_cmpint(gst_element_set_state(rig->pipeline, GST_STATE_NULL), ==, GST_STATE_CHANGE_SUCCESS);
  gst_object_unref(rig->pipeline);
  g_clear_pointer(&rig->second, free_source);
  free_source(rig);
}

GstElement *rig_element(Rig *rig, const char *name) {
  g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(rig->pipeline), name);
  g_assert_nonnull(element);
  return element;
}

GstPad *rig_pad(Rig *rig, const char *element, const char *pad) {
  g_autoptr(GstPad) found = gst_element_get_static_pad(rig_element(rig, element), pad);
  return found;
}

gboolean rig_set_caps(Rig *rig, GstCaps *caps) {
  g_autoptr(GstCaps) taken = caps;
  if (!rig->caps) gst_pad_push_event(rig->src, gst_event_new_stream_start("test"));
  if (rig->caps && gst_caps_is_equal(caps, rig->caps)) return TRUE;
  gst_caps_replace(&rig->caps, caps);
  return gst_pad_push_event(rig->src, gst_event_new_caps(caps));
}

GstFlowReturn rig_push_buffer(Rig *rig, GstBuffer *buffer) {
  if (!rig->has_segment) {
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    gst_pad_push_event(rig->src, gst_event_new_segment(&segment));
    rig->has_segment = TRUE;
  }
  if (!GST_BUFFER_PTS_IS_VALID(buffer)) GST_BUFFER_PTS(buffer) = rig->n_pushed * GST_MSECOND;
  rig->n_pushed++;
  return gst_pad_push(rig->src, buffer);
}

void rig_push(Rig *rig, const Frame *frame) {
  rig_set_caps(rig, frame_caps(frame));
  g_assert_cmpint(rig_push_buffer(rig, frame_to_buffer(frame)), ==, GST_FLOW_OK);
}

void rig_flush(Rig *rig) {
  g_assert_true(gst_pad_push_event(rig->src, gst_event_new_flush_start()));
  g_assert_true(gst_pad_push_event(rig->src, gst_event_new_flush_stop(TRUE)));
  rig->has_segment = FALSE;
}

void rig_end(Rig *rig) { g_assert_true(gst_pad_push_event(rig->src, gst_event_new_eos())); }

GstSample *rig_pull(Rig *rig, const char *sink) {
  GstAppSink *app = GST_APP_SINK(rig_element(rig, sink));
  GstSample *sample = gst_app_sink_try_pull_sample(app, PATIENCE);
  g_assert_true(sample || gst_app_sink_is_eos(app));
  return sample;
}

void rig_expect(Rig *rig, const char *sink, const Frame *expected) {
  g_autoptr(GstSample) sample = rig_pull(rig, sink);
  g_assert_nonnull(sample);
  ASSERT_FRAME(expected, gst_sample_get_buffer(sample));
}

void rig_expect_error(Rig *rig, const char *pattern) {
  GstBus *bus = GST_ELEMENT_BUS(rig->pipeline);
  g_autoptr(GstMessage) message = gst_bus_timed_pop_filtered(bus, PATIENCE, GST_MESSAGE_ERROR);
  g_assert_nonnull(message);
  g_autoptr(GError) error = NULL;
  gst_message_parse_error(message, &error, NULL);
  if (!g_pattern_match_simple(pattern, error->message)) g_assert_cmpstr(error->message, ==, pattern);
  gst_bus_set_flushing(bus, TRUE); /* the source may add its own */
}

guint64 rig_stat(Rig *rig, const char *name) {
  g_autoptr(GstStructure) stats = NULL;
  guint64 value;
  g_object_get(rig_element(rig, "upload"), "stats", &stats, NULL);
  g_assert_true(gst_structure_get_uint64(stats, name, &value));
  return value;
}

Clip *clip_new(const Format *format, int width, int height, guint count, const char *steps) {
  static gint seed;
  g_autoptr(GRand) random = g_rand_new_with_seed(g_atomic_int_add(&seed, 1));
  g_autoptr(Reference) reference = reference_new(steps);
  Clip *clip = g_new(Clip, 1);
  clip->inputs = g_ptr_array_new_with_free_func((GDestroyNotify)frame_free);
  clip->outputs = g_ptr_array_new_with_free_func((GDestroyNotify)frame_free);
  for (guint i = 0; i < count; i++) {
    Frame *frame = frame_new_random(format, width, height, i ? clip->inputs->pdata[i - 1] : NULL, random);
    g_ptr_array_add(clip->inputs, frame);
    g_ptr_array_add(clip->outputs, reference_run(reference, frame));
  }
  return clip;
}

void clip_free(Clip *clip) {
  g_ptr_array_unref(clip->inputs);
  g_ptr_array_unref(clip->outputs);
  g_free(clip);
}

void rig_push_clip(Rig *rig, const Clip *clip) {
  g_autoptr(GPtrArray) buffers = g_ptr_array_new();
  for (guint i = 0; i < clip->inputs->len; i++)
    g_ptr_array_add(buffers, frame_to_buffer(clip->inputs->pdata[i]));
  rig_set_caps(rig, frame_caps(clip->inputs->pdata[0]));
  for (guint i = 0; i < buffers->len; i++)
    g_assert_cmpint(rig_push_buffer(rig, buffers->pdata[i]), ==, GST_FLOW_OK);
}

void rig_expect_clip(Rig *rig, const char *sink, const Clip *clip) {
  for (guint i = 0; i < clip->outputs->len; i++) rig_expect(rig, sink, clip->outputs->pdata[i]);
}

void run_side_by_side(GFunc function, gconstpointer items, gsize item_size, guint count, gpointer data) {
  /* compute-sanitizer fails internally when threads load modules and free memory at once. */
  guint n_threads = g_getenv("GPUFLOW_EXACT_MEMORY") && on_gpu() ? 1 : MAX(g_get_num_processors(), 4);
  GThreadPool *pool = g_thread_pool_new(function, data, (gint)n_threads, TRUE, NULL);
  for (guint i = 0; i < count; i++) g_thread_pool_push(pool, (guint8 *)items + i * item_size, NULL);
  g_thread_pool_free(pool, FALSE, TRUE);
}
