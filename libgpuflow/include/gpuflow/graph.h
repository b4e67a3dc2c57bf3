/* Graphs: commands with dependencies, replayed for the cost of one launch. Every call is thread-safe. */
#pragma once

#include <gpuflow/stream.h>

G_BEGIN_DECLS

typedef struct GpuflowGraph GpuflowGraph;

/* The caller owns the graph, which must outlast its replays. */
GPUFLOW_API GpuflowGraph *gpuflow_graph_new(GpuflowDevice *device);
GPUFLOW_API void gpuflow_graph_free(GpuflowGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowGraph, gpuflow_graph_free)

/* Adds a node that runs after the `n_after` nodes in `after`, and returns its number, counting from 0; or -1.
 * The graph copies the command and its arguments, and holds its kernel and its GpuflowMemory. */
GPUFLOW_API gint gpuflow_graph_add(GpuflowGraph *graph, const GpuflowCommand *command, const gint *after,
                                   guint n_after, GError **error);

GPUFLOW_API guint gpuflow_graph_count_nodes(GpuflowGraph *graph);

/* Reads a node's command, with the grid that it runs on. Its arguments are the graph's, until that node is
 * next set. */
GPUFLOW_API gboolean gpuflow_graph_get(GpuflowGraph *graph, gint node, GpuflowCommand *command,
                                       GError **error);

/* Changes a node for the replays to come, in place where CUDA allows that. Memory that the node held is let
 * go, so the caller must hold what a replay in flight still uses. */
GPUFLOW_API gboolean gpuflow_graph_set(GpuflowGraph *graph, gint node, const GpuflowCommand *command,
                                       GError **error);

/* Queues the graph on the stream. The first replay instantiates it, as does the first after a node is added.
 */
GPUFLOW_API gboolean gpuflow_graph_replay(GpuflowGraph *graph, GpuflowStream *stream, GError **error);

/* The graph in Graphviz's language. The caller owns the string. */
GPUFLOW_API char *gpuflow_graph_to_dot(GpuflowGraph *graph);

/* Between these two calls the stream's commands do not run, but become a graph's nodes, one after another;
 * the stream can't be used with events or graphs, or waited for. gpuflow does the recording, so other threads
 * and libraries may do as they like meanwhile. The caller owns the graph. */
GPUFLOW_API gboolean gpuflow_stream_begin_capture(GpuflowStream *stream, GError **error);
GPUFLOW_API GpuflowGraph *gpuflow_stream_end_capture(GpuflowStream *stream, GError **error);

G_END_DECLS
