/* The report of where a signal has changed: the call of `build` that asks for it, and reading it. */
#include <math.h>

#include "engine/builder.h"
#include "engine/job.h"
#include "kernels/mark.h"

static guint64 count_quiet_frames(double hold, guint32 rate) { return (guint64)MAX(round(hold * rate), 1); }

void gpuflow_builder_mark(GpuflowBuilder *builder, GpuflowValue value, double hold, gboolean wants_updates) {
  GpuflowProgram *program = builder->program;
  const GpuflowLayout *layout = &program->input;
  GpuflowInstruction instruction = gpuflow_builder_like(builder, GPUFLOW_MARK, value);
  gpuflow_builder_require(builder,
                          builder->operation->reports == GPUFLOW_REPORTS_CHANGES && !program->tallies->len &&
                              layout->format.kind == GPUFLOW_SIGNAL && hold >= 0 && hold <= 1e9,
                          "marked twice, or where it reports no changes of a signal");
  if (builder->misuse) return;
  instruction.inputs[instruction.n_inputs++] = gpuflow_builder_cast(builder, value, builder->wide);
  instruction.constant = program->constants->len;
  gpuflow_builder_append(builder, &instruction);
  const guint64 most = G_MAXINT32 / layout->channels;
  program->report_frames = layout->rate ? MIN(count_quiet_frames(hold, layout->rate) + 1, most) : most;
  program->report_each = sizeof(GpuflowMark);
  g_array_append_vals(program->tallies, &(GpuflowTallies){instruction.constant + GPUFLOW_MARK_LINK}, 1);
  const GpuflowConstant constants[GPUFLOW_MARK_CONSTANTS] = {
      [GPUFLOW_MARK_KEYS].integer = (gint64)(program->report_frames * layout->channels),
      [GPUFLOW_MARK_HOLD].f64 = hold,
      [GPUFLOW_MARK_UPDATES].integer = wants_updates};
  g_array_append_vals(program->constants, constants, GPUFLOW_MARK_CONSTANTS);
}

gboolean gpuflow_report_wait_marks(GpuflowReport *report, GpuflowMarks *marks, GError **error) {
  const GpuflowProgram *program = report->program;
  if (program->phases || !program->report_each) {
    g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
                        "The report is not one of a signal's changes");
    return FALSE;
  }
  if (!gpuflow_job_wait(report->job, error)) return FALSE;
  const GpuflowConstant *constants = &g_array_index(
      program->constants, GpuflowConstant, g_array_index(program->tallies, GpuflowTallies, 0).constant);
  const GpuflowNode *node = &report->job->nodes[report->node];
  const double hold = constants[GPUFLOW_MARK_HOLD].f64;
  *marks = (GpuflowMarks){node->frames,
                          program->input.channels,
                          node->tallies_size / sizeof(GpuflowMark),
                          hold,
                          count_quiet_frames(hold, program->input.rate),
                          constants[GPUFLOW_MARK_UPDATES].integer != 0};
  return TRUE;
}

GpuflowStretch gpuflow_report_get_stretch(GpuflowReport *report, guint64 index) {
  const GpuflowMark *mark = (const GpuflowMark *)report->job->nodes[report->node].tallies + index;
  const guint64 start = index * report->program->report_frames;
  const guint32 channels = report->program->input.channels, first = ~mark->not_first;
  if (!mark->count) return (GpuflowStretch){0};
  return (GpuflowStretch){mark->count, start + first / channels, start + mark->last / channels,
                          first % channels};
}
