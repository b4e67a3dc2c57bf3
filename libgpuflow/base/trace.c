#include "base/trace.h"

#include <gpuflow/chain.h>
#include <gpuflow/config.h>
#include <stdatomic.h>

static _Atomic(GpuflowTracer) tracer;

void gpuflow_set_tracer(GpuflowTracer function) { tracer = function; }

#if GPUFLOW_HAVE_CUDA
#include <nvtx3/nvToolsExt.h>

/* NULL unless a profiler runs the process. */
static gpointer new_domain(gpointer unused) { return nvtxDomainCreateA("gpuflow"); }

static GOnce domain = G_ONCE_INIT;

static gboolean push(const GpuflowTrace *trace) {
  if (!g_once(&domain, new_domain, NULL)) return FALSE;
  g_autofree char *name = g_strjoin(" ", trace->action, trace->steps, NULL);
  nvtxDomainRangePushEx(
      domain.retval, &(nvtxEventAttributes_t){NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                              .payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT64,
                                              .payload.ullValue = trace->n_buffers,
                                              .messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = name});
  return TRUE;
}

static void pop(void) { nvtxDomainRangePop(domain.retval); }
#else
static gboolean push(const GpuflowTrace *trace) { return FALSE; }

static void pop(void) {}
#endif

GpuflowTrace gpuflow_trace_begin(const char *action, const char *steps, guint n_buffers) {
  GpuflowTrace trace = {action, steps, n_buffers, tracer ? g_get_monotonic_time() : 0};
  trace.is_in_nvtx = push(&trace);
  return trace;
}

void gpuflow_trace_end(GpuflowTrace *trace) {
  const GpuflowTracer function = trace->began ? tracer : NULL;
  if (trace->is_in_nvtx) pop();
  if (function)
    function(trace->action, trace->steps, trace->n_buffers, g_get_monotonic_time() - trace->began);
}
