/* Finds what stands in for each bad pixel: the median of its good neighbours, once they are corrected. */

typedef struct {
  uint32_t x, y;
  float dark, gain; /* a gain of NaN marks a neighbour that is bad too */
} Neighbour;

/* The table has one for each bad sample. */
typedef struct {
  uint32_t plane, offset, step;
  Neighbour neighbours[8];
} Gap;

typedef struct {
  uint32_t type;
} Settings;

GPUFLOW_PHASE(mend) {
  const Settings *settings = (const Settings *)work->settings;
  const Gap *gap = (const Gap *)work->table + y;
  const GpuflowPort *port = &work->inputs[gap->plane];
  float values[8], median = 0;
  int count = 0;
  GPUFLOW_UNROLLED for (int i = 0; i < 8; i++) {
    const Neighbour *near = &gap->neighbours[i];
    const double sample =
        gpuflow_sample_read(port->data + near->y * port->pitch + (uint64_t)near->x * gap->step + gap->offset,
                            (GpuflowType)settings->type);
    values[i] = (float)((sample - near->dark) * near->gain);
    count += values[i] == values[i];
  }
  GPUFLOW_UNROLLED for (int i = 0; i < 8; i++) {
    int rank = 0;
    GPUFLOW_UNROLLED for (int j = 0; j < 8; j++) rank +=
        j < i ? values[j] <= values[i] : values[j] < values[i];
    const int away = 2 * rank + 1 - count;
    if (values[i] == values[i] && away >= -1 && away <= 1) median += away ? values[i] / 2 : values[i];
  }
  ((float *)work->outputs[0].data)[y] = median;
}
