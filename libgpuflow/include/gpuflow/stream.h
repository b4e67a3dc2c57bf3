/* Streams and events. A stream runs its work in order, beside other streams'. Every call is thread-safe. */
#pragma once

#include <gpuflow/command.h>

G_BEGIN_DECLS

typedef struct GpuflowStream GpuflowStream;
typedef struct GpuflowEvent GpuflowEvent;

/* The caller owns the stream. It does not synchronise with CUDA's default stream. Work that is queued when it
 * is freed still runs. */
GPUFLOW_API GpuflowStream *gpuflow_stream_new(GpuflowDevice *device, GError **error);
GPUFLOW_API void gpuflow_stream_free(GpuflowStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowStream, gpuflow_stream_free)

/* Its CUstream, or cudaStream_t, which it owns. */
GPUFLOW_API gpointer gpuflow_stream_get_handle(GpuflowStream *stream);

/* These queue their work and return. The memory that it uses must last until it is done; the arguments need
 * not. */
GPUFLOW_API gboolean gpuflow_stream_run(GpuflowStream *stream, const GpuflowCommand *command, GError **error);
GPUFLOW_API gboolean gpuflow_stream_copy(GpuflowStream *stream, GpuflowSpan to, GpuflowSpan from, gsize size,
                                         GError **error);

/* Queues all of the list, with no other thread's commands in between. The list stays the caller's, and as it
 * was. */
GPUFLOW_API gboolean gpuflow_stream_submit(GpuflowStream *stream, GpuflowCommands *commands, GError **error);

/* Marks this point of the stream with the event; and has a stream's later work wait for the event's last
 * mark. */
GPUFLOW_API gboolean gpuflow_stream_record(GpuflowStream *stream, GpuflowEvent *event, GError **error);
GPUFLOW_API gboolean gpuflow_stream_follow(GpuflowStream *stream, GpuflowEvent *event, GError **error);

/* Waits for all that is queued: it polls for some tens of microseconds, then sleeps between looks. */
GPUFLOW_API gboolean gpuflow_stream_wait(GpuflowStream *stream, GError **error);

/* The caller owns the event. Timing makes it a little slower. */
GPUFLOW_API GpuflowEvent *gpuflow_event_new(GpuflowDevice *device, gboolean is_timed, GError **error);
GPUFLOW_API void gpuflow_event_free(GpuflowEvent *event);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowEvent, gpuflow_event_free)

/* Whether the work before its last mark is done; and waiting for that, as for a stream. */
GPUFLOW_API gboolean gpuflow_event_query(GpuflowEvent *event, gboolean *is_done, GError **error);
GPUFLOW_API gboolean gpuflow_event_wait(GpuflowEvent *event, GError **error);

/* The time between two finished marks, of timed events. */
GPUFLOW_API gboolean gpuflow_event_get_seconds(GpuflowEvent *start, GpuflowEvent *end, double *seconds,
                                               GError **error);

G_END_DECLS
