#include "operations/energy.h"

#include "base/numbers.h"

#define GPUFLOW_ROUTINE "kernels/routines/energy.h"
#include <gpuflow/define-phase.h>

GPUFLOW_DEFINE_PHASE(measure_rounds)
GPUFLOW_DEFINE_PHASE(measure_strides)
GPUFLOW_DEFINE_PHASE(follow_quiet)
GPUFLOW_DEFINE_SPREAD_PHASE(find_bursts)

enum { STRIDES_IN_SHORT_WINDOW = 4 };

gboolean gpuflow_build_energy(GpuflowBuilder *builder, const GpuflowEnergy *energy, GError **error) {
  const GpuflowLayout *layout = gpuflow_builder_layout(builder);
  const guint channels = layout->channels, shorter = energy->short_length,
              stride = MAX(shorter / STRIDES_IN_SHORT_WINDOW, 1);
  if (shorter >= energy->long_length)
    return GPUFLOW_REFUSE(error, "\"short-window\", %u, must be less than \"long-window\", %u", shorter,
                          energy->long_length);
  Settings s = {gpuflow_describe_signal(builder),
                (int)shorter,
                (int)stride,
                1 + energy->is_complex,
                (int)gpuflow_divide_up(energy->long_length, stride),
                (gint64)ceil(energy->longest_burst * layout->rate / stride),
                energy->ratio,
                layout->format.type == GPUFLOW_F32 ? (float)energy->hole : energy->hole,
                energy->has_holes};
  if (!gpuflow_check_window(builder, "short-window", shorter, error) ||
      !gpuflow_check_window(builder, "long-window", s.long_length, error))
    return FALSE;
  s.signal.is_wide = TRUE;
  const GpuflowPace each_stride = {stride, stride};
  GpuflowRoutine routine = gpuflow_signal_routine(builder, &s, sizeof s, shorter - 1);
  routine.tapes[SO_FAR] = (GpuflowTape){sizeof(Moments) * channels, 1};
  routine.tapes[REST] = (GpuflowTape){sizeof(Moments) * channels, shorter - 1};
  routine.tapes[STRIDES] = (GpuflowTape){sizeof(Stride) * channels, 1, each_stride};
  routine.memory_size = (sizeof(Window) + s.long_length * sizeof(Moments)) * channels;
  routine.memory_kind = s.parts;
  gpuflow_builder_routine(builder, &routine);
  gpuflow_build_signal_read(builder);
  gpuflow_builder_phase(builder, &measure_rounds_phase,
                        (GpuflowGrid){2 * channels, 1, 1, shorter, .spans_launch = TRUE});
  gpuflow_builder_phase(builder, &measure_strides_phase, (GpuflowGrid){channels, 0, 1, 1, each_stride, TRUE});
  gpuflow_builder_phase(builder, &follow_quiet_phase,
                        (GpuflowGrid){1, channels / s.parts, .spans_launch = TRUE});
  gpuflow_builder_phase(builder, &find_bursts_phase, gpuflow_flat_grid(channels / s.parts));
  return TRUE;
}
