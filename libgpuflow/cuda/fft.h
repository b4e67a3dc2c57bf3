/* Fourier transforms on a GPU, by cuFFT. */
#pragma once

#include <gpuflow/stream.h>

#include "engine/pool.h"

/* Loads the library, if that has not been done. Any thread may call it. */
gboolean gpuflow_fft_open(GError **error);

/* A device's plans. One thread at a time uses them. */
typedef struct GpuflowFfts GpuflowFfts;

GpuflowFfts *gpuflow_ffts_new(GpuflowDevice *device);
void gpuflow_ffts_free(GpuflowFfts *ffts);

/* Queues `count` transforms in place, of rows as kernels/signal.h lays them out. The library is open, and the
 * stream is always the same. The pool gives up idle memory if a plan needs it. */
gboolean gpuflow_ffts_run(GpuflowFfts *ffts, GpuflowStream *stream, GpuflowPool *pool, float *rows,
                          guint size, gboolean is_complex, guint64 count, GError **error);
