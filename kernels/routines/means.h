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

/* Writes the sum so far at each of `count` places, `step` apart. `from` and `to` may be the same. */
GPUFLOW_INLINE void add_up(double sum, const double *from, double *to, int64_t step, int64_t count) {
  for (; GPUFLOW_ON_GPU && count >= GPUFLOW_AHEAD;
       count -= GPUFLOW_AHEAD, from += GPUFLOW_AHEAD * step, to += GPUFLOW_AHEAD * step) {
    double samples[GPUFLOW_AHEAD];
    GPUFLOW_EACH_LANE(i, GPUFLOW_AHEAD) samples[i] = from[i * step];
    GPUFLOW_EACH_LANE(i, GPUFLOW_AHEAD) to[i * step] = sum += samples[i];
  }
  for (int64_t i = 0; i < count; i++) to[i * step] = sum += from[i * step];
}

/* A column for each channel, and a row for each round. */
GPUFLOW_PHASE(sum_rounds) {
  const Settings *settings = (const Settings *)work->settings;
  const int64_t channels = settings->signal.channels, window = settings->window;
  const GpuflowRound round = gpuflow_round_at(work, y, window);
  const int64_t start = round.start, from = round.from, until = round.until;
  for (int x = first; x < end && from < until; x++) {
    double *samples = (double *)work->tapes[0] + x, *so_far = (double *)work->tapes[1] + x;
    add_up(start < 0 ? so_far[-channels] : 0, samples + from * channels, so_far + from * channels, channels,
           until - from);
    if (until < start + window) continue;
    add_up(0, samples + (until - 1) * channels, samples + (until - 1) * channels, -channels, window - 1);
    samples[start * channels] = 0;
  }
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
GPUFLOW_INLINE void fade_round(const GpuflowWork *work, int y, int channel, bool writes) {
  const Settings *settings = (const Settings *)work->settings;
  const GpuflowRound round = gpuflow_round_at(work, y, FADE_ROUND);
  if (round.from >= round.until) return;
  const int64_t channels = settings->signal.channels;
  const double rate = settings->rate;
  const Fade blank = {INFINITY, INFINITY, 1, 0, 0};
  Fade fade = writes || round.start < 0 ? *fade_of(work, y, channel) : blank;
  if (round.start >= 0) fade.mean = fade.start;
  double *samples = (double *)work->tapes[0] + round.from * channels + channel;
  for (int rest = (int)(round.until - round.from); rest > 0;
       rest -= GPUFLOW_AHEAD, samples += GPUFLOW_AHEAD * channels) {
    double ahead[GPUFLOW_AHEAD];
    GPUFLOW_EACH_LANE(i, GPUFLOW_AHEAD) ahead[i] = i < rest ? samples[i * channels] : INFINITY;
    GPUFLOW_EACH_LANE(i, GPUFLOW_AHEAD) {
      if (!gpuflow_is_finite_f64(ahead[i])) continue;
      gpuflow_fade_f64(writes ? &fade.mean : &fade.own, 1, ahead[i], rate);
      if (writes) samples[i * channels] = fade.mean;
      if (!writes && !gpuflow_is_finite_f64(fade.first)) fade.first = ahead[i];
      if (!writes) fade.kept *= 1 - rate;
    }
  }
  *fade_of(work, y, channel) = fade;
}

/* A column for each channel, and a row for each round; as is the one after the next. */
GPUFLOW_PHASE(measure_fades) {
  for (int x = first; x < end; x++) fade_round(work, y, x, false);
}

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

GPUFLOW_PHASE(fade) {
  for (int x = first; x < end; x++) fade_round(work, y, x, true);
}

/* On a flat grid. */
GPUFLOW_PHASE(write_faded) {
  const GpuflowSignal *signal = (const GpuflowSignal *)work->settings;
  const int64_t start = (int64_t)y * GPUFLOW_FLAT_ROW;
  const GpuflowCursor result = gpuflow_signal_result(work, signal->gives_doubles, start);
  const double *tape = (const double *)work->tapes[0] + start;
  end = gpuflow_flat_end(y, end, work->frames * signal->channels);
  GPUFLOW_EACH_SPREAD_COLUMN(x) gpuflow_cursor_write(&result, x, tape[x]);
}
