/* Spectra. A *line* is a channel, or a pair of I and Q. The table has the window's weights. */

enum { SAMPLES, TRANSFORMS, MEANS, POWERS }; /* the second is GPUFLOW_FFT_TAPE */
enum { MAGNITUDE, POWER, DECIBELS };

/* A window's samples are added up in this many parts, and a spectrum's bins are searched in as many. */
enum { PARTS = 32 };

typedef struct {
  GpuflowSignal signal;
  int size, hop, average, bins, lines, scale;
  int height, first_shown, shown_bins; /* of a picture's column; the height is 0 for values */
  bool is_complex, detrends;
  double gain; /* of a bin's power */
} Settings;

GPUFLOW_INLINE GpuflowPace pace_of_windows(const Settings *s) {
  const GpuflowPace pace = {s->size, s->hop};
  return pace;
}

/* A spectrum begins with its first window, and is complete with its last. */
GPUFLOW_INLINE GpuflowPace pace_of_spectra(const Settings *s, bool are_complete) {
  const GpuflowPace pace = {s->size + (are_complete ? (int64_t)(s->average - 1) * s->hop : 0),
                            (int64_t)s->average * s->hop};
  return pace;
}

/* The flat index of its first sample. */
GPUFLOW_INLINE int64_t start_of(const GpuflowWork *work, const Settings *s, int window) {
  const int64_t start =
      (gpuflow_pace_count(pace_of_windows(s), work->position) + window) * s->hop - work->position;
  return start * s->signal.channels;
}

GPUFLOW_INLINE double sample_at(const void *tape, bool is_wide, int64_t at) {
  return is_wide ? ((const double *)tape)[at] : ((const float *)tape)[at];
}

/* The parts of each channel's sum, and then the means. */
GPUFLOW_INLINE double *means_of(const GpuflowWork *work, const Settings *s, int window) {
  return (double *)work->tapes[MEANS] + (int64_t)window * (PARTS + 1) * s->signal.channels;
}

GPUFLOW_INLINE void sum_parts_as(const GpuflowWork *work, int y, int first, int end, bool is_wide) {
  enum { LANES = GPUFLOW_ON_GPU ? 1 : PARTS };
  const Settings *s = (const Settings *)work->settings;
  const int64_t step = PARTS * s->signal.channels, count = (int64_t)s->size * s->signal.channels;
  const int64_t start = start_of(work, s, y);
  const void *tape = work->tapes[SAMPLES];
  for (int x = first; x < end; x += LANES) {
    double sums[LANES] = {0};
    int64_t at = x;
    for (; at + LANES <= count; at += step)
      GPUFLOW_EACH_LANE(i, LANES) sums[i] += sample_at(tape, is_wide, start + at + i);
    for (int i = 0; i < LANES; i++)
      means_of(work, s, y)[x + i] =
          at + i < count ? sums[i] + sample_at(tape, is_wide, start + at + i) : sums[i];
  }
}

/* A row for each window, and a column for each part of each channel. */
GPUFLOW_PHASE(sum_parts) {
  if (((const Settings *)work->settings)->signal.is_wide)
    sum_parts_as(work, y, first, end, true);
  else
    sum_parts_as(work, y, first, end, false);
}

GPUFLOW_PHASE(find_means) {
  const Settings *s = (const Settings *)work->settings;
  const int64_t channels = s->signal.channels;
  double *parts = means_of(work, s, y);
  for (int x = first; x < end; x++) {
    double sum = 0;
    GPUFLOW_UNROLLED for (int i = 0; i < PARTS; i++) sum += parts[i * channels + x];
    parts[PARTS * channels + x] = sum / s->size;
  }
}

GPUFLOW_INLINE void weigh_as(const GpuflowWork *work, int y, int first, int end, bool is_wide) {
  const Settings *s = (const Settings *)work->settings;
  const int window = y / s->lines, parts = 1 + s->is_complex, channel = y % s->lines * parts;
  const int64_t channels = s->signal.channels;
  const float *weights = (const float *)work->table;
  const void *tape = work->tapes[SAMPLES];
  for (int i = 0; i < parts; i++) {
    const int64_t start = start_of(work, s, window) + channel + i;
    const double mean = s->detrends ? means_of(work, s, window)[PARTS * channels + channel + i] : 0;
    float *row = gpuflow_fft_row(work, y, s->size, s->is_complex) + i;
    GPUFLOW_EACH_SPREAD_COLUMN(x)
      row[x * parts] = (float)(sample_at(tape, is_wide, start + x * channels) - mean) * weights[x];
  }
}

/* A row for each line of each window, and a column for each frame. */
GPUFLOW_PHASE(weigh) {
  if (((const Settings *)work->settings)->signal.is_wide)
    weigh_as(work, y, first, end, true);
  else
    weigh_as(work, y, first, end, false);
}

/* Of one window. A complex spectrum's bins start at the lowest frequency. A real one's first and last have no
 * mirror image to share their power with. */
GPUFLOW_INLINE double power_of(const float *row, int bins, bool is_complex, int bin) {
  const int at = !is_complex ? bin : bin < bins / 2 ? bin + bins / 2 : bin - bins / 2;
  const double real = row[2 * at], imaginary = row[2 * at + 1];
  return (real * real + imaginary * imaginary) * ((is_complex | (bin == 0) | (bin == bins - 1)) ? 1 : 4);
}

/* A row for each line of each spectrum that these windows may add to, starting with one that had begun
 * before. */
GPUFLOW_PHASE(add_powers) {
  const Settings *s = (const Settings *)work->settings;
  const int64_t before = gpuflow_pace_count(pace_of_windows(s), work->position),
                count = gpuflow_pace_count_new(pace_of_windows(s), work->position, work->frames);
  const int64_t start =
      (gpuflow_pace_count(pace_of_spectra(s, false), work->position) + y / s->lines - 1) * s->average -
      before;
  double *sums = (double *)work->tapes[POWERS] + (int64_t)(y - s->lines) * s->bins;
  for (int64_t window = start < 0 ? 0 : start; window < start + s->average && window < count; window++) {
    const float *row = gpuflow_fft_row(work, window * s->lines + y % s->lines, s->size, s->is_complex);
    for (int x = first; x < end; x++)
      sums[x] = (window == start ? 0 : sums[x]) + power_of(row, s->bins, s->is_complex, x);
  }
}

/* A line of one of the spectra that a buffer completes: that window's bins, or if several are averaged their
 * sums. */
typedef struct {
  const float *row;
  const double *sums;
  int bins;
  bool is_complex, is_averaged;
  double gain;
} Line;

GPUFLOW_INLINE Line find_line(const GpuflowWork *work, const Settings *s, int64_t index) {
  Line line = {0, 0, s->bins, s->is_complex, s->average > 1, s->gain};
  if (!line.is_averaged) {
    line.row = gpuflow_fft_row(work, index, s->size, s->is_complex);
  } else {
    const int64_t unfinished = gpuflow_pace_count(pace_of_spectra(s, false), work->position) -
                               gpuflow_pace_count(pace_of_spectra(s, true), work->position);
    line.sums = (const double *)work->tapes[POWERS] + (index - unfinished * s->lines) * s->bins;
  }
  return line;
}

GPUFLOW_INLINE double mean_power(const Line *line, int bin) {
  return (line->is_averaged ? line->sums[bin] : power_of(line->row, line->bins, line->is_complex, bin)) *
         line->gain;
}

/* A row for each line of each spectrum. Silence is -300 dB. */
GPUFLOW_PHASE(write_values) {
  const Settings *s = (const Settings *)work->settings;
  const Line line = find_line(work, s, y);
  const int scale = s->scale;
  float *values = (float *)work->outputs[0].data + (int64_t)y * s->bins;
  GPUFLOW_EACH_SPREAD_COLUMN(x) {
    const double power = mean_power(&line, x);
    values[x] = (float)(scale == MAGNITUDE ? sqrt(power)
                        : scale == POWER   ? power
                                           : 10 * log10(power < 1e-30 ? 1e-30 : power));
  }
}

/* A row for each spectrum. Its lines lie end to end over the columns, each of which has the greatest
 * magnitude in its share. */
GPUFLOW_PHASE(write_columns) {
  const Settings *s = (const Settings *)work->settings;
  const int64_t all = (int64_t)s->lines * s->shown_bins;
  for (int x = first; x < end; x++) {
    double most = 0;
    const int64_t from = x * all / s->height, until = (x + 1) * all / s->height;
    for (int64_t at = from; at == from || at < until;) {
      const Line line = find_line(work, s, (int64_t)y * s->lines + at / s->shown_bins);
      for (int bin = (int)(at % s->shown_bins); bin < s->shown_bins && (at == from || at < until);
           bin++, at++)
        most = gpuflow_max_f64(mean_power(&line, s->first_shown + bin), most);
    }
    ((float *)work->outputs[0].data)[(int64_t)y * s->height + x] = (float)sqrt(most);
  }
}

/* A row for each line of each spectrum, and a column for each part. The report has a key for each row, which
 * is the greater for a greater magnitude and then for a lower bin; or 0 if all are NaN. */
GPUFLOW_PHASE(find_peaks) {
  const Settings *s = (const Settings *)work->settings;
  const Line line = find_line(work, s, y);
  uint64_t best = 0;
  for (int x = first; x < end; x++) {
    for (int bin = x; bin < s->bins; bin += PARTS) {
      GpuflowPun32 magnitude;
      magnitude.number = (float)sqrt(mean_power(&line, bin));
      const uint64_t key = (uint64_t)magnitude.bits << 32 | ~(uint32_t)bin;
      if (magnitude.number == magnitude.number && key > best) best = key;
    }
  }
  gpuflow_atomic_max((uint64_t *)work->report + y, best);
}
