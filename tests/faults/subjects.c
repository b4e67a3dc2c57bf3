#include "subjects.h"

#include <math.h>
#include <stdlib.h>

#include "../support/stills.h"

/* For operations whose defaults do nothing, or need more than the tests' buffers hold. Others run once, with
 * none. */
static const char *const settings[][2] = {
    {"multiply", "factor=1.5"},
    {"add", "value=7"},
    {"subtract", "value=7"},
    {"threshold", "low=100"},
    {"expr", "expression=x*0.75+a a=2.5"},
    {"kernel", "location=MIRROR function=mirror"},
    {"changedetect", ""},
    {"changedetect", "method=average rate=0.25 threshold=20"},
    {"changedetect", "method=energy short-window=4 long-window=16 threshold=1.5"},
    {"convert", "format=BGRx"},
    {"convert", "format=F64LE"},
    {"scale", "width=14 height=6"},
    {"crop", "left=2 top=2"},
    {"calibrate", "dark=DARK flat=FLAT"},
    {"average", "frames=3"},
    {"fir", "taps=<0.5,1,-0.25,0.125,2> decimate=2"},
    {"spectrum", "size=16"},
    {"rms", "window=50"},
};

static const Format candidates[] = {
    {VIDEO, "GRAY8"},     {VIDEO, "RGB"},  {VIDEO, "I420"}, {VIDEO, "NV12"},     {VIDEO, "YUY2"},
    {VIDEO, "GRAY16_BE"}, {BAYER, "rggb"}, {BAYER, "gbrg"}, {AUDIO, "S16LE", 3}, {PLANAR_AUDIO, "S32LE", 2},
};

static GPtrArray *subjects, *stills;

GPtrArray *frames_new(const Format *format, int width, int height, guint count) {
  g_autoptr(GRand) random = g_rand_new_with_seed(width + count);
  GPtrArray *frames = g_ptr_array_new_with_free_func((GDestroyNotify)frame_free);
  for (guint i = 0; i < count; i++)
    g_ptr_array_add(frames, frame_new_random(format, width, format_is_signal(format) ? 1 : height,
                                             i ? frames->pdata[i - 1] : NULL, random));
  return frames;
}

void push_all(Rig *rig, const GPtrArray *frames) {
  for (guint i = 0; i < frames->len; i++) rig_push(rig, frames->pdata[i]);
}

GPtrArray *pull_all(Rig *rig, const char *sink) {
  GPtrArray *samples = g_ptr_array_new_with_free_func((GDestroyNotify)gst_sample_unref);
  for (GstSample *sample; (sample = rig_pull(rig, sink));) g_ptr_array_add(samples, sample);
  return samples;
}

Rig *plain_rig_new(const Subject *subject) {
  return rig_new(
      "gpuupload device=%s fuse=false graph=false batch-size=1 ! %s ! gpudownload ! SINK name=sink",
      is_mirror(subject->operation) ? g_getenv("GPUFLOW_DEVICE") : "cpu", subject->steps);
}

GPtrArray *run_plain(const Subject *subject, const GPtrArray *frames) {
  g_autoptr(Rig) rig = plain_rig_new(subject);
  for (guint i = 0; i < frames->len; i++) {
    rig_set_caps(rig, frame_caps(frames->pdata[i]));
    if (rig_push_buffer(rig, frame_to_buffer(frames->pdata[i])) == GST_FLOW_OK) continue;
    rig_expect_error(rig, "?*");
    return NULL;
  }
  rig_end(rig);
  return pull_all(rig, "sink");
}

static GByteArray *join(const GPtrArray *samples) {
  GByteArray *bytes = g_byte_array_new();
  for (guint i = 0; i < samples->len; i++) {
    GstBuffer *buffer = gst_sample_get_buffer(samples->pdata[i]);
    const guint start = bytes->len, size = gst_buffer_get_size(buffer);
    if (size) gst_buffer_extract(buffer, 0, g_byte_array_set_size(bytes, start + size)->data + start, size);
  }
  return bytes;
}

/* cuFFT's last bits differ from the CPU's. */
static void assert_close(const float *expected, const float *actual, gsize count) {
  float most = 0;
  for (gsize i = 0; i < count; i++) most = MAX(most, expected[i]);
  for (gsize i = 0; i < count; i++) g_assert_cmpfloat(fabsf(actual[i] - expected[i]), <=, 1e-5F * most);
}

void assert_same(const Subject *subject, const GPtrArray *expected, const GPtrArray *actual) {
  g_autoptr(GByteArray) a = join(expected), b = join(actual);
  g_assert_cmpuint(a->len, ==, b->len);
  if (on_gpu() && subject->operation->reports == GPUFLOW_REPORTS_PEAKS)
    assert_close((float *)a->data, (float *)b->data, a->len / sizeof(float));
  else
    g_assert_cmpmem(a->data, a->len, b->data, b->len);
}

void expect_plain(const Subject *subject, Rig *rig, const GPtrArray *frames) {
  rig_end(rig);
  g_autoptr(GPtrArray) expected = run_plain(subject, frames), actual = pull_all(rig, "sink");
  g_assert_cmpuint(expected->len, >, 0);
  assert_same(subject, expected, actual);
}

static void free_subject(Subject *subject) {
  g_array_unref(subject->formats);
  g_free(subject->steps);
  g_free(subject);
}

/* One for images and one for signals, if it takes them. Returns how many. */
static guint add_subjects(const GpuflowOperation *operation, const char *setting) {
  g_autoptr(GString) steps = g_string_new(NULL);
  g_string_printf(steps, "gpu%s name=step %s", operation->name, setting);
  g_string_replace(steps, "MIRROR", g_test_get_filename(G_TEST_DIST, "../examples/kernel/mirror.cu", NULL),
                   0);
  g_autoptr(Frame) like = frame_new(candidates, WIDTH, HEIGHT);
  Stills *files = stills_new(steps->str, like);
  g_ptr_array_add(stills, files);
  const guint before = subjects->len;
  for (gboolean is_signal = FALSE; is_signal <= TRUE; is_signal++) {
    Subject *subject = g_new(Subject, 1);
    *subject = (Subject){operation, g_strdup(files->steps), g_array_new(FALSE, FALSE, sizeof(Format))};
    for (const Format *format = candidates; format < candidates + G_N_ELEMENTS(candidates); format++) {
      if (is_mirror(operation) && !strstr("GRAY8 rggb", format->name)) continue;
      g_autoptr(GPtrArray) frames = frames_new(format, WIDTH, HEIGHT, 1),
                           results =
                               format_is_signal(format) == is_signal ? run_plain(subject, frames) : NULL;
      if (results) g_array_append_vals(subject->formats, format, 1);
    }
    if (subject->formats->len > 1)
      g_ptr_array_add(subjects, subject);
    else
      free_subject(subject);
  }
  return subjects->len - before;
}

static void remove_stills(void) { g_ptr_array_unref(stills); }

const GPtrArray *all_subjects(void) {
  if (subjects) return subjects;
  subjects = g_ptr_array_new();
  stills = g_ptr_array_new_with_free_func((GDestroyNotify)stills_free);
  g_assert_cmpint(atexit(remove_stills), ==, 0);
  for (const GpuflowOperation *const *operation = gpuflow_operations(); *operation; operation++) {
    if (!on_gpu() && is_mirror(*operation)) continue;
    g_test_message("finding the formats of gpu%s", (*operation)->name);
    const guint before = subjects->len;
    for (guint i = 0; i < G_N_ELEMENTS(settings); i++)
      if (g_str_equal(settings[i][0], (*operation)->name))
        g_assert_cmpuint(add_subjects(*operation, settings[i][1]), >, 0);
    if (subjects->len == before) g_assert_cmpuint(add_subjects(*operation, ""), >, 0);
  }
  return subjects;
}

static void check_subject(gpointer item, gpointer check) {
  const Subject *subject = *(Subject **)item;
  g_test_message("%s on %s", subject->steps, format_of(subject, 0)->name);
  ((void (*)(const Subject *))check)(subject);
}

void for_each_subject(void (*check)(const Subject *subject)) {
  const GPtrArray *all = all_subjects();
  run_side_by_side(check_subject, all->pdata, sizeof(Subject *), all->len, (gpointer)check);
}

static void run_fault(gconstpointer check) { for_each_subject((void (*)(const Subject *))check); }

void add_fault(const char *path, void (*check)(const Subject *subject)) {
  g_test_add_data_func(path, (gconstpointer)check, run_fault);
}
