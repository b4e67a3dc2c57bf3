/* x: a sample, its dark level, its gain. */
GPUFLOW_FORMULA(correct) { return (x[0] - x[1]) * x[2]; }

GPUFLOW_FORMULA(less_dark) { return x[0] - x[1]; }

/* x: a count so far, and a sample, which counts unless it is NaN. */
GPUFLOW_FORMULA(count_number) { return x[0] + (x[1] == x[1] ? 1 : 0); }

/* Adds the share that one of some sorted numbers has in their median. x: the sum so far, that number, their
 * count. k: its rank, from 0. */
GPUFLOW_FORMULA(median_share) {
  const real away = fabs(2 * k[0] + 1 - x[2]);
  return x[2] == 0 || away > 1 ? x[0] : away == 0 ? x[1] : x[0] + x[1] / 2;
}

/* x: a sample, and what stands in for it if it is NaN. */
GPUFLOW_FORMULA(or_else) { return x[0] == x[0] ? x[0] : x[1]; }
