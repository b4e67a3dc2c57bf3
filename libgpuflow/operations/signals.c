#include "operations/signals.h"

#include "engine/builder.h"

#define GPUFLOW_ROUTINE "kernels/routines/signal-read.h"
#include <gpuflow/define-phase.h>

GPUFLOW_DEFINE_SPREAD_PHASE(signal_read)

enum { MOST_KEPT = 1 << 27 };

gboolean gpuflow_check_signal(GpuflowBuilder *builder, gboolean is_complex, GError **error) {
  const GpuflowLayout *layout = gpuflow_builder_layout(builder);
  if (layout->format.kind != GPUFLOW_SIGNAL)
    return GPUFLOW_REFUSE(error, "It takes signals, and the stream is images");
  return !is_complex || layout->channels % 2 == 0 ||
         GPUFLOW_REFUSE(error, "\"complex\" takes channels in pairs of I and Q, and the stream has %u",
                        layout->channels);
}

gboolean gpuflow_check_window(GpuflowBuilder *builder, const char *property, guint64 frames, GError **error) {
  const guint channels = gpuflow_builder_layout(builder)->channels;
  if (frames * channels <= MOST_KEPT) return TRUE;
  g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_LIMIT,
              "\"%s\" makes it keep %" G_GUINT64_FORMAT
              " frames of %u channels, past the limit of %d samples in all",
              property, frames, channels, MOST_KEPT);
  return FALSE;
}

GpuflowSignal gpuflow_describe_signal(GpuflowBuilder *builder) {
  const GpuflowLayout *layout = gpuflow_builder_layout(builder);
  return (GpuflowSignal){layout->format.type, layout->channels, layout->format.weave == GPUFLOW_WEAVE_STACKED,
                         .result_channels = layout->channels};
}

GpuflowRoutine gpuflow_signal_routine(GpuflowBuilder *builder, gconstpointer settings, gsize settings_size,
                                      guint64 history) {
  const GpuflowSignal *signal = settings;
  GpuflowLayout result = gpuflow_layout_signal(signal->gives_doubles ? GPUFLOW_F64 : GPUFLOW_F32, 1,
                                               signal->result_channels, signal->is_planar != 0);
  result.rate = gpuflow_builder_layout(builder)->rate;
  return (GpuflowRoutine){settings, settings_size, .runs_at_once = TRUE, .result = result,
                          .tapes = {{(gsize)signal->channels * (signal->is_wide ? 8 : 4), history}}};
}

GpuflowGrid gpuflow_flat_grid(guint channels) {
  return (GpuflowGrid){GPUFLOW_FLAT_ROW, .times = channels, .per = GPUFLOW_FLAT_ROW};
}

void gpuflow_build_signal_read(GpuflowBuilder *builder) {
  gpuflow_builder_phase(builder, &signal_read_phase,
                        gpuflow_flat_grid(gpuflow_builder_layout(builder)->channels));
}

GpuflowValue gpuflow_build_as_step_input(GpuflowBuilder *builder) {
  gpuflow_builder_convert(builder, builder->step_input);
  const GpuflowValue value = gpuflow_builder_round(builder, gpuflow_builder_input(builder, 0));
  gpuflow_builder_output(builder, 0, value);
  return value;
}
