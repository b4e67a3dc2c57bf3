/* x: the sum so far, a sample, its weight. */
GPUFLOW_FORMULA(weigh) { return x[0] + x[1] * x[2]; }
