/* A filter. Each result adds its products from the first tap to the last, in fused multiply-adds, however
 * many are worked out side by side. The table has the taps, as wide as the tape. */

typedef struct {
  GpuflowSignal signal;
  int length, decimate;
} Settings;

/* A place of the grid is GROUP results of one channel, which share most of their samples. A CPU that does not
 * decimate takes RUN neighbours in the flat order instead, which fill its vectors. */
enum { GROUP = 16, TAPS_AT_ONCE = 8, RUN = 64, PLACES = GPUFLOW_FLAT_ROW / GROUP };

/* Results, each `along` frames and `beside` channels from the one before. All but the first two are
 * constants. */
typedef struct {
  int64_t newest, channels; /* the flat index of the first one's latest sample */
  int count, along, beside;
  bool is_wide;
} Lanes;

typedef struct {
  float narrow[GPUFLOW_ON_GPU ? GROUP : RUN];
  double wide[GPUFLOW_ON_GPU ? GROUP : RUN];
} Sums;

GPUFLOW_INLINE void add_tap(const GpuflowWork *work, Lanes lanes, int base, int further, Sums *sums) {
  const int64_t start = lanes.newest - base * lanes.channels;
  const float *narrow = (const float *)work->tapes[0] + start,
              *narrow_taps = (const float *)work->table + base;
  const double *wide = (const double *)work->tapes[0] + start,
               *wide_taps = (const double *)work->table + base;
  GPUFLOW_EACH_LANE(i, lanes.count) {
    const int64_t at = ((int64_t)i * lanes.along - further) * lanes.channels + i * lanes.beside;
    if (lanes.is_wide)
      sums->wide[i] = fma(wide_taps[further], wide[at], sums->wide[i]);
    else
      sums->narrow[i] = fmaf(narrow_taps[further], narrow[at], sums->narrow[i]);
  }
}

/* Writes `wanted` of the lanes, `step` apart from the flat index `first` on. */
GPUFLOW_INLINE void filter(const GpuflowWork *work, Lanes lanes, int64_t first, int step, int wanted) {
  const int length = ((const Settings *)work->settings)->length;
  Sums sums;
  GPUFLOW_EACH_LANE(i, lanes.count) sums.narrow[i] = 0, sums.wide[i] = 0;
  int tap = 0;
  for (; GPUFLOW_ON_GPU && tap + TAPS_AT_ONCE <= length; tap += TAPS_AT_ONCE)
    GPUFLOW_UNROLLED for (int i = 0; i < TAPS_AT_ONCE; i++) add_tap(work, lanes, tap, i, &sums);
  for (; tap < length; tap++) add_tap(work, lanes, tap, 0, &sums);
  const GpuflowCursor result = gpuflow_signal_result(work, false, first);
  float values[GPUFLOW_ON_GPU ? GROUP : RUN];
  GPUFLOW_EACH_LANE(i, lanes.count) values[i] = lanes.is_wide ? (float)sums.wide[i] : sums.narrow[i];
  for (int i = 0; i < (GPUFLOW_ON_GPU ? lanes.count : wanted); i++)
    gpuflow_cursor_write(&result, i * step, values[i]);
}

GPUFLOW_INLINE void filter_row(const GpuflowWork *work, int y, int first, int end, bool is_wide) {
  const Settings *settings = (const Settings *)work->settings;
  const int channels = (int)settings->signal.channels, decimate = settings->decimate;
  const GpuflowPace pace = {1, decimate};
  const int64_t count =
      decimate == 1 ? work->frames : gpuflow_pace_count_new(pace, work->position, work->frames);
  if (!GPUFLOW_ON_GPU && decimate == 1) {
    const int last = gpuflow_flat_end(y, GPUFLOW_FLAT_ROW, count * channels);
    for (int x = 0; x < last; x += RUN) {
      const Lanes lanes = {(int64_t)y * GPUFLOW_FLAT_ROW + x, channels, RUN, 0, 1, is_wide};
      filter(work, lanes, lanes.newest, 1, last - x < RUN ? last - x : RUN);
    }
    return;
  }
  const int64_t skipped =
      decimate == 1 ? 0 : gpuflow_pace_count(pace, work->position) * decimate - work->position;
  for (int x = first; x < end; x++) {
    const int64_t place = (int64_t)y * PLACES + x, group = place / channels,
                  channel = place - group * channels;
    for (int64_t frame = group * GROUP; frame < count && frame < (group + 1) * GROUP; frame++) {
      const int64_t newest = (skipped + frame * decimate) * channels + channel;
      const Lanes plain = {newest, channels, GROUP, 1, 0, is_wide},
                  spaced = {newest, channels, GROUP, decimate, 0, is_wide},
                  single = {newest, channels, 1, 0, 0, is_wide};
      if ((group + 1) * GROUP > count)
        filter(work, single, frame * channels + channel, 0, 1);
      else if (GPUFLOW_ON_GPU && decimate == 1)
        filter(work, plain, frame * channels + channel, channels, GROUP), frame += GROUP;
      else
        filter(work, spaced, frame * channels + channel, channels, GROUP), frame += GROUP;
    }
  }
}

GPUFLOW_PHASE(filter_floats) { filter_row(work, y, first, end, false); }

GPUFLOW_PHASE(filter_doubles) { filter_row(work, y, first, end, true); }
