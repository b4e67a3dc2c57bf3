GPUFLOW_FORMULA(add2) { return x[0] + x[1]; }
GPUFLOW_FORMULA(add4) { return (x[0] + x[1]) + (x[2] + x[3]); }

/* Each of these gives eight times a colour that a place lacks, by Malvar, He and Cutler's filters (2004).
 * x: the place's own sample, then sums of neighbours. */

/* Green. x: the two beside it, the two above and below, and the four that are two away. */
GPUFLOW_FORMULA(malvar_green) { return fma((real)4, x[0], fma((real)2, x[1] + x[2], -x[3])); }

/* Blue at red, or red at blue. x: the four diagonal ones, and the four that are two away. */
GPUFLOW_FORMULA(malvar_opposite) { return fma((real)6, x[0], fma((real)-1.5, x[2], 2 * x[1])); }

/* What the two colours at green share. x: as above. */
GPUFLOW_FORMULA(malvar_at_green) { return fma((real)5, x[0], -x[1]) - x[2]; }

/* One of those two. x: that shared part, the two neighbours that have the colour, and the two that are two
 * away across them. */
GPUFLOW_FORMULA(malvar_along) { return fma((real)1.5, x[2], fma((real)4, x[1], x[0])); }

/* x: sums of neighbours. */
GPUFLOW_FORMULA(times2) { return 2 * x[0]; }
GPUFLOW_FORMULA(times4) { return 4 * x[0]; }
GPUFLOW_FORMULA(times8) { return 8 * x[0]; }

/* x: a value for where the parity is 0, one for where it is 1, and the parity. */
GPUFLOW_FORMULA(by_parity) { return x[2] == 0 ? x[0] : x[1]; }

/* The same, times k. */
GPUFLOW_FORMULA(scaled_by_parity) { return (x[2] == 0 ? x[0] : x[1]) * k[0]; }
