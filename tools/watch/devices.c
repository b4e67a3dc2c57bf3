#include "devices.h"

#include <gst/gst.h>

/* Starts a gpuupload on `wanted`, and returns the name of the device that it got. */
static char *try_device(const char *wanted, GError **error) {
  g_autoptr(GstElement) upload = gst_element_factory_make("gpuupload", NULL);
  g_autoptr(GstBus) bus = gst_bus_new();
  g_autoptr(GstStructure) stats = NULL;
  gst_element_set_bus(upload, bus);
  g_object_set(upload, "device", wanted, NULL);
  gst_element_set_state(upload, GST_STATE_READY);
  g_object_get(upload, "stats", &stats, NULL);
  gst_element_set_state(upload, GST_STATE_NULL);
  g_autoptr(GstMessage) message = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);
  gst_bus_set_flushing(bus, TRUE);
  if (message && GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) {
    gst_message_parse_error(message, error, NULL);
    return NULL;
  }
  if (message) {
    g_autoptr(GError) warning = NULL;
    gst_message_parse_warning(message, &warning, NULL);
    g_printerr("gpuflow-watch: %s\n", warning->message);
  }
  return g_strdup(gst_structure_get_string(stats, "device"));
}

/* To gpuupload, `auto` is the first GPU alone. */
static void add_further_gpus(GStrvBuilder *devices) {
  for (guint i = 1;; i++) {
    g_autoptr(GError) error = NULL;
    g_autofree char *wanted = g_strdup_printf("cuda:%u", i), *device = try_device(wanted, &error);
    if (g_error_matches(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND)) return;
    if (device)
      g_strv_builder_add(devices, device);
    else
      g_printerr("gpuflow-watch: Leaving out %s. %s\n", wanted, error->message);
  }
}

static char *get_default(void) {
  g_autoptr(GstElement) upload = gst_element_factory_make("gpuupload", NULL);
  char *device = NULL;
  g_object_get(upload, "device", &device, NULL);
  return device;
}

GStrv devices_choose(const char *list, GError **error) {
  g_autofree char *text = list ? g_strdup(list) : get_default();
  g_auto(GStrv) wanted = g_strsplit(text, ",", -1);
  g_autoptr(GStrvBuilder) devices = g_strv_builder_new();
  for (char **each = wanted; *each; each++) {
    g_autofree char *device = try_device(g_strstrip(*each), error);
    if (!device) return NULL;
    g_strv_builder_add(devices, device);
    if (g_str_equal(*each, "auto") && !g_str_equal(device, "cpu")) add_further_gpus(devices);
  }
  return g_strv_builder_end(devices);
}
