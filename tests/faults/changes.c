/* Each element, in streams that change, end, branch and stop. */
#include <math.h>

#include "subjects.h"

static void check_new_caps(const Subject *subject) {
  Format other = *format_of(subject, subject->formats->len - 1);
  g_autoptr(GPtrArray) usual = frames_new(format_of(subject, 0), WIDTH, HEIGHT, 2),
                       wider = frames_new(&other, WIDTH + 6, HEIGHT + 2, 2),
                       is_taken = run_plain(subject, wider), same_size = frames_new(&other, WIDTH, HEIGHT, 2);
  const GPtrArray *inputs[] = {usual, is_taken ? wider : same_size};
  g_autoptr(GPtrArray) first = run_plain(subject, inputs[0]), second = run_plain(subject, inputs[1]);
  g_autoptr(Rig) rig = rig_new_steps(subject->steps);
  for (guint i = 0; i < 1000; i++) push_all(rig, inputs[i % 2]);
  rig_end(rig);
  for (guint i = 0; i < 1000; i++) {
    const GPtrArray *expected = i % 2 ? second : first;
    g_autoptr(GPtrArray) actual = g_ptr_array_new_with_free_func((GDestroyNotify)gst_sample_unref);
    for (guint j = 0; j < expected->len; j++) {
      g_ptr_array_add(actual, rig_pull(rig, "sink"));
      g_assert_true(
          gst_caps_is_equal(gst_sample_get_caps(actual->pdata[j]), gst_sample_get_caps(expected->pdata[j])));
    }
    assert_same(subject, expected, actual);
  }
  g_assert_null(rig_pull(rig, "sink"));
}

static void check_seeking(const Subject *subject) {
  g_autoptr(GPtrArray) before = frames_new(format_of(subject, 0), WIDTH, HEIGHT, 31),
                       after = frames_new(format_of(subject, 0), WIDTH, HEIGHT, 6);
  g_autoptr(Rig) rig = rig_new_steps(subject->steps);
  push_all(rig, before);
  rig_flush(rig);
  push_all(rig, after);
  expect_plain(subject, rig, after);
}

static guint count_reports(Rig *rig) {
  guint count = 0;
  for (GstMessage *message; (message = gst_bus_pop_filtered(GST_ELEMENT_BUS(rig->pipeline),
                                                            GST_MESSAGE_ELEMENT | GST_MESSAGE_EOS));
       count++) {
    g_autoptr(GstMessage) taken = message;
    if (GST_MESSAGE_TYPE(taken) == GST_MESSAGE_EOS) break;
  }
  return count;
}

static void check_last_buffers(const Subject *subject) {
  static const guint counts[] = {1, 7, 8, 9, 1000}, batch_sizes[] = {1, 2, 8, 0};
  for (guint i = 0; i < G_N_ELEMENTS(counts); i++) {
    g_autoptr(GPtrArray) frames = frames_new(format_of(subject, 0), WIDTH, HEIGHT, counts[i]),
                         expected = run_plain(subject, frames);
    if (!subject->operation->gives_parts) g_assert_cmpuint(expected->len, ==, counts[i]);
    guint n_reports[G_N_ELEMENTS(batch_sizes)];
    for (guint j = 0; j < G_N_ELEMENTS(batch_sizes); j++) {
      g_autoptr(Rig) rig = rig_new("gpuupload batch-size=%u ! %s ! gpudownload ! SINK name=sink",
                                   batch_sizes[j], subject->steps);
      push_all(rig, frames);
      rig_end(rig);
      g_autoptr(GPtrArray) actual = pull_all(rig, "sink");
      g_assert_cmpuint(actual->len, ==, expected->len);
      assert_same(subject, expected, actual);
      n_reports[j] = count_reports(rig);
      g_assert_cmpuint(n_reports[j], ==,
                       subject->operation->reports == GPUFLOW_REPORTS_SUMMARIES ? counts[i] : n_reports[0]);
    }
  }
}

static GstPadProbeReturn scribble(GstPad *pad, GstPadProbeInfo *info, gpointer unused) {
  GstBuffer *buffer = info->data = gst_buffer_make_writable(info->data);
  gst_buffer_memset(buffer, 0, 0x5a, gst_buffer_get_size(buffer));
  return GST_PAD_PROBE_OK;
}

/* Beside two that are checked, a branch writes in place, one computes and drops, and one is stuck behind a
 * leaky queue. */
static void check_fan_out(const Subject *subject) {
  g_autoptr(GPtrArray) frames = frames_new(format_of(subject, 0), WIDTH, HEIGHT, 20);
  for (gboolean has_queues = FALSE; has_queues <= TRUE; has_queues++) {
    const char *queue = has_queues ? "queue !" : "";
    g_autoptr(Rig) rig = rig_new(
        "gpuupload ! %s ! tee name=t t. ! %s SINK name=writer t. ! %s gpudownload ! SINK name=sink "
        "t. ! %s gpuadd value=9 ! valve drop=true ! SINK t. ! queue leaky=downstream max-size-buffers=2 ! "
        "SINK max-buffers=1 "
        "t. ! %s gpudownload ! SINK name=last",
        subject->steps, queue, queue, queue, queue);
    gst_pad_add_probe(rig_pad(rig, "writer", "sink"), GST_PAD_PROBE_TYPE_BUFFER, scribble, NULL, NULL);
    push_all(rig, frames);
    expect_plain(subject, rig, frames);
    g_autoptr(GPtrArray) expected = run_plain(subject, frames), last = pull_all(rig, "last");
    assert_same(subject, expected, last);
  }
}

typedef struct {
  Rig *rig;
  const Frame *frame;
  gint count;
} Flood;

static gpointer flood(gpointer data) {
  Flood *f = data;
  rig_set_caps(f->rig, frame_caps(f->frame));
  while (rig_push_buffer(f->rig, frame_to_buffer(f->frame)) == GST_FLOW_OK) g_atomic_int_inc(&f->count);
  return NULL;
}

/* A source that never rests is held up by a blocked sink, and a stop releases it. So does one from any state.
 */
static void check_overload_and_stopping(const Subject *subject) {
  g_autoptr(GPtrArray) frames = frames_new(format_of(subject, 0), WIDTH, HEIGHT, 1);
  for (GstState state = GST_STATE_READY; state <= GST_STATE_PLAYING; state++) {
    g_autoptr(Rig) silent = rig_new_steps(subject->steps);
    push_all(silent, frames);
    g_assert_cmpint(gst_element_set_state(silent->pipeline, state), !=, GST_STATE_CHANGE_FAILURE);

    g_autoptr(Rig) rig = rig_new(
        "gpuupload ! %s ! queue max-size-buffers=2 ! gpudownload ! SINK max-buffers=1", subject->steps);
    Flood f = {rig, frames->pdata[0]};
    GThread *thread = g_thread_new("flood", flood, &f);
    for (gint seen = 0; !seen || seen != g_atomic_int_get(&f.count); g_usleep(5000)) {
      seen = g_atomic_int_get(&f.count);
      g_assert_cmpint(seen, <, 1100);
    }
    gst_element_set_state(rig->pipeline, state);
    gst_element_set_state(rig->pipeline, GST_STATE_NULL);
    g_thread_join(thread);
  }
}

/* Streams of two sizes take turns, so that their buffers share launches. */
static void check_mixed_batches(const Subject *subject) {
  enum { N_STREAMS = 4, N_FRAMES = 40 };
  g_autoptr(GPtrArray) probe = frames_new(format_of(subject, 0), WIDTH + 8, HEIGHT, 1),
                       is_taken = run_plain(subject, probe);
  GPtrArray *frames[N_STREAMS];
  Rig *rigs[N_STREAMS];
  for (guint i = 0; i < N_STREAMS; i++) {
    frames[i] = frames_new(format_of(subject, 0), WIDTH + (is_taken ? i % 2 * 8 : 0), HEIGHT, N_FRAMES + i);
    g_ptr_array_set_size(frames[i], N_FRAMES);
    rigs[i] = rig_new_steps(subject->steps);
  }
  for (guint i = 0; i < N_STREAMS * N_FRAMES; i++)
    rig_push(rigs[i % N_STREAMS], frames[i % N_STREAMS]->pdata[i / N_STREAMS]);
  for (guint i = 0; i < N_STREAMS; i++) {
    expect_plain(subject, rigs[i], frames[i]);
    rig_free(rigs[i]);
    g_ptr_array_unref(frames[i]);
  }
}

static GPtrArray *run_changing(Rig *rig, const GPtrArray *frames, const char *property, double value,
                               double step) {
  for (guint i = 0; i < frames->len; i++) {
    g_object_set(rig_element(rig, "step"), property, value - step * (i + 1), NULL);
    rig_push(rig, frames->pdata[i]);
  }
  rig_end(rig);
  return pull_all(rig, "sink");
}

/* Each number that is above 0 changes on every buffer, and needs no kernel that a steady run has not
 * compiled. */
static void check_live_properties(const Subject *subject) {
  g_autoptr(GPtrArray) frames = frames_new(format_of(subject, 0), WIDTH, HEIGHT, 30);
  for (guint i = 0; i < subject->operation->n_parameters; i++) {
    const GpuflowParameter *parameter = &subject->operation->parameters[i];
    if (parameter->kind != GPUFLOW_PARAMETER_NUMBER || parameter->shapes_result) continue;
    g_autoptr(Rig) plain = plain_rig_new(subject), rig = rig_new_steps(subject->steps);
    double value;
    g_object_get(rig_element(rig, "step"), parameter->name, &value, NULL);
    if (value <= 0 || isinf(value) || value / 2 < parameter->minimum) continue;
    g_test_message("changing %s", parameter->name);
    g_autoptr(Rig) steady = rig_new_steps(subject->steps);
    g_ptr_array_unref(run_changing(steady, frames, parameter->name, value, 0));
    g_autoptr(GPtrArray) expected = run_changing(plain, frames, parameter->name, value, value / 100),
                         actual = run_changing(rig, frames, parameter->name, value, value / 100);
    g_assert_cmpuint(rig_stat(rig, "compiles"), ==, 0);
    assert_same(subject, expected, actual);
  }
}

int main(int argc, char **argv) {
  rig_init_in_folder(&argc, &argv);
  add_fault("/changes/new-caps", check_new_caps);
  add_fault("/changes/seeking", check_seeking);
  add_fault("/changes/last-buffers", check_last_buffers);
  add_fault("/changes/fan-out", check_fan_out);
  add_fault("/changes/overload-and-stopping", check_overload_and_stopping);
  add_fault("/changes/mixed-batches", check_mixed_batches);
  add_fault("/changes/live-properties", check_live_properties);
  return g_test_run();
}
