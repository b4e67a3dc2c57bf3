/* A weighted sum of one, two or three values. k: an offset, then the weights. */
GPUFLOW_FORMULA(affine1) { return x[0] * k[1] + k[0]; }
GPUFLOW_FORMULA(affine2) { return x[0] * k[1] + x[1] * k[2] + k[0]; }
GPUFLOW_FORMULA(affine3) { return x[0] * k[1] + x[1] * k[2] + x[2] * k[3] + k[0]; }
