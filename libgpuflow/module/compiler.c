#include "module/compiler.h"

#include <cuda.h>
#include <gpuflow/module.h>
#include <nvrtc.h>
#include <string.h>

#include "device/library.h"
#include "module/cache.h"

#define NVRTC_FUNCTIONS(X)     \
  X(nvrtcVersion)              \
  X(nvrtcGetErrorString)       \
  X(nvrtcGetNumSupportedArchs) \
  X(nvrtcGetSupportedArchs)    \
  X(nvrtcCreateProgram)        \
  X(nvrtcDestroyProgram)       \
  X(nvrtcCompileProgram)       \
  X(nvrtcGetProgramLogSize)    \
  X(nvrtcGetProgramLog)        \
  X(nvrtcGetCUBINSize)         \
  X(nvrtcGetCUBIN)             \
  X(nvrtcGetPTXSize)           \
  X(nvrtcGetPTX)

static struct {
  NVRTC_FUNCTIONS(GPUFLOW_FUNCTION_FIELD)
} nvrtc;

/* Returns the error, or NULL. */
static gpointer open_once(gpointer unused) {
  static const char *const names[] = {NVRTC_FUNCTIONS(GPUFLOW_FUNCTION_NAME) NULL};
  g_autofree char *file = g_strdup_printf("libnvrtc.so.%d", CUDA_VERSION / 1000);
  GError *error = NULL;
  gpuflow_library_open_in_toolkit(file, "libnvrtc-builtins.so", names, &nvrtc,
                                  "NVRTC, CUDA's run-time compiler,", &error);
  return error;
}

int gpuflow_compiler_open(GError **error) {
  static GOnce once = G_ONCE_INIT;
  const GError *failure = g_once(&once, open_once, NULL);
  int major = 0, minor = 0;
  if (failure)
    g_propagate_error(error, g_error_copy(failure));
  else
    nvrtc.nvrtcVersion(&major, &minor);
  return 1000 * major + 10 * minor;
}

static gboolean check(nvrtcResult result, const char *call, GError **error) {
  if (result != NVRTC_SUCCESS)
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_COMPILE, "%s failed with %s", call,
                nvrtc.nvrtcGetErrorString(result));
  return result == NVRTC_SUCCESS;
}

#define NVRTC(error, function, ...) check(nvrtc.function(__VA_ARGS__), #function, error)

guint gpuflow_compiler_choose_architecture(guint capability, GError **error) {
  int count = 0;
  guint best = 0;
  if (!gpuflow_compiler_open(error) || !NVRTC(error, nvrtcGetNumSupportedArchs, &count)) return 0;
  g_autofree int *known = g_new(int, count);
  if (!NVRTC(error, nvrtcGetSupportedArchs, known)) return 0;
  /* One between the GPU's own and the first of its generation may be a Tegra's, whose code runs on no other.
   */
  for (int i = 0; i < count; i++)
    if ((guint)known[i] == capability || ((guint)known[i] < capability && (known[i] % 10 == 0 || !best)))
      best = MAX(best, (guint)known[i]);
  if (!best)
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_DEVICE,
                "CUDA %d can't compile for compute capability %u.%u: build gpuflow with an older toolkit",
                CUDA_VERSION / 1000, capability / 10, capability % 10);
  return best;
}

static char *make_key(const GpuflowSource *sources, guint n_sources, const char *const *options) {
  g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
  int version = gpuflow_compiler_open(NULL);
  g_checksum_update(checksum, (const guchar *)&version, sizeof version);
  for (guint i = 0; options[i]; i++) g_checksum_update(checksum, (const guchar *)options[i], -1);
  for (guint i = 0; i < n_sources; i++) {
    g_checksum_update(checksum, (const guchar *)sources[i].name, (gssize)strlen(sources[i].name) + 1);
    g_checksum_update(checksum, (const guchar *)sources[i].text, (gssize)strlen(sources[i].text) + 1);
  }
  return g_strdup(g_checksum_get_string(checksum));
}

static GBytes *build(nvrtcProgram program, const char *const *options, gboolean as_ptx, GError **error) {
  size_t size = 0;
  nvrtcResult result = nvrtc.nvrtcCompileProgram(program, (int)g_strv_length((char **)options), options);
  if (result != NVRTC_SUCCESS) {
    nvrtc.nvrtcGetProgramLogSize(program, &size);
    g_autofree char *log = g_malloc0(size + 1);
    nvrtc.nvrtcGetProgramLog(program, log);
    g_autofree char *text = g_utf8_make_valid(g_strchomp(log), -1);
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_COMPILE, "The kernel does not compile (%s):\n%s",
                nvrtc.nvrtcGetErrorString(result), text);
    return NULL;
  }
  if (!(as_ptx ? NVRTC(error, nvrtcGetPTXSize, program, &size)
               : NVRTC(error, nvrtcGetCUBINSize, program, &size)))
    return NULL;
  g_autofree char *image = g_malloc(size);
  if (!(as_ptx ? NVRTC(error, nvrtcGetPTX, program, image) : NVRTC(error, nvrtcGetCUBIN, program, image)))
    return NULL;
  return g_bytes_new_take(g_steal_pointer(&image), size);
}

GBytes *gpuflow_compile(const GpuflowSource *sources, guint n_sources, guint capability,
                        gboolean *ran_compiler, GError **error) {
  if (!n_sources) {
    g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "There is no source to compile");
    return NULL;
  }
  guint architecture = gpuflow_compiler_choose_architecture(capability, error);
  if (!architecture) return NULL;
  gboolean as_ptx = architecture / 10 != capability / 10; /* a cubin runs only within its major version */
  g_autofree char *target =
      g_strdup_printf("--gpu-architecture=%s_%u", as_ptx ? "compute" : "sm", architecture);
  /* With no contraction into FMA, a GPU rounds as the CPU does. */
  const char *const options[] = {target,
                                 "--std=c++17",
                                 "--fmad=false",
                                 "--device-as-default-execution-space",
                                 "--include-path=" GPUFLOW_CUDA_ROOT "/include",
                                 NULL};
  g_autofree char *key = make_key(sources, n_sources, options);
  GBytes *image = gpuflow_cache_load(key);
  if (ran_compiler) *ran_compiler = !image;
  if (image) return image;

  g_autofree const char **names = g_new(const char *, n_sources), **texts = g_new(const char *, n_sources);
  for (guint i = 0; i < n_sources; i++) {
    names[i] = sources[i].name;
    /* NVRTC does not know the mark that some editors put first. */
    texts[i] = sources[i].text + (g_str_has_prefix(sources[i].text, "\xef\xbb\xbf") ? 3 : 0);
  }
  nvrtcProgram program;
  if (!NVRTC(error, nvrtcCreateProgram, &program, texts[0], names[0], (int)n_sources - 1, texts + 1,
             names + 1))
    return NULL;
  image = build(program, options, as_ptx, error);
  nvrtc.nvrtcDestroyProgram(&program);
  if (image) gpuflow_cache_store(key, image);
  return image;
}
