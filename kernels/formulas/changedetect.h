/* NaN if either is. Equal infinities are no distance apart. */
GPUFLOW_INLINE real GPUFLOW_TYPED(distance)(real a, real b) { return a == b ? 0 : fabs(a - b); }

/* x: sample, the sample before it, whether it is the first. */
GPUFLOW_FORMULA(from_adjacent) { return x[2] != 0 ? 0 : GPUFLOW_TYPED(distance)(x[0], x[1]); }

GPUFLOW_FORMULA(from_previous) {
  const real previous = *state;
  *state = x[0];
  return age > 0 ? GPUFLOW_TYPED(distance)(x[0], previous) : 0;
}

/* k: rate. */
GPUFLOW_FORMULA(from_average) {
  const real mean = gpuflow_fade(state, age, x[0], k[0]);
  return age > 0 ? GPUFLOW_TYPED(distance)(x[0], mean) : 0;
}

GPUFLOW_INLINE bool GPUFLOW_TYPED(is_hole)(real x, real hole) {
  return (x == hole) | ((x != x) & (hole != hole));
}

/* The same three, for data with holes, whose value is k[1]. A hole teaches nothing, and its distance is below
 * 0. */
GPUFLOW_FORMULA(from_valid_adjacent) {
  const real distance = GPUFLOW_TYPED(from_adjacent)(x, k, state, age);
  const bool is_hole = GPUFLOW_TYPED(is_hole)(x[0], k[1]), was_hole = GPUFLOW_TYPED(is_hole)(x[1], k[1]);
  return (is_hole | was_hole) ? -1 : distance;
}

GPUFLOW_FORMULA(from_valid_previous) {
  const real old = *state, previous = age > 0 ? old : x[0],
             distance = GPUFLOW_TYPED(distance)(x[0], previous);
  const bool is_hole = GPUFLOW_TYPED(is_hole)(x[0], k[1]), was_hole = GPUFLOW_TYPED(is_hole)(previous, k[1]);
  *state = is_hole ? previous : x[0];
  return ((age == 0) | is_hole | was_hole) ? -1 : distance;
}

GPUFLOW_FORMULA(from_valid_average) {
  /* An infinite mean is one that has yet to start. */
  const real old = *state, mean = age > 0 ? old : (real)INFINITY;
  real moved = mean;
  const real before = gpuflow_fade(&moved, 1, x[0], k[0]), distance = GPUFLOW_TYPED(distance)(x[0], before);
  const bool is_hole = GPUFLOW_TYPED(is_hole)(x[0], k[1]);
  *state = is_hole ? mean : moved;
  return is_hole ? -1 : age > 0 ? distance : 0;
}

/* x: a sample, a mask. k: the value of a hole. */
GPUFLOW_FORMULA(unless_hole) { return GPUFLOW_TYPED(is_hole)(x[0], k[0]) ? 0 : x[1]; }

/* Gives 1 for a distance that stands out from this place's usual one (the state), else 0.
 * k: the least distance that counts; the level for the second buffer, when nothing is measured yet; and how
 * much noise rounding to integers can hide from one measurement. */
GPUFLOW_FORMULA(above_noise) {
  /* Six mean deviations are 4.8 sigma of Gaussian noise. An estimate from few buffers gets a wider margin. */
  const real sample = x[0], old = *state, first_level = k[1];
  const real measured = gpuflow_max(age - 1, 1);
  const real margin = 6 + 192 / (measured * measured);
  const real noise = age > 1 ? old : 0;
  /* Each choice is between values worked out before it, so that a GPU divides once for a tile, and never
   * branches. */
  const real later_level = gpuflow_max(margin * (noise + k[2] / measured), k[0]);
  const real level = age > 1 ? later_level : first_level;
  const bool changed = !(sample <= level);
  /* What passes by must not raise the estimate much, so after the first few buffers each lesson is capped.
   * The cap is never zero, so a lasting rise in noise gets through in the end. */
  const real first_cap = level > 0 ? level : sample, later_cap = gpuflow_max(3 * noise, sample / 64);
  const real lesson = gpuflow_min(age <= 8 ? first_cap : later_cap, sample);
  const real learnt = noise + (lesson - noise) * (1 / gpuflow_min(measured + (age > 1), 256));
  *state = ((sample >= 0) & gpuflow_is_finite(learnt)) ? learnt : noise;
  return changed ? 1 : 0;
}

/* k: threshold, the mask's value for true. NaN exceeds everything. */
GPUFLOW_FORMULA(exceeds) { return x[0] <= k[0] ? 0 : k[1]; }
