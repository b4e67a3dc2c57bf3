#include "cuda/code.h"

#include <string.h>

#include "cuda/source.h"
#include "device/handles.h"

/* All that can differ between two launches of a kernel. */
typedef struct {
  guint grid[3], block[3];
  guint64 arguments[3];
} Setting;

typedef struct {
  GpuflowKernel *kernel;
  guint lanes; /* 0 for a user's */
} Kernel;

typedef struct {
  GpuflowGraph *graph;
  Setting *settings; /* of its nodes */
} Replay;

struct GpuflowCode {
  Replay replays[GPUFLOW_SLOTS][2]; /* without the table's copy, and with it */
  guint n_kernels;
  Kernel kernels[]; /* that copy, then the passes */
};

static void clear_replay(Replay *replay) {
  g_clear_pointer(&replay->graph, gpuflow_graph_free);
  g_clear_pointer(&replay->settings, g_free);
}

void gpuflow_code_free(GpuflowCode *code) {
  for (guint i = 0; i < 2 * GPUFLOW_SLOTS; i++) clear_replay(&code->replays[i / 2][i % 2]);
  for (guint i = 0; i < code->n_kernels; i++) g_clear_pointer(&code->kernels[i].kernel, gpuflow_kernel_unref);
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

GpuflowCode *gpuflow_code_new(GpuflowDevice *device, const GpuflowPlan *plan, gboolean *ran_compiler,
                              GError **error) {
  g_autoptr(GpuflowModule) module = compile(device, gpuflow_plan_write_source(plan), ran_compiler, error);
  if (!module) return NULL;
  g_autoptr(GpuflowCode) code = g_malloc0(sizeof(GpuflowCode) + (plan->passes->len + 1) * sizeof(Kernel));
  code->n_kernels = plan->passes->len + 1;
  if (!(code->kernels[0].kernel = gpuflow_kernel_new_unchecked(module, "copy_table", error))) return NULL;
  for (guint i = 0; i < plan->passes->len; i++) {
    const GpuflowPass *pass = gpuflow_plan_pass(plan, i);
    g_autofree char *name = g_strdup_printf("pass%u", i);
    code->kernels[i + 1] =
        pass->source
            ? (Kernel){gpuflow_user_kernel_new(device, pass->source, pass->function, ran_compiler, error)}
            : (Kernel){gpuflow_kernel_new_unchecked(module, name, error), gpuflow_pass_lanes(pass)};
    if (!code->kernels[i + 1].kernel) return NULL;
  }
  return g_steal_pointer(&code);
}

static guint count_runs(const GpuflowLaunch *launch, guint pass) {
  return g_array_index(launch->passes, GpuflowLaunchPass, pass).n_runs;
}

/* Enough for the largest task to have a thread for each tile. */
static guint64 count_blocks(const GpuflowLaunch *launch, guint pass, guint lanes) {
  guint64 tiles = 0;
  for (guint i = 0; i < count_runs(launch, pass); i++) {
    const GpuflowTask *task = gpuflow_launch_task(launch, pass, i);
    tiles = MAX(tiles, gpuflow_divide_up(task->columns, lanes) * task->rows);
  }
  return gpuflow_divide_up(tiles, GPUFLOW_BLOCK_THREADS);
}

guint64 gpuflow_code_count_blocks(const GpuflowCode *code, const GpuflowLaunch *launch) {
  return count_blocks(launch, 0, code->kernels[1].lanes) * launch->n_tasks;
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

static Setting setting_of(const GpuflowCode *code, guint index, const GpuflowLaunch *launch,
                          const GpuflowRun *run) {
  guint64 host_table = (guintptr)gpuflow_block_get_data(launch->table),
          device_table = (guintptr)run->device_table;
  if (index == 0)
    return (Setting){
        {16, 1, 1}, {GPUFLOW_BLOCK_THREADS, 1, 1}, {device_table, host_table, launch->table_size / 8}};

  guint pass = index - 1, lanes = code->kernels[index].lanes;
  Setting setting = {{0, count_runs(launch, pass), 1}, {GPUFLOW_BLOCK_THREADS, 1, 1}};
  if (lanes)
    setting.grid[0] = MIN(count_blocks(launch, pass, lanes), run->max_blocks);
  else
    setting = user_setting(launch, pass);
  setting.arguments[0] = (device_table ? device_table : host_table) +
                         g_array_index(launch->passes, GpuflowLaunchPass, pass).offset;
  setting.arguments[1] = index + 1 == code->n_kernels ? (guintptr)run->flag : 0;
  setting.arguments[2] = (guintptr)run->blocks_done;
  return setting;
}

gboolean gpuflow_code_run(GpuflowCode *code, const GpuflowLaunch *launch, const GpuflowRun *run,
                          GError **error) {
  guint first = run->device_table ? 0 : 1;
  Replay *replay = &code->replays[launch->slot][!first];
  gboolean is_new = launch->graph && !replay->graph, ok = TRUE;
  if (is_new) *replay = (Replay){gpuflow_graph_new(run->device), g_new0(Setting, code->n_kernels)};
  for (guint i = first; ok && i < code->n_kernels; i++) {
    Setting setting = setting_of(code, i, launch, run);
    if (launch->graph && memcmp(&setting, &replay->settings[i], sizeof setting) == 0) continue;
    GpuflowArgument arguments[3];
    for (guint j = 0; j < 3; j++) arguments[j] = (GpuflowArgument){&setting.arguments[j], sizeof(guint64)};
    GpuflowCommand *command =
        GPUFLOW_LAUNCH(code->kernels[i].kernel, arguments, i && !code->kernels[i].lanes ? 1 : 3);
    memcpy(command->kernel.grid, setting.grid, sizeof setting.grid);
    memcpy(command->kernel.block, setting.block, sizeof setting.block);
    gint node = (gint)(i - first);
    ok = !launch->graph ? gpuflow_stream_run(run->stream, command, error)
         : is_new       ? gpuflow_graph_add(replay->graph, command, &(gint){node - 1}, node > 0, error) >= 0
                        : gpuflow_graph_set(replay->graph, node, command, error);
    if (launch->graph) replay->settings[i] = setting;
  }
  if (ok && launch->graph) ok = gpuflow_graph_replay(replay->graph, run->stream, error);
  if (!ok) clear_replay(replay);
  return ok;
}
