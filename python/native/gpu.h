/* Keeping in order with other libraries' work on a GPU. A build with no CUDA gets no-gpu.c. None of these
 * needs the GIL. */
#pragma once

#include "core.h"

/* The index of the GPU that the array's chain is on. */
int gpu_index(GpuflowArray *array);

/* Drops the reference once the GPU has done what is queued by now: on the default stream, or on any. */
void gpu_release_later(GpuflowArray *array, gboolean on_any_stream);

/* Waits while too much memory is held back like that. FALSE if it still is at the deadline. */
gboolean gpu_wait_for_releases(gint64 deadline);

/* Releases what is held back, and from then on never calls CUDA, which is about to be unloaded. */
void gpu_shut_down(void);

/* The handle of the stream that a producer is to order its work before; and waiting for that stream. */
gpointer gpu_get_stream(int index, GError **error);
gboolean gpu_wait_for_stream(int index, GError **error);
