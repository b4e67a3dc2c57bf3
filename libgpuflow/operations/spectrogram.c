#include "operations/spectrogram.h"

#include "base/numbers.h"
#include "engine/builder.h"
#include "operations/images.h"
#include "operations/signals.h"

#define GPUFLOW_ROUTINE "kernels/routines/scroll.h"
#include <gpuflow/define-phase.h>

GPUFLOW_DEFINE_PHASE(top_of_column)
GPUFLOW_DEFINE_PHASE(to_decibels)
GPUFLOW_DEFINE_PHASE(top_of_picture)
GPUFLOW_DEFINE_SPREAD_PHASE(draw)

enum { MOST_PICTURES = 30 /* in a second */ };

void gpuflow_build_spectrogram(GpuflowBuilder *builder, guint width, double range, guint64 every) {
  if (gpuflow_builder_stage(builder) == 2) {
    gpuflow_build_inferno(builder);
    return;
  }
  const guint height = gpuflow_builder_layout(builder)->channels;
  const Settings settings = {gpuflow_describe_signal(builder), (int)width,
                             (int)MAX(gpuflow_divide_up(builder->step_input->rate, every * MOST_PICTURES), 1),
                             (float)range};
  GpuflowRoutine routine = gpuflow_signal_routine(builder, &settings, sizeof settings, width - 1);
  routine.result = gpuflow_layout_image(GPUFLOW_F32, width, height, 1, FALSE);
  routine.pace = (GpuflowPace){1, settings.every};
  routine.tapes[1] = (GpuflowTape){sizeof(float), width - 1};
  routine.tapes[2] = (GpuflowTape){sizeof(float), 0, routine.pace};
  gpuflow_builder_routine(builder, &routine);
  gpuflow_build_signal_read(builder);
  gpuflow_builder_phase(builder, &top_of_column_phase, (GpuflowGrid){1, .times = 1});
  gpuflow_builder_phase(builder, &to_decibels_phase, (GpuflowGrid){height, .times = 1});
  gpuflow_builder_phase(builder, &top_of_picture_phase, (GpuflowGrid){1, .times = 1, .pace = routine.pace});
  gpuflow_builder_phase(builder, &draw_phase, (GpuflowGrid){width, .times = height, .pace = routine.pace});
  gpuflow_builder_then(builder, GPUFLOW_THEN_RESULT);
}
