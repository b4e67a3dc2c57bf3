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

GpuflowArray *gpuflow_array_new(GpuflowChain *chain, const GpuflowLayout *layout, const GpuflowView *view,
                                const GpuflowLoan *loan) {
  GpuflowArray *array = g_new(GpuflowArray, 1);
  *array = (GpuflowArray){.chain = gpuflow_chain_ref(chain), .layout = *layout, .view = *view, .loan = *loan};
  g_atomic_ref_count_init(&array->references);
  return array;
}

gboolean gpuflow_view_check(const GpuflowView *view, const GpuflowLayout *layout, GpuflowChain *chain,
                            GError **error) {
  const char *problem = NULL;
  if (view->place == GPUFLOW_PLACE_DEVICE && chain->engine->backend->device_place != GPUFLOW_PLACE_DEVICE)
    problem = "The memory is on a GPU, but the chain is on the CPU";
  GpuflowGeometry geometry;
  gpuflow_layout_measure(layout, &geometry);
  for (guint i = 0; i < geometry.n_planes; i++) {
    if (!view->data[i]) problem = "A plane's address is NULL";
    if (geometry.planes[i].rows > 1 && view->pitch[i] < geometry.planes[i].row_bytes)
      problem = "A pitch is less than a row";
  }
  if (problem) g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, problem);
  return !problem;
}

GpuflowArray *gpuflow_array_wrap(GpuflowChain *chain, const GpuflowLayout *layout, const GpuflowView *view,
                                 const GpuflowLoan *loan, GError **error) {
  if (gpuflow_layout_check(layout, error) && gpuflow_view_check(view, layout, chain, error))
    return gpuflow_array_new(chain, layout, view, loan ? loan : &(GpuflowLoan){0});
  if (loan && loan->release) loan->release(loan->owner);
  return NULL;
}

GpuflowArray *gpuflow_array_wrap_vector(GpuflowChain *chain, GpuflowType type, guint64 length,
                                        GpuflowPlace place, gconstpointer data, GError **error) {
  GpuflowLayout layout = gpuflow_layout_signal(type, length, 1, FALSE);
  GpuflowView view = {place, {(guint8 *)data}, {length * gpuflow_type_size(type)}};
  return gpuflow_array_wrap(chain, &layout, &view, NULL, error);
}

GpuflowArray *gpuflow_array_ref(GpuflowArray *array) {
  g_atomic_ref_count_inc(&array->references);
  return array;
}

void gpuflow_array_unref(GpuflowArray *array) {
  if (!g_atomic_ref_count_dec(&array->references)) return;
  if (array->whole) {
    gpuflow_array_unref(array->whole);
  } else if (array->job) {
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

GpuflowView gpuflow_array_view(const GpuflowArray *array) {
  if (!array->job) return array->view;
  GpuflowView view = gpuflow_view_of_block(&array->layout, array->job->nodes[array->node].block);
  view.data[0] += array->offset;
  return view;
}

gboolean gpuflow_array_wait(GpuflowArray *array, GpuflowView *view, GError **error) {
  if (array->job && !gpuflow_job_wait(array->job, error)) return FALSE;
  *view = gpuflow_array_view(array);
  return TRUE;
}

gboolean gpuflow_array_is_empty(GpuflowArray *array) { return !array->layout.width || !array->layout.height; }

GpuflowArray *gpuflow_array_slice(GpuflowArray *array, guint64 first, guint64 count, GError **error) {
  GpuflowLayout layout = array->layout;
  const gboolean is_signal = layout.format.kind == GPUFLOW_SIGNAL,
                 is_stacked = layout.format.weave == GPUFLOW_WEAVE_STACKED;
  const guint64 total = is_signal ? layout.width : layout.height;
  GpuflowGeometry geometry;
  gpuflow_layout_measure(&layout, &geometry);
  if (!count || first > total || count > total - first ||
      (!is_signal && (geometry.n_planes > 1 || is_stacked || layout.format.weave == GPUFLOW_WEAVE_MOSAIC))) {
    g_set_error_literal(
        error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
        "A slice must lie inside a signal, or inside an image of one plane that is not Bayer");
    return NULL;
  }
  is_signal ? (layout.width = count) : (layout.height = count);
  const gsize frame_size = geometry.planes->row_bytes / array->layout.width;
  if (array->job && !is_stacked) {
    GpuflowArray *part = g_new(GpuflowArray, 1);
    *part = (GpuflowArray){.chain = array->chain,
                           layout,
                           array->job,
                           array->node,
                           gpuflow_array_ref(array),
                           array->offset + first * (is_signal ? frame_size : geometry.planes->pitch)};
    g_atomic_ref_count_init(&part->references);
    return part;
  }
  GpuflowView view;
  if (!gpuflow_array_wait(array, &view, error)) return NULL;
  view.data[0] += first * (is_signal ? frame_size : view.pitch[0]);
  const GpuflowLoan loan = {(GDestroyNotify)gpuflow_array_unref, gpuflow_array_ref(array),
                            array->loan.is_scarce, array->loan.ends_early};
  return gpuflow_array_new(array->chain, &layout, &view, &loan);
}

/* Takes the reference to `array`. The copy goes through the engine, so that it overlaps with other work. */
static GpuflowArray *transfer(GpuflowArray *array, gboolean to_host) {
  GpuflowArray *copy = gpuflow_job_copy(array);
  gpuflow_job_direct(copy, to_host);
  return copy;
}

/* Takes the reference to `array`, which is on the host and has no job. */
static GpuflowArray *repack(GpuflowArray *array, GError **error) {
  g_autoptr(GpuflowArray) original = array;
  GpuflowView view = original->view;
  GpuflowLoan loan = {.release = (GDestroyNotify)gpuflow_block_unref,
                      .owner = gpuflow_copy_to_block(original->chain, &original->layout, &view, error)};
  return loan.owner ? gpuflow_array_new(original->chain, &original->layout, &view, &loan) : NULL;
}

static gboolean is_packed(const GpuflowArray *array) {
  GpuflowView packed = gpuflow_view_packed(&array->layout, array->view.place, array->view.data[0]);
  for (guint i = 0; i < GPUFLOW_MAX_COMPONENTS && packed.data[i]; i++)
    if (packed.data[i] != array->view.data[i] || packed.pitch[i] != array->view.pitch[i]) return FALSE;
  return !array->loan.ends_early;
}

static gboolean has_device_memory(const GpuflowArray *array) {
  return array->chain->engine->backend->device_place == GPUFLOW_PLACE_DEVICE;
}

GpuflowArray *gpuflow_array_to_host(GpuflowArray *array, GError **error) {
  if (!array || gpuflow_array_is_empty(array)) return array;
  if (array->job)
    return !has_device_memory(array) || gpuflow_job_direct(array, TRUE) ? array : transfer(array, TRUE);
  if (array->view.place == GPUFLOW_PLACE_DEVICE) return transfer(array, TRUE);
  return is_packed(array) ? array : repack(array, error);
}

GpuflowArray *gpuflow_array_to_device(GpuflowArray *array, GError **error) {
  if (!array) return NULL;
  if (!has_device_memory(array) || array->view.place == GPUFLOW_PLACE_DEVICE) return array;
  return gpuflow_job_direct(array, FALSE) ? array : transfer(array, FALSE);
}

GpuflowArray *gpuflow_array_to_share(GpuflowArray *array, GError **error) {
  if (!array || array->job) return array;
  GpuflowGeometry geometry;
  gpuflow_layout_measure(&array->layout, &geometry);
  return geometry.size > array->chain->engine->backend->in_place_limit ? gpuflow_array_to_device(array, error)
                                                                       : array;
}

GpuflowArray *gpuflow_array_to_chain(GpuflowArray *array, GpuflowChain *chain, GError **error) {
  if (!array || array->chain == chain) return array;
  g_autoptr(GpuflowArray) source =
      array->chain->engine == chain->engine ? array : gpuflow_array_to_host(array, error);
  GpuflowView view;
  if (!source || !gpuflow_array_wait(source, &view, error)) return NULL;
  GpuflowLoan loan = {(GDestroyNotify)gpuflow_array_unref, gpuflow_array_ref(source), source->loan.is_scarce,
                      source->loan.ends_early};
  return gpuflow_array_new(chain, &source->layout, &view, &loan);
}

GpuflowArray *gpuflow_array_to_operand(GpuflowArray *array, GpuflowChain *chain, GError **error) {
  const GpuflowBackend *backend = chain->engine->backend;
  g_autoptr(GpuflowArray) operand =
      array->chain->engine == chain->engine ? array : gpuflow_array_to_chain(array, chain, error);
  GpuflowView view;
  if (!operand || !gpuflow_array_wait(operand, &view, error)) return NULL;
  if (!has_device_memory(operand) || view.place == GPUFLOW_PLACE_DEVICE) return g_steal_pointer(&operand);
  GpuflowGeometry geometry;
  gpuflow_layout_measure(&operand->layout, &geometry);
  if (geometry.size <= backend->in_place_limit)
    return view.place == GPUFLOW_PLACE_PINNED ? g_steal_pointer(&operand)
                                              : repack(g_steal_pointer(&operand), error);
  operand = transfer(operand, FALSE);
  return gpuflow_job_wait(operand->job, error) ? g_steal_pointer(&operand) : NULL;
}

GpuflowArray *gpuflow_array_to_keep(GpuflowArray *array, GError **error) {
  if (!array) return NULL;
  if (!array->loan.is_scarce) return array;
  return array->view.place == GPUFLOW_PLACE_DEVICE ? transfer(array, FALSE) : repack(array, error);
}

/* The block that holds the array and nothing else that anyone can see, or NULL. */
static GpuflowBlock *sole_block(GpuflowArray *array) {
  if (!g_atomic_ref_count_compare(&array->references, 1)) return NULL;
  return array->job && !array->whole ? array->job->nodes[array->node].block : NULL;
}

GpuflowBlock *gpuflow_array_into_block(GpuflowArray *array, GError **error) {
  g_autoptr(GpuflowArray) host = gpuflow_array_to_host(array, error);
  GpuflowView view;
  if (!host || !gpuflow_array_wait(host, &view, error)) return NULL;
  GpuflowBlock *block = sole_block(host);
  return block ? gpuflow_block_ref(block) : gpuflow_copy_to_block(host->chain, &host->layout, &view, error);
}
