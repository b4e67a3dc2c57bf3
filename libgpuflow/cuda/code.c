#include "cuda/code.h"

#include <string.h>

#include "cpu/fft.h"
#include "cuda/grid.h"
#include "cuda/source.h"
#include "device/handles.h"
#include "engine/tapes.h"

/* All that can differ between two launches of a kernel. */
typedef struct {
  GpuflowKernelGrid shape;
  guint64 arguments[5];
} Setting;

typedef struct {
  GpuflowGraph *graph;
  GArray *settings; /* of its nodes */
} Replay;

struct GpuflowCode {
  /* Without the table's copy, and with it for each number of rounds. */
  GArray *replays[GPUFLOW_ALL_SLOTS][1 + GPUFLOW_MAX_ROUNDS]; /* a Replay for each stretch between FFTs */
  GArray *kernels;
};

static void clear_replay(gpointer data) {
  Replay *replay = data;
  g_clear_pointer(&replay->graph, gpuflow_graph_free);
  g_clear_pointer(&replay->settings, g_array_unref);
}

static const GpuflowPlanKernel *kernel_at(const GpuflowCode *code, guint index) {
  return &g_array_index(code->kernels, GpuflowPlanKernel, index);
}

void gpuflow_code_free(GpuflowCode *code) {
  for (guint slot = 0; slot < GPUFLOW_ALL_SLOTS; slot++)
    for (guint i = 0; i <= GPUFLOW_MAX_ROUNDS; i++) g_clear_pointer(&code->replays[slot][i], g_array_unref);

  g_array_unref(code->kernels);
  g_free(code);
}

GpuflowCode *gpuflow_code_new(GpuflowDevice *device, const GpuflowPlan *plan, gboolean *ran_compiler,
                              GError **error) {
  GArray *kernels = gpuflow_kernels_new(device, plan, ran_compiler, error);
  return kernels ? g_memdup2(&(GpuflowCode){.kernels = kernels}, sizeof(GpuflowCode)) : NULL;
}

guint64 gpuflow_code_count_blocks(const GpuflowCode *code, const GpuflowLaunch *launch) {
  return gpuflow_grid_count_blocks(launch, kernel_at(code, 1)) * launch->n_tasks;
}

static Setting setting_of(const GpuflowCode *code, guint index, guint round, const GpuflowLaunch *launch,
                          const GpuflowRun *run) {
  const GpuflowPlanKernel *kernel = kernel_at(code, index);
  guint64 host_table = (guintptr)gpuflow_block_get_data(launch->table),
          device_table = (guintptr)run->device_table;
  if (kernel->kind == GPUFLOW_KERNEL_TABLE_COPY)
    return (Setting){{{16, 1, 1}, {GPUFLOW_BLOCK_THREADS, 1, 1}},
                     {device_table, host_table, launch->table_size / 8}};

  Setting setting = {gpuflow_grid_choose(launch, kernel, run->multiprocessors)};
  setting.arguments[0] = (device_table ? device_table : host_table) +
                         g_array_index(launch->passes, GpuflowLaunchPass, kernel->pass).offset;
  if (kernel->kind == GPUFLOW_KERNEL_PHASE)
    setting.arguments[1] = round, setting.arguments[2] = setting.arguments[0];
  if (kernel->kind != GPUFLOW_KERNEL_FUSED) return setting;
  setting.arguments[1] = index + 1 == code->kernels->len ? (guintptr)run->flag : 0;
  setting.arguments[2] = (guintptr)run->ending;
  if (device_table || !launch->tallies_size) return setting;
  setting.arguments[3] =
      (guintptr)run->ending->tallies - (host_table + launch->table_size - launch->tallies_size);
  setting.arguments[4] = launch->tallies_size / 8;
  return setting;
}

/* Launches a kernel, or with a replay makes it that graph's `node`. */
static gboolean issue(const GpuflowPlanKernel *kernel, Setting setting, Replay *replay, gint node,
                      GpuflowStream *stream, GError **error) {
  gboolean is_new = replay && (guint)node == replay->settings->len;
  if (is_new) g_array_set_size(replay->settings, node + 1);
  Setting *old = replay ? &g_array_index(replay->settings, Setting, node) : NULL;
  if (old && memcmp(&setting, old, sizeof setting) == 0) return TRUE;
  GpuflowArgument arguments[G_N_ELEMENTS(setting.arguments)];
  for (guint j = 0; j < G_N_ELEMENTS(arguments); j++)
    arguments[j] = (GpuflowArgument){&setting.arguments[j], sizeof(guint64)};
  GpuflowCommand *command = GPUFLOW_LAUNCH(kernel->kernel, arguments,
                                           kernel->kind == GPUFLOW_KERNEL_USERS   ? 1
                                           : kernel->kind == GPUFLOW_KERNEL_FUSED ? 5
                                                                                  : 3);
  memcpy(command->kernel.grid, setting.shape.grid, sizeof setting.shape.grid);
  memcpy(command->kernel.block, setting.shape.block, sizeof setting.shape.block);
  if (!old) return gpuflow_stream_run(stream, command, error);
  *old = setting;
  return is_new ? gpuflow_graph_add(replay->graph, command, &(gint){node - 1}, node > 0, error) >= 0
                : gpuflow_graph_set(replay->graph, node, command, error);
}

static gboolean run_ffts(const GpuflowPlanKernel *kernel, const GpuflowLaunch *launch, const GpuflowRun *run,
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
    const GpuflowPlanKernel *kernel = kernel_at(code, first);
    const GpuflowPass *pass = gpuflow_plan_pass(launch->plan, kernel->pass);
    const gboolean takes_turns = kernel->kind == GPUFLOW_KERNEL_PHASE && pass->keeps_places;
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
    for (end = first; end < code->kernels->len && kernel_at(code, end)->kind != GPUFLOW_KERNEL_FFT;) end++;
    if (i == (*replays)->len) g_array_set_size(*replays, i + 1);
    ok = run_kernels(code, first, end, launch->graph ? &g_array_index(*replays, Replay, i) : NULL, launch,
                     run, error) &&
         (end == code->kernels->len || run_ffts(kernel_at(code, end), launch, run, error));
  }
  if (!ok) g_clear_pointer(replays, g_array_unref);
  return ok;
}
