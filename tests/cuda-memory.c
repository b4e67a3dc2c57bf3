/* Frames to and from GStreamer's own CUDA memory, by way of nvcodec's cudaupload and cudadownload. */
#include <gst/video/video.h>

#include "support/rig.h"

#define CUDA "video/x-raw(memory:CUDAMemory)"
#define STEPS "gpumultiply factor=1.5 ! gpuchangedetect method=previous threshold=99 output=overlay"

static const char *const formats[] = {"NV12", "I420", "P010_10LE", "Y444", "BGRx", "RGB", "YUY2"};

/* nvcodec gives it a wider pitch, and leaves no padding to differ. */
static Clip *new_clip(const char *format) { return clip_new(&(Format){VIDEO, format}, 328, 46, 9, STEPS); }

static void test_in(void) {
  if (skip_without_gpu()) return;
  for (guint i = 0; i < G_N_ELEMENTS(formats); i++) {
    g_autoptr(Clip) clip = new_clip(formats[i]);
    g_autoptr(Rig) rig =
        rig_new("cudaupload ! " CUDA " ! gpuupload name=upload %s ! " STEPS " ! gpudownload ! SINK name=sink",
                i == 1 ? "device=cpu" : "");
    rig_push_clip(rig, clip);
    rig_expect_clip(rig, "sink", clip);
    g_assert_cmpuint(rig_stat(rig, "bytes-uploaded"), ==, 0);
  }
}

static void test_out(void) {
  if (skip_without_gpu()) return;
  g_autoptr(Rig) rig = rig_new("gpuupload name=upload ! " STEPS
                               " ! gpudownload ! cudadownload ! video/x-raw ! SINK name=sink");
  for (guint i = 0; i < G_N_ELEMENTS(formats); i++) {
    g_autoptr(Clip) clip = new_clip(formats[i]);
    rig_push_clip(rig, clip);
    rig_expect_clip(rig, "sink", clip);
  }
  g_assert_cmpuint(rig_stat(rig, "bytes-downloaded"), ==, 0);
}

static void test_metas_leave_too(void) {
  if (skip_without_gpu()) return;
  g_autoptr(Clip) clip = new_clip("NV12");
  g_autoptr(Rig) rig = rig_new("gpuupload ! " STEPS " ! gpudownload ! " CUDA " ! SINK name=sink");
  rig_push_clip(rig, clip);
  for (guint i = 0; i < clip->inputs->len; i++) {
    g_autoptr(GstSample) sample = rig_pull(rig, "sink");
    GstBuffer *buffer = gst_sample_get_buffer(sample);
    g_assert_true(gst_memory_is_type(gst_buffer_peek_memory(buffer, 0), "gst.cuda.memory"));
    g_assert_cmpuint(GST_BUFFER_PTS(buffer), ==, i * GST_MSECOND);
    g_assert_cmpint(gst_buffer_get_video_region_of_interest_meta_id(buffer, 0) != NULL, ==, i > 0);
  }
}

/* In a pipeline of its own, cudaupload makes a context of its own. */
static void test_other_context(void) {
  if (skip_without_gpu()) return;
  g_autoptr(Rig) source = rig_new("cudaupload ! " CUDA " ! SINK name=sink");
  g_autoptr(Rig) rig = rig_new_steps(STEPS);
  for (guint i = 0; i < G_N_ELEMENTS(formats); i++) {
    g_autoptr(Clip) clip = new_clip(formats[i]);
    for (guint j = 0; j < clip->inputs->len; j++) {
      rig_push(source, clip->inputs->pdata[j]);
      g_autoptr(GstSample) sample = rig_pull(source, "sink");
      g_assert_true(rig_set_caps(rig, gst_caps_ref(gst_sample_get_caps(sample))));
      g_assert_cmpint(rig_push_buffer(rig, gst_buffer_ref(gst_sample_get_buffer(sample))), ==, GST_FLOW_OK);
    }
    rig_expect_clip(rig, "sink", clip);
  }
  g_assert_cmpuint(rig_stat(rig, "bytes-uploaded"), ==, 0);
}

static void test_on_the_cpu(void) {
  g_autoptr(Clip) clip = new_clip("NV12");
  g_autoptr(Rig) either =
      rig_new("gpuupload device=cpu ! " STEPS " ! gpudownload ! " CUDA ";video/x-raw ! SINK name=sink");
  rig_push_clip(either, clip);
  rig_expect_clip(either, "sink", clip);

  g_autoptr(Rig) rig = rig_new("gpuupload device=cpu ! gpudownload ! " CUDA " ! SINK name=sink");
  rig_set_caps(rig, frame_caps(clip->inputs->pdata[0]));
  g_assert_cmpint(rig_push_buffer(rig, frame_to_buffer(clip->inputs->pdata[0])), ==, GST_FLOW_ERROR);
  rig_expect_error(rig, "memory:CUDAMemory needs a GPU, and this chain is on cpu");
}

int main(int argc, char **argv) {
  rig_init(&argc, &argv);
  g_test_add_func("/cuda-memory/on-the-cpu", test_on_the_cpu);
  g_test_add_func("/cuda-memory/in", test_in);
  g_test_add_func("/cuda-memory/out", test_out);
  g_test_add_func("/cuda-memory/metas-leave-too", test_metas_leave_too);
  g_test_add_func("/cuda-memory/other-context", test_other_context);
  return g_test_run();
}
