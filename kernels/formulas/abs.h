GPUFLOW_FORMULA(magnitude) { return fabs(x[0]); }
