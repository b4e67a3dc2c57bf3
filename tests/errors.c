/* Bad input ends in an error on the bus that names its cause. */
#include <gpuflow/gpuflow.h>
#include <sys/resource.h>

#include "support/process.h"
#include "support/rig.h"

#define TENSOR "other/tensors,format=static,num_tensors=1,"

static void test_caps(void) {
  static const struct {
    const char *caps, *message;
  } cases[] = {
      {"video/x-raw,format=GRAY8,width=1048577,height=1,framerate=1/1", "*limit of 1048576*"},
      {"video/x-raw,format=I420,width=2147483647,height=2147483647,framerate=1/1", "*limit of 1048576*"},
      {"video/x-raw,format=RGBA,width=32768,height=16385,framerate=1/1", "*limit of 2 GiB*"},
      {"video/x-bayer,format=rggb,width=2,height=2000000,framerate=1/1", "*limit of 1048576*"},
      {"audio/x-raw,format=U8,layout=interleaved,rate=1,channels=4097", "*limit of 4096*"},
      {TENSOR "types=float64,dimensions=(string)4000000000", "*limit of 2 GiB*"},
      {TENSOR "types=uint8,dimensions=(string)8:8:5000", "*limit of 4096*"},
      {TENSOR "types=int64,dimensions=4", "*type must be*int64*"},
      {TENSOR "types=uint8,dimensions=(string)3:8:8:2", "*dimensions must be*3:8:8:2*"},
      {TENSOR "types=uint8,dimensions=(string)3:0", "*dimensions must be*"},
      {TENSOR "types=uint8", "*dimensions must be*"},
      {"video/x-raw,format=RGBA,width=8,height=8,framerate=1/1", "*\"factors\"*stream has 3*has 2*"},
  };
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = rig_new_steps("gpumultiply factors=<1,2>");
    rig_set_caps(rig, gst_caps_from_string(cases[i].caps));
    g_assert_cmpint(rig_push_buffer(rig, gst_buffer_new_wrapped(g_malloc0(256), 256)), <, GST_FLOW_EOS);
    rig_expect_error(rig, cases[i].message);
  }
}

static void test_squares(void) {
  static const char *const cases[][3] = {
      {"gpublur size=4", "video/x-raw,format=GRAY8,width=16,height=16,framerate=1/1",
       "*\"size\" must be odd*4*"},
      {"gpublur", "video/x-bayer,format=rggb,width=16,height=16,framerate=1/1", "*Bayer*"},
      {"gpumorphology", "audio/x-raw,format=U8,layout=interleaved,rate=1,channels=1",
       "*takes images*signal*"},
  };
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = rig_new_steps(cases[i][0]);
    rig_set_caps(rig, gst_caps_from_string(cases[i][1]));
    g_assert_cmpint(rig_push_buffer(rig, gst_buffer_new_wrapped(g_malloc0(256), 256)), <, GST_FLOW_EOS);
    rig_expect_error(rig, cases[i][2]);
  }
}

static void test_no_caps(void) {
  g_autoptr(Rig) rig = rig_new("fakesrc sizetype=fixed ! gpuupload ! gpudownload ! SINK");
  rig_expect_error(rig, "*no caps*decodebin*");
}

static void test_at_the_limits(void) {
  static const struct {
    Format format;
    int width, height;
  } cases[] = {{{VIDEO, "GRAY8"}, 1 << 20, 1}, {{VIDEO, "GRAY8"}, 1, 1 << 20}, {{AUDIO, "U8", 4096}, 1, 1}};
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Clip) clip = clip_new(&cases[i].format, cases[i].width, cases[i].height, 2, SIGNAL_STEPS);
    g_autoptr(Rig) rig = rig_new_steps(SIGNAL_STEPS);
    rig_push_clip(rig, clip);
    rig_expect_clip(rig, "sink", clip);
  }
}

static void test_list_changes_to_wrong_length(void) {
  g_autoptr(Frame) frame = frame_new(&(Format){VIDEO, "RGB"}, 4, 4);
  g_autoptr(Rig) rig = rig_new_steps("gpuadd name=step");
  rig_push(rig, frame);
  gst_util_set_object_arg(G_OBJECT(rig_element(rig, "step")), "values", "<1,2>");
  g_assert_cmpint(rig_push_buffer(rig, frame_to_buffer(frame)), ==, GST_FLOW_ERROR);
  rig_expect_error(rig, "*\"values\"*stream has 3*has 2*");
  rig_expect(rig, "sink", frame);
}

static void test_devices(void) {
  static const char *const devices[] = {"cuda:77", "ffff:ff:1f.7", "gpu", "cuda:", "cuda:-1", "\"\""};
  for (guint i = 0; i < G_N_ELEMENTS(devices); i++) {
    g_autoptr(Rig) rig = rig_new("gpuupload device=%s ! gpudownload ! SINK", devices[i]);
    g_assert_cmpint(GST_STATE(rig->pipeline), ==, GST_STATE_NULL);
    rig_expect_error(rig, i >= 2      ? "*is not a device: use auto, cpu, cuda:N*"
                          : !on_gpu() ? "?*"
                          : i         ? "*No GPU has*ffff:ff:1f.7*"
                                      : "*no cuda:77*");
  }
}

static void test_falling_back(void) {
  if (passed_in_own_process()) return;
  g_setenv("CUDA_VISIBLE_DEVICES", "", TRUE);
  g_autoptr(Clip) clip = clip_new(&(Format){VIDEO, "RGB"}, 4, 4, 2, STATEFUL_STEPS);
  g_autoptr(Rig) rig =
      rig_new("gpuupload name=upload device=auto ! " STATEFUL_STEPS " ! gpudownload ! SINK name=sink");
  rig_push_clip(rig, clip);
  rig_expect_clip(rig, "sink", clip);
  g_autoptr(GstMessage) warning = gst_bus_pop_filtered(GST_ELEMENT_BUS(rig->pipeline), GST_MESSAGE_WARNING);
  g_autoptr(GError) why = NULL;
  gst_message_parse_warning(warning, &why, NULL);
  g_assert_true(g_regex_match_simple("CPU.*(driver|No GPU|without CUDA)", why->message, 0, 0));
  g_assert_null(gst_bus_pop_filtered(GST_ELEMENT_BUS(rig->pipeline), GST_MESSAGE_WARNING));
}

/* A frame of 512 MiB fits, but its mean, four times as large, does not. */
static void test_out_of_host_memory(void) {
  if (g_getenv("GPUFLOW_EXACT_MEMORY")) {
    g_test_skip("a memory checker needs all the address space");
    return;
  }
  if (passed_in_own_process()) return;
  const char *line = "gpuupload device=cpu ! " STATEFUL_STEPS " ! gpudownload ! SINK name=sink";
  g_autoptr(Rig) rig = rig_new("%s", line);
  rlim_t room = (process_status("VmSize") << 10) + (2UL << 30);
  g_assert_cmpint(setrlimit(RLIMIT_AS, &(struct rlimit){room, room}), ==, 0);
  rig_set_caps(rig, gst_caps_from_string("video/x-raw,format=GRAY8,width=32768,height=16384,framerate=1/1"));
  g_assert_cmpint(rig_push_buffer(rig, gst_buffer_new_wrapped(g_malloc0(1 << 29), 1 << 29)), ==,
                  GST_FLOW_ERROR);
  rig_expect_error(rig, "Out of host memory*bytes");
  g_assert_null(gst_app_sink_try_pull_sample(GST_APP_SINK(rig_element(rig, "sink")), 0));

  g_autoptr(Clip) clip = clip_new(&(Format){VIDEO, "RGB"}, 4, 4, 2, STATEFUL_STEPS);
  g_autoptr(Rig) next = rig_new("%s", line);
  rig_push_clip(next, clip);
  rig_expect_clip(next, "sink", clip);
}

#if GPUFLOW_HAVE_CUDA
static void test_out_of_device_memory(void) {
  if (skip_without_gpu()) return;
  g_autoptr(Clip) clip = clip_new(&(Format){VIDEO, "RGB"}, 4, 4, 2, STATEFUL_STEPS);
  g_autoptr(Rig) rig = rig_new_steps(STATEFUL_STEPS);
  GpuflowDevice *device = gpuflow_device_get(0, NULL);
  gsize available;
  g_assert_true(gpuflow_device_get_free_memory(device, &available, NULL));
  g_autoptr(GpuflowMemory) hog =
      gpuflow_memory_new(device, GPUFLOW_PLACE_DEVICE, available - (1UL << 30), NULL);
  g_assert_nonnull(hog);
  rig_set_caps(rig, gst_caps_from_string("video/x-raw,format=GRAY8,width=16384,height=16384,framerate=1/1"));
  g_assert_cmpint(rig_push_buffer(rig, gst_buffer_new_wrapped(g_malloc0(1 << 28), 1 << 28)), ==,
                  GST_FLOW_ERROR);
  rig_expect_error(rig, "*bytes of device memory*CUDA_ERROR_OUT_OF_MEMORY*");
  g_autoptr(Rig) next = rig_new_steps(STATEFUL_STEPS);
  rig_push_clip(next, clip);
  rig_expect_clip(next, "sink", clip);
}
#endif

int main(int argc, char **argv) {
  rig_init(&argc, &argv);
  g_test_add_func("/errors/caps", test_caps);
  g_test_add_func("/errors/squares", test_squares);
  g_test_add_func("/errors/no-caps", test_no_caps);
  g_test_add_func("/errors/at-the-limits", test_at_the_limits);
  g_test_add_func("/errors/list-changes-to-wrong-length", test_list_changes_to_wrong_length);
  g_test_add_func("/errors/devices", test_devices);
  g_test_add_func("/errors/falling-back", test_falling_back);
  g_test_add_func("/errors/out-of-host-memory", test_out_of_host_memory);
#if GPUFLOW_HAVE_CUDA
  g_test_add_func("/errors/out-of-device-memory", test_out_of_device_memory);
#endif
  return g_test_run();
}
