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

/* For floats, whose sum must never have a sample taken out of it: that would leave its rounding error behind,
 * or its NaN. The second of x is what the window holds of the last round, and the state is the sum of this
 * one. */
GPUFLOW_FORMULA(float_mean) {
  *state = (age > floor(age / k[0]) * k[0] ? *state : 0) + x[0];
  return (*state + x[1]) / gpuflow_min(age + 1, k[0]);
}
