/* Which of a pass's values the CPU keeps as bytes or shorts. */
#pragma once

#include "cpu/box.h"
#include "engine/plan.h"

static inline gboolean gpuflow_lane_is_whole(GpuflowLane lane) { return lane >= GPUFLOW_BYTES; }

static inline GpuflowType gpuflow_lane_type(GpuflowLane lane) {
  static const guint8 types[] = {GPUFLOW_F32, GPUFLOW_F64, GPUFLOW_U8, GPUFLOW_U16};
  return types[lane];
}

/* Whether it is a window that cpu/box.h does. That takes bytes, and gives floats that are rounded already. */
static inline gboolean gpuflow_instruction_is_box(const GpuflowInstruction *instruction) {
  return instruction->opcode == GPUFLOW_WINDOW && instruction->formula->is_rounded_mean &&
         instruction->sample_type == GPUFLOW_U8 && instruction->radius <= GPUFLOW_MAX_BOX_RADIUS;
}

/* A copy of the pass's instructions, each with its `lane`, and with casts between those. The caller owns it.
 */
GArray *gpuflow_choose_lanes(const GpuflowPass *pass);
