/* From a buffer onto the first tape, on a flat grid. */

GPUFLOW_INLINE void read_as(const GpuflowWork *work, int y, int first, int end, GpuflowType type) {
  const GpuflowSignal signal = *(const GpuflowSignal *)work->settings;
  const int64_t start = (int64_t)y * GPUFLOW_FLAT_ROW;
  const GpuflowCursor input =
      gpuflow_cursor(work->inputs, gpuflow_type_size(type), signal.channels, signal.is_planar, start);
  end = gpuflow_flat_end(y, end, work->frames * signal.channels);
  if (signal.is_wide) {
    double *tape = (double *)work->tapes[0] + start;
    GPUFLOW_EACH_SPREAD_COLUMN(x) {
      const double sample = gpuflow_sample_read(gpuflow_cursor_find(&input, x), type);
      tape[x] = signal.squares ? sample * sample : sample;
    }
  } else {
    float *tape = (float *)work->tapes[0] + start;
    GPUFLOW_EACH_SPREAD_COLUMN(x) tape[x] = (float)gpuflow_sample_read(gpuflow_cursor_find(&input, x), type);
  }
}

#define READ_AS(type) \
  case type: read_as(work, y, first, end, type); break;

GPUFLOW_PHASE(signal_read) {
  switch ((GpuflowType)((const GpuflowSignal *)work->settings)->type) { GPUFLOW_EACH_TYPE(READ_AS) }
}
