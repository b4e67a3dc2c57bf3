/* x: the extreme so far, an integer sample. */
GPUFLOW_FORMULA(least) { return gpuflow_quick_min(x[1], x[0]); }
GPUFLOW_FORMULA(greatest) { return gpuflow_quick_max(x[1], x[0]); }

/* The same for floats, where NaN is the extreme of no numbers. */
GPUFLOW_FORMULA(least_number) { return gpuflow_min(x[1], x[0] != x[0] ? x[1] : x[0]); }
GPUFLOW_FORMULA(greatest_number) { return gpuflow_max(x[1], x[0] != x[0] ? x[1] : x[0]); }
