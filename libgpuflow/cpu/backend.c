/* The CPU back end. A launch does its work when it is finished, so the engine's threads, batches and slots
 * behave as they do with a GPU. */
#include <gpuflow/config.h>
#include <gpuflow/toolchain.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/parallel.h"
#include "cpu/pieces.h"
#include "cpu/routine.h"
#include "cuda/source.h"
#include "engine/launch.h"

/* Less than this is done sooner than another thread wakes. */
enum { PLACES_PER_THREAD = 64 << 10 };

typedef struct {
  const GpuflowLaunch *launch;
  const GpuflowSchedule *schedule;
  guint pass;
  guint n_runs;
  const GpuflowCut *cuts;   /* of each run, */
  const guint *first_piece; /* and where its pieces start */
  atomic_bool failed;
} Work;

/* The pool's slabs are at least this large, and are mapped: in malloc's heap they leave holes that never go
 * back to the system. Smaller requests come from GPUFLOW_EXACT_MEMORY, for a memory checker that watches
 * malloc. */
enum { MAPPED_SIZE = GPUFLOW_HAS_FEATURE(address_sanitizer) ? 64 << 20 : 64 << 10 };

typedef struct {
  void *data;
  gsize size;
} Memory;

/* Large pages spare most of the page faults, and of the misses in the table of pages. They must be aligned.
 */
static void *map_memory(gsize size) {
  enum { LARGE_PAGE = 2 << 20 };
  const gsize spare = size >= LARGE_PAGE ? LARGE_PAGE : 0;
  guint8 *start = mmap(NULL, size + spare, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED || !spare) return start;
  const gsize before = -(guintptr)start % LARGE_PAGE;
  if (before) munmap(start, before);
  munmap(start + before + gpuflow_round_up(size, getpagesize()), spare - before);
  madvise(start + before, size, MADV_HUGEPAGE);
  return start + before;
}

static gpointer allocate(GpuflowBackend *backend, GpuflowPlace place, gsize size, guint8 **data,
                         GError **error) {
  Memory memory = {MAP_FAILED, size};
  if (size >= MAPPED_SIZE)
    memory.data = map_memory(size);
  else if (posix_memalign(&memory.data, GPUFLOW_BLOCK_ALIGNMENT, size) != 0)
    memory.data = MAP_FAILED;
  if (memory.data == MAP_FAILED) {
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_MEMORY,
                "Out of host memory: could not allocate %" G_GSIZE_FORMAT " bytes", size);
    return NULL;
  }
  *data = memory.data;
  return g_memdup2(&memory, sizeof memory);
}

static void free_memory(gpointer handle) {
  g_autofree Memory *memory = handle;
  if (memory->size >= MAPPED_SIZE)
    munmap(memory->data, memory->size);
  else
    free(memory->data);
}

static gboolean refuse_kernel(GError **error) {
  g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_DEVICE,
                      "A CUDA kernel needs a GPU, and this chain is on the CPU. An expression runs on both");
  return FALSE;
}

static gboolean check_kernel(GpuflowBackend *backend, const GpuflowProgram *program, GError **error) {
#if GPUFLOW_HAVE_CUDA
  /* Someone who writes a kernel on a machine with no GPU still wants the compiler's log. */
  g_autoptr(GArray) sources = gpuflow_user_kernel_sources(program->source, program->function);
  g_autoptr(GError) failure = NULL;
  g_autoptr(GBytes) image =
      gpuflow_compile(&g_array_index(sources, GpuflowSource, 0), sources->len, 80, NULL, &failure);
  if (g_error_matches(failure, GPUFLOW_ERROR, GPUFLOW_ERROR_COMPILE)) {
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
  }
#endif
  return refuse_kernel(error);
}

static gpointer compile(GpuflowBackend *backend, const GpuflowPlan *plan, gboolean *ran_compiler,
                        GError **error) {
  if (plan->has_user_kernel && !refuse_kernel(error)) return NULL;
  GArray *schedules = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(GpuflowSchedule)), plan->passes->len);
  g_array_set_clear_func(schedules, gpuflow_schedule_clear);
  for (guint i = 0; i < plan->passes->len; i++)
    gpuflow_schedule_init(&g_array_index(schedules, GpuflowSchedule, i), gpuflow_plan_pass(plan, i));
  return schedules;
}

static void run_piece(gpointer data, guint index) {
  Work *work = data;
  guint run = 0;
  for (guint step = 1U << g_bit_storage(work->n_runs); step; step /= 2)
    if (run + step < work->n_runs && work->first_piece[run + step] <= index) run += step;
  if (!gpuflow_piece_run(work->schedule, gpuflow_launch_task(work->launch, work->pass, 0),
                         gpuflow_launch_task(work->launch, work->pass, run), &work->cuts[run],
                         index - work->first_piece[run]))
    work->failed = TRUE;
}

static gboolean run_pass(const GpuflowLaunch *launch, guint pass) {
  if (gpuflow_plan_pass(launch->plan, pass)->phases) {
    gpuflow_cpu_run_routine(launch, pass);
    return TRUE;
  }
  const GpuflowSchedule *schedule = &g_array_index((GArray *)launch->plan->code, GpuflowSchedule, pass);
  guint n_runs = g_array_index(launch->passes, GpuflowLaunchPass, pass).n_runs, n_pieces = 0;
  g_autofree guint *first_piece = g_new(guint, n_runs);
  g_autofree GpuflowCut *cuts = g_new(GpuflowCut, n_runs);
  guint64 n_places = 0;
  for (guint i = 0; i < launch->n_tasks; i++)
    n_places += gpuflow_launch_task(launch, pass, i)->columns * gpuflow_launch_task(launch, pass, i)->rows;
  const guint threads = CLAMP(n_places / PLACES_PER_THREAD, 1, G_MAXUINT);
  for (guint i = 0; i < n_runs; i++) {
    cuts[i] = gpuflow_cut(schedule, gpuflow_launch_task(launch, pass, i), n_runs);
    first_piece[i] = n_pieces;
    n_pieces += cuts[i].n_pieces;
  }
  Work work = {launch, schedule, pass, n_runs, cuts, first_piece, FALSE};
  gpuflow_parallel_for(n_pieces, threads, run_piece, &work);
  return !work.failed;
}

static gboolean start(GpuflowBackend *backend, GpuflowLaunch *launch, GError **error) { return TRUE; }

static gboolean finish(GpuflowBackend *backend, GpuflowLaunch *launch, GError **error) {
  for (guint i = 0; i < launch->moves->len; i++) {
    const GpuflowTransfer *move = &g_array_index(launch->moves, GpuflowTransfer, i);
    move->from ? memcpy(move->to, move->from, move->size) : memset(move->to, 0, move->size);
  }
  for (guint i = 0; i < launch->passes->len; i++) {
    if (run_pass(launch, i)) continue;
    g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_MEMORY,
                        "Out of host memory for a thread's strips");
    return FALSE;
  }
  return TRUE;
}

GpuflowBackend *gpuflow_cpu_backend_get(void) {
  static GpuflowBackend backend = {
      .name = "cpu",
      .host_place = GPUFLOW_PLACE_HOST,
      .device_place = GPUFLOW_PLACE_HOST,
      .in_place_limit = G_MAXSIZE,
      .batch_limit = 48 << 20,
      .scratch_limit = 32 << 20,
      .allocate = allocate,
      .free_memory = free_memory,
      .compile = compile,
      .free_code = (GDestroyNotify)g_array_unref,
      .check_kernel = check_kernel,
      .start = start,
      .finish = finish,
  };
  return &backend;
}
