/* The calls of `build` that make a stage with no instructions: a user's kernel, or a routine. */
#include "base/numbers.h"
#include "engine/builder.h"

static gboolean is_blank(GpuflowBuilder *builder) {
  const GpuflowProgram *program = builder->program;
  return gpuflow_builder_require(builder,
                                 !program->source && !program->constants->len && !program->has_operand,
                                 "combined a kernel or a routine with something else");
}

static void add_integer(GpuflowProgram *program, gint64 integer) {
  g_array_append_vals(program->constants, &(GpuflowConstant){.integer = integer}, 1);
}

void gpuflow_builder_kernel(GpuflowBuilder *builder, const char *source, const char *function,
                            const double numbers[4]) {
  GpuflowProgram *program = builder->program;
  if (!is_blank(builder)) return;
  program->source = g_strdup(source);
  program->function = g_strdup(function);
  g_array_append_vals(program->constants, numbers, 4);
  add_integer(program, program->input.channels);
}

/* Either of the two calls below may come first. */
static gboolean begin_routine(GpuflowBuilder *builder) {
  GpuflowProgram *program = builder->program;
  if (program->phases) return TRUE;
  if (!is_blank(builder)) return FALSE;
  program->phases = g_ptr_array_new();
  program->grids = g_array_new(FALSE, FALSE, sizeof(GpuflowGrid));
  program->n_memos = 1;
  for (guint i = 0; i < GPUFLOW_ROUTINE_GRIDS; i++) add_integer(program, 0);
  return TRUE;
}

void gpuflow_builder_routine(GpuflowBuilder *builder, const GpuflowRoutine *routine) {
  GpuflowProgram *program = builder->program;
  if (!begin_routine(builder) ||
      !gpuflow_builder_require(builder, !program->lists->len, "made two routines in a stage"))
    return;
  if (!routine->passes_on) program->output = gpuflow_layout_mask(&program->input);
  if (routine->n_figures) {
    const guint rows = gpuflow_divide_up(routine->n_figures, GPUFLOW_MAX_SIDE);
    program->output =
        gpuflow_layout_image(GPUFLOW_F32, gpuflow_divide_up(routine->n_figures, rows), rows, 1, FALSE);
  }
  if (routine->result.channels) program->output = routine->result;
  if (routine->result.channels && !routine->pace.every) program->output.width = program->input.width;
  gpuflow_builder_require(builder, routine->runs_at_once || !routine->pace.every,
                          "gave a pace to a routine that takes turns");
  program->keeps_places = !routine->runs_at_once;
  program->report_each = routine->report_each;
  program->report_frames = MAX(routine->pace.every, 1);
  g_byte_array_append(program->list_data, routine->settings, routine->settings_size);
  g_byte_array_set_size(program->list_data, gpuflow_round_up(routine->settings_size + 1, 8));
  g_array_append_vals(program->lists, &(GpuflowList){GPUFLOW_ROUTINE_SETTINGS}, 1);
  program->routine = *routine;
  program->routine.settings = program->list_data->data;
  if (routine->table) g_bytes_ref(routine->table);
  program->tallies_size = gpuflow_round_up(routine->report_size, 8);
  if (routine->report_size || routine->report_each)
    g_array_append_vals(program->tallies, &(GpuflowTallies){GPUFLOW_ROUTINE_REPORT}, 1);
}

void gpuflow_builder_phase(GpuflowBuilder *builder, const GpuflowPhase *phase, GpuflowGrid grid) {
  if (!begin_routine(builder)) return;
  gpuflow_builder_require(builder, MAX(grid.columns, grid.rows) <= G_MAXINT,
                          "gave a phase a side of 2^31 or more");
  g_ptr_array_add(builder->program->phases, (gpointer)phase);
  g_array_append_val(builder->program->grids, grid);
  add_integer(builder->program, grid.columns);
  add_integer(builder->program, grid.rows);
  add_integer(builder->program, 1);
}
