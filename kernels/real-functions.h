/* Included by real.h once for each precision. These are gpuflow's own, because the standard ones treat NaN
 * and -0 differently from one processor to the next. */

/* Both give `b` when either is NaN. */
GPUFLOW_INLINE real gpuflow_min(real a, real b) { return a < b ? a : b; }
GPUFLOW_INLINE real gpuflow_max(real a, real b) { return a > b ? a : b; }

/* The same in one instruction on a GPU, for when neither is NaN and the sign of a zero does not matter. */
GPUFLOW_INLINE real gpuflow_quick_min(real a, real b) {
  return GPUFLOW_ON_GPU ? fmin(a, b) : gpuflow_min(a, b);
}
GPUFLOW_INLINE real gpuflow_quick_max(real a, real b) {
  return GPUFLOW_ON_GPU ? fmax(a, b) : gpuflow_max(a, b);
}

GPUFLOW_INLINE bool gpuflow_is_finite(real x) { return fabs(x) < (real)INFINITY; }

/* Moves an exponential mean toward x, and returns where it was. A NaN or an infinity does not enter the mean,
 * which it would never leave. */
GPUFLOW_INLINE real gpuflow_fade(real *state, real age, real x, real rate) {
  const real old = *state, mean = ((age > 0) & gpuflow_is_finite(old)) ? old : x;
  const real moved = mean + rate * (x - mean);
  *state = gpuflow_is_finite(moved) ? moved : mean;
  return mean;
}

/* The nearest whole number from low to high, ties to even. NaN gives 0. */
GPUFLOW_INLINE real gpuflow_round(real x, real low, real high) {
  const real no_fraction = sizeof(real) == 4 ? (real)12582912.0 : (real)6755399441055744.0;
  if (low < 0) x = x == x ? x : 0;
  return (gpuflow_min(gpuflow_max(x, low), high) + no_fraction) - no_fraction;
}

/* The nearest whole number, brought into [low, low + span) by a multiple of span, a power of two. */
GPUFLOW_INLINE real gpuflow_wrap(real x, real low, real span) {
  real whole = rint(x);
  real rest = whole - floor(whole / span) * span;
  return rest < low + span ? rest : rest - span;
}
