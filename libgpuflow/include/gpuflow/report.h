/* Reports: what a step has found out about one array, such as its statistics. */
#pragma once

#include <gpuflow/array.h>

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

enum { GPUFLOW_MAX_REGIONS = 64, GPUFLOW_MAX_ZONES = 32 };

/* Changed pixels that touch, at a side or a corner. */
typedef struct {
  guint32 x, y, width, height;
  guint32 area;  /* in pixels */
  guint32 zones; /* a bit for each that holds some of them */
} GpuflowChangedRegion;

typedef struct {
  const char *name; /* NULL for the whole image */
  double fraction;  /* of its watched pixels: those that have changed, in regions that count */
} GpuflowZone;

/* What has changed in an image, and the settings that make events of it. */
typedef struct {
  guint n_zones, n_regions;
  GpuflowZone zones[GPUFLOW_MAX_ZONES];
  GpuflowChangedRegion regions[GPUFLOW_MAX_REGIONS]; /* the largest first */
  gboolean is_learning;                              /* the scene is still new to the step */
  gboolean wants_updates;
  double trigger, hold;
} GpuflowChanges;

/* What has changed in a signal: `n_stretches`, in order, none of which holds a gap of `hold` seconds. */
typedef struct {
  guint64 frames;
  guint32 channels;
  guint64 n_stretches;
  double hold;
  guint64 hold_frames; /* the quiet frames that make such a gap, if the signal has a rate */
  gboolean wants_updates;
} GpuflowMarks;

typedef struct {
  guint32 count;       /* of changed samples; with none, the rest means nothing */
  guint64 first, last; /* frames of the array */
  guint32 channel;     /* the lowest that has changed in the first */
} GpuflowStretch;

/* The strongest frequency in each channel of the spectra that an array completes. */
typedef struct {
  guint64 count;
  guint32 channels;
  gint64 first, every; /* where the first starts, in frames of the array, and the way to the next */
  double *frequencies; /* by spectrum and then by channel; the caller owns them. In Hz, or with no rate in its
                          parts */
} GpuflowPeaks;

/* The promise of summaries, changes or peaks, as the operation's `reports` says. */
typedef struct GpuflowReport GpuflowReport;

GPUFLOW_API void gpuflow_report_free(GpuflowReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowReport, gpuflow_report_free)

/* Runs what is recorded, waits, and gives an array of GpuflowSummary, which the caller owns. */
GPUFLOW_API GArray *gpuflow_report_wait(GpuflowReport *report, GError **error);

/* The same for an image's changes. The zones' names last as long as the report. */
GPUFLOW_API gboolean gpuflow_report_wait_changes(GpuflowReport *report, GpuflowChanges *changes,
                                                 GError **error);

/* The same for a signal's; and after that, each stretch. */
GPUFLOW_API gboolean gpuflow_report_wait_marks(GpuflowReport *report, GpuflowMarks *marks, GError **error);
GPUFLOW_API GpuflowStretch gpuflow_report_get_stretch(GpuflowReport *report, guint64 index);

GPUFLOW_API gboolean gpuflow_report_wait_peaks(GpuflowReport *report, GpuflowPeaks *peaks, GError **error);

/* The report owns it. */
GPUFLOW_API GpuflowJob *gpuflow_report_get_job(GpuflowReport *report);

/* Makes `total` the summary of the samples of both. They must have the same bins. */
GPUFLOW_API void gpuflow_summary_add(GpuflowSummary *total, const GpuflowSummary *part);

G_END_DECLS
