/* x: sample, offset. */
GPUFLOW_FORMULA(add) { return x[0] + x[1]; }

/* k: the type's lowest value and its span. */
GPUFLOW_FORMULA(add_wrapping) { return gpuflow_wrap(x[0] + x[1], k[0], k[1]); }
