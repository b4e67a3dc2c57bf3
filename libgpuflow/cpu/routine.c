/* Where buffers take turns, the cores share out a launch's streams, and what cores are left over share out
 * each phase's rows. Otherwise they share out each phase. */
#include "cpu/routine.h"

#include "base/parallel.h"
#include "engine/tapes.h"

/* The least that is worth waking a thread for, counted in the routine's input. */
enum {
  PIXELS_PER_THREAD = 128 << 10,
  SAMPLES_PER_THREAD = 32 << 10,
  PLACES_PER_THREAD = 4096,
  PIECES_PER_THREAD = 4
};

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

static void run_phase(const Streams *streams, const GpuflowRoutineTask *task, guint phase) {
  const guint8 *tasks = (const guint8 *)gpuflow_launch_task(streams->launch, streams->pass, 0);
  const GpuflowPass *pass = gpuflow_plan_pass(streams->launch->plan, streams->pass);
  const GpuflowWork work = gpuflow_routine_work(task, phase, tasks, (guint8 *)tasks);
  const GpuflowConstant *grid = gpuflow_routine_grid(task, phase);
  const gint64 most =
      CLAMP(task->task.columns * task->task.rows / PIXELS_PER_THREAD, 1, streams->threads_each);
  const gint64 threads = CLAMP(grid[0].integer * grid[1].integer / PLACES_PER_THREAD, 1, most);
  Rows rows = {gpuflow_pass_phase(pass, phase), &work, grid[0].integer, grid[1].integer,
               threads * PIECES_PER_THREAD};
  if (rows.columns) gpuflow_parallel_for(rows.n_pieces, threads, run_rows, &rows);
}

static void run_stream(gpointer data, guint index) {
  const Streams *streams = data;
  const GpuflowPass *pass = gpuflow_plan_pass(streams->launch->plan, streams->pass);
  const guint8 *tasks = (const guint8 *)gpuflow_launch_task(streams->launch, streams->pass, 0);
  for (gsize link = index * pass->task_size;;) {
    const GpuflowRoutineTask *task = (const GpuflowRoutineTask *)(tasks + link);
    for (guint i = 0; i < pass->phases->len; i++) run_phase(streams, task, i);
    if (!(link = task->task.next)) return;
  }
}

/* One phase of all a launch's tasks, each in the same number of pieces. */
typedef struct {
  const GpuflowLaunch *launch;
  guint pass, phase, pieces_each;
} Phase;

static const GpuflowRoutineTask *task_at(const Phase *phase, guint index) {
  return (const GpuflowRoutineTask *)gpuflow_launch_task(phase->launch, phase->pass, index);
}

static void run_piece(gpointer data, guint piece) {
  const Phase *phase = data;
  const GpuflowRoutineTask *task = task_at(phase, piece / phase->pieces_each);
  guint8 *tasks = (guint8 *)task_at(phase, 0);
  const GpuflowWork work = gpuflow_routine_work(task, phase->phase, tasks, tasks);
  const GpuflowConstant *grid = gpuflow_routine_grid(task, phase->phase);
  run_rows(&(Rows){gpuflow_pass_phase(gpuflow_plan_pass(phase->launch->plan, phase->pass), phase->phase),
                   &work, grid[0].integer, grid[1].integer, phase->pieces_each},
           piece % phase->pieces_each);
}

static void run_at_once(const GpuflowLaunch *launch, guint pass) {
  Phase phase = {launch, pass};
  gint64 samples = 0;
  for (guint i = 0; i < launch->n_tasks; i++)
    samples += task_at(&phase, i)->task.columns * task_at(&phase, i)->task.rows;
  const guint threads = CLAMP(samples / SAMPLES_PER_THREAD, 1, gpuflow_parallel_count_threads());
  for (; phase.phase < gpuflow_plan_pass(launch->plan, pass)->phases->len; phase.phase++) {
    const guint n_tasks = gpuflow_launch_count_busy(launch, pass, phase.phase);
    phase.pieces_each = threads == 1 ? 1 : gpuflow_divide_up(threads * PIECES_PER_THREAD, n_tasks);
    gpuflow_parallel_for(n_tasks * phase.pieces_each, threads, run_piece, &phase);
  }
}

void gpuflow_cpu_run_routine(const GpuflowLaunch *launch, guint pass) {
  const guint n_runs = g_array_index(launch->passes, GpuflowLaunchPass, pass).n_runs;
  Streams streams = {launch, pass, gpuflow_divide_up(gpuflow_parallel_count_threads(), n_runs)};
  if (gpuflow_plan_pass(launch->plan, pass)->keeps_places)
    gpuflow_parallel_for(n_runs, n_runs, run_stream, &streams);
  else
    run_at_once(launch, pass);
}
