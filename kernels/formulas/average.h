/* k: rate. */
GPUFLOW_FORMULA(fading_mean) {
  gpuflow_fade(state, age, x[0], k[0]);
  return gpuflow_is_finite(x[0]) ? *state : x[0];
}

/* The rest make the mean of the last k[0] frames. x: the sample that enters the window, and the one that
 * leaves it. */

/* For integers, whose sum is exact. */
GPUFLOW_FORMULA(exact_mean) {
  *state = (age > 0 ? *state : 0) - x[1] + x[0];
  return *state / gpuflow_min(age + 1, k[0]);
}

GPUFLOW_INLINE real GPUFLOW_TYPED(or_zero)(real x) { return gpuflow_is_finite(x) ? x : 0; }

GPUFLOW_INLINE real GPUFLOW_TYPED(turn)(real age, real frames) { return age - floor(age / frames) * frames; }

GPUFLOW_FORMULA(count_spoilers) {
  *state = (age > 0 ? *state : 0) + (gpuflow_is_finite(x[0]) ? 0 : 1) - (gpuflow_is_finite(x[1]) ? 0 : 1);
  return *state;
}

/* A sum that starts again every k[0] frames. */
GPUFLOW_FORMULA(fresh_sum) {
  *state = (GPUFLOW_TYPED(turn)(age, k[0]) > 0 ? *state : 0) + GPUFLOW_TYPED(or_zero)(x[0]);
  return *state;
}

/* x goes on with those two. Whenever the fresh sum covers the window it takes over, so no rounding error
 * stays. */
GPUFLOW_FORMULA(float_mean) {
  const real running = (age > 0 ? *state : 0) - GPUFLOW_TYPED(or_zero)(x[1]) + GPUFLOW_TYPED(or_zero)(x[0]);
  *state = GPUFLOW_TYPED(turn)(age, k[0]) == k[0] - 1 ? x[3] : running;
  return *state / gpuflow_min(age + 1, k[0]) * (x[2] > 0 ? (real)INFINITY * 0 : 1);
}
