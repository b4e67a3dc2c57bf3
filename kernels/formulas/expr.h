/* The operators and functions of an expression. Truth is 1 or 0, and anything but 0 is true. */

GPUFLOW_FORMULA(same) { return x[0]; }
GPUFLOW_FORMULA(negated) { return -x[0]; }
GPUFLOW_FORMULA(sum) { return x[0] + x[1]; }
GPUFLOW_FORMULA(difference) { return x[0] - x[1]; }
GPUFLOW_FORMULA(product) { return x[0] * x[1]; }
GPUFLOW_FORMULA(quotient) { return x[0] / x[1]; }
GPUFLOW_FORMULA(modulo) { return fmod(x[0], x[1]); }

GPUFLOW_FORMULA(less) { return x[0] < x[1]; }
GPUFLOW_FORMULA(at_most) { return x[0] <= x[1]; }
GPUFLOW_FORMULA(greater) { return x[0] > x[1]; }
GPUFLOW_FORMULA(at_least) { return x[0] >= x[1]; }
GPUFLOW_FORMULA(equal) { return x[0] == x[1]; }
GPUFLOW_FORMULA(unequal) { return x[0] != x[1]; }
GPUFLOW_FORMULA(untrue) { return x[0] == 0; }
GPUFLOW_FORMULA(both) { return (x[0] != 0) & (x[1] != 0); }
GPUFLOW_FORMULA(any) { return (x[0] != 0) | (x[1] != 0); }
GPUFLOW_FORMULA(chosen) { return x[0] != 0 ? x[1] : x[2]; }

/* Toward zero, as C converts; and 0 for what C would leave undefined. */
GPUFLOW_INLINE int64_t GPUFLOW_TYPED(whole)(real x) { return fabs(x) < (real)9e18 ? (int64_t)x : 0; }

GPUFLOW_FORMULA(bits_flipped) { return (real)~GPUFLOW_TYPED(whole)(x[0]); }
GPUFLOW_FORMULA(bits_in_both) { return (real)(GPUFLOW_TYPED(whole)(x[0]) & GPUFLOW_TYPED(whole)(x[1])); }
GPUFLOW_FORMULA(bits_in_any) { return (real)(GPUFLOW_TYPED(whole)(x[0]) | GPUFLOW_TYPED(whole)(x[1])); }
GPUFLOW_FORMULA(bits_in_one) { return (real)(GPUFLOW_TYPED(whole)(x[0]) ^ GPUFLOW_TYPED(whole)(x[1])); }
GPUFLOW_FORMULA(shifted_up) {
  return (real)(int64_t)((uint64_t)GPUFLOW_TYPED(whole)(x[0]) << (GPUFLOW_TYPED(whole)(x[1]) & 63));
}
GPUFLOW_FORMULA(shifted_down) {
  return (real)(GPUFLOW_TYPED(whole)(x[0]) >> (GPUFLOW_TYPED(whole)(x[1]) & 63));
}

/* Like fmin() and fmax(), these pass over a NaN. */
GPUFLOW_FORMULA(least) { return x[1] != x[1] ? x[0] : gpuflow_min(x[0], x[1]); }
GPUFLOW_FORMULA(greatest) { return x[1] != x[1] ? x[0] : gpuflow_max(x[0], x[1]); }
GPUFLOW_FORMULA(clamped) { return gpuflow_min(gpuflow_max(x[0], x[1]), x[2]); }
GPUFLOW_FORMULA(sign_of) { return (real)(x[0] > 0) - (real)(x[0] < 0); }
GPUFLOW_FORMULA(is_nan) { return x[0] != x[0]; }

GPUFLOW_FORMULA(abs_of) { return fabs(x[0]); }
GPUFLOW_FORMULA(floor_of) { return floor(x[0]); }
GPUFLOW_FORMULA(ceil_of) { return ceil(x[0]); }
GPUFLOW_FORMULA(trunc_of) { return trunc(x[0]); }
GPUFLOW_FORMULA(round_of) { return round(x[0]); }
GPUFLOW_FORMULA(sqrt_of) { return sqrt(x[0]); }
GPUFLOW_FORMULA(exp_of) { return exp(x[0]); }
GPUFLOW_FORMULA(log_of) { return log(x[0]); }
GPUFLOW_FORMULA(log2_of) { return log2(x[0]); }
GPUFLOW_FORMULA(log10_of) { return log10(x[0]); }
GPUFLOW_FORMULA(sin_of) { return sin(x[0]); }
GPUFLOW_FORMULA(cos_of) { return cos(x[0]); }
GPUFLOW_FORMULA(tan_of) { return tan(x[0]); }
GPUFLOW_FORMULA(asin_of) { return asin(x[0]); }
GPUFLOW_FORMULA(acos_of) { return acos(x[0]); }
GPUFLOW_FORMULA(atan_of) { return atan(x[0]); }
GPUFLOW_FORMULA(tanh_of) { return tanh(x[0]); }
GPUFLOW_FORMULA(atan2_of) { return atan2(x[0], x[1]); }
GPUFLOW_FORMULA(hypot_of) { return hypot(x[0], x[1]); }
GPUFLOW_FORMULA(pow_of) { return pow(x[0], x[1]); }
