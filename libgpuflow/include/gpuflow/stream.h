/* Streams and events. A stream runs its work in order, beside other streams'. Every call is thread-safe. */
#pragma once

#include <gpuflow/module.h>

G_BEGIN_DECLS

typedef struct GpuflowStream GpuflowStream;
typedef struct GpuflowEvent GpuflowEvent;

/* The caller owns the stream. It does not synchronise with CUDA's default stream. */
GPUFLOW_API GpuflowStream *gpuflow_stream_new(GpuflowDevice *device, GError **error);
GPUFLOW_API void gpuflow_stream_free(GpuflowStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowStream, gpuflow_stream_free)

/* These queue their work and return. The memory that it uses must last until it is done. */
GPUFLOW_API gboolean gpuflow_stream_copy(GpuflowStream *stream, gpointer to, gconstpointer from, gsize size,
                                         GError **error);
GPUFLOW_API gboolean gpuflow_stream_launch(GpuflowStream *stream, const GpuflowKernelCall *call,
                                           GError **error);
GPUFLOW_API gboolean gpuflow_stream_record(GpuflowStream *stream, GpuflowEvent *event, GError **error);
GPUFLOW_API gboolean gpuflow_stream_follow(GpuflowStream *stream, GpuflowEvent *event, GError **error);

/* Waits for all that is queued. */
GPUFLOW_API gboolean gpuflow_stream_wait(GpuflowStream *stream, GError **error);

/* The caller owns the event. */
GPUFLOW_API GpuflowEvent *gpuflow_event_new(GpuflowDevice *device, GError **error);
GPUFLOW_API void gpuflow_event_free(GpuflowEvent *event);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowEvent, gpuflow_event_free)

/* Waits for the work before the event's last recording: it polls for some tens of microseconds, then sleeps.
 */
GPUFLOW_API gboolean gpuflow_event_wait(GpuflowEvent *event, GError **error);

G_END_DECLS
