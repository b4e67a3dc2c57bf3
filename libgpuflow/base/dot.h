/* Writing Graphviz. */
#pragma once

#include <glib.h>

static inline GString *gpuflow_dot_begin(void) {
  return g_string_new("digraph gpuflow {\n  node [shape=box];\n");
}

static inline void gpuflow_dot_add(GString *dot, guint node, const char *label, const gint *after,
                                   guint n_after) {
  g_autofree char *escaped = g_strescape(label, NULL);
  g_string_append_printf(dot, "  n%u [label=\"%s\"];\n", node, escaped);
  for (guint i = 0; i < n_after; i++) g_string_append_printf(dot, "  n%d -> n%u;\n", after[i], node);
}

static inline char *gpuflow_dot_end(GString *dot) {
  return g_string_free(g_string_append(dot, "}\n"), FALSE);
}
