/* The union of two masks. */
GPUFLOW_FORMULA(either) { return gpuflow_max(x[0], x[1]); }
