#include "operations/energy.h"

#define GPUFLOW_ROUTINE "kernels/routines/energy.h"
#include <gpuflow/define-phase.h>

GPUFLOW_DEFINE_PHASE(find_bursts)

gboolean gpuflow_build_energy(GpuflowBuilder *builder, const GpuflowEnergy *energy, GError **error) {
  const GpuflowLayout *layout = gpuflow_builder_layout(builder);
  const guint64 slots = energy->short_length + energy->long_length;
  if (!gpuflow_check_window(builder, "long-window", slots, error)) return FALSE;
  if (energy->short_length >= energy->long_length)
    return GPUFLOW_REFUSE(error, "\"short-window\", %u, must be less than \"long-window\", %u",
                          energy->short_length, energy->long_length);
  Settings settings = {gpuflow_describe_signal(builder),
                       (int)energy->short_length,
                       (int)energy->long_length,
                       1 + energy->is_complex,
                       (gint64)ceil(energy->longest_burst * layout->rate),
                       energy->ratio,
                       layout->format.type == GPUFLOW_F32 ? (float)energy->hole : energy->hole,
                       energy->has_holes};
  settings.signal.is_wide = TRUE;
  GpuflowRoutine routine = gpuflow_signal_routine(builder, &settings, sizeof settings, 0);
  routine.memory_size = (sizeof(Channel) + slots * sizeof(Sums)) * layout->channels;
  routine.memory_kind = (guint64)energy->short_length << 1 | energy->is_complex;
  gpuflow_builder_routine(builder, &routine);
  gpuflow_build_signal_read(builder);
  gpuflow_builder_phase(builder, &find_bursts_phase,
                        (GpuflowGrid){1, layout->channels / settings.parts, .spans_launch = TRUE});
  gpuflow_build_signal_write(builder);
  return TRUE;
}
