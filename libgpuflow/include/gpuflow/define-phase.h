/* Turns a file of phases, as kernels/routine.h describes them, into GpuflowPhases. Once in a C file:
 *
 *   #define GPUFLOW_ROUTINE "my-phases.h"
 *   #include <gpuflow/define-phase.h>
 *   GPUFLOW_DEFINE_PHASE(count)
 *
 * The file's folder must be on the include path, where the assembler looks for its text. */
#pragma once

#include <gpuflow/formula.h>
#include <gpuflow/toolchain.h>

#include "kernels/real.h"
#include "kernels/signal.h"

#include GPUFLOW_ROUTINE

GPUFLOW_EMBED(gpuflow_routine_source, GPUFLOW_ROUTINE);

#define GPUFLOW_DEFINE_ANY_PHASE(name, is_spread)                                          \
  GPUFLOW_VECTORISED static void name##_row(const GpuflowWork *work, int y, int columns) { \
    name(work, y, 0, columns);                                                             \
  }                                                                                        \
  static const GpuflowPhase name##_phase = {#name, gpuflow_routine_source, name##_row, is_spread};

/* Each defines `name_phase` from GPUFLOW_PHASE(name). */
#define GPUFLOW_DEFINE_PHASE(name) GPUFLOW_DEFINE_ANY_PHASE(name, FALSE)
#define GPUFLOW_DEFINE_SPREAD_PHASE(name) GPUFLOW_DEFINE_ANY_PHASE(name, TRUE)
