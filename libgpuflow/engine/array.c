#include "engine/chain.h"
#include "engine/engine.h"
#include "engine/job.h"

GpuflowView gpuflow_view_packed(const GpuflowLayout *layout, GpuflowPlace place, gconstpointer data) {
  GpuflowGeometry geometry;
  gpuflow_layout_measure(layout, &geometry);
  GpuflowView view = {.place = place};
  for (guint i = 0; i < geometry.n_planes; i++) {
    view.data[i] = (guint8 *)data + geometry.planes[i].offset;
    view.pitch[i] = geometry.planes[i].pitch;
  }
  return view;
}

GpuflowArray *gpuflow_array_wrap(GpuflowChain *chain, const GpuflowLayout *layout, const GpuflowView *view,
                                 const GpuflowLoan *loan) {
  GpuflowArray *array = g_new(GpuflowArray, 1);
  *array = (GpuflowArray){.chain = gpuflow_chain_ref(chain), .layout = *layout, .view = *view, .loan = *loan};
  g_atomic_ref_count_init(&array->references);
  return array;
}

GpuflowArray *gpuflow_array_ref(GpuflowArray *array) {
  g_atomic_ref_count_inc(&array->references);
  return array;
}

void gpuflow_array_unref(GpuflowArray *array) {
  if (!g_atomic_ref_count_dec(&array->references)) return;
  if (array->job) {
    gpuflow_job_drop_result(array->job, array->node);
    gpuflow_job_unref(array->job);
  } else {
    if (array->loan.release) array->loan.release(array->loan.owner);
    gpuflow_chain_unref(array->chain);
  }
  g_free(array);
}

const GpuflowLayout *gpuflow_array_get_layout(GpuflowArray *array) { return &array->layout; }

GpuflowChain *gpuflow_array_get_chain(GpuflowArray *array) { return array->chain; }

GpuflowJob *gpuflow_array_get_job(GpuflowArray *array) { return array->job; }

gboolean gpuflow_array_wait(GpuflowArray *array, GpuflowView *view, GError **error) {
  *view = array->view;
  if (!array->job) return TRUE;
  if (!gpuflow_job_wait(array->job, error)) return FALSE;
  GpuflowBlock *block = array->job->nodes[array->node].block;
  *view = gpuflow_view_packed(&array->layout, gpuflow_block_get_place(block), gpuflow_block_get_data(block));
  return TRUE;
}

/* Takes the reference to `array`. The copy goes through the engine, so that it overlaps with other work. */
static GpuflowArray *transfer(GpuflowArray *array, gboolean to_host) {
  GpuflowArray *copy = gpuflow_job_record(array, NULL);
  gpuflow_job_direct(copy, to_host);
  return copy;
}

/* Takes the reference to `array`, which is on the host and has no job. */
static GpuflowArray *repack(GpuflowArray *array, GError **error) {
  g_autoptr(GpuflowArray) original = array;
  GpuflowView view = original->view;
  GpuflowLoan loan = {
      .release = (GDestroyNotify)gpuflow_block_unref,
      .owner = gpuflow_copy_planes(original->chain, &original->layout, G_MAXUINT, &view, error)};
  return loan.owner ? gpuflow_array_wrap(original->chain, &original->layout, &view, &loan) : NULL;
}

static gboolean is_packed(const GpuflowArray *array) {
  GpuflowView packed = gpuflow_view_packed(&array->layout, array->view.place, array->view.data[0]);
  for (guint i = 0; i < GPUFLOW_MAX_COMPONENTS && packed.data[i]; i++)
    if (packed.data[i] != array->view.data[i] || packed.pitch[i] != array->view.pitch[i]) return FALSE;
  return TRUE;
}

static gboolean has_device_memory(const GpuflowArray *array) {
  return array->chain->engine->backend->device_place == GPUFLOW_PLACE_DEVICE;
}

GpuflowArray *gpuflow_array_to_host(GpuflowArray *array, GError **error) {
  if (array->job)
    return !has_device_memory(array) || gpuflow_job_direct(array, TRUE) ? array : transfer(array, TRUE);
  if (array->view.place == GPUFLOW_PLACE_DEVICE) return transfer(array, TRUE);
  return is_packed(array) ? array : repack(array, error);
}

GpuflowArray *gpuflow_array_to_device(GpuflowArray *array, GError **error) {
  if (!has_device_memory(array) || array->view.place == GPUFLOW_PLACE_DEVICE) return array;
  return gpuflow_job_direct(array, FALSE) ? array : transfer(array, FALSE);
}

GpuflowArray *gpuflow_array_to_chain(GpuflowArray *array, GpuflowChain *chain, GError **error) {
  if (array->chain == chain) return array;
  g_autoptr(GpuflowArray) source =
      array->chain->engine == chain->engine ? array : gpuflow_array_to_host(array, error);
  GpuflowView view;
  if (!source || !gpuflow_array_wait(source, &view, error)) return NULL;
  GpuflowLoan loan = {(GDestroyNotify)gpuflow_array_unref, gpuflow_array_ref(source), source->loan.is_scarce};
  return gpuflow_array_wrap(chain, &source->layout, &view, &loan);
}

GpuflowArray *gpuflow_array_to_keep(GpuflowArray *array, GError **error) {
  if (!array->loan.is_scarce) return array;
  return array->view.place == GPUFLOW_PLACE_DEVICE ? transfer(array, FALSE) : repack(array, error);
}

/* The block that holds the array and nothing else that anyone can see, or NULL. */
static GpuflowBlock *sole_block(GpuflowArray *array) {
  if (!g_atomic_ref_count_compare(&array->references, 1)) return NULL;
  return array->job ? array->job->nodes[array->node].block : NULL;
}

GpuflowBlock *gpuflow_array_into_block(GpuflowArray *array, GError **error) {
  g_autoptr(GpuflowArray) host = gpuflow_array_to_host(array, error);
  GpuflowView view;
  if (!host || !gpuflow_array_wait(host, &view, error)) return NULL;
  GpuflowBlock *block = sole_block(host);
  return block ? gpuflow_block_ref(block)
               : gpuflow_copy_planes(host->chain, &host->layout, G_MAXUINT, &view, error);
}
