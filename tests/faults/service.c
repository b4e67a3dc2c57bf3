/* What a long-lived process does around its pipelines. */
#include <gpuflow/chain.h>
#include <locale.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "../support/process.h"
#include "subjects.h"

typedef struct {
  gint64 heap, threads, descriptors;
} Holdings;

static Holdings count_holdings(void) {
  g_thread_pool_stop_unused_threads();
  g_usleep(200000); /* for those to end */
  Holdings holdings = {(gint64)mallinfo2().uordblks, process_status("Threads")};
  g_autoptr(GDir) dir = g_dir_open("/proc/self/fd", 0, NULL);
  while (g_dir_read_name(dir)) holdings.descriptors++;
  return holdings;
}

/* The subjects take turns. Each is built anew, and then stopped and started again. */
static void restart(guint count) {
  for (guint i = 0; i < count; i++) {
    const Subject *subject = all_subjects()->pdata[i % all_subjects()->len];
    g_autoptr(GPtrArray) frames = frames_new(format_of(subject, 0), WIDTH, HEIGHT, 3);
    g_autoptr(Rig) rig = rig_new_steps(subject->steps);
    push_all(rig, frames);
    gst_element_set_state(rig->pipeline, GST_STATE_NULL);
    gst_pad_set_active(rig->src, FALSE);
    gst_pad_set_active(rig->src, TRUE);
    gst_clear_caps(&rig->caps);
    rig->has_segment = FALSE;
    gst_element_set_state(rig->pipeline, GST_STATE_PLAYING);
    push_all(rig, frames);
    expect_plain(subject, rig, frames);
  }
}

/* Caches fill at first, but a leak shows in every thousand. */
static void test_restarting(void) {
  restart(5 * all_subjects()->len);
  Holdings before, after = count_holdings();
  int tries = 0;
  do {
    g_assert_cmpint(tries++, <, 5);
    before = after;
    restart(1000);
    after = count_holdings();
    g_test_message("the heap grew by %" G_GINT64_FORMAT, after.heap - before.heap);
    g_assert_cmpint(after.descriptors, ==, before.descriptors);
  } while (after.threads > before.threads || after.heap - before.heap > 30000);
}

static long count_wakes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* Of 64, one has a blocked sink, one falls silent, one ends, and one is replaced. */
static void test_lost_streams(void) {
  enum { N_STREAMS = 64, N_FRAMES = 12 };
  enum { BLOCKED, SILENT, ENDS, REPLACED };
  const Subject *subjects[N_STREAMS];
  GPtrArray *frames[N_STREAMS];
  Rig *rigs[N_STREAMS];
  for (guint i = 0; i < N_STREAMS; i++) {
    subjects[i] = all_subjects()->pdata[i % all_subjects()->len];
    frames[i] = frames_new(format_of(subjects[i], 0), WIDTH, HEIGHT, N_FRAMES);
    rigs[i] = rig_new("queue ! gpuupload ! %s ! gpudownload ! SINK name=sink max-buffers=%d",
                      subjects[i]->steps, i == BLOCKED);
  }
  for (guint turn = 0; turn < N_FRAMES; turn++) {
    for (guint i = 0; i < N_STREAMS; i++)
      if (turn < N_FRAMES / 2 || i == BLOCKED || i >= REPLACED) rig_push(rigs[i], frames[i]->pdata[turn]);
    if (turn != N_FRAMES / 2) continue;
    rig_end(rigs[ENDS]);
    rig_free(rigs[REPLACED]);
    rigs[REPLACED] = rig_new_steps(subjects[REPLACED]->steps);
  }
  g_ptr_array_remove_range(frames[REPLACED], 0, N_FRAMES / 2 + 1);
  for (guint i = REPLACED; i < N_STREAMS; i++) expect_plain(subjects[i], rigs[i], frames[i]);

  /* Nothing polls while all are silent. */
  for (guint i = REPLACED; i < N_STREAMS; i++) rig_flush(rigs[i]), push_all(rigs[i], frames[i]);
  for (long wakes = G_MAXLONG, tries = 0; wakes >= N_STREAMS / 2; tries++) {
    g_assert_cmpint(tries, <, 100);
    wakes = -count_wakes();
    g_usleep(200000);
    wakes += count_wakes();
  }
  for (guint i = 0; i < N_STREAMS; i++) rig_free(rigs[i]), g_ptr_array_unref(frames[i]);
}

static void test_fork(void) {
  if (passed_in_own_process()) return;
  rig_free(rig_new_steps("gpuabs"));
  const pid_t child = fork();
  if (!child) {
    ASSERT_REFUSED(gpuflow_chain_new(NULL, &error), "*forked after*fork first*");
    _exit(0);
  }
  int status;
  g_assert_cmpint(waitpid(child, &status, 0), ==, child);
  g_assert_cmpint(status, ==, 0);
}

static void use_german_numbers(void) {
  char *folder = make_scratch_folder();
  g_autofree char *path = g_build_filename(folder, "de_DE", NULL);
  char *command[] = {"localedef", "-i", "de_DE", "-f", "ISO-8859-1", path, NULL};
  g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL, NULL);
  g_setenv("LOCPATH", folder, TRUE);
  g_test_queue_free(folder);
  const gboolean is_set = setlocale(LC_NUMERIC, "de_DE") != NULL;
  remove_scratch_folder(folder);
  g_assert_true(is_set);
  g_assert_cmpstr(localeconv()->decimal_point, ==, ",");
}

static void check_german(const Subject *subject) {
  g_autoptr(GPtrArray) frames = frames_new(format_of(subject, 0), WIDTH, HEIGHT, 2);
  g_autoptr(Rig) rig = rig_new_steps(subject->steps);
  push_all(rig, frames);
  const locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), before = uselocale(plain);
  expect_plain(subject, rig, frames);
  uselocale(before);
  freelocale(plain);
}

/* On a GPU the kernels are written and compiled in that locale, since this process has none yet. */
static void test_locale(void) {
  if (!g_file_test("/usr/share/i18n/locales/de_DE", G_FILE_TEST_EXISTS)) {
    g_test_skip("needs the package locales");
    return;
  }
  if (passed_in_own_process()) return;
  use_german_numbers();
  const char *steps = "gpuexpr expression=x*0.5+1.25 ! gpustats ! gpuevents";
  g_autoptr(Frame) frame = frame_new(&(Format){AUDIO, "F32LE", 1}, 1, 1);
  frame->planes[0].samples[0] = 3;
  g_autoptr(Rig) rig = rig_new("gpuupload ! %s ! SINK name=sink", steps);
  rig_push(rig, frame);
  g_autoptr(GstSample) line = rig_pull(rig, "sink");
  char text[512] = "";
  gst_buffer_extract(gst_sample_get_buffer(line), 0, text, sizeof text - 1);
  g_assert_nonnull(strstr(text, "\"mean\":[2.75]"));

  for_each_subject(check_german);
}

/* As an expression, a list of zones or a file name, this is refused: none of it is ever code or a format. */
static void check_text(const Subject *subject) {
  static const char text[] = "%s%n\"';\n*/ #error";
  g_autoptr(GPtrArray) frames = frames_new(format_of(subject, 0), WIDTH, HEIGHT, 1);
  for (guint i = 0; i < subject->operation->n_parameters; i++) {
    const GpuflowParameter *parameter = &subject->operation->parameters[i];
    if (parameter->kind != GPUFLOW_PARAMETER_TEXT && parameter->kind != GPUFLOW_PARAMETER_FILE) continue;
    g_test_message("setting %s", parameter->name);
    g_autoptr(Rig) rig = rig_new_steps(subject->steps);
    g_object_set(rig_element(rig, "step"), parameter->name, text, NULL);
    rig_set_caps(rig, frame_caps(frames->pdata[0]));
    g_assert_cmpint(rig_push_buffer(rig, frame_to_buffer(frames->pdata[0])), <, GST_FLOW_EOS);
    rig_expect_error(rig, "?*");
  }
}

int main(int argc, char **argv) {
  rig_init_in_folder(&argc, &argv);
  g_test_add_func("/service/restarting", test_restarting);
  g_test_add_func("/service/lost-streams", test_lost_streams);
  g_test_add_func("/service/fork", test_fork);
  g_test_add_func("/service/locale", test_locale);
  add_fault("/service/text", check_text);
  return g_test_run();
}
