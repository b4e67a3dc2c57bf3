#include "trial.h"

#include <math.h>
#include <string.h>

enum { N_SETTINGS = 8 };

static GArray *trials;

void trials_init(int *argc, char ***argv) {
  rig_init_in_folder(argc, argv);
  g_test_set_nonfatal_assertions();
}

void trial_add(Trial trial, const char *steps, ...) {
  if (trial.is_extra && on_gpu()) return;
  va_list arguments;
  va_start(arguments, steps);
  trial.steps = g_strdup_vprintf(steps, arguments);
  va_end(arguments);
  if (!trials) trials = g_array_new(FALSE, FALSE, sizeof(Trial));
  g_array_append_val(trials, trial);
}

const Format *next_image_format(const Format *last) {
  const Format *first = (const Format *)all_formats()->data;
  for (const Format *format = last ? last + 1 : first; format < first + all_formats()->len; format++)
    if (!format_is_signal(format)) return format;
  return NULL;
}

gboolean format_is_tensor(const Format *format) { return format->family >= TENSOR_PIXELS; }

/* Brings floats near 0 to 1, where a tolerance has a meaning. */
static void tame(Frame *frame, gboolean keeps_non_finite) {
  for (int p = 0; frame->is_float && p < frame->n_planes; p++) {
    double *samples = frame->planes[p].samples;
    EACH_PLACE(&frame->planes[p]) {
      if (fabs(samples[i]) < 1000)
        samples[i] = (float)(samples[i] / 100);
      else if (isfinite(samples[i]) || !keeps_non_finite)
        samples[i] = 1;
    }
  }
}

/* The last of several is left wild, and is not for the model. */
static GPtrArray *inputs_new(const Trial *trial, int width, int height) {
  const gboolean has_state = g_regex_match_simple("average|changedetect", trial->steps, 0, 0);
  const gboolean keeps_non_finite =
      g_regex_match_simple("average|colormap|crop|median|nearest", trial->steps, 0, 0);
  const guint count = width * height > 100000 ? 1 + 2 * has_state : 2 + 6 * has_state;
  g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(trial->steps) + width);
  GPtrArray *frames = g_ptr_array_new_with_free_func((GDestroyNotify)frame_free);
  for (guint i = 0; i < count; i++) {
    g_ptr_array_add(frames, frame_new_random(&trial->format, width, height, NULL, random));
    if (i == 0 || i < count - 1) tame(frames->pdata[i], keeps_non_finite);
  }
  return frames;
}

static Rig *rig_for(const Trial *trial, const char *steps, gboolean is_baseline) {
  g_autoptr(GString) text = g_string_new(steps);
  if (is_baseline) g_string_replace(text, " ! ", " ! gpudownload ! gpuupload device=cpu fuse=false ! ", 0);
  Rig *rig = rig_new("gpuupload name=upload %s ! %s ! gpudownload ! SINK name=sink",
                     is_baseline ? "device=cpu fuse=false" : "", text->str);
  if (trial->wanted.name) {
    g_autoptr(Frame) frame = frame_new(&trial->wanted, 8, 8);
    g_autoptr(GstCaps) caps = frame_caps(frame);
    gst_structure_remove_fields(gst_caps_get_structure(caps, 0), "width", "height", NULL);
    g_object_set(rig_element(rig, "sink"), "caps", caps, NULL);
  }
  return rig;
}

/* Returns the rig's error, if it has one; else adds a sample for each buffer. */
static char *play(Rig *rig, const Frame *like, GPtrArray *buffers, GPtrArray *samples) {
  GstAppSink *sink = GST_APP_SINK(rig_element(rig, "sink"));
  GstFlowReturn flow = GST_FLOW_OK;
  rig_set_caps(rig, frame_caps(like));
  for (guint i = 0; i < buffers->len && flow == GST_FLOW_OK; i++)
    flow = rig_push_buffer(rig, gst_buffer_copy(buffers->pdata[i]));
  for (const gint64 end = g_get_monotonic_time() + 120 * G_USEC_PER_SEC; samples->len < buffers->len;) {
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(GST_ELEMENT_BUS(rig->pipeline), GST_MESSAGE_ERROR);
    if (message || flow != GST_FLOW_OK || g_get_monotonic_time() > end) {
      g_autoptr(GError) error = NULL;
      if (message) gst_message_parse_error(message, &error, NULL);
      gst_bus_set_flushing(GST_ELEMENT_BUS(rig->pipeline), TRUE);
      return g_strdup_printf("no buffer (%s)", error ? error->message : gst_flow_get_name(flow));
    }
    GstSample *sample = gst_app_sink_try_pull_sample(sink, 100 * GST_MSECOND);
    if (sample) g_ptr_array_add(samples, sample);
  }
  rig_flush(rig);
  return NULL;
}

static char *check_model(const Trial *trial, const Stills *stills, GPtrArray *inputs, GPtrArray *samples) {
  g_autoptr(Model) model = model_new(trial->steps, stills, trial->wanted.name ? &trial->wanted : NULL);
  for (guint i = 0; i < MAX(inputs->len - 1, 1); i++) {
    g_autoptr(Frame) expected = model_run(model, inputs->pdata[i]),
                     got = frame_from_sample(samples->pdata[i]);
    g_autofree char *difference = model_compare(model, expected, got);
    if (!difference)
      difference = frame_compare(got, gst_sample_get_buffer(samples->pdata[i])); /* the padding */
    if (difference) return g_strdup_printf("buffer %u: %s", i, difference);
  }
  return NULL;
}

static char *compare_samples(GstSample *expected, GstSample *got) {
  if (!gst_caps_is_equal(gst_sample_get_caps(expected), gst_sample_get_caps(got)))
    return gst_caps_to_string(gst_sample_get_caps(got));
  GstMapInfo map;
  GstBuffer *buffer = gst_sample_get_buffer(got);
  g_assert_true(gst_buffer_map(gst_sample_get_buffer(expected), &map, GST_MAP_READ));
  const gboolean is_same =
      gst_buffer_get_size(buffer) == map.size && !gst_buffer_memcmp(buffer, 0, map.data, map.size);
  gst_buffer_unmap(gst_sample_get_buffer(expected), &map);
  if (is_same) return NULL;
  g_autoptr(Frame) frame = frame_from_sample(expected);
  return frame_compare(frame, buffer);
}

static char *check_setting(Rig *rig, guint setting, const Frame *like, GPtrArray *buffers,
                           GPtrArray *expected) {
  const gboolean fuse = !(setting & 1), graph = !(setting & 2);
  const guint batch_size = setting / 4;
  g_object_set(rig_element(rig, "upload"), "fuse", fuse, "graph", graph, "batch-size", batch_size, NULL);
  g_autoptr(GPtrArray) samples = g_ptr_array_new_with_free_func((GDestroyNotify)gst_sample_unref);
  g_autofree char *difference = play(rig, like, buffers, samples);
  for (guint i = 0; !difference && i < samples->len; i++)
    difference = compare_samples(expected->pdata[i], samples->pdata[i]);
  return difference
             ? g_strdup_printf("fuse=%d graph=%d batch-size=%u: %s", fuse, graph, batch_size, difference)
             : NULL;
}

typedef struct {
  const Trial *trial;
  Stills *stills;
  Rig *baseline, *rig;
} Bench;

static void bench_clear(Bench *bench) {
  g_clear_pointer(&bench->baseline, rig_free);
  g_clear_pointer(&bench->rig, rig_free);
  g_clear_pointer(&bench->stills, stills_free);
}

/* The sizes share the settings out among them. */
static char *check_size(Bench *bench, int width, int height, guint index, guint n_sizes) {
  const Trial *trial = bench->trial;
  g_autoptr(GPtrArray) inputs = inputs_new(trial, width, height);
  const Frame *first = inputs->pdata[0];
  if (!bench->stills || bench->stills->folder) { /* files are of one size */
    bench_clear(bench);
    bench->stills = stills_new(trial->steps, first);
    bench->baseline = rig_for(trial, bench->stills->steps, TRUE);
    if (!trial->is_extra) bench->rig = rig_for(trial, bench->stills->steps, FALSE);
  }
  g_autoptr(GPtrArray) buffers = g_ptr_array_new_with_free_func((GDestroyNotify)gst_buffer_unref),
                       samples = g_ptr_array_new_with_free_func((GDestroyNotify)gst_sample_unref);
  for (guint i = 0; i < inputs->len; i++) g_ptr_array_add(buffers, frame_to_buffer(inputs->pdata[i]));
  char *failure = play(bench->baseline, first, buffers, samples);
  if (!failure && !strchr(trial->steps, '!')) failure = check_model(trial, bench->stills, inputs, samples);
  for (guint setting = index; bench->rig && !failure && setting < MAX(N_SETTINGS, n_sizes);
       setting += n_sizes)
    failure = check_setting(bench->rig, setting % N_SETTINGS, first, buffers, samples);
  return failure;
}

static void run_trial(gpointer item, gpointer n_failed) {
  Trial *trial = item;
  Bench bench = {trial};
  const gboolean has_tensor = format_is_tensor(&trial->format) || strstr(trial->steps, "_F32");
  g_auto(GStrv) sizes = g_strsplit(trial->sizes, " ", 0);
  for (guint i = 0; sizes[i]; i++) {
    char *rest;
    const int width = (int)g_ascii_strtoll(sizes[i], &rest, 10),
              height = (int)g_ascii_strtoll(rest + 1, NULL, 10);
    if (has_tensor && (width < 5 || height < 2)) continue;
    g_autofree char *failure =
        check_size(&bench, width, format_is_signal(&trial->format) ? 1 : height, i, g_strv_length(sizes));
    if (!failure) continue;
    g_autofree char *from = format_describe(&trial->format),
                    *to = trial->wanted.name ? format_describe(&trial->wanted) : NULL;
    g_printerr("%s of %s, %s%s%s: %s\n", from, sizes[i], trial->steps, to ? " to " : "", to ? to : "",
               failure);
    g_atomic_int_inc((gint *)n_failed);
    break;
  }
  bench_clear(&bench);
  g_free(trial->steps);
}

void trials_run(void) {
  g_autoptr(GArray) all = g_steal_pointer(&trials);
  gint n_failed = 0;
  run_side_by_side(run_trial, all->data, sizeof(Trial), all->len, &n_failed);
  g_test_message("%u trials", all->len);
  if (n_failed) g_test_fail_printf("%d of %u trials failed", n_failed, all->len);
}

Frame *pull_frame(Rig *rig) {
  g_autoptr(GstSample) sample = rig_pull(rig, "sink");
  g_assert_nonnull(sample);
  return frame_from_sample(sample);
}

void expect_step(Rig *rig, const Format *format, int width, int height, const char *step) {
  g_autoptr(GRand) random = g_rand_new_with_seed(rig->n_pushed);
  g_autoptr(Frame) in = frame_new_random(format, width, height, NULL, random);
  tame(in, FALSE);
  rig_push(rig, in);
  g_autoptr(Model) model = model_new(step, NULL, NULL);
  g_autoptr(Frame) expected = model_run(model, in), got = pull_frame(rig);
  g_autofree char *difference = model_compare(model, expected, got);
  if (difference) g_test_fail_printf("%s on %s: %s", step, format->name, difference);
}
