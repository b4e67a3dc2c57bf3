#include <float.h>
#include <gpuflow/operation.h>

enum { BINS, LOW, HIGH };

static const GpuflowParameter parameters[] = {
    [BINS] = {"bins", "The bins of each channel's histogram; 0 for none", GPUFLOW_PARAMETER_INTEGER, 0, 65536,
              0},
    [LOW] = {"low", "Where the first bin starts", GPUFLOW_PARAMETER_NUMBER, -FLT_MAX, FLT_MAX, 0},
    [HIGH] = {"high",
              "Where the last bin ends. With both at 0, the bins cover an integer type's whole range, 0 to 1 "
              "for a "
              "float image, and -1 to 1 for a float signal",
              GPUFLOW_PARAMETER_NUMBER, -FLT_MAX, FLT_MAX, 0},
};

enum { MAX_ALL_BINS = 1 << 18 };

static gboolean build(GpuflowBuilder *builder, GError **error) {
  const GpuflowLayout *layout = gpuflow_builder_layout(builder);
  const GpuflowFormat *format = &layout->format;
  guint bins = (guint)gpuflow_builder_number(builder, BINS);
  double low = gpuflow_builder_number(builder, LOW), high = gpuflow_builder_number(builder, HIGH);
  if (low == 0 && high == 0 && gpuflow_type_is_float(format->type))
    low = format->kind == GPUFLOW_SIGNAL ? -1 : 0, high = 1;
  else if (low == 0 && high == 0)
    low = gpuflow_format_lowest(format), high = gpuflow_format_highest(format) + 1;
  if (bins && high <= low) {
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
                "\"high\" must be above \"low\": they are %g and %g", high, low);
    return FALSE;
  }
  if (bins * layout->channels > MAX_ALL_BINS) {
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_LIMIT,
                "%u bins for each of %u channels are past the limit of %d in all", bins, layout->channels,
                MAX_ALL_BINS);
    return FALSE;
  }
  for (guint i = 0; i < format->n_components; i++)
    if (format->components[i].role != GPUFLOW_ROLE_ALPHA)
      gpuflow_builder_tally(builder, gpuflow_builder_input(builder, i), bins, low, high);
  return TRUE;
}

const GpuflowOperation gpuflow_stats_operation = {
    .name = "stats",
    .summary = "Passes its input on, and reports its statistics",
    .details =
        "Each [report](data.md#reports) has `duration`, and `min`, `max`, `mean`, `rms` and `nonzero` (a "
        "count), each a list "
        "by channel. With `bins` it has `histogram`, a list of counts for each channel; a sample outside the "
        "bins counts in "
        "the nearest. The channels have at most 262,144 bins together. NaN is left out of everything.\n\n"
        "Sums are in float64, in no fixed order. Those of integers are exact below 2^53, and others can "
        "differ from run to "
        "run by the rounding of that many additions. On a GPU it needs compute capability 6.0.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .reports = GPUFLOW_REPORTS_SUMMARIES,
    .build = build,
};
