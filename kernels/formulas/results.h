GPUFLOW_FORMULA(same) { return x[0]; }

/* The union of two masks. */
GPUFLOW_FORMULA(either) { return gpuflow_quick_max(x[0], x[1]); }
