/* gpuclipsink's files: their names, and what is left of them when things go wrong. */
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "feed.h"

#define SIGNAL_CAPS "audio/x-raw,format=U8,channels=1,layout=interleaved,rate=40"
#define NOISE                                                                                          \
  "videotestsrc pattern=snow ! video/x-raw,format=I420,width=64,height=64 ! x264enc tune=zerolatency " \
  "key-int-max=1000"

static Rig *sink_new(const char *location) {
  Rig *rig = rig_new("identity ! gpuclipsink name=sink location=unused.wav");
  gst_element_set_state(rig->pipeline, GST_STATE_READY);
  g_object_set(rig_element(rig, "sink"), "location", location, NULL);
  gst_element_set_state(rig->pipeline, GST_STATE_PLAYING);
  return rig;
}

static void expect_clip(Rig *rig, const char *location, guint n_frames) {
  g_autoptr(GstMessage) message = wait_for(rig, GST_MESSAGE_ELEMENT | GST_MESSAGE_EOS);
  const GstStructure *report = gst_message_get_structure(message);
  guint64 duration = 0;
  g_assert_true(gst_message_has_name(message, "gpuclipsink") &&
                gst_structure_get_uint64(report, "duration", &duration));
  g_assert_cmpstr(gst_structure_get_string(report, "location"), ==, location);
  g_assert_cmpuint(duration, ==, n_frames * TICK);
}

static void test_names(void) {
  static const char *const cases[][3] = {
      {"clip-%03d.wav", "clip-000.wav", "clip-001.wav"},
      {"%s%n \"%%d\"\n%u%.WAV", "%s%n \"%d\"\n0%.WAV", "%s%n \"%d\"\n1%.WAV"},
      {"%2ld%*d.wav", " 0%*d.wav", " 1%*d.wav"},
      {"a.b.wav", "a.b.wav", "a.b-1.wav"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Folder) folder = enter_folder();
    for (guint run = 1; run <= 2; run++) {
      g_autoptr(Rig) rig = sink_new(cases[i][0]);
      begin_stream(rig, SIGNAL_CAPS);
      push_frames(rig, 1, run, 1);
      rig_end(rig);
      expect_clip(rig, cases[i][run], run);
    }
    GStatBuf first;
    g_assert_no_errno(g_stat(cases[i][1], &first));
    g_assert_cmpint(first.st_size, ==, 44 + 4);
  }
}

static void test_bad_locations(void) {
  static const char *const cases[][2] = {
      {"%d-%d.wav", "*more than one number*"},
      {"%d/clip.wav", "*number in a folder*"},
      {"clip.avi", "*End it in .mp4, .mkv or .wav"},
      {NULL, "*names no container*"},
      {"missing/%d.wav", "*folder \"missing\"*Create it*"},
      {"/dev/null/%d.wav", "*folder \"/dev/null\"*writable*"},
  };
  g_autoptr(Folder) folder = enter_folder();
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = sink_new(cases[i][0]);
    rig_expect_error(rig, cases[i][1]);
  }
  ASSERT_FILES("");
}

static void test_wrong_container(void) {
  if (skip_without("matroskamux mp4mux")) return;
  static const char *const cases[][3] = {
      {"a.mp4", SIGNAL_CAPS, "A .mp4 file can't hold audio/x-raw U8. End location in .wav*"},
      {"a.mp4", RAW_CAPS, "*in .mkv*"},
      {"a.wav", "video/x-h264,stream-format=byte-stream", "*in .mp4*"},
      {"a.mkv", "video/x-raw,format=GBR_10LE", "*Encode it first*"},
  };
  g_autoptr(Folder) folder = enter_folder();
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = sink_new(cases[i][0]);
    begin_stream(rig, cases[i][1]);
    rig_expect_error(rig, cases[i][2]);
  }
  ASSERT_FILES("");
}

static void test_not_what_its_caps_say(void) {
  if (skip_without("h264parse mp4mux")) return;
  g_autoptr(Folder) folder = enter_folder();
  g_autoptr(Rig) rig = sink_new("a.mp4");
  begin_stream(rig, "video/x-h264,stream-format=byte-stream");
  for (guint i = 1; i < 5; i++) gst_pad_push(rig->src, new_frame(i));
  gst_pad_push_event(rig->src, gst_event_new_eos());
  rig_expect_error(rig, "Could not put the stream into \"a.mp4\"*");
  ASSERT_FILES("");
}

static void test_boundaries(void) {
  g_autoptr(Folder) folder = enter_folder();
  g_autoptr(Rig) rig = sink_new("%d.wav");
  begin_stream(rig, SIGNAL_CAPS);
  push_frames(rig, 0, 2, 1);
  rig_set_caps(rig, gst_caps_from_string("audio/x-raw,format=S16LE,channels=1,layout=interleaved,rate=20"));
  push_frames(rig, 3, 6, 1);
  expect_clip(rig, "0.wav", 3);
  rig_flush(rig);
  expect_clip(rig, "1.wav", 4);
  begin_stream(rig, SIGNAL_CAPS);
  push_frames(rig, 100, 102, 1);
  push_frames(rig, 0, 1, 1);
  gst_element_set_state(rig->pipeline, GST_STATE_READY);
  expect_clip(rig, "2.wav", 5);
  g_autofree char *wav = NULL;
  ASSERT_OK(g_file_get_contents("2.wav", &wav, NULL, &error));
  g_assert_cmpuint(GST_READ_UINT32_LE(wav + 40), ==, 5 * 4);
}

static void test_nothing_happens(void) {
  g_autoptr(Folder) folder = enter_folder();
  g_autoptr(Rig) rig = launch(
      "audiotestsrc is-live=true ! tee name=t ! gpugate name=gate ! gpuclipsink location=%d.wav t. ! "
      "gpuupload ! gpuevents ! gate.control");
  g_assert_cmpint(gst_element_get_state(rig->pipeline, NULL, NULL, GST_CLOCK_TIME_NONE), ==,
                  GST_STATE_CHANGE_SUCCESS);
  gst_element_send_event(rig->pipeline, gst_event_new_eos());
  gst_message_unref(wait_for(rig, GST_MESSAGE_EOS));
  ASSERT_FILES("");
}

static guint count_frames(const char *location) {
  /* A file that was cut short may end in an error, after all that it holds. */
  g_autofree char *line = g_strdup_printf(
      "filesrc location=%s ! decodebin ! appsink name=sink sync=false wait-on-eos=false", location);
  g_autoptr(Rig) rig = launch(line);
  gst_message_unref(wait_for(rig, GST_MESSAGE_EOS | GST_MESSAGE_ERROR));
  gst_bus_set_flushing(GST_ELEMENT_BUS(rig->pipeline), TRUE);
  guint count = 0;
  for (GstSample *sample; (sample = gst_app_sink_try_pull_sample(GST_APP_SINK(rig_element(rig, "sink")), 0));
       count++)
    gst_sample_unref(sample);
  return count;
}

static const char *const containers[] = {"mp4", "mkv", "wav"};

static void test_full_disk(void) {
  if (skip_without("x264enc avdec_h264 matroskamux")) return;
  g_autoptr(Folder) folder = enter_folder();
  ASSERT_OK(g_file_set_contents(
      "events",
      "{\"event\":\"start\",\"time\":0}\n{\"event\":\"end\",\"time\":0.1}\n{\"event\":\"start\",\"time\":1}",
      -1, &error));
  struct rlimit unlimited, small;
  g_assert_no_errno(getrlimit(RLIMIT_FSIZE, &unlimited));
  small = (struct rlimit){400000, unlimited.rlim_max};
  g_assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
  for (gsize i = 0; i < G_N_ELEMENTS(containers); i++) {
    gboolean is_signal = g_str_equal(containers[i], "wav");
    g_autofree char *first = g_strconcat("0.", containers[i], NULL),
                    *second = g_strconcat("1.", containers[i], NULL);
    g_autofree char *line = g_strdup_printf(
        "%s ! gate.sink filesrc location=events ! gate.control gpugate name=gate pre-roll=0 post-roll=0 "
        "max-bytes=1000000 ! %s ! gpuclipsink location=%%d.%s",
        is_signal ? "audiotestsrc" : "videotestsrc pattern=snow ! video/x-raw,format=I420,width=64,height=64",
        is_signal ? "identity" : "x264enc tune=zerolatency", containers[i]);
    g_assert_no_errno(setrlimit(RLIMIT_FSIZE, &small));
    g_autoptr(Rig) rig = launch(line);
    rig_expect_error(rig, "Could not write \"1.*Free some space*");
    gst_element_set_state(rig->pipeline, GST_STATE_NULL);
    g_assert_no_errno(setrlimit(RLIMIT_FSIZE, &unlimited));
    g_assert_cmpuint(count_frames(first), >=, is_signal ? 1 : 4);
    g_assert_cmpuint(count_frames(second), >=, 15);
  }
}

/* There is room for every frame, but not for the last index. */
static void test_disk_fills_at_the_end(void) {
  if (skip_without("x264enc avdec_h264")) return;
  g_autoptr(Folder) folder = enter_folder();
  struct rlimit unlimited;
  g_assert_no_errno(getrlimit(RLIMIT_FSIZE, &unlimited));
  g_assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
  const char *line =
      "videotestsrc num-buffers=90 pattern=ball ! x264enc tune=zerolatency ! gpuclipsink location=%d.mp4";
  g_autoptr(Rig) whole = launch(line);
  g_autoptr(GstMessage) end =
      gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(whole->pipeline), 60 * GST_SECOND, GST_MESSAGE_EOS);
  struct stat file;
  g_assert_no_errno(stat("0.mp4", &file));
  g_assert_no_errno(setrlimit(RLIMIT_FSIZE, &(struct rlimit){file.st_size - 500, unlimited.rlim_max}));
  g_autoptr(Rig) cut = launch(line);
  rig_expect_error(cut, "Could not write \"1.mp4*");
  gst_element_set_state(cut->pipeline, GST_STATE_NULL);
  g_assert_no_errno(setrlimit(RLIMIT_FSIZE, &unlimited));
  g_assert_cmpuint(count_frames("1.mp4"), >=, 60);
}

/* The child is this program: it writes 90 buffers and dies. */
static int write_and_die(const char *container) {
  g_autofree char *line = g_strdup_printf("%s ! identity name=last ! gpuclipsink location=killed.%s",
                                          g_str_equal(container, "wav") ? "audiotestsrc" : NOISE, container);
  g_autoptr(Rig) rig = launch(line);
  for (guint64 count = 0; count < 90; g_usleep(1000)) {
    g_autoptr(GstStructure) stats = NULL;
    g_object_get(rig_element(rig, "last"), "stats", &stats, NULL);
    gst_structure_get_uint64(stats, "num-buffers", &count);
  }
  return raise(SIGKILL);
}

static void test_killed(gconstpointer program) {
  if (skip_without("x264enc avdec_h264 matroskamux")) return;
  g_autoptr(Folder) folder = enter_folder();
  for (gsize i = 0; i < G_N_ELEMENTS(containers); i++) {
    gint status;
    ASSERT_OK(g_spawn_sync(NULL, (char *[]){(char *)program, "die", (char *)containers[i], NULL}, NULL,
                           G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL, NULL, &status, &error));
    g_assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    g_autofree char *location = g_strconcat("killed.", containers[i], NULL);
    g_assert_cmpuint(count_frames(location), >=, g_str_equal(containers[i], "wav") ? 40 : 70);
  }
}

int main(int argc, char **argv) {
  g_autofree char *program = g_canonicalize_filename(argv[0], NULL);
  feed_init(&argc, &argv);
  if (argc == 3 && g_str_equal(argv[1], "die")) return write_and_die(argv[2]);
  g_test_add_func("/files/names", test_names);
  g_test_add_func("/files/bad-locations", test_bad_locations);
  g_test_add_func("/files/wrong-container", test_wrong_container);
  g_test_add_func("/files/not-what-its-caps-say", test_not_what_its_caps_say);
  g_test_add_func("/files/boundaries", test_boundaries);
  g_test_add_func("/files/nothing-happens", test_nothing_happens);
  g_test_add_func("/files/full-disk", test_full_disk);
  g_test_add_func("/files/disk-fills-at-the-end", test_disk_fills_at_the_end);
  g_test_add_data_func("/files/killed", program, test_killed);
  return g_test_run();
}
