/* From a node's tallies to summaries. */
#include <math.h>

#include "engine/job.h"
#include "kernels/tally.h"

GpuflowReport *gpuflow_report_new(GpuflowJob *job, guint node) {
  GpuflowReport *report = g_new(GpuflowReport, 1);
  *report = (GpuflowReport){gpuflow_job_ref(job), node, gpuflow_program_ref(job->nodes[node].program)};
  return report;
}

GpuflowJob *gpuflow_report_get_job(GpuflowReport *report) { return report->job; }

void gpuflow_report_free(GpuflowReport *report) {
  gpuflow_job_unref(report->job);
  gpuflow_program_unref(report->program);
  g_free(report);
}

void gpuflow_summary_add(GpuflowSummary *total, const GpuflowSummary *part) {
  total->count += part->count;
  total->nonzero += part->nonzero;
  total->least = MIN(total->least, part->least);
  total->greatest = MAX(total->greatest, part->greatest);
  total->sum += part->sum;
  total->squares += part->squares;
  for (guint i = 0; i < MIN(total->n_bins, part->n_bins); i++) total->bins[i] += part->bins[i];
}

static void clear_summary(gpointer summary) { g_free(((GpuflowSummary *)summary)->bins); }

static void append_summaries(GArray *summaries, const GpuflowProgram *program, const GpuflowTallies *tallies,
                             const guint8 *data) {
  const GpuflowFormat *format = &program->input.format;
  gboolean is_mosaic = format->weave == GPUFLOW_WEAVE_MOSAIC;
  guint first = summaries->len, n_bins = tallies->n_bins;
  const GpuflowConstant *constants = &g_array_index(program->constants, GpuflowConstant, tallies->constant);
  for (guint i = 0; i < (is_mosaic ? program->input.channels : tallies->count); i++) {
    GpuflowSummary empty = {.least = INFINITY,
                            .greatest = -INFINITY,
                            .n_bins = n_bins,
                            g_new0(guint64, n_bins),
                            constants[GPUFLOW_TALLY_LOW].f64,
                            constants[GPUFLOW_TALLY_SPAN].f64};
    g_array_append_val(summaries, empty);
  }
  for (guint i = 0; i < tallies->count * tallies->n_copies; i++) {
    guint channel = i / tallies->n_copies;
    const GpuflowTally *tally =
        (const GpuflowTally *)(data + tallies->offset + i * gpuflow_tally_size(n_bins));
    if (!tally->count) continue;
    /* Adding 0 turns -0 into 0: which of the two is the least depends on the order. */
    GpuflowSummary part = {tally->count,
                           tally->nonzero,
                           0.0 - gpuflow_unrank(tally->least),
                           0.0 + gpuflow_unrank(tally->greatest),
                           tally->sum,
                           tally->squares,
                           n_bins,
                           (guint64 *)(tally + 1)};
    gpuflow_summary_add(
        &g_array_index(summaries, GpuflowSummary, first + (is_mosaic ? format->mosaic[channel] : channel)),
        &part);
  }
}

GArray *gpuflow_report_wait(GpuflowReport *report, GError **error) {
  if (report->program->phases || report->program->report_each) {
    g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "The report is not one of summaries");
    return NULL;
  }
  if (!gpuflow_job_wait(report->job, error)) return NULL;
  const GArray *tallies = report->program->tallies;
  GArray *summaries = g_array_new(FALSE, FALSE, sizeof(GpuflowSummary));
  g_array_set_clear_func(summaries, clear_summary);
  for (guint i = 0; i < tallies->len; i++)
    append_summaries(summaries, report->program, &g_array_index(tallies, GpuflowTallies, i),
                     report->job->nodes[report->node].tallies);
  return summaries;
}
