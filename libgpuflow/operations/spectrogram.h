/* The stages that make a scrolling picture of a spectrum's columns. */
#pragma once

#include <gpuflow/operation.h>

/* For stages 1 and 2. The input has a frame for each `every` of the step's. */
void gpuflow_build_spectrogram(GpuflowBuilder *builder, guint width, double range, guint64 every);
