/* The sliding RMS, and with it the other means of a signal along time. */
#include "operations/signals.h"

#define GPUFLOW_ROUTINE "kernels/routines/means.h"
#include <gpuflow/define-phase.h>

GPUFLOW_DEFINE_PHASE(sum_rounds)
GPUFLOW_DEFINE_SPREAD_PHASE(write_means)
GPUFLOW_DEFINE_PHASE(measure_fades)
GPUFLOW_DEFINE_PHASE(chain_fades)
GPUFLOW_DEFINE_PHASE(fade)
GPUFLOW_DEFINE_SPREAD_PHASE(write_faded)

static Settings describe(GpuflowBuilder *builder, gboolean is_root) {
  Settings settings = {gpuflow_describe_signal(builder)};
  settings.signal.is_wide = TRUE;
  settings.signal.squares = is_root;
  settings.signal.gives_doubles = !is_root && settings.signal.type != GPUFLOW_F32;
  return settings;
}

void gpuflow_build_sliding_mean(GpuflowBuilder *builder, guint window, gboolean is_root,
                                gboolean is_complex) {
  Settings settings = describe(builder, is_root);
  const guint channels = settings.signal.channels;
  settings.window = (int)window;
  settings.signal.result_channels >>= is_complex;
  GpuflowRoutine routine = gpuflow_signal_routine(builder, &settings, sizeof settings, window - 1);
  routine.tapes[1] = (GpuflowTape){routine.tapes[0].row_size, 1};
  gpuflow_builder_routine(builder, &routine);
  gpuflow_build_signal_read(builder);
  gpuflow_builder_phase(builder, &sum_rounds_phase,
                        (GpuflowGrid){channels, 1, 1, window, .spans_launch = TRUE});
  gpuflow_builder_phase(builder, &write_means_phase, gpuflow_flat_grid(settings.signal.result_channels));
}

void gpuflow_build_fading_mean(GpuflowBuilder *builder, double rate) {
  Settings settings = describe(builder, FALSE);
  settings.rate = rate;
  GpuflowRoutine routine = gpuflow_signal_routine(builder, &settings, sizeof settings, 0);
  const guint channels = settings.signal.channels;
  const GpuflowGrid rounds = {channels, 1, 1, FADE_ROUND, .spans_launch = TRUE};
  routine.tapes[1] = (GpuflowTape){sizeof(Fade) * channels, 1, {1, FADE_ROUND}};
  gpuflow_builder_routine(builder, &routine);
  gpuflow_build_signal_read(builder);
  gpuflow_builder_phase(builder, &measure_fades_phase, rounds);
  gpuflow_builder_phase(builder, &chain_fades_phase, (GpuflowGrid){channels, 1, .spans_launch = TRUE});
  gpuflow_builder_phase(builder, &fade_phase, rounds);
  gpuflow_builder_phase(builder, &write_faded_phase, gpuflow_flat_grid(channels));
}

enum { WINDOW, COMPLEX };

static const GpuflowParameter parameters[] = {
    [WINDOW] = {"window", "The samples in each mean. Changing it restarts the mean",
                GPUFLOW_PARAMETER_INTEGER, 1, GPUFLOW_MAX_WINDOW, 512},
    [COMPLEX] = GPUFLOW_COMPLEX_PARAMETER,
};

static gboolean build(GpuflowBuilder *builder, GError **error) {
  const guint window = (guint)gpuflow_builder_number(builder, WINDOW);
  const gboolean is_complex = gpuflow_builder_number(builder, COMPLEX) != 0;
  if (!gpuflow_check_signal(builder, is_complex, error) ||
      !gpuflow_check_window(builder, "window", window, error))
    return FALSE;
  gpuflow_build_sliding_mean(builder, window, TRUE, is_complex);
  return TRUE;
}

const GpuflowOperation gpuflow_rms_operation = {
    .name = "rms",
    .summary = "Gives a signal's sliding RMS",
    .details =
        "It gives F32LE at the input's rate, with one channel for each channel or pair. The window ends at "
        "each "
        "sample, and at first covers the samples so far. An offset is not removed.",
    .parameters = parameters,
    .n_parameters = G_N_ELEMENTS(parameters),
    .result = GPUFLOW_RESULT_DERIVED,
    .build = build,
};
