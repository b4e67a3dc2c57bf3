/* Shows people what the engine made of their steps. */
#include <errno.h>
#include <unistd.h>

#include "cuda/source.h"

static void write_file(const char *folder, const char *name, const char *text) {
  g_autofree char *path = g_build_filename(folder, name, NULL), *parent = g_path_get_dirname(path);
  g_autoptr(GError) error = NULL;
  if (g_mkdir_with_parents(parent, 0777) != 0)
    g_message("GPUFLOW_DUMP_PLANS: could not make %s: %s", parent, g_strerror(errno));
  else if (!g_file_set_contents(path, text, -1, &error))
    g_message("GPUFLOW_DUMP_PLANS: %s", error->message);
}

void gpuflow_plan_dump(const GpuflowPlan *plan, const GpuflowJob *job) {
  static atomic_uint count;
  const char *root = g_getenv("GPUFLOW_DUMP_PLANS");
  if (!root || !*root) return;
  g_autofree char *folder = g_strdup_printf("%s/plan-%d-%u", root, (int)getpid(), ++count);
  g_autoptr(GArray) sources = gpuflow_plan_write_source(plan);
  for (guint i = 0; i < sources->len; i++)
    write_file(folder, g_array_index(sources, GpuflowSource, i).name,
               g_array_index(sources, GpuflowSource, i).text);
}
