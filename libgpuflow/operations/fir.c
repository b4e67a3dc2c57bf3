#include <float.h>

#include "base/numbers.h"
#include "operations/signals.h"

#define GPUFLOW_ROUTINE "kernels/routines/fir.h"
#include <gpuflow/define-phase.h>

GPUFLOW_DEFINE_PHASE(filter_floats)
GPUFLOW_DEFINE_PHASE(filter_doubles)

enum { TAPS, LOW, HIGH, LENGTH, DECIMATE };
enum { MOST_TAPS = 65536 };

static const GpuflowParameter parameters[] = {
    [TAPS] = {"taps", "The impulse response, in place of `low` and `high`: up to 65,536 numbers",
              GPUFLOW_PARAMETER_NUMBERS, -FLT_MAX, FLT_MAX},
    [LOW] = {"low", "The lowest frequency that passes, in Hz; with 0, a low-pass", GPUFLOW_PARAMETER_NUMBER,
             0, DBL_MAX},
    [HIGH] = {"high", "The highest frequency that passes, in Hz; with 0, a high-pass",
              GPUFLOW_PARAMETER_NUMBER, 0, DBL_MAX},
    [LENGTH] = {"length",
                "The taps of the filter that `low` and `high` make. A high-pass needs an odd number",
                GPUFLOW_PARAMETER_INTEGER, 1, MOST_TAPS, 129},
    [DECIMATE] = {"decimate", "Give the first result and then one in this many. It must divide the rate",
                  GPUFLOW_PARAMETER_INTEGER, 1, 1 << 20, 1, .shapes_result = TRUE},
};

/* Adds `sign` times a low-pass with a gain of 1 at 0 Hz: a sinc under a Hamming window. `edge` is a share of
 * the rate. */
static void add_low_pass(double *taps, guint length, double edge, double sign) {
  g_autofree double *shape = g_new(double, length);
  double sum = 0;
  for (guint i = 0; i < length; i++) {
    const double time = i - (length - 1) / 2.0, angle = 2 * G_PI * edge * time;
    sum += shape[i] =
        (angle != 0 ? sin(angle) / angle : 1) * (0.54 + 0.46 * cos(2 * G_PI * time / MAX(length - 1, 1)));
  }
  for (guint i = 0; i < length; i++) taps[i] += sign * shape[i] / sum;
}

/* The difference of two low-passes lets no offset through. It is scaled to a gain of 1 in the middle of its
 * band. */
static gboolean design(double *taps, guint length, double low, double high, GError **error) {
  if (high < 0.5)
    add_low_pass(taps, length, high, 1);
  else
    taps[length / 2] = 1;
  if (low == 0) return TRUE;
  add_low_pass(taps, length, low, -1);
  const double middle = high < 0.5 ? (low + high) / 2 : 0.5;
  double gain = 0;
  for (guint i = 0; i < length; i++) gain += taps[i] * cos(2 * G_PI * middle * (i - (length - 1) / 2.0));
  if (!(gain > 1e-3))
    return GPUFLOW_REFUSE(
        error,
        "A \"length\" of %u is too short for so narrow a band at this rate: raise it, or decimate first",
        length);
  for (guint i = 0; i < length; i++) taps[i] /= gain;
  return TRUE;
}

static gboolean check_band(double low, double high, guint length, guint rate, GError **error) {
  if (!rate)
    return GPUFLOW_REFUSE(error, "\"low\" and \"high\" need the signal's rate: give its caps a framerate");
  if (MAX(low, high) > rate / 2.0 || low == rate / 2.0)
    return GPUFLOW_REFUSE(error, "\"%s\" is %g Hz, and a signal at %u Hz ends at half that, %g Hz",
                          low >= rate / 2.0 ? "low" : "high", low >= rate / 2.0 ? low : high, rate,
                          rate / 2.0);
  if (high != 0 && low >= high)
    return GPUFLOW_REFUSE(error, "\"low\", %g Hz, must be below \"high\", %g Hz", low, high);
  return length % 2 || (high != 0 && high < rate / 2.0) ||
         GPUFLOW_REFUSE(error, "A filter that passes half the rate needs an odd \"length\": it is %u",
                        length);
}

/* The caller owns them. */
static double *find_taps(GpuflowBuilder *builder, guint *length, GError **error) {
  const double *given = gpuflow_builder_list(builder, TAPS, length);
  const double low = gpuflow_builder_number(builder, LOW), high = gpuflow_builder_number(builder, HIGH);
  const guint rate = gpuflow_builder_layout(builder)->rate;
  const char *problem =
      !given == (low == 0 && high == 0)
          ? (given ? "It takes either \"taps\", or \"low\" and \"high\", but not both"
                   : "\"taps\" is empty: set it, as in taps=\"<0.25,0.5,0.25>\", or \"low\" or \"high\"")
      : *length > MOST_TAPS ? "\"taps\" is past the limit of 65,536 numbers"
                            : NULL;
  if (problem) g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, problem);
  if (problem || given) return problem ? NULL : g_memdup2(given, *length * sizeof *given);
  *length = (guint)gpuflow_builder_number(builder, LENGTH);
  g_autofree double *taps = g_new0(double, *length);
  return check_band(low, high, *length, rate, error) &&
                 design(taps, *length, low / rate, high != 0 ? high / rate : 0.5, error)
             ? g_steal_pointer(&taps)
             : NULL;
}

static gboolean build(GpuflowBuilder *builder, GError **error) {
  const GpuflowLayout *layout = gpuflow_builder_layout(builder);
  const guint decimate = (guint)gpuflow_builder_number(builder, DECIMATE);
  guint length;
  g_autofree double *taps =
      gpuflow_check_signal(builder, FALSE, error) ? find_taps(builder, &length, error) : NULL;
  if (!taps || !gpuflow_check_window(builder, "length", length, error)) return FALSE;
  if (layout->rate % decimate)
    return GPUFLOW_REFUSE(error, "\"decimate\", %u, must divide the rate, %u Hz", decimate, layout->rate);
  Settings settings = {gpuflow_describe_signal(builder), (int)length, (int)decimate};
  const gboolean is_wide = settings.signal.is_wide = gpuflow_type_is_wide(layout->format.type);
  g_autofree float *narrow = g_new(float, length);
  for (guint i = 0; i < length; i++) narrow[i] = (float)taps[i];
  g_autoptr(GBytes) table =
      is_wide ? g_bytes_new(taps, length * sizeof *taps) : g_bytes_new(narrow, length * sizeof *narrow);

  GpuflowRoutine routine = gpuflow_signal_routine(builder, &settings, sizeof settings, length - 1);
  routine.table = table;
  routine.pace = (GpuflowPace){1, decimate};
  routine.result.rate /= decimate;
  gpuflow_builder_routine(builder, &routine);
  gpuflow_build_signal_read(builder);
  gpuflow_builder_phase(builder, is_wide ? &filter_doubles_phase : &filter_floats_phase,
                        (GpuflowGrid){PLACES, gpuflow_divide_up(layout->channels, PLACES), layout->channels,
                                      GPUFLOW_FLAT_ROW, routine.pace});
  return TRUE;
}

const GpuflowOperation gpuflow_fir_operation = {
    .name = "fir",
    .summary = "Filters a signal, and may lower its rate",
    .details =
        "It gives F32LE. It is causal and starts from zeros, so a filter made of `low` and `high` delays the "
        "signal by "
        "(`length` - 1) / 2 samples. That filter is a sinc under a Hamming window: its gain is a half at "
        "each edge, and it takes "
        "about 3.3 times the rate over `length` to fall by 53 dB. With `low` it passes no offset. New taps "
        "take over from the "
        "next buffer, and a new number of them restarts the filter.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .result = GPUFLOW_RESULT_DERIVED,
    .build = build,
};
