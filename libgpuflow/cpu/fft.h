/* The phases that are Fourier transforms: KISS FFT's on the CPU, and cuFFT's on a GPU. */
#pragma once

#include <gpuflow/formula.h>

#include "kernels/signal.h"

/* For real samples, and for complex ones. Each transforms its grid's rows in place, as kernels/signal.h lays
 * them out. The grid's columns are their size, which is even. */
extern const GpuflowPhase gpuflow_fft_phases[2];
