#include "steps.h"

#include "plugins/formats.h"

static gboolean want_format(GpuflowStep *step, const char *name, const GstCaps *like,
                            const GpuflowLayout *layout, GError **error) {
  GstStructure *structure = gst_gpuflow_format_describe(name, gst_caps_get_structure(like, 0), layout);
  if (!structure) {
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "%s is for other streams", name);
    return FALSE;
  }
  g_autoptr(GstCaps) caps = gst_caps_new_full(structure, NULL);
  Format format;
  if (!format_from_caps(&format, caps, layout->width, error)) return FALSE;
  gpuflow_step_want(step, &format.layout);
  return TRUE;
}

static gboolean set(GpuflowStep *step, const char *name, const char *text, GError **error) {
  char *end;
  const double number = g_ascii_strtod(text, &end);
  return *end ? gpuflow_step_set_text(step, name, text, error)
              : gpuflow_step_set(step, name, &number, 1, error);
}

gboolean steps_init(Steps *steps, JsonObject *request, const char *device, GError **error) {
  g_autoptr(GstCaps) caps = gst_caps_from_string(json_object_get_string_member(request, "caps"));
  g_auto(GStrv) words = g_strsplit(json_object_get_string_member(request, "steps"), " ", -1);
  steps->steps = g_ptr_array_new_with_free_func((GDestroyNotify)gpuflow_step_free);
  gboolean ok = (steps->chain = gpuflow_chain_new(device, error)) &&
                format_from_caps(&steps->format, caps, json_object_get_int_member(request, "frames"), error);
  GpuflowStep *step = NULL;
  for (char **word = words; ok && *word; word++) {
    g_auto(GStrv) pair = g_strsplit(*word, "=", 2);
    if (g_str_equal(*word, "!")) continue;
    if (!pair[1])
      g_ptr_array_add(steps->steps, step = gpuflow_step_new(gpuflow_operation_find(*word + strlen("gpu"))));
    else if (g_str_equal(pair[0], "format"))
      ok = want_format(step, pair[1], caps, &steps->format.layout, error);
    else
      ok = set(step, pair[0], pair[1], error);
  }
  return ok;
}

void steps_clear(Steps *steps) {
  g_clear_pointer(&steps->steps, g_ptr_array_unref);
  g_clear_pointer(&steps->chain, gpuflow_chain_unref);
}

GpuflowJob *steps_record(Steps *steps, const GpuflowView *input, gboolean to_host, Result *result,
                         GError **error) {
  GpuflowArray *array = gpuflow_array_wrap(steps->chain, &steps->format.layout, input, NULL, error);
  for (guint i = 0; i < steps->steps->len; i++)
    array = gpuflow_step_record(steps->steps->pdata[i], array, NULL, error);
  if (!array) return NULL;
  result->report = gpuflow_step_take_report(steps->steps->pdata[steps->steps->len - 1]);
  if (gpuflow_array_get_job(array)) {
    result->array = to_host ? gpuflow_array_to_host(array, error) : array;
    return result->array ? gpuflow_array_get_job(result->array) : NULL;
  }
  gpuflow_array_unref(array);
  if (!result->report)
    g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "They change nothing");
  return result->report ? gpuflow_report_get_job(result->report) : NULL;
}

void result_clear(Result *result) {
  g_clear_pointer(&result->array, gpuflow_array_unref);
  g_clear_pointer(&result->report, gpuflow_report_free);
}
