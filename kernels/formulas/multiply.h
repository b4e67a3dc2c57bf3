/* x: sample, factor. */
GPUFLOW_FORMULA(multiply) { return x[0] * x[1]; }

/* k: the level that stays where it is, such as luma's black. */
GPUFLOW_FORMULA(multiply_about) { return (x[0] - k[0]) * x[1] + k[0]; }

/* k: that level, then the type's lowest value and its span. A whole factor multiplies in integers, since the
 * product's low bits would not fit a mantissa. */
GPUFLOW_FORMULA(multiply_wrapping) {
  const real factor = x[1], span = k[2], sample = x[0] - k[0];
  const bool is_finite = gpuflow_is_finite(factor), is_whole = is_finite & (factor == rint(factor));
  const real times = gpuflow_wrap(is_whole ? factor : 0, 0, span);
  /* What is computed in float fits an int, whose conversions vectorise. */
  const uint32_t product = sizeof(real) == 4 ? (uint32_t)(int)sample * (uint32_t)(int)times
                                             : (uint32_t)(int64_t)sample * (uint32_t)(int64_t)times;
  const real low_bits = (real)(product & (uint32_t)(span - 1)), scaled = sample * factor;
  return gpuflow_wrap((is_whole ? low_bits : scaled) + k[0], k[1], span);
}
