/* gpukernel. */
#include <gpuflow/config.h>

#include "support/process.h"
#include "support/rig.h"

#define KERNEL(body)                                                                              \
  "extern \"C\" __global__ void process(const GpuflowBuffer *__restrict__ buffers) {\n"           \
  "  const GpuflowBuffer &b = buffers[blockIdx.z];\n"                                             \
  "  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;\n" \
  "  if (x >= b.width() || y >= b.height()) return;\n" body "\n}\n"

static const Format gray = {VIDEO, "GRAY8"};

static Rig *new_rig(const char *before, const char *property, const char *text, const char *after) {
  g_autoptr(GString) quoted = g_string_new(text);
  g_string_replace(quoted, "\"", "\\\"", 0);
  return rig_new(
      "gpuupload name=upload ! %s ! gpukernel name=kernel %s=\"%s\" %s ! gpudownload ! SINK name=sink",
      before, property, quoted->str, after);
}

static void check_mirror(const char *path, int width, int height) {
  g_autoptr(Rig) rig =
      new_rig("gpumultiply factor=0.5", "location", path, "function=mirror ! gpuadd value=1");
  g_autoptr(Clip) clip = clip_new(&gray, width, height, 12, "gpumultiply factor=0.5");
  for (guint i = 0; i < 12; i++) {
    g_object_set(rig_element(rig, "kernel"), "a", (double)i, NULL);
    rig_push(rig, clip->inputs->pdata[i]);
  }
  for (guint i = 0; i < 12; i++) {
    const double *halves = ((Frame *)clip->outputs->pdata[i])->planes[0].samples;
    g_autoptr(Frame) expected = frame_new(&gray, width, height);
    for (int j = 0; j < width * height; j++)
      expected->planes[0].samples[j] = halves[j - j % width + width - 1 - j % width] + i + 1;
    rig_expect(rig, "sink", expected);
  }
  g_assert_cmpuint(rig_stat(rig, "kernels"), ==, 3 * rig_stat(rig, "launches"));
}

static void test_example(void) {
  if (skip_without_gpu()) return;
  const char *path = g_test_get_filename(G_TEST_DIST, "..", "examples", "kernel", "mirror.cu", NULL);
  check_mirror(path, 37, 5);
  check_mirror(path, 1281, 721);
  check_mirror(path, 1, 600000);
}

/* What a kernel does not write is its input's. */
static void test_planes_and_signals(void) {
  if (skip_without_gpu()) return;
  static const struct {
    Format format;
    const char *source, *same_as;
  } cases[] = {
      {{VIDEO, "I420"},
       KERNEL("if (x % 2 == 0 && y % 2 == 0) b.out<uint8_t>(y / 2, 2)[x / 2] += b.d();"),
       "gpuadd values=<0,0,4> overflow=wrap"},
      {{AUDIO, "F32LE", 3},
       KERNEL("b.out<float>(0)[x] = b.in<float>(0)[x] * (x % b.channels() == 1 ? b.b() : b.c());"),
       "gpumultiply factors=<3,2,3>"},
  };
  for (guint i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
    const Format *format = &cases[i / 2].format;
    g_autoptr(Clip) clip = clip_new(format, 37, format_is_signal(format) ? 1 : 9, 40, cases[i / 2].same_as);
    g_autoptr(Rig) rig = new_rig("capsfilter", "source", cases[i / 2].source, "b=2 c=3 d=4");
    g_object_set(rig_element(rig, "upload"), "fuse", i % 2, "graph", i % 2, NULL);
    rig_push_clip(rig, clip);
    rig_expect_clip(rig, "sink", clip);
  }
}

static void check_refusal(const char *property, const char *text, const char *pattern) {
  g_autoptr(Rig) rig = new_rig("gpuabs", property, text, "");
  g_assert_cmpint(GST_STATE_RETURN(rig->pipeline), ==, GST_STATE_CHANGE_FAILURE);
  rig_expect_error(rig, pattern);
}

static void test_refusals(void) {
  check_refusal("function", "f", "*one of \"source\" and \"location\"*");
  check_refusal("source=x function", "f); evil(", "*not the name of a function");
  check_refusal("location", "/no/such%s.cu", "*no file*/no/such%s.cu*");
  if (GPUFLOW_HAVE_CUDA) check_refusal("source", KERNEL("oops;"), "*kernel.cu(5)*oops*");
  check_refusal("source", "__global__ void process(const GpuflowBuffer *) {}",
                on_gpu() ? "*no kernel \"process\"*extern*" : "*needs a GPU*");
  if (GPUFLOW_HAVE_CUDA)
    check_refusal("source", "extern \"C\" __global__ void process(float *x, int n) {}",
                  "*must take (const GpuflowBuffer*");
}

/* As editors save them. On the CPU, being told that it needs a GPU shows that it compiled. */
static void test_files(void) {
  g_autofree char *folder = make_scratch_folder(), *path = g_build_filename(folder, "kernel.cu", NULL);
  g_autoptr(GString) text = g_string_new("\xef\xbb\xbf// caf\xe9\r" KERNEL("b.out<uint8_t>(y)[x] = 0;"));
  g_string_replace(text, "\n", "\r\n", 0);
  g_assert_true(g_file_set_contents(path, text->str, -1, NULL));
  if (on_gpu()) {
    g_autoptr(Clip) clip = clip_new(&gray, 5, 5, 1, "gpumultiply factor=0");
    g_autoptr(Rig) rig = new_rig("gpuabs", "location", path, "");
    rig_push_clip(rig, clip);
    rig_expect_clip(rig, "sink", clip);
  } else {
    check_refusal("location", path, "*needs a GPU*");
  }
  g_assert_true(g_file_set_contents(path, "\xff\xfe/\0/\0", 6, NULL));
  check_refusal("location", path, "*UTF-16*");
  remove_scratch_folder(folder);
}

/* That ends the process's use of the GPU, so it has one of its own. Every stream hears of it. */
static void test_fault(void) {
  if (skip_without_gpu()) return;
  if (passed_in_own_process()) return;
  g_autoptr(Frame) frame = frame_new(&gray, 8, 8);
  g_autoptr(Rig) bystander = rig_new_steps("gpuadd value=1"),
                 rig = new_rig("gpuabs", "source", KERNEL("b.out<int>(y)[1LL << 40] = 1;"), "");
  rig_push(bystander, frame);
  g_autoptr(GstSample) before = rig_pull(bystander, "sink");
  for (Rig **each = (Rig *[]){rig, bystander, NULL}; *each; each++) {
    rig_set_caps(*each, frame_caps(frame));
    rig_push_buffer(*each, frame_to_buffer(frame));
    rig_expect_error(*each, "*CUDA_ERROR_ILLEGAL_ADDRESS*");
    g_assert_null(gst_app_sink_try_pull_sample(GST_APP_SINK(rig_element(*each, "sink")), 0));
  }
}

int main(int argc, char **argv) {
  rig_init(&argc, &argv);
  g_test_add_func("/user-kernels/example", test_example);
  g_test_add_func("/user-kernels/planes-and-signals", test_planes_and_signals);
  g_test_add_func("/user-kernels/refusals", test_refusals);
  g_test_add_func("/user-kernels/files", test_files);
  g_test_add_func("/user-kernels/fault", test_fault);
  return g_test_run();
}
