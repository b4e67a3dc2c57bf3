/* Results that go into the caller's memory. */
#include <string.h>

#include "engine/chain.h"
#include "engine/engine.h"

/* Whether writing `to` could change what is yet to be read of `source`. With `is_pointwise`, each sample is
 * read only by the thread that then writes in its place. */
static gboolean is_endangered(const GpuflowArray *source, const GpuflowLayout *layout, const GpuflowView *to,
                              gboolean is_pointwise) {
  if (!source || source->job) return FALSE;
  GpuflowGeometry ours, theirs;
  gpuflow_layout_measure(layout, &ours);
  gpuflow_layout_measure(&source->layout, &theirs);
  const GpuflowView *from = &source->view;
  gboolean is_congruent = is_pointwise && ours.columns == theirs.columns && ours.rows == theirs.rows &&
                          layout->format.weave == source->layout.format.weave &&
                          memcmp(layout->format.components, source->layout.format.components,
                                 sizeof layout->format.components) == 0;
  for (guint i = 0; i < ours.n_planes; i++) {
    for (guint j = 0; j < theirs.n_planes; j++) {
      guintptr a = (guintptr)to->data[i], b = (guintptr)from->data[j];
      gboolean overlaps = a < b + gpuflow_plane_span(&theirs.planes[j], from->pitch[j]) &&
                          b < a + gpuflow_plane_span(&ours.planes[i], to->pitch[i]);
      gboolean has_same_rows = a == b && (ours.planes[i].rows == 1 || to->pitch[i] == from->pitch[j]);
      if (overlaps && !(is_congruent && i == j && has_same_rows)) return TRUE;
    }
  }
  return FALSE;
}

static gboolean can_write_directly(const GpuflowArray *array, const GpuflowView *to) {
  GpuflowJob *job = array->job;
  if (!job) return !is_endangered(array, &array->layout, to, TRUE);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&job->lock);
  if (job->stage != GPUFLOW_JOB_OPEN) return TRUE;
  gboolean is_pointwise = TRUE;
  for (guint i = 0; i < job->n_nodes; i++)
    is_pointwise &= !job->nodes[i].program || !job->nodes[i].program->reach;
  for (guint i = 0; i < job->n_nodes; i++)
    if (is_endangered(job->nodes[i].operand, &array->layout, to, is_pointwise)) return FALSE;
  return !is_endangered(job->input, &array->layout, to, is_pointwise);
}

static gboolean write_through_host(GpuflowArray *array, const GpuflowView *to, GError **error) {
  g_autoptr(GpuflowArray) result = gpuflow_array_to_host(gpuflow_job_copy(array), error);
  GpuflowView from;
  if (!result || !gpuflow_array_wait(result, &from, error)) return FALSE;
  gpuflow_copy_samples(&result->layout, &from, to);
  return TRUE;
}

gboolean gpuflow_array_write(GpuflowArray *array, const GpuflowView *to, GError **error) {
  if (!array) return FALSE;
  if (!gpuflow_view_check(to, &array->layout, array->chain, error)) {
    gpuflow_array_unref(array);
    return FALSE;
  }
  if (to->place == GPUFLOW_PLACE_HOST && array->chain->engine->backend->host_place != GPUFLOW_PLACE_HOST)
    return write_through_host(array, to, error);
  if (!can_write_directly(array, to)) {
    if (!array->job) array = gpuflow_job_copy(array);
    gpuflow_job_wait(array->job, NULL);
  }
  g_autoptr(GpuflowArray) result = gpuflow_job_record(array, &(GpuflowNode){.destination = to}, NULL);
  return gpuflow_job_wait(result->job, error);
}
