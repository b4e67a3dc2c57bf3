/* Means of a signal along time, in doubles.
 *
 * A sliding sum never subtracts, so a sample that has left the window leaves no error and no NaN behind. The
 * stream is cut into rounds of one window, counted from its start. A window is then the end of one round and
 * the start of the next. The second tape has each sample's sum with those before it in its round. Once a
 * round is complete, the first has each one's sum with those after it, and 0 for the first, which no later
 * window holds. */

typedef struct {
  GpuflowSignal signal;
  int window;
  double rate; /* of an exponential mean */
} Settings;

/* Writes the sum so far at each of `count` places, `step` apart, in so many `lanes`. It starts from `sums`,
 * or from 0 if that is NULL. `from` and `to` may be the same. */
GPUFLOW_INLINE void add_up(const double *sums, const double *from, double *to, int64_t step, int64_t count,
                           int lanes) {
  double sum[GPUFLOW_ABREAST];
  for (int j = 0; j < lanes; j++) sum[j] = sums ? sums[j] : 0;
  for (; GPUFLOW_ON_GPU && count >= GPUFLOW_AHEAD;
       count -= GPUFLOW_AHEAD, from += GPUFLOW_AHEAD * step, to += GPUFLOW_AHEAD * step) {
    double samples[GPUFLOW_AHEAD];
    GPUFLOW_EACH_LANE(i, GPUFLOW_AHEAD) samples[i] = from[i * step];
    GPUFLOW_EACH_LANE(i, GPUFLOW_AHEAD) to[i * step] = sum[0] += samples[i];
  }
  for (int64_t i = 0; i < count; i++) {
    for (int j = 0; j < lanes; j++) sum[j] += from[i * step + j];
    for (int j = 0; j < lanes; j++) to[i * step + j] = sum[j];
  }
}

GPUFLOW_INLINE void sum_round(const GpuflowWork *work, int y, int channel, int lanes, GpuflowRound round) {
  const Settings *settings = (const Settings *)work->settings;
  const int64_t channels = settings->signal.channels, window = settings->window;
  const int64_t start = round.start, from = round.from, until = round.until;
  double *samples = (double *)work->tapes[0] + channel, *so_far = (double *)work->tapes[1] + channel;
  add_up(start < 0 ? so_far - channels : 0, samples + from * channels, so_far + from * channels, channels,
         until - from, lanes);
  if (until < start + window) return;
  add_up(0, samples + (until - 1) * channels, samples + (until - 1) * channels, -channels, window - 1, lanes);
  for (int j = 0; j < lanes; j++) samples[start * channels + j] = 0;
}

/* A column for each channel, and a row for each round. */
GPUFLOW_PHASE(sum_rounds) {
  const GpuflowRound round = gpuflow_round_at(work, y, ((const Settings *)work->settings)->window);
  if (round.from >= round.until) return;
  GPUFLOW_EACH_ABREAST(sum_round, round);
}

GPUFLOW_INLINE void write_means_of(const GpuflowWork *work, int y, int first, int end, int parts,
                                   bool is_full) {
  const Settings settings = *(const Settings *)work->settings;
  const int64_t start = (int64_t)y * GPUFLOW_FLAT_ROW, channels = settings.signal.result_channels,
                position = work->position;
  const GpuflowCursor result = gpuflow_signal_result(work, settings.signal.gives_doubles, start);
  const double *so_far = (const double *)work->tapes[1] + start * parts,
               *rest = (const double *)work->tapes[0] + (start - (settings.window - 1) * channels) * parts;
  GPUFLOW_EACH_SPREAD_COLUMN(x) {
    const int64_t seen = is_full ? settings.window : position + (start + x) / channels + 1;
    double sum = so_far[x * parts] + rest[x * parts];
    if (parts == 2) sum += so_far[x * parts + 1] + rest[x * parts + 1];
    const double mean = sum / (double)(seen < settings.window ? seen : settings.window);
    gpuflow_cursor_write(&result, x, settings.signal.squares ? sqrt(mean) : mean);
  }
}

/* On a flat grid. Of squares it gives the root, and with half the channels that of each pair. */
GPUFLOW_PHASE(write_means) {
  const Settings *settings = (const Settings *)work->settings;
  const int parts = (int)(settings->signal.channels / settings->signal.result_channels);
  end = gpuflow_flat_end(y, end, work->frames * settings->signal.result_channels);
  if (work->position + (int64_t)y * GPUFLOW_FLAT_ROW / settings->signal.result_channels < settings->window)
    write_means_of(work, y, first, end, parts, false);
  else if (parts == 1)
    write_means_of(work, y, first, end, 1, true);
  else
    write_means_of(work, y, first, end, 2, true);
}

/* An exponential mean goes in rounds too, so that only their ends wait for each other. The second tape has a
 * row of these for each round that has begun. An infinite mean stands for none. */
enum { FADE_ROUND = 256 };

typedef struct {
  double first, own;  /* its first finite sample, and the mean of the round by itself */
  double kept;        /* the share of an earlier mean that is left in that */
  double start, mean; /* the stream's, before the round and so far */
} Fade;

GPUFLOW_INLINE Fade *fade_of(const GpuflowWork *work, int round, int channel) {
  const int64_t channels = ((const GpuflowSignal *)work->settings)->channels;
  return (Fade *)work->tapes[1] + (round - (work->position % FADE_ROUND != 0)) * channels + channel;
}

/* Goes through a round's new samples, to find its own mean or to put the stream's in their place. */
GPUFLOW_INLINE void fade_round(const GpuflowWork *work, int y, int channel, int lanes, bool writes) {
  enum { AHEAD = GPUFLOW_ON_GPU ? GPUFLOW_AHEAD : 1 };
  const Settings *settings = (const Settings *)work->settings;
  const GpuflowRound round = gpuflow_round_at(work, y, FADE_ROUND);
  if (round.from >= round.until) return;
  const int64_t channels = settings->signal.channels;
  const double rate = settings->rate;
  Fade *fades = fade_of(work, y, channel);
  const bool is_new = round.start >= 0;
  double mean[GPUFLOW_ABREAST], first[GPUFLOW_ABREAST], kept[GPUFLOW_ABREAST];
  for (int j = 0; j < lanes; j++) {
    mean[j] = writes ? (is_new ? fades[j].start : fades[j].mean) : is_new ? INFINITY : fades[j].own;
    first[j] = is_new ? INFINITY : fades[j].first, kept[j] = is_new ? 1 : fades[j].kept;
  }
  double *samples = (double *)work->tapes[0] + round.from * channels + channel;
  for (int rest = (int)(round.until - round.from); rest > 0; rest -= AHEAD, samples += AHEAD * channels) {
    double ahead[AHEAD][GPUFLOW_ABREAST];
    GPUFLOW_EACH_LANE(i, AHEAD)
      for (int j = 0; j < lanes; j++) ahead[i][j] = i < rest ? samples[i * channels + j] : INFINITY;
    GPUFLOW_EACH_LANE(i, AHEAD) GPUFLOW_EACH_OF(j, lanes) {
        const double x = ahead[i][j];
        const bool counts = gpuflow_is_finite_f64(x);
        double moved = mean[j];
        gpuflow_fade_f64(&moved, 1, x, rate);
        mean[j] = counts ? moved : mean[j];
        if (writes && i < rest) samples[i * channels + j] = counts ? moved : x;
        first[j] = (counts & !gpuflow_is_finite_f64(first[j])) ? x : first[j];
        kept[j] *= counts ? 1 - rate : 1;
      }
  }
  for (int j = 0; writes && j < lanes; j++) fades[j].mean = mean[j];
  for (int j = 0; !writes && j < lanes; j++)
    fades[j].own = mean[j], fades[j].first = first[j], fades[j].kept = kept[j];
}

/* A column for each channel, and a row for each round; as is the one after the next. */
GPUFLOW_PHASE(measure_fades) { GPUFLOW_EACH_ABREAST(fade_round, false); }

/* A column for each channel. Each new round starts where the one before it ends. */
GPUFLOW_PHASE(chain_fades) {
  enum { AHEAD = GPUFLOW_AHEAD / 2 };
  const int64_t channels = ((const GpuflowSignal *)work->settings)->channels;
  const GpuflowPace pace = {1, FADE_ROUND};
  const int64_t count = gpuflow_pace_count_new(pace, work->position, work->frames);
  for (int x = first; x < end; x++) {
    Fade *fades = (Fade *)work->tapes[1] + x;
    double mean = work->position ? fades[-channels].start : INFINITY;
    for (int64_t done = 0; done < count; done += AHEAD) {
      Fade before[AHEAD];
      GPUFLOW_EACH_LANE(i, AHEAD) before[i] = fades[((done + i < count ? done + i : done) - 1) * channels];
      GPUFLOW_EACH_LANE(i, AHEAD) {
        const double moved = before[i].own + before[i].kept * (mean - before[i].first);
        if ((work->position || done + i) && gpuflow_is_finite_f64(before[i].own))
          mean = gpuflow_is_finite_f64(moved) ? moved : before[i].own;
        if (done + i < count) fades[(done + i) * channels].start = mean;
      }
    }
  }
}

GPUFLOW_PHASE(fade) { GPUFLOW_EACH_ABREAST(fade_round, true); }

/* On a flat grid. */
GPUFLOW_PHASE(write_faded) {
  const GpuflowSignal *signal = (const GpuflowSignal *)work->settings;
  const int64_t start = (int64_t)y * GPUFLOW_FLAT_ROW;
  const GpuflowCursor result = gpuflow_signal_result(work, signal->gives_doubles, start);
  const double *tape = (const double *)work->tapes[0] + start;
  end = gpuflow_flat_end(y, end, work->frames * signal->channels);
  GPUFLOW_EACH_SPREAD_COLUMN(x) gpuflow_cursor_write(&result, x, tape[x]);
}
