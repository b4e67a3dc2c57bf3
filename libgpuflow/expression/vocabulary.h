/* The words of an expression. */
#pragma once

#include <gpuflow/formula.h>

typedef enum {
  GPUFLOW_X,
  GPUFLOW_Y,
  GPUFLOW_A,
  GPUFLOW_B,
  GPUFLOW_C,
  GPUFLOW_D,
  GPUFLOW_ROW_NUMBER,
  GPUFLOW_COLUMN_NUMBER,
  GPUFLOW_CHANNEL_NUMBER,
  GPUFLOW_N_VARIABLES,
} GpuflowVariable;

typedef struct {
  const char *text;
  const GpuflowFormula *formula;
  guint precedence;               /* of a binary operator: the higher, the tighter */
  const GpuflowFormula *mirrored; /* gives the same with the inputs swapped; may be NULL */
} GpuflowWord;

extern const char *const gpuflow_variables[GPUFLOW_N_VARIABLES];

/* Each ends with an entry that has no text. An operator comes before any that it starts with. */
extern const GpuflowWord gpuflow_unary_operators[], gpuflow_binary_operators[], gpuflow_functions[];

extern const GpuflowWord gpuflow_choice, gpuflow_identity;
