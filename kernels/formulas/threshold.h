/* x: red, green, blue. BT.601's weights, arranged so that a grey keeps its value exactly. */
GPUFLOW_FORMULA(luma) { return x[1] + ((real)0.299 * (x[0] - x[1]) + (real)0.114 * (x[2] - x[1])); }

/* k: low, high, the mask's value for true. */
GPUFLOW_FORMULA(between) { return x[0] >= k[0] && x[0] <= k[1] ? k[2] : 0; }
