/* Which of a pass's values the CPU keeps as bytes or shorts. */
#pragma once

#include "engine/plan.h"

static inline gboolean gpuflow_lane_is_whole(GpuflowLane lane) { return lane >= GPUFLOW_BYTES; }

static inline GpuflowType gpuflow_lane_type(GpuflowLane lane) {
  static const guint8 types[] = {GPUFLOW_F32, GPUFLOW_F64, GPUFLOW_U8, GPUFLOW_U16};
  return types[lane];
}

/* A copy of the pass's instructions, each with its `lane`, and with casts between those. The caller owns it.
 */
GArray *gpuflow_choose_lanes(const GpuflowPass *pass);
