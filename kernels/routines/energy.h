/* Finds bursts: where a channel's power over a short window stands above that over a long one, which stands
 * still meanwhile. Both windows slide in the way of means.h, with no subtraction.
 *
 * The long one moves a *stride* at a time, and takes that in unless its last frame is in a burst. So only the
 * verdicts on those frames wait for each other. */

enum { SAMPLES, SO_FAR, REST, STRIDES };

typedef struct {
  GpuflowSignal signal;
  int short_length, stride, parts; /* 2 parts for I and Q */
  int long_length;                 /* in strides, */
  int64_t longest_burst;           /* as is this; 0 for no limit */
  double ratio, hole;
  bool has_holes;
} Settings;

/* Of some samples. `spread` is the sum of their squares about their own mean, so an offset costs no
 * precision. */
typedef struct {
  double count, mean, spread;
} Moments;

/* A row of the last tape has one for each channel. */
typedef struct {
  Moments own, quiet; /* the second is the long window, once it has moved over this stride */
} Stride;

/* The memory has a long window for each channel, and then each one's slots. A slot holds a stride until its
 * round is complete, and then all from there on. */
typedef struct {
  Moments so_far;
  int next, has_round;
  int64_t burst; /* its strides so far */
} Window;

GPUFLOW_INLINE bool is_hole(const Settings *s, double x) {
  return s->has_holes && (x == s->hole || (x != x && s->hole != s->hole));
}

GPUFLOW_INLINE Moments join(Moments a, Moments b) {
  const double count = a.count + b.count, away = b.mean - a.mean, share = b.count / (count > 0 ? count : 1);
  const Moments both = {count, a.count > 0 ? a.mean + away * share : b.mean,
                        a.spread + b.spread + (a.count * b.count > 0 ? away * away * a.count * share : 0)};
  return both;
}

/* Joins `count` samples, `step` apart, to `all`. If `each` is not NULL it gets the moments so far at every
 * one. */
GPUFLOW_INLINE Moments take_in(const Settings *s, Moments all, const double *samples, Moments *each,
                               int64_t step, int64_t count) {
  for (int64_t done = 0; done < count; done += GPUFLOW_AHEAD) {
    double ahead[GPUFLOW_AHEAD];
    GPUFLOW_EACH_LANE(i, GPUFLOW_AHEAD) ahead[i] = done + i < count ? samples[(done + i) * step] : 0;
    GPUFLOW_EACH_LANE(i, GPUFLOW_AHEAD) {
      if (done + i >= count) break;
      const bool counts = gpuflow_is_finite_f64(ahead[i]) && !is_hole(s, ahead[i]);
      const Moments one = {counts ? 1.0 : 0.0, counts ? ahead[i] : 0, 0};
      all = join(all, one);
      if (each) each[(done + i) * step] = all;
    }
  }
  return all;
}

/* Two columns for each channel, forward and back, and a row for each round of the short window. */
GPUFLOW_PHASE(measure_rounds) {
  const Settings s = *(const Settings *)work->settings;
  const int64_t channels = s.signal.channels;
  const GpuflowRound round = gpuflow_round_at(work, y, s.short_length);
  const Moments none = {0, 0, 0};
  for (int x = first; x < end && round.from < round.until; x++) {
    const int channel = x < channels ? x : x - (int)channels;
    const double *samples = (const double *)work->tapes[SAMPLES] + channel;
    Moments *so_far = (Moments *)work->tapes[SO_FAR] + channel,
            *rest = (Moments *)work->tapes[REST] + channel;
    const int64_t from = round.from * channels, last = (round.until - 1) * channels;
    if (x < channels) {
      take_in(&s, round.start < 0 ? so_far[-channels] : none, samples + from, so_far + from, channels,
              round.until - round.from);
    } else if (round.until == round.start + s.short_length) {
      take_in(&s, none, samples + last, rest + last, -channels, s.short_length - 1);
      rest[round.start * channels] = none;
    }
  }
}

/* The last frame of one of the strides that the work's frames complete. */
GPUFLOW_INLINE int64_t end_of_stride(const GpuflowWork *work, const Settings *s, int64_t index) {
  return (index + 1) * s->stride - work->position % s->stride - 1;
}

/* At a flat index. */
GPUFLOW_INLINE Moments short_window(const GpuflowWork *work, const Settings *s, int64_t at) {
  return join(((const Moments *)work->tapes[REST])[at - (int64_t)(s->short_length - 1) * s->signal.channels],
              ((const Moments *)work->tapes[SO_FAR])[at]);
}

/* A column for each channel, and a row for each stride. The short window at its end waits in place of the
 * long one. */
GPUFLOW_PHASE(measure_strides) {
  const Settings s = *(const Settings *)work->settings;
  const int64_t channels = s.signal.channels, last = end_of_stride(work, &s, y) * channels;
  const Moments none = {0, 0, 0};
  for (int x = first; x < end; x++) {
    const Stride stride = {
        take_in(&s, none, (const double *)work->tapes[SAMPLES] + last + x, 0, -channels, s.stride),
        short_window(work, &s, last + x)};
    ((Stride *)work->tapes[STRIDES])[y * channels + x] = stride;
  }
}

/* Adds one part to the two powers. Samples that the short window lacks count as quiet ones, or a few loud
 * ones after a gap would pass for a burst. Fails while either window has too few. */
GPUFLOW_INLINE bool add_powers(const Settings *s, Moments recent, Moments quiet, double *power,
                               double *quiet_power) {
  const double away = recent.mean - quiet.mean, level = quiet.spread / quiet.count;
  *power += (recent.spread + recent.count * away * away + (s->short_length - recent.count) * level) /
            s->short_length;
  *quiet_power += level;
  return (recent.count > 0) & (quiet.count >= s->short_length);
}

GPUFLOW_INLINE Moments move_window(const Settings *s, Window *window, Moments *slots, Moments stride) {
  const Moments none = {0, 0, 0};
  slots[window->next++] = stride;
  window->so_far = join(window->so_far, stride);
  if (window->next < s->long_length)
    return window->has_round ? join(slots[window->next], window->so_far) : window->so_far;
  Moments all = none;
  for (int i = s->long_length - 1; i >= 0; i--) slots[i] = all = join(slots[i], all);
  window->so_far = none, window->next = 0, window->has_round = true;
  return all;
}

GPUFLOW_INLINE void follow(const GpuflowWork *work, int channel, int parts) {
  const Settings s = *(const Settings *)work->settings;
  const int64_t channels = s.signal.channels;
  const GpuflowPace pace = {s.stride, s.stride};
  const Window blank = {{0, 0, 0}, 0, false, 0};
  Window *kept = (Window *)work->memory + channel, windows[2];
  Moments *slots = (Moments *)((Window *)work->memory + channels) + (int64_t)channel * s.long_length,
          quiet[2];
  Stride *at = (Stride *)work->tapes[STRIDES] + channel;
  GPUFLOW_EACH_LANE(i, parts)
    windows[i] = work->position ? kept[i] : blank, quiet[i] = at[i - channels].quiet;
  for (int64_t rest = gpuflow_pace_count_new(pace, work->position, work->frames); rest > 0;
       rest--, at += channels) {
    double power = 0, quiet_power = 0, spread = 0, count = 0;
    bool is_ready = true;
    GPUFLOW_EACH_LANE(i, parts) {
      is_ready &= add_powers(&s, at[i].quiet, quiet[i], &power, &quiet_power);
      spread += at[i].quiet.spread, count += at[i].own.count;
    }
    const bool is_burst = is_ready && !(power <= s.ratio * quiet_power);
    windows->burst = is_burst ? windows->burst + 1 : 0;
    /* A line that has gone flat tells nothing of the noise, and a burst that goes on is the new quiet. */
    const bool teaches = count > 0 && (!is_ready || (!is_burst && (spread != 0 || s.short_length == 1))),
               gives_up = is_burst && windows->burst == s.longest_burst;
    GPUFLOW_EACH_LANE(i, parts) {
      if (teaches) quiet[i] = move_window(&s, &windows[i], slots + (int64_t)i * s.long_length, at[i].own);
      if (gives_up) windows[i] = blank, quiet[i] = blank.so_far;
      at[i].quiet = quiet[i];
    }
  }
  GPUFLOW_EACH_LANE(i, parts) kept[i] = windows[i];
}

/* A row for each channel or pair. */
GPUFLOW_PHASE(follow_quiet) {
  if (((const Settings *)work->settings)->parts == 2)
    follow(work, 2 * y, 2);
  else
    follow(work, y, 1);
}

/* On a flat grid of channels or pairs. It gives 0 or 1 for each sample. */
GPUFLOW_PHASE(find_bursts) {
  const Settings s = *(const Settings *)work->settings;
  const uint32_t lines = s.signal.channels / s.parts;
  const int64_t start = (int64_t)y * GPUFLOW_FLAT_ROW, frame = start / lines + work->position % s.stride;
  const uint32_t first_line = (uint32_t)(start % lines), into_stride = (uint32_t)(frame % s.stride);
  const Stride *before = (const Stride *)work->tapes[STRIDES] + (frame / s.stride - 1) * s.signal.channels;
  const GpuflowCursor result = gpuflow_signal_result(work, false, start * s.parts);
  end = gpuflow_flat_end(y, end, work->frames * lines);
  GPUFLOW_EACH_SPREAD_COLUMN(x) {
    const uint32_t line = (first_line + x) % lines,
                   stride = (into_stride + (first_line + x) / lines) / s.stride;
    double power = 0, quiet_power = 0;
    bool is_ready = true, is_number = true, has_hole = false;
    for (int i = 0; i < s.parts; i++) {
      const int64_t at = (start + x) * s.parts + i;
      const double sample = ((const double *)work->tapes[SAMPLES])[at];
      is_ready &= add_powers(&s, short_window(work, &s, at),
                             before[(stride * lines + line) * s.parts + i].quiet, &power, &quiet_power);
      is_number &= gpuflow_is_finite_f64(sample), has_hole |= is_hole(&s, sample);
    }
    const bool has_changed = !has_hole && (!is_number || (is_ready && !(power <= s.ratio * quiet_power)));
    for (int i = 0; i < s.parts; i++) gpuflow_cursor_write(&result, x * s.parts + i, has_changed);
  }
}
