#include "cuda/code.h"

#include <string.h>

#include "cpu/fft.h"
#include "cuda/source.h"
#include "device/handles.h"
#include "engine/tapes.h"

/* All that can differ between two launches of a kernel. */
typedef struct {
  guint grid[3], block[3];
  guint64 arguments[5];
} Setting;

typedef enum { TABLE_COPY, FUSED, USERS, PHASE, FFT } Kind;

typedef struct {
  Kind kind;
  GpuflowKernel *kernel;
  guint pass, lanes, phase;
} Kernel;

typedef struct {
  GpuflowGraph *graph;
  GArray *settings; /* of its nodes */
} Replay;

struct GpuflowCode {
  /* Without the table's copy, and with it for each number of rounds. */
  GArray *replays[GPUFLOW_SLOTS][1 + GPUFLOW_MAX_ROUNDS]; /* a Replay for each stretch between FFTs */
  GArray *kernels;                                        /* that copy, then the passes' */
};

static void clear_replay(gpointer data) {
  Replay *replay = data;
  g_clear_pointer(&replay->graph, gpuflow_graph_free);
  g_clear_pointer(&replay->settings, g_array_unref);
}

static const Kernel *kernel_at(const GpuflowCode *code, guint index) {
  return &g_array_index(code->kernels, Kernel, index);
}

void gpuflow_code_free(GpuflowCode *code) {
  for (guint slot = 0; slot < GPUFLOW_SLOTS; slot++)
    for (guint i = 0; i <= GPUFLOW_MAX_ROUNDS; i++) g_clear_pointer(&code->replays[slot][i], g_array_unref);
  for (guint i = 0; i < code->kernels->len; i++)
    if (kernel_at(code, i)->kernel) gpuflow_kernel_unref(kernel_at(code, i)->kernel);
  g_array_unref(code->kernels);
  g_free(code);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowCode, gpuflow_code_free)

static GpuflowModule *compile(GpuflowDevice *device, GArray *sources, gboolean *ran_compiler,
                              GError **error) {
  gboolean ran = FALSE;
  GpuflowModule *module =
      gpuflow_module_compile(device, &g_array_index(sources, GpuflowSource, 0), sources->len, &ran, error);
  *ran_compiler |= ran;
  g_array_unref(sources);
  return module;
}

GpuflowKernel *gpuflow_user_kernel_new(GpuflowDevice *device, const char *source, const char *function,
                                       gboolean *ran_compiler, GError **error) {
  g_autoptr(GpuflowModule) module =
      compile(device, gpuflow_user_kernel_sources(source, function), ran_compiler, error);
  return module ? gpuflow_kernel_new_unchecked(module, function, error) : NULL;
}

static gboolean add_kernel(GpuflowCode *code, Kernel kernel) {
  if (kernel.kernel) g_array_append_val(code->kernels, kernel);
  return kernel.kernel != NULL;
}

GpuflowCode *gpuflow_code_new(GpuflowDevice *device, const GpuflowPlan *plan, gboolean *ran_compiler,
                              GError **error) {
  g_autoptr(GpuflowModule) module = compile(device, gpuflow_plan_write_source(plan), ran_compiler, error);
  if (!module) return NULL;
  g_autoptr(GpuflowCode) code = g_new0(GpuflowCode, 1);
  code->kernels = g_array_new(FALSE, FALSE, sizeof(Kernel));
  if (!add_kernel(code, (Kernel){TABLE_COPY, gpuflow_kernel_new_unchecked(module, "copy_table", error)}))
    return NULL;
  for (guint i = 0; i < plan->passes->len; i++) {
    const GpuflowPass *pass = gpuflow_plan_pass(plan, i);
    g_autoptr(GpuflowModule) routine =
        pass->phases ? compile(device, gpuflow_routine_sources(pass), ran_compiler, error) : NULL;
    if (pass->phases && !routine) return NULL;
    for (guint j = 0; j < gpuflow_pass_count_kernels(pass); j++) {
      if (routine && !gpuflow_pass_phase(pass, j)->source) {
        if (!gpuflow_fft_open(error)) return NULL;
        g_array_append_vals(code->kernels, &(Kernel){FFT, .pass = i, .phase = j}, 1);
        continue;
      }
      g_autofree char *name = routine ? g_strdup_printf("phase%u", j) : g_strdup_printf("pass%u", i);
      Kernel kernel = {pass->source ? USERS : pass->phases ? PHASE : FUSED, .pass = i, .phase = j};
      kernel.kernel = pass->source
                          ? gpuflow_user_kernel_new(device, pass->source, pass->function, ran_compiler, error)
                          : gpuflow_kernel_new_unchecked(routine ? routine : module, name, error);
      if (kernel.kind == FUSED) kernel.lanes = gpuflow_pass_lanes(pass);
      if (!add_kernel(code, kernel)) return NULL;
    }
  }
  return g_steal_pointer(&code);
}

static guint count_runs(const GpuflowLaunch *launch, const Kernel *kernel) {
  return kernel->kind == PHASE ? gpuflow_launch_count_busy(launch, kernel->pass, kernel->phase)
                               : g_array_index(launch->passes, GpuflowLaunchPass, kernel->pass).n_runs;
}

/* Enough for the largest task to have a thread for each tile, or for each place of a phase. */
static guint64 count_blocks(const GpuflowLaunch *launch, const Kernel *kernel) {
  guint64 threads = 1;
  for (guint i = count_runs(launch, kernel); i-- > 0;) {
    const GpuflowTask *task = gpuflow_launch_task(launch, kernel->pass, i);
    if (kernel->kind == FUSED) {
      threads = MAX(threads, gpuflow_divide_up(task->columns, kernel->lanes) * task->rows);
    } else {
      const GpuflowConstant *grid = gpuflow_routine_grid((const GpuflowRoutineTask *)task, kernel->phase);
      const gboolean is_spread =
          gpuflow_pass_phase(gpuflow_plan_pass(launch->plan, kernel->pass), kernel->phase)->is_spread;
      threads =
          MAX(threads, (guint64)(is_spread ? gpuflow_spread_threads(grid[0].integer) : grid[0].integer) *
                           grid[1].integer);
    }
  }
  return gpuflow_divide_up(threads, GPUFLOW_BLOCK_THREADS);
}

/* A task's share of `most`. Its threads then do the same number of turns, or nearly. */
static guint share_blocks(const GpuflowLaunch *launch, const Kernel *kernel, guint most) {
  const guint64 wanted = count_blocks(launch, kernel),
                share = MAX(most / MAX(count_runs(launch, kernel), 1), 1);
  return gpuflow_divide_up(wanted, gpuflow_divide_up(wanted, share));
}

guint64 gpuflow_code_count_blocks(const GpuflowCode *code, const GpuflowLaunch *launch) {
  return count_blocks(launch, kernel_at(code, 1)) * launch->n_tasks;
}

/* A thread for each place of the largest buffer. Blocks are as flat as the limit of 65,535 along y allows. */
static Setting user_setting(const GpuflowLaunch *launch, guint pass) {
  guint64 columns = 0, rows = 0;
  for (guint i = 0; i < launch->n_tasks; i++) {
    const GpuflowTask *task = gpuflow_launch_task(launch, pass, i);
    columns = MAX(columns, (guint64)task->columns), rows = MAX(rows, task->rows);
  }
  guint high = rows < 8 ? 1 : 8;
  while (high < GPUFLOW_BLOCK_THREADS && rows > G_MAXUINT16 * (guint64)high) high *= 2;
  guint wide = GPUFLOW_BLOCK_THREADS / high;
  return (Setting){
      {MIN(gpuflow_divide_up(columns, wide), G_MAXUINT), gpuflow_divide_up(rows, high), launch->n_tasks},
      {wide, high, 1}};
}

static Setting setting_of(const GpuflowCode *code, guint index, guint round, const GpuflowLaunch *launch,
                          const GpuflowRun *run) {
  const Kernel *kernel = kernel_at(code, index);
  guint64 host_table = (guintptr)gpuflow_block_get_data(launch->table),
          device_table = (guintptr)run->device_table;
  if (kernel->kind == TABLE_COPY)
    return (Setting){
        {16, 1, 1}, {GPUFLOW_BLOCK_THREADS, 1, 1}, {device_table, host_table, launch->table_size / 8}};

  Setting setting =
      kernel->kind == USERS
          ? user_setting(launch, kernel->pass)
          : (Setting){{share_blocks(launch, kernel, run->max_blocks), count_runs(launch, kernel), 1},
                      {GPUFLOW_BLOCK_THREADS, 1, 1}};
  setting.arguments[0] = (device_table ? device_table : host_table) +
                         g_array_index(launch->passes, GpuflowLaunchPass, kernel->pass).offset;
  if (kernel->kind == PHASE) setting.arguments[1] = round, setting.arguments[2] = setting.arguments[0];
  if (kernel->kind != FUSED) return setting;
  setting.arguments[1] = index + 1 == code->kernels->len ? (guintptr)run->flag : 0;
  setting.arguments[2] = (guintptr)run->ending;
  if (device_table || !launch->tallies_size) return setting;
  setting.arguments[3] =
      (guintptr)run->ending->tallies - (host_table + launch->table_size - launch->tallies_size);
  setting.arguments[4] = launch->tallies_size / 8;
  return setting;
}

/* Launches a kernel, or with a replay makes it that graph's `node`. */
static gboolean issue(const Kernel *kernel, Setting setting, Replay *replay, gint node, GpuflowStream *stream,
                      GError **error) {
  gboolean is_new = replay && (guint)node == replay->settings->len;
  if (is_new) g_array_set_size(replay->settings, node + 1);
  Setting *old = replay ? &g_array_index(replay->settings, Setting, node) : NULL;
  if (old && memcmp(&setting, old, sizeof setting) == 0) return TRUE;
  GpuflowArgument arguments[G_N_ELEMENTS(setting.arguments)];
  for (guint j = 0; j < G_N_ELEMENTS(arguments); j++)
    arguments[j] = (GpuflowArgument){&setting.arguments[j], sizeof(guint64)};
  GpuflowCommand *command = GPUFLOW_LAUNCH(kernel->kernel, arguments,
                                           kernel->kind == USERS   ? 1
                                           : kernel->kind == FUSED ? 5
                                                                   : 3);
  memcpy(command->kernel.grid, setting.grid, sizeof setting.grid);
  memcpy(command->kernel.block, setting.block, sizeof setting.block);
  if (!old) return gpuflow_stream_run(stream, command, error);
  *old = setting;
  return is_new ? gpuflow_graph_add(replay->graph, command, &(gint){node - 1}, node > 0, error) >= 0
                : gpuflow_graph_set(replay->graph, node, command, error);
}

static gboolean run_ffts(const Kernel *kernel, const GpuflowLaunch *launch, const GpuflowRun *run,
                         GError **error) {
  const gboolean is_complex = gpuflow_pass_phase(gpuflow_plan_pass(launch->plan, kernel->pass),
                                                 kernel->phase) == &gpuflow_fft_phases[1];
  const guint n_tasks = gpuflow_launch_count_busy(launch, kernel->pass, kernel->phase);
  for (guint i = 0; i < n_tasks; i++) {
    const GpuflowRoutineTask *task = (const GpuflowRoutineTask *)gpuflow_launch_task(launch, kernel->pass, i);
    const GpuflowConstant *grid = gpuflow_routine_grid(task, kernel->phase);
    guint8 *rows = ((const GpuflowConstant *)(task + 1))[GPUFLOW_ROUTINE_TAPES + GPUFLOW_FFT_TAPE].address;
    if (!gpuflow_ffts_run(run->ffts, run->stream, launch->pool, (float *)rows, grid[0].integer, is_complex,
                          grid[1].integer, error))
      return FALSE;
  }
  return TRUE;
}

/* Runs the kernels from `first` to before `end`, none of which is an FFT. `replay` may be NULL. */
static gboolean run_kernels(const GpuflowCode *code, guint first, guint end, Replay *replay,
                            const GpuflowLaunch *launch, const GpuflowRun *run, GError **error) {
  if (replay && !replay->graph)
    *replay = (Replay){gpuflow_graph_new(run->device), g_array_new(FALSE, TRUE, sizeof(Setting))};
  gint node = 0;
  for (guint count; first < end; first += count) {
    const Kernel *kernel = kernel_at(code, first);
    const GpuflowPass *pass = gpuflow_plan_pass(launch->plan, kernel->pass);
    const gboolean takes_turns = kernel->kind == PHASE && pass->keeps_places;
    count = takes_turns ? pass->phases->len : 1;
    for (guint i = 0; i < (takes_turns ? count * launch->n_rounds : 1); i++)
      if (!issue(kernel + i % count, setting_of(code, first + i % count, i / count, launch, run), replay,
                 node++, run->stream, error))
        return FALSE;
  }
  return !replay || gpuflow_graph_replay(replay->graph, run->stream, error);
}

gboolean gpuflow_code_run(GpuflowCode *code, const GpuflowLaunch *launch, const GpuflowRun *run,
                          GError **error) {
  const guint n_rounds = launch->plan->takes_turns ? launch->n_rounds : 1;
  GArray **replays = &code->replays[launch->slot][run->device_table ? n_rounds : 0];
  if (!*replays) g_array_set_clear_func(*replays = g_array_new(FALSE, TRUE, sizeof(Replay)), clear_replay);
  gboolean ok = TRUE;
  for (guint first = run->device_table ? 0 : 1, end, i = 0; ok && first < code->kernels->len;
       first = end + 1, i++) {
    for (end = first; end < code->kernels->len && kernel_at(code, end)->kind != FFT;) end++;
    if (i == (*replays)->len) g_array_set_size(*replays, i + 1);
    ok = run_kernels(code, first, end, launch->graph ? &g_array_index(*replays, Replay, i) : NULL, launch,
                     run, error) &&
         (end == code->kernels->len || run_ffts(kernel_at(code, end), launch, run, error));
  }
  if (!ok) g_clear_pointer(replays, g_array_unref);
  return ok;
}
