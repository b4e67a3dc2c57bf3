/* Expressions are parsed into terms, and never reach a compiler as text. */
#pragma once

#include "expression/vocabulary.h"

enum { GPUFLOW_MAX_EXPRESSION_BYTES = 64 << 10, GPUFLOW_MAX_EXPRESSION_DEPTH = 256 };

/* A number, a variable, or a word that takes the last few values and leaves one. */
typedef struct {
  const GpuflowWord *word;
  gint variable; /* or -1 */
  double number;
} GpuflowTerm;

/* The terms in the order of their evaluation. The caller owns the array. An error names the column. */
GArray *gpuflow_expression_parse(const char *text, gboolean has_operand, GError **error);
