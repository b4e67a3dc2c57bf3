/* What the operations on signals share. */
#pragma once

#include "kernels/signal.h"
#include "operations/refusal.h"

enum { GPUFLOW_MAX_WINDOW = 1 << 24 };

#define GPUFLOW_COMPLEX_PARAMETER \
  {"complex", "Take each pair of channels as I and Q", GPUFLOW_PARAMETER_FLAG, 0, 1, .shapes_result = TRUE}

/* Fails for an image; and, if it `is_complex`, for an odd number of channels. */
gboolean gpuflow_check_signal(GpuflowBuilder *builder, gboolean is_complex, GError **error);

/* Fails, naming `property`, if so many frames of all the channels are more than a step may keep. */
gboolean gpuflow_check_window(GpuflowBuilder *builder, const char *property, guint64 frames, GError **error);

/* For a routine with a tape of floats, whose result has the input's channels, in floats. */
GpuflowSignal gpuflow_describe_signal(GpuflowBuilder *builder);

/* A routine that runs at once, with that result and that first tape. `settings` start with a GpuflowSignal.
 */
GpuflowRoutine gpuflow_signal_routine(GpuflowBuilder *builder, gconstpointer settings, gsize settings_size,
                                      guint64 history);

/* A place for each sample of a buffer. */
GpuflowGrid gpuflow_flat_grid(guint channels);

/* Adds the phase that puts a buffer on the first tape. */
void gpuflow_build_signal_read(GpuflowBuilder *builder);

/* Whole stages. Their result is floats for a root or a signal of floats, and else doubles. */
void gpuflow_build_sliding_mean(GpuflowBuilder *builder, guint window, gboolean is_root, gboolean is_complex);
void gpuflow_build_fading_mean(GpuflowBuilder *builder, double rate);

/* For a stage after one of those: its input, in the step's own format. */
GpuflowValue gpuflow_build_as_step_input(GpuflowBuilder *builder);
