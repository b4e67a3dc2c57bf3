/* Says what gpuflow finds on this machine, for people or as JSON. Exits with 1 if no GPU can be used. */
#include <gpuflow/gpuflow.h>
#include <json-glib/json-glib.h>
#include <locale.h>

#if GPUFLOW_HAVE_CUDA
static void set_version(JsonObject *versions, const char *name, int version) {
  g_autofree char *text = g_strdup_printf("%d.%d", version / 1000, version % 1000 / 10);
  json_object_set_string_member(versions, name, version ? text : NULL);
}

static JsonObject *describe_device(GpuflowDevice *device) {
  JsonObject *object = json_object_new();
  g_autofree char *id = g_strdup_printf("cuda:%u", gpuflow_device_get_index(device));
  json_object_set_string_member(object, "device", id);
  json_object_set_string_member(object, "name", gpuflow_device_get_name(device));
  json_object_set_string_member(object, "bus-id", gpuflow_device_get_bus_id(device));
  GpuflowProperties has;
  if (!gpuflow_device_get_properties(device, &has, NULL)) return object;
  g_autofree char *capability = g_strdup_printf("%d.%d", has.major, has.minor);
  json_object_set_string_member(object, "compute-capability", capability);
  json_object_set_int_member(object, "multiprocessors", has.multiprocessors);
  json_object_set_boolean_member(object, "ecc", has.has_ecc);
  json_object_set_int_member(object, "global-memory-bytes", (gint64)has.global_memory);
  json_object_set_int_member(object, "constant-memory-bytes", (gint64)has.constant_memory);
  json_object_set_int_member(object, "shared-memory-per-block-bytes", (gint64)has.shared_memory_per_block);
  json_object_set_int_member(object, "shared-memory-per-multiprocessor-bytes",
                             (gint64)has.shared_memory_per_multiprocessor);
  json_object_set_int_member(object, "l2-cache-bytes", (gint64)has.l2_cache);
  json_object_set_int_member(object, "memory-clock-khz", has.memory_clock_khz);
  json_object_set_int_member(object, "memory-bus-bits", has.memory_bus_bits);
  return object;
}

static void add_gpus(JsonObject *info) {
  GpuflowVersions found;
  gpuflow_get_versions(&found, NULL);
  JsonObject *versions = json_object_get_object_member(info, "versions");
  set_version(versions, "driver", found.driver);
  set_version(versions, "runtime", found.runtime);
  set_version(versions, "nvrtc", found.nvrtc);
  guint count = gpuflow_device_count(NULL);
  for (guint i = 0; i < count; i++) {
    GpuflowDevice *device = gpuflow_device_get(i, NULL);
    json_array_add_object_element(json_object_get_array_member(info, "devices"), describe_device(device));
    JsonArray *row = json_array_new();
    for (guint j = 0; j < count; j++)
      json_array_add_boolean_element(row,
                                     gpuflow_device_can_access_peer(device, gpuflow_device_get(j, NULL)));
    json_array_add_array_element(json_object_get_array_member(info, "peers"), row);
  }
}
#endif

static JsonObject *gather(void) {
  JsonObject *info = json_object_new(), *versions = json_object_new();
  json_object_set_string_member(versions, "gpuflow", GPUFLOW_VERSION);
  json_object_set_object_member(info, "versions", versions);
  json_object_set_array_member(info, "devices", json_array_new());
  json_object_set_array_member(info, "peers", json_array_new());
#if GPUFLOW_HAVE_CUDA
  add_gpus(info);
#endif
  g_autoptr(GError) error = NULL;
  g_autoptr(GpuflowChain) chain = gpuflow_chain_new("cuda:0", &error);
  json_object_set_string_member(info, "problem", error ? error->message : NULL);
  return info;
}

static void print_member(JsonObject *object, const char *name, JsonNode *node, gpointer unused) {
  gboolean is_text = json_node_get_value_type(node) == G_TYPE_STRING;
  g_autofree char *text = is_text ? json_node_dup_string(node) : json_to_string(node, FALSE);
  g_print("  %-40s %s\n", name, JSON_NODE_HOLDS_NULL(node) ? "not found" : text);
}

static void print(JsonObject *info) {
  g_print("Versions\n");
  json_object_foreach_member(json_object_get_object_member(info, "versions"), print_member, NULL);
  JsonArray *devices = json_object_get_array_member(info, "devices"),
            *peers = json_object_get_array_member(info, "peers");
  guint count = json_array_get_length(devices);
  for (guint i = 0; i < count; i++) {
    g_print("\nGPU %u\n", i);
    json_object_foreach_member(json_array_get_object_element(devices, i), print_member, NULL);
  }
  if (count) g_print("\nPeers: whether the row's GPU can reach the column's memory\n");
  for (guint i = 0; i < count; i++) {
    g_print("  cuda:%-3u", i);
    for (guint j = 0; j < count; j++)
      g_print(" %-3s", i == j                                                                      ? "-"
                       : json_array_get_boolean_element(json_array_get_array_element(peers, i), j) ? "yes"
                                                                                                   : "no");
    g_print("\n");
  }
  const char *problem = json_object_get_string_member(info, "problem");
  if (problem) g_print("\nPipelines will run on the CPU. %s\n", problem);
}

int main(int argc, char **argv) {
  gboolean as_json = FALSE, wants_version = FALSE;
  const GOptionEntry options[] = {
      {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print JSON"},
      {"version", 0, 0, G_OPTION_ARG_NONE, &wants_version, "Print gpuflow's version"},
      {0},
  };
  (void)setlocale(LC_CTYPE, "");
  g_autoptr(GOptionContext) context = g_option_context_new("- show the GPUs that gpuflow can use");
  g_option_context_add_main_entries(context, options, NULL);
  g_autoptr(GError) error = NULL;
  if (!g_option_context_parse(context, &argc, &argv, &error) || argc > 1) {
    g_printerr("%s. Try --help\n", error ? error->message : "It takes no arguments");
    return 2;
  }
  if (wants_version) {
    g_print("gpuflow %s\n", GPUFLOW_VERSION);
    return 0;
  }
  g_autoptr(JsonObject) info = gather();
  g_autoptr(JsonNode) root = json_node_init_object(json_node_alloc(), info);
  g_autofree char *json = json_to_string(root, TRUE);
  if (as_json)
    g_print("%s\n", json);
  else
    print(info);
  return !json_object_get_null_member(info, "problem");
}
