/* Commands in the driver's terms: on a stream, as a new node, or in place of a node. */
#include "device/command.h"

typedef struct {
  union {
    CUDA_KERNEL_NODE_PARAMS kernel;
    CUDA_MEMCPY3D copy;
    CUDA_MEMSET_NODE_PARAMS fill;
    CUDA_HOST_NODE_PARAMS host;
  };
  void *arguments[GPUFLOW_MAX_ARGUMENTS];
} Parameters;

static CUdeviceptr start_of(const GpuflowRegion *region) {
  return (CUdeviceptr)region->span.data + region->x + region->pitch * (region->y + region->rows * region->z);
}

static CUDA_MEMCPY3D copy_parameters(const GpuflowCopy *given) {
  GpuflowCopy filled = *given, *copy = &filled;
  gpuflow_region_complete(&copy->to, copy);
  gpuflow_region_complete(&copy->from, copy);
  gboolean has_rows = copy->height > 1 || copy->depth > 1;
  return (CUDA_MEMCPY3D){
      .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
      .srcDevice = start_of(&copy->from),
      .srcPitch = has_rows ? copy->from.pitch : copy->width,
      .srcHeight = MAX(copy->from.rows, copy->height),
      .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
      .dstDevice = start_of(&copy->to),
      .dstPitch = has_rows ? copy->to.pitch : copy->width,
      .dstHeight = MAX(copy->to.rows, copy->height),
      .WidthInBytes = copy->width,
      .Height = copy->height,
      .Depth = copy->depth,
  };
}

static void translate(const GpuflowCommand *command, Parameters *to) {
  const GpuflowKernelCall *call = &command->kernel;
  const GpuflowFill *fill = &command->fill;
  switch (command->kind) {
  case GPUFLOW_COMMAND_KERNEL:
    for (guint i = 0; i < call->n_arguments; i++) to->arguments[i] = (void *)call->arguments[i].value;
    to->kernel = (CUDA_KERNEL_NODE_PARAMS){call->kernel->handle, call->grid[0],      call->grid[1],
                                           call->grid[2],        call->block[0],     call->block[1],
                                           call->block[2],       call->shared_bytes, to->arguments};
    break;
  case GPUFLOW_COMMAND_COPY: to->copy = copy_parameters(&command->copy); break;
  case GPUFLOW_COMMAND_FILL:
    to->fill = (CUDA_MEMSET_NODE_PARAMS){(CUdeviceptr)fill->to.data, fill->pitch, fill->value,
                                         fill->element_size,         fill->width, fill->height};
    break;
  default: to->host = (CUDA_HOST_NODE_PARAMS){command->host.function, command->host.data}; break;
  }
}

static gboolean issue_fill(const CUDA_MEMSET_NODE_PARAMS *p, CUstream stream, GError **error) {
  if (p->elementSize == 1)
    return GPUFLOW_CUDA(error, cuMemsetD2D8Async, p->dst, p->pitch, p->value, p->width, p->height, stream);
  if (p->elementSize == 2)
    return GPUFLOW_CUDA(error, cuMemsetD2D16Async, p->dst, p->pitch, p->value, p->width, p->height, stream);
  return GPUFLOW_CUDA(error, cuMemsetD2D32Async, p->dst, p->pitch, p->value, p->width, p->height, stream);
}

gboolean gpuflow_command_issue(const GpuflowCommand *command, CUstream stream, GError **error) {
  Parameters p;
  translate(command, &p);
  switch (command->kind) {
  case GPUFLOW_COMMAND_KERNEL:
    return GPUFLOW_CUDA(error, cuLaunchKernel, p.kernel.func, p.kernel.gridDimX, p.kernel.gridDimY,
                        p.kernel.gridDimZ, p.kernel.blockDimX, p.kernel.blockDimY, p.kernel.blockDimZ,
                        p.kernel.sharedMemBytes, stream, p.arguments, NULL);
  case GPUFLOW_COMMAND_COPY:
    if (p.copy.Height > 1 || p.copy.Depth > 1) return GPUFLOW_CUDA(error, cuMemcpy3DAsync, &p.copy, stream);
    return GPUFLOW_CUDA(error, cuMemcpyAsync, p.copy.dstDevice, p.copy.srcDevice, p.copy.WidthInBytes,
                        stream);
  case GPUFLOW_COMMAND_FILL: return issue_fill(&p.fill, stream, error);
  default: return GPUFLOW_CUDA(error, cuLaunchHostFunc, stream, p.host.fn, p.host.userData);
  }
}

gboolean gpuflow_command_add_node(const GpuflowCommand *command, CUcontext context, CUgraph graph,
                                  const CUgraphNode *after, guint n_after, CUgraphNode *node,
                                  GError **error) {
  Parameters p;
  translate(command, &p);
  switch (command->kind) {
  case GPUFLOW_COMMAND_KERNEL:
    return GPUFLOW_CUDA(error, cuGraphAddKernelNode, node, graph, after, n_after, &p.kernel);
  case GPUFLOW_COMMAND_COPY:
    return GPUFLOW_CUDA(error, cuGraphAddMemcpyNode, node, graph, after, n_after, &p.copy, context);
  case GPUFLOW_COMMAND_FILL:
    return GPUFLOW_CUDA(error, cuGraphAddMemsetNode, node, graph, after, n_after, &p.fill, context);
  default: return GPUFLOW_CUDA(error, cuGraphAddHostNode, node, graph, after, n_after, &p.host);
  }
}

gboolean gpuflow_command_update_node(const GpuflowCommand *command, CUcontext context, CUgraphExec instance,
                                     CUgraphNode node) {
  Parameters p;
  translate(command, &p);
  switch (command->kind) {
  case GPUFLOW_COMMAND_KERNEL:
    return GPUFLOW_CUDA(NULL, cuGraphExecKernelNodeSetParams, instance, node, &p.kernel);
  /* CUDA changes a copy or a fill in place only if it has one dimension. */
  case GPUFLOW_COMMAND_COPY:
    return p.copy.Height == 1 && p.copy.Depth == 1 &&
           GPUFLOW_CUDA(NULL, cuGraphExecMemcpyNodeSetParams, instance, node, &p.copy, context);
  case GPUFLOW_COMMAND_FILL:
    return p.fill.height == 1 &&
           GPUFLOW_CUDA(NULL, cuGraphExecMemsetNodeSetParams, instance, node, &p.fill, context);
  default: return GPUFLOW_CUDA(NULL, cuGraphExecHostNodeSetParams, instance, node, &p.host);
  }
}
