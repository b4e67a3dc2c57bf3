/* Reads a frame of any layout into cells of luma and chroma. */
#ifndef GPUFLOW_KERNELS_ROUTINES_BACKGROUND_CELLS_H
#define GPUFLOW_KERNELS_ROUTINES_BACKGROUND_CELLS_H

#include "kernels/routines/background-state.h"

/* Samples are held to this, so that no sum of them overflows. */
#define LARGEST_SAMPLE 1e30F

/* The samples of one component that lie in a row of cells. */
typedef struct {
  const uint8_t *data;
  int64_t pitch;
  int step, x_shift, cell_width;
  int across, down; /* in each cell */
} Strip;

GPUFLOW_INLINE Strip strip_of(const GpuflowWork *work, int component, int y) {
  const Settings *s = settings_of(work);
  const Component *c = &s->components[component];
  const GpuflowPort *port = &work->inputs[c->plane];
  const Strip strip = {port->data + (y * s->cell_height >> c->y_shift) * port->pitch + c->offset,
                       port->pitch,
                       c->step,
                       c->x_shift,
                       s->cell_width,
                       (s->cell_width + c->x_shift) >> c->x_shift,
                       (s->cell_height + c->y_shift) >> c->y_shift};
  return strip;
}

GPUFLOW_INLINE const uint8_t *cell_start(const Strip *strip, int x) {
  return strip->data + (int64_t)(x * strip->cell_width >> strip->x_shift) * strip->step;
}

/* For cells that lie side by side. With constants for `across` and `step`, it is vectorised. */
GPUFLOW_INLINE void add_bytes(const Strip *strip, float *means, int first, int end, int across, int step) {
  const float share = 1 / (float)(strip->across * strip->down);
  GPUFLOW_EACH_COLUMN(x) means[x] = 0;
  for (int j = 0; j < strip->down; j++) {
    const uint8_t *row = strip->data + j * strip->pitch;
    GPUFLOW_EACH_COLUMN(x) {
      int sum = 0;
      for (int i = 0; i < across; i++) sum += row[((int64_t)x * across + i) * step];
      means[x] += (float)sum;
    }
  }
  GPUFLOW_EACH_COLUMN(x) means[x] *= share;
}

GPUFLOW_INLINE void average_bytes(const Strip *strip, float *means, int first, int end) {
#ifndef __CUDACC__
#define ADD_BYTES_IF(n, size)                          \
  if (strip->across == (n) && strip->step == (size)) { \
    add_bytes(strip, means, first, end, n, size);      \
    return;                                            \
  }
  if (strip->cell_width == 1 && strip->x_shift == 1 && strip->down == 1) { /* two cells share each sample */
    for (int64_t i = 0; i < end / 2; i++) means[2 * i] = means[2 * i + 1] = strip->data[i * strip->step];
    first = end / 2 * 2;
  } else if (strip->across << strip->x_shift == strip->cell_width) {
    ADD_BYTES_IF(1, 1)
    ADD_BYTES_IF(2, 1)
    ADD_BYTES_IF(3, 1)
    ADD_BYTES_IF(4, 1)
    ADD_BYTES_IF(8, 1)
    ADD_BYTES_IF(1, 2)
    ADD_BYTES_IF(2, 2) ADD_BYTES_IF(4, 2) ADD_BYTES_IF(1, 4) ADD_BYTES_IF(2, 4) ADD_BYTES_IF(4, 4)
  }
#endif
  const float share = 1 / (float)(strip->across * strip->down);
  for (int x = first; x < end; x++) {
    const uint8_t *start = cell_start(strip, x);
    int sum = 0;
    for (int j = 0; j < strip->down; j++)
      for (int i = 0; i < strip->across; i++) sum += start[j * strip->pitch + i * strip->step];
    means[x] = (float)sum * share;
  }
}

GPUFLOW_INLINE uint64_t load_bits(const uint8_t *at, GpuflowType type) {
  const uint32_t size = gpuflow_type_size(type);
  uint64_t bits = at[0];
  if (size > 1) bits |= (uint64_t)at[1] << 8;
  if (size > 2) bits |= (uint64_t)at[2] << 16;
  if (size > 3) bits |= (uint64_t)at[3] << 24;
  if (size > 4)
    bits |= (uint64_t)at[4] << 32 | (uint64_t)at[5] << 40 | (uint64_t)at[6] << 48 | (uint64_t)at[7] << 56;
  return bits;
}

/* Gives whether the sample counts. */
GPUFLOW_INLINE bool load_sample(const uint8_t *at, GpuflowType type, double invalid, double origin,
                                float *value) {
  if (gpuflow_type_is_wide(type)) {
    const double sample = gpuflow_decode_f64(load_bits(at, type), type);
    *value = within((float)(sample - origin), -LARGEST_SAMPLE, LARGEST_SAMPLE);
    return gpuflow_is_finite_f64(sample) && sample != invalid;
  }
  const float sample = gpuflow_decode_f32((uint32_t)load_bits(at, type), type);
  *value = type == GPUFLOW_F32 ? within(sample, -LARGEST_SAMPLE, LARGEST_SAMPLE) : sample;
  return (type != GPUFLOW_F32 || gpuflow_is_finite_f32(sample)) && sample != (float)invalid;
}

/* Clears `valid` for a cell in which no sample counts. */
GPUFLOW_INLINE void average_samples(const Strip *strip, GpuflowType type, double invalid, double origin,
                                    float *means, float *valid, int first, int end) {
  for (int x = first; x < end; x++) {
    const uint8_t *start = cell_start(strip, x);
    float sum = 0;
    int count = 0;
    for (int j = 0; j < strip->down; j++) {
      float line = 0;
      for (int i = 0; i < strip->across; i++) {
        float value;
        const bool counts =
            load_sample(start + j * strip->pitch + i * strip->step, type, invalid, origin, &value);
        line += counts ? value : 0;
        count += counts;
      }
      sum += line;
    }
    means[x] = count ? sum / (float)count : 0;
    if (!count) valid[x] = 0;
  }
}

/* Turns the components' means into luma from black and chroma from grey. */
GPUFLOW_INLINE void finish_cells(const GpuflowWork *work, int y, int first, int end) {
  const Settings *s = settings_of(work);
  float *luma = row_of(work, FRAME_Y, y), *u = row_of(work, FRAME_U, y), *v = row_of(work, FRAME_V, y);
  const float black = s->black, grey = s->grey;
  if (s->n_components == 1) {
    GPUFLOW_EACH_COLUMN(x) luma[x] -= black, u[x] = 0, v[x] = 0;
  } else if (s->n_components == 2) {
    GPUFLOW_EACH_COLUMN(x) v[x] = 0;
  } else if (s->is_rgb) {
    GPUFLOW_EACH_COLUMN(x) { /* BT.601 */
      const float red = luma[x], blue = v[x], mixed = u[x] + 0.299F * (red - u[x]) + 0.114F * (blue - u[x]);
      luma[x] = mixed, u[x] = 0.564F * (blue - mixed), v[x] = 0.713F * (red - mixed);
    }
  } else {
    GPUFLOW_EACH_COLUMN(x) luma[x] -= black, u[x] -= grey, v[x] -= grey;
  }
  for (int plane = FRAME_Y; plane <= VALID; plane++) fill_margins(work, row_of(work, plane, y), first, end);
  if (y == 0 && first == 0)
    for (int i = 0; i < COUNTS; i++) scene_of(work)->counts[i] = 0;
}

/* For unsigned bytes that all count. */
GPUFLOW_PHASE(background_read_bytes) {
  float *valid = row_of(work, VALID, y);
  GPUFLOW_EACH_COLUMN(x) valid[x] = 1;
  for (int i = 0; i < settings_of(work)->n_components; i++) {
    const Strip strip = strip_of(work, i, y);
    average_bytes(&strip, row_of(work, FRAME_Y + i, y), first, end);
  }
  finish_cells(work, y, first, end);
}

GPUFLOW_PHASE(background_read) {
  const Settings *s = settings_of(work);
  const double origin = gpuflow_type_is_wide((GpuflowType)s->type) ? scene_of(work)->origin : 0;
  float *valid = row_of(work, VALID, y);
  GPUFLOW_EACH_COLUMN(x) valid[x] = 1;
  for (int i = 0; i < s->n_components; i++) {
    const Strip strip = strip_of(work, i, y);
    const double invalid = i == 0 || s->grey == 0 ? s->invalid : (double)INFINITY; /* chroma has no holes */
    float *means = row_of(work, FRAME_Y + i, y);
#define AVERAGE_IF(name) \
  if (s->type == (name)) average_samples(&strip, name, invalid, origin, means, valid, first, end);
    GPUFLOW_EACH_TYPE(AVERAGE_IF)
  }
  finish_cells(work, y, first, end);
}

/* One place, for wide types. The origin is the sample nearest to zero on the first frame's diagonal, which a
 * stray value can't spoil. */
GPUFLOW_PHASE(background_find_origin) {
  const Settings *s = settings_of(work);
  if (work->age > 0) return;
  const int tries = 64;
  double origin = (double)INFINITY;
  for (int i = 0; i < tries; i++) {
    const Strip strip = strip_of(work, 0, (int)((int64_t)i * s->rows / tries));
    const GpuflowType type = (GpuflowType)s->type;
    const double sample =
        gpuflow_decode_f64(load_bits(cell_start(&strip, i * s->columns / tries), type), type);
    if (sample != s->invalid && fabs(sample) < fabs(origin)) origin = sample;
  }
  scene_of(work)->origin = gpuflow_is_finite_f64(origin) && !s->is_lit ? origin : 0;
}

#endif
