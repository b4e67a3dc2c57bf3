/* k: the height of a level. */
GPUFLOW_FORMULA(posterize) { return floor(x[0] / k[0]) * k[0]; }
