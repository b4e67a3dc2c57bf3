#include "faults.h"

#include <gpuflow/config.h>
#include <string.h>

#include "engine/chain.h"
#include "engine/engine.h"
#if GPUFLOW_HAVE_CUDA
#include "device/handles.h"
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
/* Each with whether gpuflow tries again, its parameters, and their names. */
// clang-format off
#define DRIVER_CALLS(X)                                                                                         \
  X(cuMemAlloc, TRUE, (CUdeviceptr *a, size_t b), (a, b))                                                       \
  X(cuMemHostAlloc, TRUE, (void **a, size_t b, unsigned c), (a, b, c))                                          \
  X(cuMemcpyAsync, FALSE, (CUdeviceptr a, CUdeviceptr b, size_t c, CUstream d), (a, b, c, d))                   \
  X(cuStreamCreate, FALSE, (CUstream *a, unsigned b), (a, b))                                                   \
  X(cuStreamWaitEvent, FALSE, (CUstream a, CUevent b, unsigned c), (a, b, c))                                   \
  X(cuEventCreate, FALSE, (CUevent *a, unsigned b), (a, b))                                                     \
  X(cuEventRecord, FALSE, (CUevent a, CUstream b), (a, b))                                                      \
  X(cuModuleLoadDataEx, FALSE, (CUmodule *a, const void *b, unsigned c, CUjit_option *d, void **e),             \
    (a, b, c, d, e))                                                                                            \
  X(cuModuleGetFunction, FALSE, (CUfunction *a, CUmodule b, const char *c), (a, b, c))                          \
  X(cuLaunchKernel, FALSE, (CUfunction a, unsigned b, unsigned c, unsigned d, unsigned e, unsigned f,           \
    unsigned g, unsigned h, CUstream i, void **j, void **k), (a, b, c, d, e, f, g, h, i, j, k))                 \
  X(cuGraphCreate, FALSE, (CUgraph *a, unsigned b), (a, b))                                                     \
  X(cuGraphInstantiateWithFlags, FALSE, (CUgraphExec *a, CUgraph b, unsigned long long c), (a, b, c))           \
  X(cuGraphLaunch, FALSE, (CUgraphExec a, CUstream b), (a, b))
// clang-format on

static GpuflowDriver real_driver;

#define DEFINE_WRAPPER(call, is_retried, parameters, arguments)                                   \
  static Fault fault_of_##call = {#call, "*" #call "*CUDA_ERROR_OUT_OF_MEMORY*", is_retried};     \
  static CUresult wrap_##call parameters {                                                        \
    return fails(&fault_of_##call, NULL) ? CUDA_ERROR_OUT_OF_MEMORY : real_driver.call arguments; \
  }
DRIVER_CALLS(DEFINE_WRAPPER)

static void wrap_driver(GPtrArray *faults) {
  real_driver = gpuflow_driver;
#define INSTALL_WRAPPER(call, ...) \
  gpuflow_driver.call = wrap_##call, g_ptr_array_add(faults, &fault_of_##call);
  DRIVER_CALLS(INSTALL_WRAPPER)
}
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
    wrap_driver(faults);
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
  if (real.gpu) g_assert_cmpuint(real.gpu->n_objects, ==, 0);
#endif
}
