/* The numbers a, b, c and d, which users' own arithmetic can read. */
#pragma once

#include <float.h>
#include <gpuflow/operation.h>

#define GPUFLOW_LETTER(name) \
  {name, "A number to read; changing it compiles nothing", GPUFLOW_PARAMETER_NUMBER, -DBL_MAX, DBL_MAX, 0}

#define GPUFLOW_LETTERS GPUFLOW_LETTER("a"), GPUFLOW_LETTER("b"), GPUFLOW_LETTER("c"), GPUFLOW_LETTER("d")
