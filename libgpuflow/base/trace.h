/* Stretches of time, for Nsight and for the tracer that gpuflow_set_tracer() names. */
#pragma once

#include <glib.h>

typedef struct {
  const char *action, *steps;
  guint n_buffers;
  gint64 began; /* 0 if no tracer wants it */
  gboolean is_in_nvtx;
} GpuflowTrace;

/* The strings must last until its end, which comes on the same thread. */
GpuflowTrace gpuflow_trace_begin(const char *action, const char *steps, guint n_buffers);
void gpuflow_trace_end(GpuflowTrace *trace);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GpuflowTrace, gpuflow_trace_end)
