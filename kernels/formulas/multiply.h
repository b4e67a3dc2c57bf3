/* x: sample, factor. */
GPUFLOW_FORMULA(multiply) { return x[0] * x[1]; }

/* k: the level that stays where it is, such as luma's black. */
GPUFLOW_FORMULA(multiply_about) { return (x[0] - k[0]) * x[1] + k[0]; }

/* k: that level, then the type's lowest value and its span. A whole factor multiplies in integers, since the
 * product's low bits would not fit a mantissa. */
GPUFLOW_FORMULA(multiply_wrapping) {
  const real factor = x[1], span = k[2];
  if (factor != rint(factor) || !gpuflow_is_finite(factor))
    return gpuflow_wrap((x[0] - k[0]) * factor + k[0], k[1], span);
  uint32_t product = (uint32_t)(int64_t)(x[0] - k[0]) * (uint32_t)(int64_t)gpuflow_wrap(factor, 0, span);
  return gpuflow_wrap((real)(product & (uint32_t)(span - 1)) + k[0], k[1], span);
}
