/* Makes NaN the greatest number, and the two zeros one. */
GPUFLOW_FORMULA(orderly) { return x[0] == x[0] ? x[0] + 0 : (real)INFINITY; }

GPUFLOW_FORMULA(lesser) { return gpuflow_quick_min(x[0], x[1]); }
GPUFLOW_FORMULA(greater) { return gpuflow_quick_max(x[0], x[1]); }

/* The rest are for whole numbers from 0 to 65,535. Their floats order as their bits do, and newer GPUs have
 * one instruction for the least or the greatest of three integers. */
GPUFLOW_FORMULA(least_of_three) {
#ifdef __CUDACC__
  return __int_as_float(min(min(__float_as_int(x[0]), __float_as_int(x[1])), __float_as_int(x[2])));
#else
  return gpuflow_min(gpuflow_min(x[0], x[1]), x[2]);
#endif
}

GPUFLOW_FORMULA(greatest_of_three) {
#ifdef __CUDACC__
  return __int_as_float(max(max(__float_as_int(x[0]), __float_as_int(x[1])), __float_as_int(x[2])));
#else
  return gpuflow_max(gpuflow_max(x[0], x[1]), x[2]);
#endif
}

/* A GPU adds twice as fast as it compares. */
GPUFLOW_FORMULA(middle_of_three) {
  return x[0] + x[1] + x[2] - GPUFLOW_TYPED(least_of_three)(x, k, state, age) -
         GPUFLOW_TYPED(greatest_of_three)(x, k, state, age);
}
