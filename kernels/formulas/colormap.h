/* From -1 at the low end of the range to 1 at the high one. NaN gives -1. x: a sample, the low end, and 2
 * over the range. */
GPUFLOW_FORMULA(position) { return gpuflow_min(gpuflow_max((x[0] - x[1]) * x[2], 0), 2) - 1; }

/* A polynomial's four highest terms, and then four more. x: the position, and for the second the value of the
 * first. */
GPUFLOW_FORMULA(high_terms) { return fma(fma(fma(k[0], x[0], k[1]), x[0], k[2]), x[0], k[3]); }
GPUFLOW_FORMULA(low_terms) {
  return fma(fma(fma(fma(x[1], x[0], k[0]), x[0], k[1]), x[0], k[2]), x[0], k[3]);
}

GPUFLOW_FORMULA(grey_level) { return (x[0] + 1) * (real)127.5; }

/* x: a colour, and the sample that it is for. k: the value of a hole. */
GPUFLOW_FORMULA(black_if_hole) { return x[1] == k[0] || x[1] != x[1] ? 0 : x[0]; }
