/* Makes NaN the greatest number, and the two zeros one. */
GPUFLOW_FORMULA(orderly) { return x[0] == x[0] ? x[0] + 0 : (real)INFINITY; }

GPUFLOW_FORMULA(lesser) { return gpuflow_quick_min(x[0], x[1]); }
GPUFLOW_FORMULA(greater) { return gpuflow_quick_max(x[0], x[1]); }
