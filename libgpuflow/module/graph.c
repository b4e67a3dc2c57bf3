/* The nodes kept here are the graph. CUDA's is made from them when it is needed, and again when it can't be
 * changed. */
#include "base/dot.h"
#include "base/spin.h"
#include "device/command.h"

typedef struct {
  GpuflowCommand *command;
  GArray *after; /* of gint */
  CUgraphNode handle;
} Node;

struct GpuflowGraph {
  GpuflowDevice *device;
  GMutex lock;
  GArray *nodes;
  CUgraph handle;
  CUgraphExec instance;
};

static void clear_node(gpointer data) {
  gpuflow_command_free(((Node *)data)->command);
  g_array_unref(((Node *)data)->after);
}

GpuflowGraph *gpuflow_graph_new(GpuflowDevice *device) {
  GpuflowGraph *graph = g_new0(GpuflowGraph, 1);
  gpuflow_device_hold(device);
  graph->device = device;
  graph->nodes = g_array_new(FALSE, FALSE, sizeof(Node));
  g_array_set_clear_func(graph->nodes, clear_node);
  g_mutex_init(&graph->lock);
  return graph;
}

/* CUDA keeps an instance until its replays in flight are done. */
static void forget_instance(GpuflowGraph *graph) {
  if (graph->instance) (void)GPUFLOW_CUDA_ON(graph->device, NULL, cuGraphExecDestroy, graph->instance);
  if (graph->handle) (void)GPUFLOW_CUDA_ON(graph->device, NULL, cuGraphDestroy, graph->handle);
  graph->instance = NULL;
  graph->handle = NULL;
}

void gpuflow_graph_free(GpuflowGraph *graph) {
  forget_instance(graph);
  g_array_unref(graph->nodes);
  g_mutex_clear(&graph->lock);
  gpuflow_device_release(graph->device);
  g_free(graph);
}

static Node *find_node(GpuflowGraph *graph, gint index, GError **error) {
  if (index >= 0 && (guint)index < graph->nodes->len) return &g_array_index(graph->nodes, Node, index);
  g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "There is no node %d in a graph of %u", index,
              graph->nodes->len);
  return NULL;
}

static gint by_number(gconstpointer a, gconstpointer b) { return *(const gint *)a - *(const gint *)b; }

gint gpuflow_graph_add(GpuflowGraph *graph, const GpuflowCommand *command, const gint *after, guint n_after,
                       GError **error) {
  g_autoptr(GMutexLocker) locker = gpuflow_lock(&graph->lock);
  GpuflowCommand checked;
  if (!gpuflow_command_check(command, graph->device, &checked, error)) return -1;
  for (guint i = 0; i < n_after; i++)
    if (!find_node(graph, after[i], error)) return -1;
  Node node = {gpuflow_command_keep(&checked),
               g_array_append_vals(g_array_new(FALSE, FALSE, sizeof *after), after, n_after)};
  /* CUDA refuses a dependency that is named twice. */
  g_array_sort(node.after, by_number);
  for (guint i = node.after->len; i-- > 1;)
    if (g_array_index(node.after, gint, i) == g_array_index(node.after, gint, i - 1))
      g_array_remove_index(node.after, i);
  g_array_append_val(graph->nodes, node);
  forget_instance(graph);
  return (gint)graph->nodes->len - 1;
}

guint gpuflow_graph_count_nodes(GpuflowGraph *graph) {
  g_autoptr(GMutexLocker) locker = gpuflow_lock(&graph->lock);
  return graph->nodes->len;
}

gboolean gpuflow_graph_get(GpuflowGraph *graph, gint index, GpuflowCommand *command, GError **error) {
  g_autoptr(GMutexLocker) locker = gpuflow_lock(&graph->lock);
  const Node *node = find_node(graph, index, error);
  if (node) *command = *node->command;
  return node != NULL;
}

gboolean gpuflow_graph_set(GpuflowGraph *graph, gint index, const GpuflowCommand *command, GError **error) {
  g_autoptr(GMutexLocker) locker = gpuflow_lock(&graph->lock);
  Node *node = find_node(graph, index, error);
  GpuflowCommand checked;
  if (!node || !gpuflow_command_check(command, graph->device, &checked, error)) return FALSE;
  if (graph->instance) {
    g_auto(GpuflowScope) scope = gpuflow_device_enter(graph->device, NULL);
    if (!scope || checked.kind != node->command->kind ||
        !gpuflow_command_update_node(&checked, graph->device->context, graph->instance, node->handle))
      forget_instance(graph);
  }
  GpuflowCommand *old = node->command; /* whose arguments the new one may be reading */
  node->command = gpuflow_command_keep(&checked);
  gpuflow_command_free(old);
  return TRUE;
}

static gboolean instantiate(GpuflowGraph *graph, GError **error) {
  gboolean ok = GPUFLOW_CUDA(error, cuGraphCreate, &graph->handle, 0);
  for (guint i = 0; ok && i < graph->nodes->len; i++) {
    Node *node = &g_array_index(graph->nodes, Node, i);
    g_autofree CUgraphNode *after = g_new(CUgraphNode, node->after->len);
    for (guint j = 0; j < node->after->len; j++)
      after[j] = g_array_index(graph->nodes, Node, g_array_index(node->after, gint, j)).handle;
    ok = gpuflow_command_add_node(node->command, graph->device->context, graph->handle, after,
                                  node->after->len, &node->handle, error);
    if (!ok) g_prefix_error(error, "Node %u: ", i);
  }
  ok = ok && GPUFLOW_CUDA(error, cuGraphInstantiateWithFlags, &graph->instance, graph->handle, 0);
  if (!ok) forget_instance(graph);
  return ok;
}

gboolean gpuflow_graph_replay(GpuflowGraph *graph, GpuflowStream *stream, GError **error) {
  if (!gpuflow_stream_lock_unless_capturing(stream, error)) return FALSE;
  g_autoptr(GMutexLocker) stream_locker = (GMutexLocker *)&stream->lock, locker = gpuflow_lock(&graph->lock);
  g_auto(GpuflowScope) scope = gpuflow_device_enter(graph->device, error);
  return scope && (graph->instance || instantiate(graph, error)) &&
         GPUFLOW_CUDA(error, cuGraphLaunch, graph->instance, stream->handle);
}

char *gpuflow_graph_to_dot(GpuflowGraph *graph) {
  g_autoptr(GMutexLocker) locker = gpuflow_lock(&graph->lock);
  GString *dot = gpuflow_dot_begin();
  for (guint i = 0; i < graph->nodes->len; i++) {
    const Node *node = &g_array_index(graph->nodes, Node, i);
    g_autofree char *label = gpuflow_command_describe(node->command);
    gpuflow_dot_add(dot, i, label, (const gint *)node->after->data, node->after->len);
  }
  return gpuflow_dot_end(dot);
}
