#include <stdio.h>
#include <stdlib.h>

#include "feed.h"
#include "source.h"
#include "usage.h"

/* This also makes the CUDA context, and nothing else on the device. */
static gboolean describe(JsonObject *request, JsonObject *answer, GError **error) {
  JsonArray *names = json_array_new();
  for (const GpuflowOperation *const *operation = gpuflow_operations(); *operation; operation++)
    json_array_add_string_element(names, (*operation)->name);
  json_object_set_array_member(answer, "operations", names);
#if GPUFLOW_HAVE_CUDA
  const char *name = gpuflow_default_device();
  if (g_str_has_prefix(name, "cuda:")) {
    GpuflowDevice *gpu = gpuflow_device_get(g_ascii_strtoull(name + strlen("cuda:"), NULL, 10), error);
    if (!gpu || !gpuflow_device_get_context(gpu, error)) return FALSE;
    json_object_set_string_member(answer, "gpu", gpuflow_device_get_name(gpu));
  }
#endif
  return TRUE;
}

static const struct {
  const char *name;
  Task *task;
} tasks[] = {{"describe", describe},
             {"pipeline", time_pipeline},
             {"arrays", time_arrays},
             {"copies", time_copies},
             {"check", check_steps}};

int main(int argc, char **argv) {
  gst_init(&argc, &argv);
  gst_element_register(NULL, "freesrc", GST_RANK_NONE, free_src_get_type());
  char *line = NULL;
  for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
    g_autoptr(JsonNode) request = NULL, answer = json_from_string("{}", NULL);
    MUST(request = json_from_string(line, &failure));
    rings_trim();
    g_autoptr(GError) error = NULL;
    for (guint i = 0; i < G_N_ELEMENTS(tasks); i++)
      if (g_str_equal(tasks[i].name, json_object_get_string_member(json_node_get_object(request), "task")) &&
          !tasks[i].task(json_node_get_object(request), json_node_get_object(answer), &error))
        json_object_set_string_member(json_node_get_object(answer), "error", error->message);
    json_object_set_boolean_member(json_node_get_object(answer), "is_refused",
                                   g_error_matches(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID) ||
                                       g_error_matches(error, GPUFLOW_ERROR, GPUFLOW_ERROR_LIMIT));
    g_autofree char *text = json_to_string(answer, FALSE);
    g_print("%s\n", text);
  }
  free(line);
  return 0;
}
