#include "base/spin.h"
#include "device/command.h"

GpuflowStream *gpuflow_stream_new(GpuflowDevice *device, GError **error) {
  return gpuflow_stream_new_full(device, FALSE, error);
}

GpuflowStream *gpuflow_stream_new_full(GpuflowDevice *device, gboolean is_urgent, GError **error) {
  enum { HIGHEST = -1000 }; /* the driver brings it into the device's range */
  CUstream handle;
  if (!GPUFLOW_CUDA_CREATE(device, error, cuStreamCreateWithPriority, &handle, CU_STREAM_NON_BLOCKING,
                           is_urgent ? HIGHEST : 0))
    return NULL;
  GpuflowStream *stream = g_new0(GpuflowStream, 1);
  stream->device = device;
  stream->handle = handle;
  g_mutex_init(&stream->lock);
  return stream;
}

void gpuflow_stream_free(GpuflowStream *stream) {
  g_clear_pointer(&stream->capture, gpuflow_graph_free);
  GPUFLOW_CUDA_DESTROY(stream->device, cuStreamDestroy, stream->handle);
  g_mutex_clear(&stream->lock);
  g_free(stream);
}

gpointer gpuflow_stream_get_handle(GpuflowStream *stream) { return stream->handle; }

/* With the lock held and the context current. */
static gboolean run_checked(GpuflowStream *stream, const GpuflowCommand *command, GError **error) {
  if (!stream->capture) return gpuflow_command_issue(command, stream->handle, error);
  gint last = (gint)gpuflow_graph_count_nodes(stream->capture) - 1;
  return gpuflow_graph_add(stream->capture, command, &last, last >= 0, error) >= 0;
}

gboolean gpuflow_stream_run(GpuflowStream *stream, const GpuflowCommand *command, GError **error) {
  GpuflowCommand checked;
  if (!gpuflow_command_check(command, stream->device, &checked, error)) return FALSE;
  g_autoptr(GMutexLocker) locker = gpuflow_lock(&stream->lock);
  g_auto(GpuflowScope) scope = gpuflow_device_enter(stream->device, error);
  return scope && run_checked(stream, &checked, error);
}

gboolean gpuflow_stream_copy(GpuflowStream *stream, GpuflowSpan to, GpuflowSpan from, gsize size,
                             GError **error) {
  return gpuflow_stream_run(stream, GPUFLOW_COPY({to}, {from}, size), error);
}

gboolean gpuflow_stream_submit(GpuflowStream *stream, GpuflowCommands *commands, GError **error) {
  if (commands->device != stream->device) {
    g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
                        "The commands are for another device than the stream's");
    return FALSE;
  }
  g_autoptr(GMutexLocker) locker = gpuflow_lock(&stream->lock),
                          list_locker = g_mutex_locker_new(&commands->lock);
  g_auto(GpuflowScope) scope = gpuflow_device_enter(stream->device, error);
  gboolean ok = scope != GPUFLOW_SCOPE_FAILED;
  for (guint i = 0; ok && i < commands->list->len; i++)
    ok = run_checked(stream, commands->list->pdata[i], error);
  return ok;
}

gboolean gpuflow_stream_lock_unless_capturing(GpuflowStream *stream, GError **error) {
  gpuflow_lock(&stream->lock);
  if (!stream->capture) return TRUE;
  g_mutex_unlock(&stream->lock);
  g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_BUSY,
                      "The stream is capturing, and takes only commands");
  return FALSE;
}

static gboolean is_idle(gconstpointer stream) {
  return gpuflow_driver.cuStreamQuery(((const GpuflowStream *)stream)->handle) != CUDA_ERROR_NOT_READY;
}

/* The driver's own wait would spin for as long as the work takes. */
gboolean gpuflow_stream_wait(GpuflowStream *stream, GError **error) {
  if (!gpuflow_stream_lock_unless_capturing(stream, error)) return FALSE;
  g_mutex_unlock(&stream->lock);
  g_auto(GpuflowScope) scope = gpuflow_device_enter(stream->device, error);
  if (scope) gpuflow_await(is_idle, stream);
  return scope && GPUFLOW_CUDA(error, cuStreamSynchronize, stream->handle);
}

gboolean gpuflow_stream_begin_capture(GpuflowStream *stream, GError **error) {
  if (!gpuflow_stream_lock_unless_capturing(stream, error)) return FALSE;
  stream->capture = gpuflow_graph_new(stream->device);
  g_mutex_unlock(&stream->lock);
  return TRUE;
}

GpuflowGraph *gpuflow_stream_end_capture(GpuflowStream *stream, GError **error) {
  g_autoptr(GMutexLocker) locker = gpuflow_lock(&stream->lock);
  if (!stream->capture)
    g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "The stream is not capturing");
  return g_steal_pointer(&stream->capture);
}

/* On the stream that CUDA keeps for each thread, which needs no making. */
gboolean gpuflow_device_run(GpuflowDevice *device, const GpuflowCommand *command, GError **error) {
  GpuflowStream stream = {device, CU_STREAM_PER_THREAD};
  g_mutex_init(&stream.lock);
  gpuflow_device_hold(device);
  gboolean ok = gpuflow_stream_run(&stream, command, error) && gpuflow_stream_wait(&stream, error);
  gpuflow_device_release(device);
  g_mutex_clear(&stream.lock);
  return ok;
}
