/* x: a sample, its mark, the tint's colour, the box's. k: the mark of a box. */
GPUFLOW_FORMULA(paint) { return x[1] == 0 ? x[0] : x[1] == k[0] ? x[3] : (x[0] + x[2]) / 2; }
