/* Other users of CUDA and of the kernel cache, and a driver that is too old. */
#include <cuda.h>
#include <gmodule.h>
#include <gpuflow/module.h>

#include "../support/gpu.h"
#include "../support/process.h"
#include "subjects.h"

static gint is_done;

/* In turn it waits for all of the primary context's work, and uses a context of its own. */
static gpointer meddle(gpointer unused) {
  CUcontext contexts[2];
  DRIVER(cuDevicePrimaryCtxRetain, &contexts[0], 0);
  CUresult (*create)(CUcontext *, unsigned, CUdevice) = driver_function("cuCtxCreate_v2");
  g_assert_cmpint(create(&contexts[1], 0, 0), ==, CUDA_SUCCESS);
  for (guint i = 0; !g_atomic_int_get(&is_done); i++) {
    CUdeviceptr memory;
    DRIVER(cuCtxSetCurrent, contexts[i % 2]);
    DRIVER(cuMemAlloc, &memory, 4096);
    DRIVER(cuCtxSynchronize);
    DRIVER(cuMemFree, memory);
    g_usleep(500);
  }
  DRIVER(cuCtxDestroy, contexts[1]);
  DRIVER(cuDevicePrimaryCtxRelease, 0);
  return NULL;
}

/* The stream's own thread has a foreign context current, too. */
static void test_other_cuda_users(GpuflowDevice *device) {
  CUcontext own, current;
  CUresult (*create)(CUcontext *, unsigned, CUdevice) = driver_function("cuCtxCreate_v2");
  g_assert_cmpint(create(&own, 0, 0), ==, CUDA_SUCCESS);
  GThread *thread = g_thread_new("meddle", meddle, NULL);
  for (guint i = 0; i < all_subjects()->len; i++) {
    const Subject *subject = all_subjects()->pdata[i];
    g_autoptr(GPtrArray) frames = frames_new(format_of(subject, 0), WIDTH, HEIGHT, 50);
    g_autoptr(Rig) rig = rig_new_steps(subject->steps);
    push_all(rig, frames);
    expect_plain(subject, rig, frames);
    DRIVER(cuCtxGetCurrent, &current);
    g_assert_true(current == own);
  }
  g_atomic_int_set(&is_done, TRUE);
  g_thread_join(thread);
  DRIVER(cuCtxDestroy, own);
}

/* As torch.cuda.graph() does. The stream's own thread keeps its mode. */
static void test_others_capture(GpuflowDevice *device) {
  g_autoptr(Clip) clip = clip_new(&(Format){VIDEO, "GRAY8"}, 1280, 720, 12, STATEFUL_STEPS);
  g_autoptr(Rig) rig = rig_new_steps(STATEFUL_STEPS);
  CUcontext context = gpuflow_device_get_context(device, NULL);
  CUstream stream;
  CUgraph graph;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  DRIVER(cuCtxPushCurrent, context);
  DRIVER(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  DRIVER(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  rig_push_clip(rig, clip);
  rig_expect_clip(rig, "sink", clip);
  DRIVER(cuStreamEndCapture, stream, &graph);
  DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
  g_assert_cmpint(mode, ==, CU_STREAM_CAPTURE_MODE_GLOBAL);
  DRIVER(cuGraphDestroy, graph);
  DRIVER(cuStreamDestroy, stream);
  DRIVER(cuCtxPopCurrent, &context);
}

static void test_old_driver(void) {
  if (passed_in_own_process()) return;
  g_assert_nonnull(g_module_open(g_test_get_filename(G_TEST_BUILT, "faults", "libold-driver.so", NULL), 0));
  g_autoptr(Rig) rig = rig_new("gpuupload device=cuda:0 ! gpudownload ! SINK");
  rig_expect_error(rig, "*driver is for CUDA 11.8*built with CUDA*update the driver*");
  g_autoptr(GpuflowChain) chain = gpuflow_chain_new("auto", NULL);
  g_assert_null(gpuflow_chain_get_gpu(chain));
}

static void test_old_gpu(void) {
  ASSERT_REFUSED(gpuflow_compile(&(GpuflowSource){"a.cu", ""}, 1, 30, NULL, &error),
                 "*compute capability 3.0*older toolkit*");
}

/* Compiles the same kernels as its twin does, at the same time, and prints a digest of them. */
static void compile_twin(void) {
  g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
  for (guint i = 0; i < 12; i++) {
    g_autofree char *text = g_strdup_printf("extern \"C\" __global__ void set(int *x) { *x = %u; }", i / 3);
    g_autoptr(GBytes) image = gpuflow_compile(&(GpuflowSource){"a.cu", text}, 1, 80, NULL, NULL);
    g_checksum_update(checksum, g_bytes_get_data(image, NULL), (gssize)g_bytes_get_size(image));
  }
  g_print("%s\n", g_checksum_get_string(checksum));
}

/* Two at once in an empty cache, one in what they leave, and one that can write no byte, as on a full disk.
 */
static void test_shared_cache(void) {
  g_autofree char *folder = make_scratch_folder(), *output = NULL;
  char *command[] = {"bash",
                     "-c",
                     "export XDG_CACHE_HOME=$1/shared; $0 twin & $0 twin; wait; $0 twin; trap '' XFSZ; "
                     "ulimit -f 0; XDG_CACHE_HOME=$1/full $0 twin; "
                     "find $1 -type f | wc -l",
                     (char *)g_test_get_filename(G_TEST_BUILT, "faults", "neighbours", NULL),
                     folder,
                     NULL};
  g_assert_true(
      g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, NULL, NULL, NULL));
  remove_scratch_folder(folder);
  g_assert_true(g_regex_match_simple("^(\\w{64}\n)\\1{3}4\n$", output, 0, 0));
}

int main(int argc, char **argv) {
  if (argc == 2 && g_str_equal(argv[1], "twin")) return compile_twin(), 0;
  rig_init_in_folder(&argc, &argv);
  add_gpu_test("/neighbours/other-cuda-users", test_other_cuda_users);
  add_gpu_test("/neighbours/others-capture", test_others_capture);
  g_test_add_func("/neighbours/old-driver", test_old_driver);
  g_test_add_func("/neighbours/old-gpu", test_old_gpu);
  g_test_add_func("/neighbours/shared-cache", test_shared_cache);
  return g_test_run();
}
