/* The cores share out a launch's streams, and what cores are left over share out each phase's rows. */
#include "cpu/routine.h"

#include "base/parallel.h"

/* The least that is worth waking a thread for, counted in the routine's input. */
enum { PIXELS_PER_THREAD = 128 << 10, PLACES_PER_THREAD = 4096, PIECES_PER_THREAD = 4 };

typedef struct {
  const GpuflowLaunch *launch;
  guint pass, threads_each;
} Streams;

typedef struct {
  const GpuflowPhase *phase;
  const GpuflowWork *work;
  gint64 columns, rows, n_pieces;
} Rows;

static void run_rows(gpointer data, guint piece) {
  const Rows *rows = data;
  for (gint64 y = piece * rows->rows / rows->n_pieces; y < (piece + 1) * rows->rows / rows->n_pieces; y++)
    rows->phase->row(rows->work, (int)y, (int)rows->columns);
}

static void run_stream(gpointer data, guint index) {
  const Streams *streams = data;
  const GpuflowPass *pass = gpuflow_plan_pass(streams->launch->plan, streams->pass);
  const guint8 *tasks = (const guint8 *)gpuflow_launch_task(streams->launch, streams->pass, 0);
  for (gsize link = index * pass->task_size;;) {
    const GpuflowRoutineTask *task = (const GpuflowRoutineTask *)(tasks + link);
    const GpuflowWork work = gpuflow_routine_work(task, tasks, (guint8 *)tasks);
    const gint64 most =
        CLAMP(task->task.columns * task->task.rows / PIXELS_PER_THREAD, 1, streams->threads_each);
    for (guint i = 0; i < pass->phases->len; i++) {
      const GpuflowConstant *grid = gpuflow_routine_grid(task, i);
      const gint64 threads = CLAMP(grid[0].integer * grid[1].integer / PLACES_PER_THREAD, 1, most);
      Rows rows = {gpuflow_pass_phase(pass, i), &work, grid[0].integer, grid[1].integer,
                   threads * PIECES_PER_THREAD};
      if (rows.columns) gpuflow_parallel_for(rows.n_pieces, threads, run_rows, &rows);
    }
    if (!(link = task->task.next)) return;
  }
}

void gpuflow_cpu_run_routine(const GpuflowLaunch *launch, guint pass) {
  const guint n_runs = g_array_index(launch->passes, GpuflowLaunchPass, pass).n_runs;
  Streams streams = {launch, pass, gpuflow_divide_up(gpuflow_parallel_count_threads(), n_runs)};
  gpuflow_parallel_for(n_runs, n_runs, run_stream, &streams);
}
