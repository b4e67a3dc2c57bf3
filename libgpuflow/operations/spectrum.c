#include <float.h>

#include "cpu/fft.h"
#include "engine/job.h"
#include "operations/signals.h"
#include "operations/spectrogram.h"

#define GPUFLOW_ROUTINE "kernels/routines/spectrum.h"
#include <gpuflow/define-phase.h>

GPUFLOW_DEFINE_PHASE(sum_parts)
GPUFLOW_DEFINE_PHASE(find_means)
GPUFLOW_DEFINE_SPREAD_PHASE(weigh)
GPUFLOW_DEFINE_PHASE(add_powers)
GPUFLOW_DEFINE_SPREAD_PHASE(write_values)
GPUFLOW_DEFINE_PHASE(write_columns)
GPUFLOW_DEFINE_PHASE(find_peaks)

static const GpuflowChoice windows[] = {
    {"hann", "A tone between two bins reads up to 1.4 dB low"},
    {"hamming", "A narrower peak, with wider skirts"},
    {"blackman-harris", "Skirts under -92 dB, for weak tones beside strong ones"},
    {"flat-top", "A wide peak of the right height, for measuring a tone"},
    {"rectangular", "No window"},
    {0},
};

/* The weights of each window's cosines, whose signs alternate. */
static const double cosines[][5] = {{0.5, 0.5},
                                    {0.54, 0.46},
                                    {0.35875, 0.48829, 0.14128, 0.01168},
                                    {0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368},
                                    {1}};

static const GpuflowChoice scales[] = {
    [MAGNITUDE] = {"magnitude", "A sine of amplitude 1 reads 1"},
    [POWER] = {"power", "The square of that"},
    [DECIBELS] = {"db", "10 log10 of that square, and at least -300"},
    {0},
};

static const GpuflowChoice outputs[] = {
    {"values", "A float32 tensor, `BINS:CHANNELS`, for each spectrum"},
    {"picture", "A scrolling spectrogram in RGBx, at up to 30 frames a second"},
    {0},
};

static const GpuflowChoice reports[] = {
    {"none", "Nothing"},
    {"all", "For each spectrum, `peak-frequency`: that of each channel's greatest bin, in Hz"},
    {0},
};

enum {
  SIZE,
  OVERLAP,
  WINDOW,
  AVERAGE,
  SCALE,
  DETREND,
  COMPLEX,
  OUTPUT,
  REPORT,
  WIDTH,
  HEIGHT,
  RANGE,
  LOW,
  HIGH
};

/* The CPU's FFT takes time in proportion to the size's prime factors. */
enum { LARGEST_FACTOR = 97 };

static const GpuflowParameter parameters[] = {
    [SIZE] = {"size", "The samples in a window: an even number, with no prime factor above 97",
              GPUFLOW_PARAMETER_INTEGER, 2, 1 << 20, 4096, .shapes_result = TRUE},
    [OVERLAP] = {"overlap", "The share of each window that the next one covers too", GPUFLOW_PARAMETER_NUMBER,
                 0, 0.999, 0.5, .shapes_result = TRUE},
    [WINDOW] = {"window", "The weights of a window's samples", GPUFLOW_PARAMETER_CHOICE, .choices = windows},
    [AVERAGE] = {"average", "The windows whose mean power makes each spectrum", GPUFLOW_PARAMETER_INTEGER, 1,
                 65536, 1, .shapes_result = TRUE},
    [SCALE] = {"scale", "The scale of the values. A picture is always in decibels", GPUFLOW_PARAMETER_CHOICE,
               .choices = scales},
    [DETREND] = {"detrend", "Take each window's mean from it first", GPUFLOW_PARAMETER_FLAG, 0, 1, 1},
    [COMPLEX] = GPUFLOW_COMPLEX_PARAMETER,
    [OUTPUT] = {"output", "What it gives", GPUFLOW_PARAMETER_CHOICE, .choices = outputs,
                .shapes_result = TRUE},
    [REPORT] = {"report", "What it reports", GPUFLOW_PARAMETER_CHOICE, .choices = reports},
    [WIDTH] = {"width", "A picture's columns: the spectra that it shows, with the newest on the right",
               GPUFLOW_PARAMETER_INTEGER, 1, 8192, 800, .shapes_result = TRUE},
    [HEIGHT] =
        {"height",
         "A picture's rows. The channels share them, the first at the bottom, and a row shows the greatest "
         "of its bins",
         GPUFLOW_PARAMETER_INTEGER, 1, GPUFLOW_MAX_CHANNELS, 512, .shapes_result = TRUE},
    [RANGE] = {"range", "The decibels that a picture's colours span, down from the greatest value in it",
               GPUFLOW_PARAMETER_NUMBER, 1, 200, 80},
    [LOW] = {"low", "The lowest frequency in a picture, in Hz", GPUFLOW_PARAMETER_NUMBER, -DBL_MAX, DBL_MAX},
    [HIGH] = {"high", "The highest frequency in a picture, in Hz. With `low` at 0 too, it shows all",
              GPUFLOW_PARAMETER_NUMBER, -DBL_MAX, DBL_MAX},
};

static gboolean check_size(GpuflowBuilder *builder, const Settings *s, GError **error) {
  int rest = s->size;
  for (int factor = 2; factor <= LARGEST_FACTOR; factor++)
    while (rest % factor == 0) rest /= factor;
  if (s->size % 2 || rest > 1)
    return GPUFLOW_REFUSE(error, "\"size\" is %d, and must be even, with no prime factor above %d: try %u",
                          s->size, LARGEST_FACTOR, 1U << g_bit_storage(s->size));
  if (pace_of_spectra(s, TRUE).every > G_MAXINT / 2)
    return GPUFLOW_REFUSE(error, "\"average\" is %d, which puts spectra past the limit of 2^30 samples apart",
                          s->average);
  return gpuflow_check_window(builder, "size", s->size, error);
}

static gboolean choose_band(GpuflowBuilder *builder, Settings *s, GError **error) {
  const double low = gpuflow_builder_number(builder, LOW), high = gpuflow_builder_number(builder, HIGH);
  const double width = (double)MAX(gpuflow_builder_layout(builder)->rate, 1) / s->size,
               zero = s->is_complex ? s->size / 2.0 : 0;
  const double first = MAX(round(low / width) + zero, 0), last = MIN(round(high / width) + zero, s->bins - 1);
  s->shown_bins = s->bins;
  if (!s->height || (low == 0 && high == 0)) return TRUE;
  if (low >= high || first > last)
    return GPUFLOW_REFUSE(
        error, "\"low\" and \"high\", %g and %g Hz, hold none of the spectrum, which runs from %g to %g Hz",
        low, high, 0 - zero * width, (s->bins - 1 - zero) * width);
  s->first_shown = (int)first, s->shown_bins = (int)(last - first) + 1;
  return TRUE;
}

/* Also sets the gain that makes up for them. */
static GBytes *new_weights(const double *terms, Settings *s) {
  float *weights = g_new(float, s->size);
  double sum = 0;
  for (int i = 0; i < s->size; i++) {
    double weight = 0;
    for (int j = 0; j < 5 && terms[j] != 0; j++)
      weight += (j % 2 ? -1 : 1) * terms[j] * cos(2 * G_PI * i * j / s->size);
    sum += weights[i] = (float)weight;
  }
  s->gain = 1 / (sum * sum * s->average);
  return g_bytes_new_take(weights, s->size * sizeof *weights);
}

/* The layout that a tensor's caps stand for: one line is a signal. */
static GpuflowLayout find_result(const Settings *s, guint64 rate) {
  const guint64 every = pace_of_spectra(s, TRUE).every;
  if (s->height) return gpuflow_layout_signal(GPUFLOW_F32, 1, s->height, FALSE);
  if (s->lines > 1) return gpuflow_layout_image(GPUFLOW_F32, s->bins, s->lines, 1, FALSE);
  GpuflowLayout layout = gpuflow_layout_signal(GPUFLOW_F32, s->bins, 1, FALSE);
  layout.rate = MIN((s->bins * rate + every / 2) / every, G_MAXUINT32);
  return layout;
}

static void add_phases(GpuflowBuilder *builder, const Settings *s, gboolean finds_peaks) {
  const GpuflowPace each_window = pace_of_windows(s), each_spectrum = pace_of_spectra(s, TRUE);
  const guint channels = s->signal.channels, lines = s->lines;
  const GpuflowGrid transforms = {s->size, 0, lines, 1, each_window, TRUE};
  gpuflow_build_signal_read(builder);
  if (s->detrends) {
    gpuflow_builder_phase(builder, &sum_parts_phase,
                          (GpuflowGrid){PARTS * channels, 0, 1, 1, each_window, TRUE});
    gpuflow_builder_phase(builder, &find_means_phase, (GpuflowGrid){channels, 0, 1, 1, each_window, TRUE});
  }
  gpuflow_builder_phase(builder, &weigh_phase, transforms);
  gpuflow_builder_phase(builder, &gpuflow_fft_phases[s->is_complex], transforms);
  if (s->average > 1)
    gpuflow_builder_phase(builder, &add_powers_phase,
                          (GpuflowGrid){s->bins, 2 * lines, lines, s->average, each_window, TRUE});
  if (s->height)
    gpuflow_builder_phase(builder, &write_columns_phase, (GpuflowGrid){s->height, 0, 1, 1, each_spectrum});
  else
    gpuflow_builder_phase(builder, &write_values_phase, (GpuflowGrid){s->bins, 0, lines, 1, each_spectrum});
  if (finds_peaks)
    gpuflow_builder_phase(builder, &find_peaks_phase, (GpuflowGrid){PARTS, 0, lines, 1, each_spectrum});
}

static gboolean build(GpuflowBuilder *builder, GError **error) {
  const int size = (int)gpuflow_builder_number(builder, SIZE);
  const gboolean is_complex = gpuflow_builder_number(builder, COMPLEX) != 0,
                 finds_peaks = gpuflow_builder_number(builder, REPORT) != 0;
  Settings s = {.size = size,
                .hop = (int)MAX(round(size * (1 - gpuflow_builder_number(builder, OVERLAP))), 1),
                .average = (int)gpuflow_builder_number(builder, AVERAGE),
                .bins = is_complex ? size : size / 2 + 1,
                .scale = (int)gpuflow_builder_number(builder, SCALE),
                .height = gpuflow_builder_number(builder, OUTPUT) != 0
                              ? (int)gpuflow_builder_number(builder, HEIGHT)
                              : 0,
                .is_complex = is_complex,
                .detrends = gpuflow_builder_number(builder, DETREND) != 0};
  if (gpuflow_builder_stage(builder)) {
    gpuflow_build_spectrogram(builder, (guint)gpuflow_builder_number(builder, WIDTH),
                              gpuflow_builder_number(builder, RANGE), pace_of_spectra(&s, TRUE).every);
    return TRUE;
  }
  if (!gpuflow_check_signal(builder, is_complex, error) || !check_size(builder, &s, error) ||
      !choose_band(builder, &s, error))
    return FALSE;
  s.signal = gpuflow_describe_signal(builder);
  s.signal.is_wide = gpuflow_type_is_wide(s.signal.type);
  s.lines = (int)s.signal.channels >> is_complex;
  g_autoptr(GBytes) weights = new_weights(cosines[(int)gpuflow_builder_number(builder, WINDOW)], &s);

  GpuflowRoutine routine = gpuflow_signal_routine(builder, &s, sizeof s, size - 1);
  routine.tapes[GPUFLOW_FFT_TAPE] =
      (GpuflowTape){sizeof(float) * s.lines * gpuflow_fft_pitch(size, is_complex), 0, pace_of_windows(&s)};
  routine.tapes[MEANS] =
      (GpuflowTape){sizeof(double) * (PARTS + 1) * s.signal.channels, 0, pace_of_windows(&s)};
  if (s.average > 1)
    routine.tapes[POWERS] = (GpuflowTape){sizeof(double) * s.lines * s.bins, 1, pace_of_spectra(&s, FALSE)};
  routine.table = weights;
  routine.result = find_result(&s, gpuflow_builder_layout(builder)->rate);
  routine.pace = pace_of_spectra(&s, TRUE);
  routine.report_each = finds_peaks ? sizeof(guint64) * s.lines : 0;
  gpuflow_builder_routine(builder, &routine);
  add_phases(builder, &s, finds_peaks);
  if (s.height) gpuflow_builder_then(builder, GPUFLOW_THEN_RESULT);
  return TRUE;
}

gboolean gpuflow_report_wait_peaks(GpuflowReport *report, GpuflowPeaks *peaks, GError **error) {
  const GpuflowProgram *program = report->program;
  if (!program->phases || !g_ptr_array_find(program->phases, &find_peaks_phase, NULL))
    return GPUFLOW_REFUSE(error, "The report is not one of peaks");
  if (!gpuflow_job_wait(report->job, error)) return FALSE;
  const GpuflowNode *node = &report->job->nodes[report->node];
  const Settings *s = program->routine.settings;
  const GpuflowPace pace = program->routine.pace;
  *peaks = (GpuflowPeaks){node->count, s->lines,
                          gpuflow_pace_count(pace, node->position) * pace.every - node->position, pace.every,
                          g_new(double, node->count * s->lines)};
  for (gint64 i = 0; i < node->count * s->lines; i++) {
    const guint64 key = ((const guint64 *)node->tallies)[i];
    const int bin = (int)~(guint32)key - (s->is_complex ? s->size / 2 : 0);
    peaks->frequencies[i] = key ? (double)bin * MAX(program->input.rate, 1) / s->size : NAN;
  }
  return TRUE;
}

const GpuflowOperation gpuflow_spectrum_operation = {
    .name = "spectrum",
    .summary = "Gives a signal's spectra, as numbers or as a scrolling picture",
    .details =
        "A real signal has `size` / 2 + 1 bins, from 0 Hz to half the rate. A complex one has `size`, from "
        "minus half the rate "
        "up, and a tone of magnitude 1 reads 1. A spectrum has the timestamp of its first sample. Samples at "
        "the stream's end that fill no "
        "window give none. FFTs are in float32, by cuFFT or KISS FFT, whose magnitudes agree to within 10^-5 "
        "of the greatest.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .result = GPUFLOW_RESULT_DERIVED,
    .gives_parts = TRUE,
    .reports = GPUFLOW_REPORTS_PEAKS,
    .build = build,
};
