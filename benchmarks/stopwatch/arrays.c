/* Times `streams` threads that each put arrays in `memory` through the steps, with the C library. */
#include <stdatomic.h>

#include "meter.h"
#include "steps.h"
#include "usage.h"

/* What each keeps on its way: a part of the bytes, within these counts. */
enum { BYTES_IN_FLIGHT = 512 << 20, LEAST_IN_FLIGHT = 3, MOST_IN_FLIGHT = 64 };

typedef struct {
  JsonObject *request;
  GArray *ring; /* GpuflowView */
  gboolean to_host;
  guint depth;
  atomic_bool is_over;
} Run;

static gpointer run_stream(gpointer data) {
  Run *run = data;
  g_autoptr(GError) error = NULL;
  g_auto(Steps) steps = {0};
  Result results[MOST_IN_FLIGHT] = {0};
  GpuflowJob *jobs[MOST_IN_FLIGHT] = {0};
  steps_init(&steps, run->request, NULL, &error);
  for (guint64 i = 0, start = g_random_int(); !error && !run->is_over; i++) {
    const guint slot = i % run->depth;
    if (jobs[slot] && !gpuflow_job_wait(jobs[slot], &error)) break;
    if (i == run->depth) meter_count_started();
    result_clear(&results[slot]);
    jobs[slot] = steps_record(&steps, &g_array_index(run->ring, GpuflowView, (start + i) % run->ring->len),
                              run->to_host, &results[slot], &error);
    if (jobs[slot]) gpuflow_job_submit(jobs[slot]);
    meter_count_sent(steps.format.size);
  }
  if (error) meter_fail(error);
  for (guint i = 0; i < run->depth; result_clear(&results[i++]))
    if (jobs[i]) gpuflow_job_wait(jobs[i], NULL);
  return NULL;
}

static GpuflowArray *new_noise(const Steps *steps, const char *memory) {
  const Format *format = &steps->format;
  GpuflowLoan loan = {g_free};
  GpuflowView view;
  if (g_str_equal(memory, "pinned")) {
    MUST(loan.owner = gpuflow_block_new(steps->chain, format->size, &failure));
    loan.release = (GDestroyNotify)gpuflow_block_unref;
    view = gpuflow_view_of_block(&format->layout, loan.owner);
  } else {
    view = gpuflow_view_packed(&format->layout, GPUFLOW_PLACE_HOST, loan.owner = g_malloc(format->size));
  }
  format_fill(format, view.data[0]);
  GpuflowArray *array = NULL;
  MUST(array = gpuflow_array_wrap(steps->chain, &format->layout, &view, &loan, &failure));

  return array;
}

gboolean time_arrays(JsonObject *request, JsonObject *answer, GError **error) {
  g_auto(Steps) steps = {0};
  if (!steps_init(&steps, request, NULL, error)) return FALSE;
  const char *memory = json_object_get_string_member(request, "memory");
  const gboolean to_host = !g_str_equal(memory, "device");
  g_autoptr(GpuflowArray) noise = NULL;
  const guint n_streams = json_object_get_int_member(request, "streams");
  g_autoptr(GPtrArray) arrays = g_ptr_array_new_with_free_func((GDestroyNotify)gpuflow_array_unref),
                       threads = g_ptr_array_new();
  g_autoptr(GArray) ring = g_array_new(FALSE, FALSE, sizeof(GpuflowView));
  g_array_set_size(ring, format_count_ring(&steps.format, memory));
  for (guint i = 0; i < ring->len; i++) {
    GpuflowArray *array = to_host || !default_gpu() ? new_noise(&steps, memory) : NULL;
    if (!array && !noise) noise = new_noise(&steps, "pinned");
    if (!array) MUST(array = gpuflow_array_to_device(gpuflow_array_ref(noise), &failure));
    g_ptr_array_add(arrays, array);
    MUST(gpuflow_array_wait(arrays->pdata[i], &g_array_index(ring, GpuflowView, i), &failure));
  }

  const gsize share = BYTES_IN_FLIGHT / (to_host ? 8 : 1) / n_streams;
  Run run = {request, ring, to_host, CLAMP(share / steps.format.size, LEAST_IN_FLIGHT, MOST_IN_FLIGHT)};
  meter_start(n_streams);
  for (guint i = 0; i < n_streams; i++) g_ptr_array_add(threads, g_thread_new("stream", run_stream, &run));
  const gboolean ok = meter_read(request, answer, error);
  run.is_over = TRUE;
  for (guint i = 0; i < n_streams; i++) g_thread_join(threads->pdata[i]);
  return ok;
}
