#include "faults.h"

#include <gpuflow/config.h>
#include <string.h>

#include "engine/chain.h"
#include "engine/engine.h"
#if GPUFLOW_HAVE_CUDA
#include <cufft.h>
#include <dlfcn.h>
#include <nvrtc.h>

#include "device/handles.h"
#include "module/compiler.h"
#endif

#define MESSAGE "A planted failure"

static Fault allocations[] = {[GPUFLOW_PLACE_HOST] = {"allocate-host", "*" MESSAGE, TRUE, FOR_GOOD},
                              [GPUFLOW_PLACE_PINNED] = {"allocate-pinned", "*" MESSAGE, TRUE, FOR_GOOD},
                              [GPUFLOW_PLACE_DEVICE] = {"allocate-device", "*" MESSAGE, TRUE, FOR_GOOD}};
static Fault opening = {"open", "*" MESSAGE}, compiling = {"compile", "*" MESSAGE},
             checking = {"check_kernel", "*" MESSAGE}, starting = {"start", "*" MESSAGE},
             finishing = {"finish", "*" MESSAGE};

static GpuflowEngine *engine;
static GpuflowBackend real;
static atomic_int n_memories, n_codes, n_unfinished;
static atomic_bool slow;

static struct {
  GMutex lock;
  Fault *fault;
  guint countdown;
  Span span;
  gboolean has_failed;
  GThread *retrier;
} armed;

void fault_arm(Fault *fault, guint n, Span span) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&armed.lock);
  armed.fault = fault, armed.countdown = n, armed.span = span, armed.has_failed = FALSE, armed.retrier = NULL;
}

gboolean fault_disarm(void) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&armed.lock);
  armed.fault = NULL;
  return armed.has_failed;
}

void faults_set_slow(gboolean is_slow) { slow = is_slow; }

static gboolean fails(Fault *fault, GError **error) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&armed.lock);
  if (fault != armed.fault) return FALSE;
  if (armed.has_failed ? armed.span != FOR_GOOD && armed.retrier != g_thread_self() : --armed.countdown > 0)
    return FALSE;
  armed.retrier = !armed.has_failed && armed.span == WITH_RETRY ? g_thread_self() : NULL;
  armed.has_failed = TRUE;
  fault->n_failures++;
  g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_MEMORY, MESSAGE);
  return TRUE;
}

static gboolean open_backend(GpuflowBackend *backend, GError **error) {
  return !fails(&opening, error) && (!real.open || real.open(backend, error));
}

static gpointer allocate(GpuflowBackend *backend, GpuflowPlace place, gsize size, guint8 **data,
                         GError **error) {
  gpointer handle =
      fails(&allocations[place], error) ? NULL : real.allocate(backend, place, size, data, error);
  n_memories += handle != NULL;
  /* Or it might still hold the right result, from the run before. */
  if (handle && place != GPUFLOW_PLACE_DEVICE) memset(*data, 0xa5, MIN(size, 16 << 10));
  return handle;
}

static void free_memory(gpointer handle) {
  real.free_memory(handle);
  n_memories--;
}

static gpointer compile(GpuflowBackend *backend, const GpuflowPlan *plan, gboolean *ran_compiler,
                        GError **error) {
  gpointer code = fails(&compiling, error) ? NULL : real.compile(backend, plan, ran_compiler, error);
  n_codes += code != NULL;
  return code;
}

static void free_code(gpointer code) {
  real.free_code(code);
  n_codes--;
}

static gboolean check_kernel(GpuflowBackend *backend, const GpuflowProgram *program, GError **error) {
  return !fails(&checking, error) && real.check_kernel(backend, program, error);
}

static gboolean launch_fails(Fault *fault, const GpuflowLaunch *launch, GError **error) {
  if (!fails(fault, error)) return FALSE;
  fault->n_in_batches += launch->n_tasks > 1;
  return TRUE;
}

/* The work is queued all the same, as part of it may be when a real start fails. */
static gboolean start(GpuflowBackend *backend, GpuflowLaunch *launch, GError **error) {
  if (slow) g_usleep(2000);
  n_unfinished++;
  return real.start(backend, launch, error) && !launch_fails(&starting, launch, error);
}

/* A GPU must let go of the launch's memory first. The CPU has not begun, and leaves the work undone. */
static gboolean finish(GpuflowBackend *backend, GpuflowLaunch *launch, GError **error) {
  n_unfinished--;
  return backend->gpu ? real.finish(backend, launch, error) && !launch_fails(&finishing, launch, error)
                      : !launch_fails(&finishing, launch, error) && real.finish(backend, launch, error);
}

#if GPUFLOW_HAVE_CUDA
#define CUDA_RESULT CUresult
#define CUDA_FAILURE CUDA_ERROR_OUT_OF_MEMORY
#define CUDA_MESSAGE(call) "*" call "*CUDA_ERROR_OUT_OF_MEMORY*"
#define CUFFT_RESULT cufftResult
#define CUFFT_FAILURE CUFFT_ALLOC_FAILED
#define CUFFT_MESSAGE(call) "*" call " could not allocate*"
#define NVRTC_RESULT nvrtcResult
#define NVRTC_FAILURE NVRTC_ERROR_OUT_OF_MEMORY
#define NVRTC_MESSAGE(call) "*NVRTC_ERROR_OUT_OF_MEMORY*"

#define RETRIED .is_retried = TRUE
#define AIMED .is_aimed = TRUE

/* Each with its library, the handles that it makes and the device does not count, its parameters, their
 * names, and the rest of its Fault. */
// clang-format off
#define DRIVER_CALLS(X)                                                                                         \
  X(CUDA, cuMemAlloc, 0, (CUdeviceptr *a, size_t b), (a, b), RETRIED)                                           \
  X(CUDA, cuMemHostAlloc, 0, (void **a, size_t b, unsigned c), (a, b, c), RETRIED)                              \
  X(CUDA, cuMemcpyAsync, 0, (CUdeviceptr a, CUdeviceptr b, size_t c, CUstream d), (a, b, c, d))                 \
  X(CUDA, cuStreamCreateWithPriority, 0, (CUstream *a, unsigned b, int c), (a, b, c))                                                 \
  X(CUDA, cuStreamWaitEvent, 0, (CUstream a, CUevent b, unsigned c), (a, b, c))                                 \
  X(CUDA, cuEventCreate, 0, (CUevent *a, unsigned b), (a, b))                                                   \
  X(CUDA, cuEventRecord, 0, (CUevent a, CUstream b), (a, b))                                                    \
  X(CUDA, cuModuleLoadDataEx, 0, (CUmodule *a, const void *b, unsigned c, CUjit_option *d, void **e),           \
    (a, b, c, d, e))                                                                                            \
  X(CUDA, cuModuleGetFunction, 0, (CUfunction *a, CUmodule b, const char *c), (a, b, c))                        \
  X(CUDA, cuLaunchKernel, 0, (CUfunction a, unsigned b, unsigned c, unsigned d, unsigned e, unsigned f,         \
    unsigned g, unsigned h, CUstream i, void **j, void **k), (a, b, c, d, e, f, g, h, i, j, k))                 \
  X(CUDA, cuGraphCreate, 1, (CUgraph *a, unsigned b), (a, b))                                                   \
  X(CUDA, cuGraphAddKernelNode, 0, (CUgraphNode *a, CUgraph b, const CUgraphNode *c, size_t d,                  \
    const CUDA_KERNEL_NODE_PARAMS *e), (a, b, c, d, e), AIMED)                                                  \
  X(CUDA, cuGraphInstantiateWithFlags, 1, (CUgraphExec *a, CUgraph b, unsigned long long c), (a, b, c))         \
  X(CUDA, cuGraphExecKernelNodeSetParams, 0, (CUgraphExec a, CUgraphNode b, const CUDA_KERNEL_NODE_PARAMS *c),  \
    (a, b, c), AIMED)                                                                                           \
  X(CUDA, cuGraphLaunch, 0, (CUgraphExec a, CUstream b), (a, b))
#if CUDA_VERSION >= 13000
#define CUDA_13_CALLS(X)                                                                                        \
  X(CUDA, cuMemcpyBatchAsync, 0, (CUdeviceptr *a, CUdeviceptr *b, size_t *c, size_t d, CUmemcpyAttributes *e,   \
    size_t *f, size_t g, CUstream h), (a, b, c, d, e, f, g, h), AIMED)
#else
#define CUDA_13_CALLS(X)
#endif
#define CUFFT_CALLS(X)                                                                                          \
  X(CUFFT, cufftPlanMany, 1, (cufftHandle *a, int b, int *c, int *d, int e, int f, int *g, int h, int i,        \
    cufftType j, int k), (a, b, c, d, e, f, g, h, i, j, k), AIMED, RETRIED, .longest = WITH_RETRY)              \
  X(CUFFT, cufftSetStream, 0, (cufftHandle a, cudaStream_t b), (a, b), AIMED, RETRIED, .longest = WITH_RETRY)   \
  X(CUFFT, cufftExecR2C, 0, (cufftHandle a, cufftReal *b, cufftComplex *c), (a, b, c), AIMED)                   \
  X(CUFFT, cufftExecC2C, 0, (cufftHandle a, cufftComplex *b, cufftComplex *c, int d), (a, b, c, d), AIMED)
#define NVRTC_CALLS(X)                                                                                          \
  X(NVRTC, nvrtcGetNumSupportedArchs, 0, (int *a), (a), AIMED)                                                  \
  X(NVRTC, nvrtcGetSupportedArchs, 0, (int *a), (a), AIMED)                                                     \
  X(NVRTC, nvrtcCreateProgram, 1, (nvrtcProgram *a, const char *b, const char *c, int d, const char *const *e,  \
    const char *const *f), (a, b, c, d, e, f), AIMED)                                                           \
  X(NVRTC, nvrtcCompileProgram, 0, (nvrtcProgram a, int b, const char *const *c), (a, b, c), AIMED)             \
  X(NVRTC, nvrtcGetCUBINSize, 0, (nvrtcProgram a, size_t *b), (a, b), AIMED)                                    \
  X(NVRTC, nvrtcGetCUBIN, 0, (nvrtcProgram a, char *b), (a, b), AIMED)
/* These are only counted. */
#define DESTROYERS(X)                                                                                           \
  X(CUDA, cuGraphDestroy, -1, (CUgraph a), (a))                                                                 \
  X(CUDA, cuGraphExecDestroy, -1, (CUgraphExec a), (a))                                                         \
  X(CUFFT, cufftDestroy, -1, (cufftHandle a), (a))                                                              \
  X(NVRTC, nvrtcDestroyProgram, -1, (nvrtcProgram *a), (a))
// clang-format on
#define GPU_CALLS(X) DRIVER_CALLS(X) CUDA_13_CALLS(X) CUFFT_CALLS(X)
#define ALL_CALLS(X) GPU_CALLS(X) NVRTC_CALLS(X) DESTROYERS(X)

static atomic_int n_handles;

#define DEFINE_WRAPPER(library, call, n_made, parameters, arguments, ...)        \
  static Fault fault_of_##call = {#call, library##_MESSAGE(#call), __VA_ARGS__}; \
  static __typeof__(call) *real_##call;                                          \
  static library##_RESULT wrap_##call parameters {                               \
    if (fails(&fault_of_##call, NULL)) return library##_FAILURE;                 \
    const library##_RESULT result = real_##call arguments;                       \
    if (result == 0) n_handles += (n_made);                                      \
    return result;                                                               \
  }
ALL_CALLS(DEFINE_WRAPPER)

/* The library's objects are linked into this program, so they look up NVIDIA's functions here, and get the
 * wrappers. Being hidden, it leaves GStreamer with GLib's own. */
G_GNUC_INTERNAL gboolean g_module_symbol(GModule *module, const gchar *symbol_name, gpointer *symbol) {
  __typeof__(g_module_symbol) *look_up = dlsym(RTLD_NEXT, "g_module_symbol");
  if (!look_up(module, symbol_name, symbol)) return FALSE;
#define SUBSTITUTE(library, call, ...) \
  if (g_str_equal(symbol_name, G_STRINGIFY(call))) real_##call = *symbol, *symbol = wrap_##call;
  ALL_CALLS(SUBSTITUTE)
  return TRUE;
}

#define ADD_FAULT(library, call, ...) g_ptr_array_add(faults, &fault_of_##call);
#endif

const GPtrArray *faults_install(void) {
  static GPtrArray *faults;
  g_autoptr(GError) error = NULL;
  g_autoptr(GpuflowChain) chain = gpuflow_chain_new(NULL, &error);
  g_assert_no_error(error);
  engine = chain->engine;
  GpuflowBackend *backend = engine->backend;
  real = *backend;
  backend->open = open_backend;
  backend->allocate = allocate, backend->free_memory = free_memory;
  backend->compile = compile, backend->free_code = free_code;
  backend->check_kernel = check_kernel;
  backend->start = start, backend->finish = finish;

  faults = g_ptr_array_new();
  Fault *const common[] = {&opening,  &checking,  &compiling,
                           &starting, &finishing, &allocations[real.host_place]};
  for (guint i = 0; i < G_N_ELEMENTS(common); i++) g_ptr_array_add(faults, common[i]);
#if GPUFLOW_HAVE_CUDA
  if (backend->gpu) {
    g_ptr_array_add(faults, &allocations[GPUFLOW_PLACE_DEVICE]);
    GPU_CALLS(ADD_FAULT)
  }
  if (gpuflow_compiler_open(NULL)) {
    NVRTC_CALLS(ADD_FAULT)
  }
#endif
  return faults;
}

void assert_no_leaks(void) {
  gpuflow_engine_release(engine->backend);
  g_assert_cmpuint(engine->n_chains, ==, 0);
  g_assert_cmpint(n_memories, ==, 0);
  g_assert_cmpint(n_codes, ==, 0);
  g_assert_cmpint(n_unfinished, ==, 0);
#if GPUFLOW_HAVE_CUDA
  g_assert_cmpint(n_handles, ==, 0);
  if (real.gpu) g_assert_cmpuint(real.gpu->n_objects, ==, 0);
#endif
}
