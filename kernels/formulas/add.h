/* x: sample, offset. */
GPUFLOW_FORMULA(add) { return x[0] + x[1]; }

/* k: the type's lowest value and its span. */
GPUFLOW_FORMULA(add_wrapping) { return gpuflow_wrap(x[0] + x[1], k[0], k[1]); }

/* x: operand, offset. k: 1 to add the operand, -1 to subtract it. */
GPUFLOW_FORMULA(offset_with) { return k[0] * x[0] + x[1]; }
