/* x: the extreme so far, a sample. */
GPUFLOW_FORMULA(least) { return gpuflow_min(x[1], x[0]); }
GPUFLOW_FORMULA(greatest) { return gpuflow_max(x[1], x[0]); }

/* The same for floats, where NaN is the extreme of no numbers. */
GPUFLOW_FORMULA(least_number) { return x[0] != x[0] ? x[1] : gpuflow_min(x[1], x[0]); }
GPUFLOW_FORMULA(greatest_number) { return x[0] != x[0] ? x[1] : gpuflow_max(x[1], x[0]); }
