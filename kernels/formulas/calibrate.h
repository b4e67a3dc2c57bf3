/* x: a sample, its dark level, its gain. */
GPUFLOW_FORMULA(correct) { return (x[0] - x[1]) * x[2]; }

GPUFLOW_FORMULA(less_dark) { return x[0] - x[1]; }
