/* A spectrogram. Each frame of the input is a column of magnitudes, from the bottom up. The first tape has
 * the last columns, the second each one's greatest, and the third each picture's. */

typedef struct {
  GpuflowSignal signal;
  int width, every; /* columns from one picture to the next */
  float range;      /* in decibels */
} Settings;

/* The leftmost column of one of the pictures that the frames make. */
GPUFLOW_INLINE int64_t first_column(const GpuflowWork *work, const Settings *s, int picture) {
  const GpuflowPace pace = {1, s->every};
  return (gpuflow_pace_count(pace, work->position) + picture) * s->every - work->position - (s->width - 1);
}

GPUFLOW_INLINE float greatest_number(const float *values, int count) {
  float most = 0;
  for (int i = 0; i < count; i++)
    most = values[i] > most && gpuflow_is_finite_f32(values[i]) ? values[i] : most;
  return most;
}

GPUFLOW_PHASE(top_of_column) {
  const int height = (int)((const Settings *)work->settings)->signal.channels;
  ((float *)work->tapes[1])[y] = greatest_number((const float *)work->tapes[0] + (int64_t)y * height, height);
}

/* Columns become decibels once, and not for each picture that shows them. The 1,000 puts the tape's first
 * zeros below any level. */
GPUFLOW_PHASE(to_decibels) {
  float *column = (float *)work->tapes[0] + (int64_t)y * ((const Settings *)work->settings)->signal.channels;
  for (int x = first; x < end; x++) column[x] = column[x] > 0 ? 20 * log10f(column[x]) + 1000 : 0;
}

GPUFLOW_PHASE(top_of_picture) {
  const Settings *s = (const Settings *)work->settings;
  const float top = greatest_number((const float *)work->tapes[1] + first_column(work, s, y), s->width);
  ((float *)work->tapes[2])[y] = top > 0 ? 20 * log10f(top) + 1000 : INFINITY;
}

/* A row for each row of each picture. It gives from -1, at the bottom of the range, to 1. */
GPUFLOW_PHASE(draw) {
  const Settings *s = (const Settings *)work->settings;
  const int height = (int)s->signal.channels, picture = y / height;
  const float *levels =
      (const float *)work->tapes[0] + first_column(work, s, picture) * height + (height - 1 - y % height);
  const float top = ((const float *)work->tapes[2])[picture], gain = 2 / s->range;
  float *row = (float *)(work->outputs[0].data + y * work->outputs[0].pitch);
  GPUFLOW_EACH_SPREAD_COLUMN(x)
    row[x] = gpuflow_min_f32(gpuflow_max_f32((levels[(int64_t)x * height] - top) * gain + 1, -1), 1);
}
