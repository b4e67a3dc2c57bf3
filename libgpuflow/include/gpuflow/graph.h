/* CUDA graphs, built from explicit nodes. One thread at a time may use a graph. */
#pragma once

#include <gpuflow/stream.h>

G_BEGIN_DECLS

typedef struct GpuflowGraph GpuflowGraph;

/* The caller owns the graph. */
GPUFLOW_API GpuflowGraph *gpuflow_graph_new(GpuflowDevice *device, GError **error);
GPUFLOW_API void gpuflow_graph_free(GpuflowGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowGraph, gpuflow_graph_free)

/* Adds a node that runs after the one added before it. Nodes are numbered from 0. */
GPUFLOW_API gboolean gpuflow_graph_add(GpuflowGraph *graph, const GpuflowKernelCall *call, GError **error);

/* Changes a node of a graph that has been replayed, for the replays to come. */
GPUFLOW_API gboolean gpuflow_graph_set(GpuflowGraph *graph, guint node, const GpuflowKernelCall *call,
                                       GError **error);

GPUFLOW_API gboolean gpuflow_graph_replay(GpuflowGraph *graph, GpuflowStream *stream, GError **error);

G_END_DECLS
