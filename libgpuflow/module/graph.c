#include "device/handles.h"

struct GpuflowGraph {
  GpuflowDevice *device;
  CUgraph handle;
  CUgraphExec instance;
  GPtrArray *nodes; /* CUgraphNode */
};

GpuflowGraph *gpuflow_graph_new(GpuflowDevice *device, GError **error) {
  GpuflowGraph graph = {.device = device};
  if (!GPUFLOW_CUDA_ON(device, error, cuGraphCreate, &graph.handle, 0)) return NULL;
  graph.nodes = g_ptr_array_new();
  return g_memdup2(&graph, sizeof graph);
}

void gpuflow_graph_free(GpuflowGraph *graph) {
  if (graph->instance) GPUFLOW_CUDA_RELEASE(graph->device, cuGraphExecDestroy, graph->instance);
  GPUFLOW_CUDA_RELEASE(graph->device, cuGraphDestroy, graph->handle);
  g_ptr_array_unref(graph->nodes);
  g_free(graph);
}

static CUDA_KERNEL_NODE_PARAMS kernel_parameters(const GpuflowKernelCall *call) {
  return (CUDA_KERNEL_NODE_PARAMS){
      call->kernel->handle, call->grid[0],  call->grid[1],  call->grid[2],
      call->block[0],       call->block[1], call->block[2], .kernelParams = call->arguments};
}

gboolean gpuflow_graph_add(GpuflowGraph *graph, const GpuflowKernelCall *call, GError **error) {
  CUDA_KERNEL_NODE_PARAMS parameters = kernel_parameters(call);
  guint count = graph->nodes->len;
  CUgraphNode node, last = count ? graph->nodes->pdata[count - 1] : NULL;
  if (!GPUFLOW_CUDA_ON(graph->device, error, cuGraphAddKernelNode, &node, graph->handle, count ? &last : NULL,
                       count > 0, &parameters))
    return FALSE;
  g_ptr_array_add(graph->nodes, node);
  return TRUE;
}

gboolean gpuflow_graph_set(GpuflowGraph *graph, guint node, const GpuflowKernelCall *call, GError **error) {
  CUDA_KERNEL_NODE_PARAMS parameters = kernel_parameters(call);
  return GPUFLOW_CUDA_ON(graph->device, error, cuGraphExecKernelNodeSetParams, graph->instance,
                         graph->nodes->pdata[node], &parameters);
}

gboolean gpuflow_graph_replay(GpuflowGraph *graph, GpuflowStream *stream, GError **error) {
  if (!graph->instance &&
      !GPUFLOW_CUDA_ON(graph->device, error, cuGraphInstantiateWithFlags, &graph->instance, graph->handle, 0))
    return FALSE;
  return GPUFLOW_CUDA_ON(graph->device, error, cuGraphLaunch, graph->instance, stream->handle);
}
