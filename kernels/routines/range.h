/* Estimates an image's 1st and 99th percentiles. The least of 69 scattered samples is as likely to lie below
 * the first as above it, since 0.99^69 is a half. So the median of many such least samples finds it, with no
 * histogram for a stray value to stretch. */

enum { GROUP = 69, GROUPS = 127, TRIES = 4 };

typedef struct {
  double hole;
  uint32_t columns, rows, type;
} Settings;

typedef struct {
  float samples[GROUP][GROUPS];      /* NaN where only holes were found */
  float least[GROUPS], most[GROUPS]; /* infinite, the wrong way round, with no samples */
} Memory;

GPUFLOW_INLINE double read_sample(const GpuflowPort *port, const Settings *settings, uint32_t index) {
  /* Steps of 1/p and 1/p^2 of each side, for the plastic number p, cover a rectangle evenly. */
  const uint32_t x = (uint64_t)(index * 0xc13fa9a9U) * settings->columns >> 32,
                 y = (uint64_t)(index * 0x91e10da5U) * settings->rows >> 32;
  const GpuflowType type = (GpuflowType)settings->type;
  return gpuflow_sample_read(port->data + y * port->pitch + (uint64_t)x * gpuflow_type_size(type), type);
}

GPUFLOW_PHASE(gather_samples) {
  const Settings *settings = (const Settings *)work->settings;
  for (int x = first; x < end; x++) {
    float found = INFINITY * 0;
    for (uint32_t i = 0; i < TRIES && found != found; i++) {
      /* Scrambled, or a group's samples would be spread more evenly than chance. */
      const double sample = read_sample(work->inputs, settings,
                                        (uint32_t)(y * GROUPS + x) * (y * GROUPS + x + 1) / 2 * TRIES + i);
      if (sample != settings->hole && gpuflow_is_finite_f32((float)sample)) found = (float)sample;
    }
    ((Memory *)work->tapes[0])->samples[y][x] = found;
  }
}

GPUFLOW_PHASE(find_extremes) {
  Memory *memory = (Memory *)work->tapes[0];
  GPUFLOW_EACH_COLUMN(x) {
    float least = INFINITY, most = -INFINITY;
    GPUFLOW_UNROLLED
    for (int i = 0; i < GROUP; i++) {
      least = gpuflow_min_f32(memory->samples[i][x], least);
      most = gpuflow_max_f32(memory->samples[i][x], most);
    }
    memory->least[x] = least, memory->most[x] = most;
  }
}

/* Whether this group's is the median of those that have samples. */
GPUFLOW_INLINE bool is_median(const float *values, int own) {
  int count = 0, below = 0;
  GPUFLOW_UNROLLED for (int i = 0; i < GROUPS; i++) {
    const int counts = gpuflow_is_finite_f32(values[i]);
    count += counts;
    below += counts & ((values[i] < values[own]) | ((values[i] == values[own]) & (i < own)));
  }
  return count ? gpuflow_is_finite_f32(values[own]) && below == count / 2 : own == 0;
}

/* A row for each end. */
GPUFLOW_PHASE(find_medians) {
  const Memory *memory = (const Memory *)work->tapes[0];
  const float *values = y ? memory->most : memory->least;
  for (int x = first; x < end; x++)
    if (is_median(values, x)) ((float *)work->outputs[0].data)[y] = values[x];
}

/* Makes the second figure 2 over the range. Where the two ends meet, as in a flat scene with one warm spot,
 * the range is that of all the samples; where those are all alike, whatever is above them is at the top. */
GPUFLOW_PHASE(finish_range) {
  const Memory *memory = (const Memory *)work->tapes[0];
  float *figures = (float *)work->outputs[0].data, low = figures[0], high = figures[1];
  for (int i = 0; figures[1] <= figures[0] && i < GROUPS; i++)
    low = gpuflow_min_f32(memory->least[i], low), high = gpuflow_max_f32(memory->most[i], high);
  figures[0] = low;
  figures[1] = high > low ? (float)(2 / ((double)high - low)) : 3e38F;
}
