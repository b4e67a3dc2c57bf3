/* Finds bursts: where a channel's power over a short window stands above that over a long one, which stands
 * still meanwhile. What a sample does depends on the verdict on the one before, so each channel is one
 * thread's. */

typedef struct {
  GpuflowSignal signal;
  int short_length, long_length, parts; /* 2 parts for I and Q */
  int64_t longest_burst;                /* in frames; 0 for no limit */
  double ratio, hole;
  bool has_holes;
} Settings;

typedef struct {
  double sum, squares;
} Sums;

/* It never subtracts a sample, in the way of means.h. Its sums are about `origin`, which is always one of its
 * own samples, so an offset costs no precision. A slot holds a sample until its round is complete, and then
 * the sums from there on. */
typedef struct {
  double origin;
  Sums so_far, all;
  int next, count;
} Window;

/* The memory has one for each channel, and then each one's slots. */
typedef struct {
  Window recent, quiet;
  int64_t burst; /* its frames so far */
} Channel;

GPUFLOW_INLINE void add_to(Sums *sums, double x) { sums->sum += x, sums->squares += x * x; }

GPUFLOW_INLINE void push(Window *window, Sums *slots, int length, double x) {
  if (!window->count) {
    const Window fresh = {x, {0, 0}, {0, 0}, 0, 0};
    *window = fresh;
  }
  slots[window->next++].sum = x;
  add_to(&window->so_far, x - window->origin);
  window->all = window->so_far;
  if (window->next < length && window->count == length)
    window->all.sum += slots[window->next].sum, window->all.squares += slots[window->next].squares;
  window->count += window->count < length;
  if (window->next < length) return;
  Window fresh = {x, {0, 0}, {0, 0}, 0, length};
  for (int i = length - 1; i >= 0; i--) add_to(&fresh.all, slots[i].sum - x), slots[i] = fresh.all;
  *window = fresh;
}

/* The mean square of the window's samples about a level `away` from its origin. */
GPUFLOW_INLINE double power_about(const Window *window, double share, double away) {
  return (window->all.squares - 2 * away * window->all.sum) * share + away * away;
}

/* Takes a frame's parts, and returns whether they are in a burst. */
GPUFLOW_INLINE bool judge(const Settings *s, Channel *channels, Sums *slots, int parts, const double *x) {
  const int64_t each = s->short_length + s->long_length;
  const bool is_ready = channels->quiet.count >= s->short_length;
  const double share = 1.0 / s->short_length, quiet_share = 1.0 / (is_ready ? channels->quiet.count : 1);
  double power = 0, quiet_power = 0, spread = 0;
  GPUFLOW_UNROLLED for (int i = 0; i < parts; i++) {
    Window *recent = &channels[i].recent, *quiet = &channels[i].quiet;
    push(recent, slots + i * each, s->short_length, x[i]);
    const double mean = quiet->all.sum * quiet_share;
    power += power_about(recent, share, quiet->origin - recent->origin + mean);
    quiet_power += power_about(quiet, quiet_share, mean);
    spread += recent->all.squares;
  }
  const bool is_burst = is_ready && !(power <= s->ratio * quiet_power);
  channels->burst = is_burst ? channels->burst + 1 : 0;
  /* A line that has gone flat tells nothing of the noise, and a burst that goes on is the new quiet. */
  const bool teaches = !is_ready || (!is_burst && spread != 0),
             gives_up = is_burst && channels->burst == s->longest_burst;
  GPUFLOW_UNROLLED for (int i = 0; i < parts; i++) {
    if (teaches) push(&channels[i].quiet, slots + i * each + s->short_length, s->long_length, x[i]);
    if (gives_up) channels[i].quiet.count = 0;
  }
  return is_burst;
}

GPUFLOW_INLINE void watch(const GpuflowWork *work, int first_channel, int parts) {
  const Settings s = *(const Settings *)work->settings;
  Channel *kept = (Channel *)work->memory + first_channel, channels[2];
  Sums *slots = (Sums *)((Channel *)work->memory + s.signal.channels) +
                (int64_t)first_channel * (s.short_length + s.long_length);
  const Channel blank = {{0, {0, 0}, {0, 0}, 0, 0}, {0, {0, 0}, {0, 0}, 0, 0}, 0};
  GPUFLOW_UNROLLED for (int i = 0; i < parts; i++) channels[i] = work->position ? kept[i] : blank;
  double *at = (double *)work->tapes[0] + first_channel;
  for (int64_t frames = work->frames; frames > 0; frames--, at += s.signal.channels) {
    double x[2];
    bool is_hole = false, is_number = true;
    GPUFLOW_UNROLLED for (int i = 0; i < parts; i++) {
      x[i] = at[i];
      is_hole |= s.has_holes && (x[i] == s.hole || (x[i] != x[i] && s.hole != s.hole));
      is_number &= gpuflow_is_finite_f64(x[i]);
    }
    const bool has_changed = !is_hole && (!is_number || judge(&s, channels, slots, parts, x));
    GPUFLOW_UNROLLED for (int i = 0; i < parts; i++) at[i] = has_changed;
  }
  GPUFLOW_UNROLLED for (int i = 0; i < parts; i++) kept[i] = channels[i];
}

/* A row for each channel or pair. It leaves 0 or 1 in place of each sample. */
GPUFLOW_PHASE(find_bursts) {
  if (((const Settings *)work->settings)->parts == 2)
    watch(work, 2 * y, 2);
  else
    watch(work, y, 1);
}
