/* Reports: what a step has found out about one array, such as its statistics. */
#pragma once

#include <gpuflow/error.h>

G_BEGIN_DECLS

/* Of one channel's samples. NaN is left out of all of it. */
typedef struct {
  guint64 count, nonzero;
  double least, greatest; /* infinite, the wrong way round, if `count` is 0 */
  double sum, squares;
  guint n_bins;
  guint64 *bins;    /* the summary's own */
  double low, span; /* what they cover */
} GpuflowSummary;

/* The promise of a summary for each channel. */
typedef struct GpuflowReport GpuflowReport;

GPUFLOW_API void gpuflow_report_free(GpuflowReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowReport, gpuflow_report_free)

/* Runs what is recorded, waits, and gives an array of GpuflowSummary, which the caller owns. */
GPUFLOW_API GArray *gpuflow_report_wait(GpuflowReport *report, GError **error);

/* Makes `total` the summary of the samples of both. They must have the same bins. */
GPUFLOW_API void gpuflow_summary_add(GpuflowSummary *total, const GpuflowSummary *part);

G_END_DECLS
