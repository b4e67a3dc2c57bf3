#include "expression/vocabulary.h"

#define GPUFLOW_ARITHMETIC "kernels/formulas/expr.h"
#include <gpuflow/define-formula.h>

#define UNARY(name) GPUFLOW_DEFINE_FORMULA(name, 1, 0, GPUFLOW_STATELESS)
#define BINARY(name) GPUFLOW_DEFINE_FORMULA(name, 2, 0, GPUFLOW_STATELESS)
#define TERNARY(name) GPUFLOW_DEFINE_FORMULA(name, 3, 0, GPUFLOW_STATELESS)

// clang-format off
UNARY(same) UNARY(negated) UNARY(untrue) UNARY(bits_flipped) UNARY(sign_of) UNARY(is_nan) UNARY(abs_of) UNARY(floor_of)
UNARY(ceil_of) UNARY(trunc_of) UNARY(round_of) UNARY(sqrt_of) UNARY(exp_of) UNARY(log_of) UNARY(log2_of) UNARY(log10_of)
UNARY(sin_of) UNARY(cos_of) UNARY(tan_of) UNARY(asin_of) UNARY(acos_of) UNARY(atan_of) UNARY(tanh_of)
BINARY(sum) BINARY(difference) BINARY(product) BINARY(quotient) BINARY(modulo) BINARY(less) BINARY(at_most)
BINARY(greater) BINARY(at_least) BINARY(equal) BINARY(unequal) BINARY(both) BINARY(any) BINARY(bits_in_both)
BINARY(bits_in_any) BINARY(bits_in_one) BINARY(shifted_up) BINARY(shifted_down) BINARY(least) BINARY(greatest)
BINARY(atan2_of) BINARY(hypot_of) BINARY(pow_of)
TERNARY(chosen) TERNARY(clamped)

const char *const gpuflow_variables[] = {"x", "y", "a", "b", "c", "d", "row", "column", "channel"};
// clang-format on

const GpuflowWord gpuflow_choice = {"?", &chosen_formula}, gpuflow_identity = {"+", &same_formula};

const GpuflowWord gpuflow_unary_operators[] = {
    {"-", &negated_formula}, {"+", &same_formula}, {"!", &untrue_formula}, {"~", &bits_flipped_formula}, {0},
};

const GpuflowWord gpuflow_binary_operators[] = {
    {"||", &any_formula, 1},
    {"&&", &both_formula, 2},
    {"|", &bits_in_any_formula, 3},
    {"^", &bits_in_one_formula, 4},
    {"&", &bits_in_both_formula, 5},
    {"==", &equal_formula, 6, &equal_formula},
    {"!=", &unequal_formula, 6, &unequal_formula},
    {"<<", &shifted_up_formula, 8},
    {">>", &shifted_down_formula, 8},
    {"<=", &at_most_formula, 7, &at_least_formula},
    {">=", &at_least_formula, 7, &at_most_formula},
    {"<", &less_formula, 7, &greater_formula},
    {">", &greater_formula, 7, &less_formula},
    {"+", &sum_formula, 9, &sum_formula},
    {"-", &difference_formula, 9},
    {"*", &product_formula, 10, &product_formula},
    {"/", &quotient_formula, 10},
    {"%", &modulo_formula, 10},
    {0},
};

const GpuflowWord gpuflow_functions[] = {
    {"abs", &abs_of_formula},     {"fabs", &abs_of_formula},    {"min", &least_formula},
    {"fmin", &least_formula},     {"max", &greatest_formula},   {"fmax", &greatest_formula},
    {"clamp", &clamped_formula},  {"sign", &sign_of_formula},   {"isnan", &is_nan_formula},
    {"floor", &floor_of_formula}, {"ceil", &ceil_of_formula},   {"trunc", &trunc_of_formula},
    {"round", &round_of_formula}, {"fmod", &modulo_formula},    {"sqrt", &sqrt_of_formula},
    {"pow", &pow_of_formula},     {"exp", &exp_of_formula},     {"log", &log_of_formula},
    {"log2", &log2_of_formula},   {"log10", &log10_of_formula}, {"sin", &sin_of_formula},
    {"cos", &cos_of_formula},     {"tan", &tan_of_formula},     {"asin", &asin_of_formula},
    {"acos", &acos_of_formula},   {"atan", &atan_of_formula},   {"atan2", &atan2_of_formula},
    {"tanh", &tanh_of_formula},   {"hypot", &hypot_of_formula}, {0},
};
