/* gpugate against a reference that sees the whole stream at once. `--seed` repeats a run. */
#include "feed.h"

#define LENGTH 250 /* frames or samples, each of which holds its own number */
#define N_ZONES 2

typedef enum { RAW, CODED, SIGNAL } Kind;

typedef struct {
  Kind kind;
  gint rate, pre_roll, post_roll, hold; /* the last three in frames */
  gboolean changes[N_ZONES][LENGTH], is_key[LENGTH], is_wanted[LENGTH];
  gint order[LENGTH];     /* of decoding */
  GQueue stream, control; /* buffers and events */
} Trial;

static gint roll(gint limit) { return g_test_rand_int_range(0, limit); }

static GstClockTime time_of(const Trial *trial, gint frame) {
  return gst_util_uint64_scale(frame, GST_SECOND, trial->rate);
}

static void add_line(Trial *trial, gint at, gint zone, const char *event, gint frame) {
  char *line = g_strdup_printf("{\"zone\":\"%d\",\"event\":\"%s\",\"time\":%" G_GUINT64_FORMAT
                               "e-9,\"hold\":%.0fe-9}\n",
                               zone, event, time_of(trial, frame), trial->hold * 1e9 / trial->rate);
  GstBuffer *buffer = gst_buffer_new_wrapped(line, strlen(line));
  buffer->pts = time_of(trial, at);
  g_queue_push_tail(&trial->control, buffer);
}

/* As a detector would. */
static void write_control(Trial *trial) {
  gint start[N_ZONES] = {-1, -1}, last[N_ZONES] = {0};
  for (gint at = 0, end; at < LENGTH; at = end) {
    end = at + 1 + (trial->kind == SIGNAL ? roll(30) : 0);
    guint n_before = trial->control.length;
    for (gint i = at; i < MIN(end, LENGTH); i++) {
      for (gint zone = 0; zone < N_ZONES; zone++) {
        if (trial->changes[zone][i] && start[zone] < 0) add_line(trial, at, zone, "start", start[zone] = i);
        if (trial->changes[zone][i]) last[zone] = i;
        if (start[zone] < 0 || (i - last[zone] <= trial->hold && i < LENGTH - 1)) continue;
        add_line(trial, at, zone, "end", last[zone]);
        for (gint j = MAX(start[zone] - trial->pre_roll, 0);
             j <= MIN(last[zone] + trial->post_roll, LENGTH - 1); j++)
          trial->is_wanted[j] = TRUE;
        start[zone] = -1;
      }
    }
    if (trial->control.length == n_before)
      g_queue_push_tail(&trial->control, gst_event_new_gap(time_of(trial, at), time_of(trial, end - at)));
  }
  g_queue_push_tail(&trial->control, gst_event_new_eos());
}

static void write_stream(Trial *trial) {
  /* Closed GOPs, in which each run of B-frames follows the frame after it. */
  for (gint at = 0, run; at < LENGTH; at += run + 1) {
    trial->is_key[at] = trial->kind != CODED || at == 0 || roll(6) == 0;
    run = trial->is_key[at] || at > LENGTH - 4 ? 0 : roll(4);
    for (gint i = 0; i <= run; i++) trial->order[at + i] = at + (i ? i - 1 : run);
  }
  for (gint at = 0, count; at < LENGTH; at += count) {
    count = trial->kind == SIGNAL ? 1 + roll(MIN(40, LENGTH - at)) : 1;
    GstBuffer *buffer = gst_buffer_new_allocate(NULL, count, NULL);
    for (gint i = 0; i < count; i++) gst_buffer_memset(buffer, i, trial->order[at + i], 1);
    buffer->pts = time_of(trial, trial->order[at]);
    if (!trial->is_key[at]) GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DELTA_UNIT);
    g_queue_push_tail(&trial->stream, buffer);
  }
  g_queue_push_tail(&trial->stream, gst_event_new_eos());
}

/* Of each GOP, the frames up to the last wanted one pass, and those that are decoded before any of them. */
static char *expect(const Trial *trial) {
  gboolean passes[LENGTH];
  gboolean is_shown[LENGTH];
  for (gint i = LENGTH; i--;)
    is_shown[i] = trial->is_wanted[i] || (i + 1 < LENGTH && !trial->is_key[i + 1] && is_shown[i + 1]);
  for (gint i = LENGTH; i--;)
    passes[i] = is_shown[trial->order[i]] || (i + 1 < LENGTH && !trial->is_key[i + 1] && passes[i + 1]);
  GString *text = g_string_new(NULL);
  for (gint i = 0; i < LENGTH; i++)
    if (passes[i]) g_string_append_printf(text, "%s%d ", i && passes[i - 1] ? "" : "|", trial->order[i]);
  return g_string_free(text, FALSE);
}

static char *pull_all(Rig *rig, const Trial *trial) {
  GString *text = g_string_new(NULL);
  for (GstSample *sample; (sample = rig_pull(rig, "sink")); gst_sample_unref(sample)) {
    GstBuffer *buffer = gst_sample_get_buffer(sample);
    guint8 numbers[LENGTH];
    gsize count = gst_buffer_extract(buffer, 0, numbers, LENGTH);
    g_assert_cmpint(ABS(GST_CLOCK_DIFF(buffer->pts, time_of(trial, numbers[0]))), <=, 1);
    if (GST_BUFFER_IS_DISCONT(buffer)) g_string_append_c(text, '|');
    for (gsize i = 0; i < count; i++) g_string_append_printf(text, "%d ", numbers[i]);
  }
  return g_string_free(text, FALSE);
}

static void send_next(GstPad *pad, GQueue *queue) {
  gpointer next = g_queue_pop_head(queue);
  if (next)
    g_assert_true(GST_IS_EVENT(next) ? gst_pad_push_event(pad, next)
                                     : gst_pad_push(pad, next) == GST_FLOW_OK);
}

static void run_trial(Kind kind) {
  static const char *const caps[] = {"video/x-raw,format=GRAY8,width=1,height=1,framerate=25/1",
                                     "video/x-test",
                                     "audio/x-raw,format=U8,channels=1,layout=interleaved,rate=44100"};
  Trial trial = {kind, kind == SIGNAL ? 44100 : 25, roll(3) * roll(8), roll(3) * roll(8), roll(20)};
  for (gint i = roll(12); i > 0; i--) trial.changes[roll(N_ZONES)][roll(LENGTH)] = TRUE;
  write_control(&trial);
  write_stream(&trial);
  g_autoptr(Rig) rig = gate_new("", caps[kind]);
  g_object_set(rig_element(rig, "gate"), "pre-roll", (double)trial.pre_roll / trial.rate, "post-roll",
               (double)trial.post_roll / trial.rate, NULL);
  /* From all of one pad first to all of the other, with pauses in which the gate acts on what it has. */
  for (gint bias = roll(11); trial.stream.length || trial.control.length;) {
    if (!trial.control.length || (trial.stream.length && roll(10) < bias))
      send_next(rig->src, &trial.stream);
    else
      send_next(rig->second->src, &trial.control);
    if (roll(16) == 0) g_usleep(1);
  }
  g_autofree char *actual = pull_all(rig, &trial), *expected = expect(&trial);
  g_assert_cmpstr(actual, ==, expected);
}

static void test_random(gconstpointer kind) {
  for (gint i = 0; i < (g_test_thorough() ? 3000 : 60); i++) run_trial(GPOINTER_TO_INT(kind));
}

int main(int argc, char **argv) {
  feed_init(&argc, &argv);
  g_test_add_data_func("/gate/random/raw", GINT_TO_POINTER(RAW), test_random);
  g_test_add_data_func("/gate/random/coded", GINT_TO_POINTER(CODED), test_random);
  g_test_add_data_func("/gate/random/signal", GINT_TO_POINTER(SIGNAL), test_random);
  return g_test_run();
}
