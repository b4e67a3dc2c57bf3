/* Shows people what the engine made of their steps. */
#include <errno.h>
#include <unistd.h>

#include "base/dot.h"
#include "cuda/source.h"

static void write_file(const char *folder, const char *name, const char *text) {
  g_autofree char *path = g_build_filename(folder, name, NULL), *parent = g_path_get_dirname(path);
  g_autoptr(GError) error = NULL;
  if (g_mkdir_with_parents(parent, 0777) != 0)
    g_message("GPUFLOW_DUMP_PLANS: could not make %s: %s", parent, g_strerror(errno));
  else if (!g_file_set_contents(path, text, -1, &error))
    g_message("GPUFLOW_DUMP_PLANS: %s", error->message);
}

static void name_result(GString *text, const GpuflowJob *job, gint node) {
  while (node >= 0 && !job->nodes[node].program) node = job->nodes[node].input;
  if (node < 0)
    g_string_append(text, "the input");
  else
    g_string_append_printf(text, "the result of %s", job->nodes[node].program->name);
}

char *gpuflow_job_name_steps(const GpuflowJob *job, guint first_node, guint end_node) {
  GString *text = g_string_new(NULL);
  for (guint i = first_node; i < end_node; i++)
    if (job->nodes[i].program)
      g_string_append_printf(text, "%s%s", text->len ? " + " : "", job->nodes[i].program->name);
  return g_string_free(text->len ? text : g_string_append(text, "a copy"), FALSE);
}

static void describe_ports(GString *text, const GpuflowJob *job, const GpuflowPass *pass) {
  for (guint i = 0; pass->instructions->len && i < pass->ports->len; i++) {
    const GpuflowPassPort *port = gpuflow_pass_port(pass, i);
    gboolean is_written = !port->is_operand && port->node >= (gint)pass->first_node;
    g_string_append_printf(text, "\n  %s plane %u of ", is_written ? "writes" : "reads", port->plane);
    if (port->is_operand)
      g_string_append_printf(text, "the operand of %s", job->nodes[port->node].program->name);
    else
      name_result(text, job, port->node);
  }
  if (pass->memos->len) g_string_append_printf(text, "\n  states: %u", pass->memos->len);
}

static char *describe_pass(const GpuflowJob *job, const GpuflowPass *pass, guint index) {
  GString *text = g_string_new(NULL);
  g_autofree char *steps = gpuflow_job_name_steps(job, pass->first_node, pass->end_node);
  g_string_printf(text, "pass%u: %s", index, steps);
  if (pass->source) g_string_append_printf(text, " (%s)", pass->function);
  for (guint i = 0; pass->phases && i < pass->phases->len; i++)
    g_string_append_printf(text, "\n  phase %u: %s", i, gpuflow_pass_phase(pass, i)->name);
  describe_ports(text, job, pass);
  return g_string_free(text, FALSE);
}

static void write_passes(const char *folder, const GpuflowPlan *plan, const GpuflowJob *job) {
  g_autofree char *input = gpuflow_layout_describe(&job->layout);
  g_autoptr(GString) text = g_string_new(NULL);
  g_string_printf(text, "First used on %s, on %s.\n", input, gpuflow_chain_get_device(job->chain));
  GString *dot = gpuflow_dot_begin();
  gpuflow_dot_add(dot, 0, input, NULL, 0);
  for (guint i = 0; i < plan->passes->len; i++) {
    const GpuflowPass *pass = gpuflow_plan_pass(plan, i);
    g_autofree char *label = describe_pass(job, pass, i), *name = g_strdup_printf("pass%u.cu", i);
    g_string_append_printf(text, "\n%s\n", label);
    gpuflow_dot_add(dot, i + 1, label, &(gint){(gint)i}, 1);
    if (pass->source) write_file(folder, name, pass->source);
  }
  g_autofree char *graph = gpuflow_dot_end(dot);
  write_file(folder, "plan.txt", text->str);
  write_file(folder, "plan.dot", graph);
}

/* Takes the sources. */
static void write_sources(const char *folder, GArray *sources) {
  for (guint i = 0; i < sources->len; i++)
    write_file(folder, g_array_index(sources, GpuflowSource, i).name,
               g_array_index(sources, GpuflowSource, i).text);
  g_array_unref(sources);
}

void gpuflow_plan_dump(const GpuflowPlan *plan, const GpuflowJob *job) {
  static atomic_uint count;
  const char *root = g_getenv("GPUFLOW_DUMP_PLANS");
  if (!root || !*root) return;
  g_autofree char *folder = g_strdup_printf("%s/plan-%d-%u", root, (int)getpid(), ++count);
  write_passes(folder, plan, job);
  write_sources(folder, gpuflow_plan_write_source(plan));
  for (guint i = 0; i < plan->passes->len; i++) {
    g_autofree char *inner = g_strdup_printf("%s/pass%u", folder, i);
    const GpuflowPass *pass = gpuflow_plan_pass(plan, i);
    if (pass->phases) write_sources(inner, gpuflow_routine_sources(pass, 0, pass->phases->len));
  }
}
