/* Holds what the steps make of two buffers against what they make unfused on the CPU, and says how many bytes
 * they must read and write for each. */
#include <math.h>

#include "engine/job.h"
#include "steps.h"

/* cuFFT's last bits differ from the CPU's. */
static gboolean spectra_agree(const float *expected, const float *actual, gsize count) {
  float most = 0;
  for (gsize i = 0; i < count; i++) most = fmaxf(most, expected[i]);
  for (gsize i = 0; i < count; i++)
    if (!(fabsf(actual[i] - expected[i]) <= 1e-5F * most)) return FALSE;
  return TRUE;
}

static gboolean is_close(double a, double b, double scale) { return fabs(a - b) <= 1e-9 * scale; }

static gboolean summaries_agree(GpuflowReport *expected, GpuflowReport *actual) {
  g_autoptr(GArray) ours = gpuflow_report_wait(expected, NULL), theirs = gpuflow_report_wait(actual, NULL);
  gboolean agree = ours && theirs && ours->len == theirs->len;
  for (guint i = 0; agree && i < ours->len; i++) {
    const GpuflowSummary *a = &g_array_index(ours, GpuflowSummary, i),
                         *b = &g_array_index(theirs, GpuflowSummary, i);
    agree = a->count == b->count && a->nonzero == b->nonzero && a->least == b->least &&
            a->greatest == b->greatest && is_close(a->sum, b->sum, sqrt(a->squares * (double)a->count)) &&
            is_close(a->squares, b->squares, a->squares) &&
            (!a->n_bins || memcmp(a->bins, b->bins, a->n_bins * sizeof *a->bins) == 0);
  }
  return agree;
}

static gsize measure(GpuflowArray *array) {
  GpuflowGeometry geometry = {0};
  if (array && !gpuflow_array_is_empty(array))
    gpuflow_layout_measure(gpuflow_array_get_layout(array), &geometry);
  return geometry.size;
}

static gboolean results_agree(const Result *expected, const Result *actual, gboolean has_fft) {
  if (!expected->array) return summaries_agree(expected->report, actual->report);
  const gsize size = measure(expected->array);
  if (size != measure(actual->array) || !size) return size == measure(actual->array);
  GpuflowView a, b;
  MUST(gpuflow_array_wait(expected->array, &a, &failure) && gpuflow_array_wait(actual->array, &b, &failure));
  return has_fft ? spectra_agree((float *)a.data[0], (float *)b.data[0], size / sizeof(float))
                 : memcmp(a.data[0], b.data[0], size) == 0;
}

gboolean check_steps(JsonObject *request, JsonObject *answer, GError **error) {
  g_auto(Steps) plain = {0}, steps = {0};
  if (!steps_init(&plain, request, "cpu", error) || !steps_init(&steps, request, NULL, error)) return FALSE;
  gpuflow_chain_configure(plain.chain, &(GpuflowSettings){0});
  const char *text = json_object_get_string_member(request, "steps");
  const gboolean needs_gpu = strstr(text, "gpukernel") != NULL;
  g_autofree guint8 *noise = g_malloc(steps.format.size);
  const GpuflowView input = gpuflow_view_packed(&steps.format.layout, GPUFLOW_PLACE_HOST, noise);
  gboolean is_right = TRUE;
  for (guint i = 0; i < 2; i++) {
    format_fill(&steps.format, noise);
    g_auto(Result) expected = {0}, actual = {0};
    GpuflowJob *job = steps_record(&steps, &input, TRUE, &actual, error), *plain_job = NULL;
    if (!job || !gpuflow_job_wait(job, error) ||
        !(needs_gpu || ((plain_job = steps_record(&plain, &input, TRUE, &expected, error)) &&
                        gpuflow_job_wait(plain_job, error))))
      return FALSE;
    is_right &= needs_gpu || results_agree(&expected, &actual, strstr(text, "gpuspectrum") != NULL);
    const gsize written = measure(actual.array), read = job->size - job->scratch_size - written;
    json_object_set_int_member(answer, "read", (gint64)MIN(read, steps.format.size));
    json_object_set_int_member(answer, "written", (gint64)written);
    json_object_set_int_member(answer, "used", (gint64)job->size);
  }
  json_object_set_boolean_member(answer, "is_right", is_right);
  return TRUE;
}
