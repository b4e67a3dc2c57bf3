/* A launch's memory and copies, from its start to its finish. */
#include "engine/launch.h"

#include <string.h>

#include "base/numbers.h"
#include "base/trace.h"
#include "engine/chain.h"
#include "engine/stager.h"
#include "engine/tapes.h"

void gpuflow_launch_init(GpuflowLaunch *launch, guint slot, GpuflowPool *pool) {
  *launch = (GpuflowLaunch){
      .slot = slot,
      .pool = pool,
      .uploads = g_array_new(FALSE, FALSE, sizeof(GpuflowTransfer)),
      .moves = g_array_new(FALSE, FALSE, sizeof(GpuflowTransfer)),
      .passes = g_array_new(FALSE, FALSE, sizeof(GpuflowLaunchPass)),
      .downloads = g_array_new(FALSE, FALSE, sizeof(GpuflowTransfer)),
      .scratch = g_ptr_array_new_with_free_func((GDestroyNotify)gpuflow_block_unref),
  };
}

static guint8 *take_scratch(GpuflowLaunch *launch, const GpuflowBackend *backend, gsize size,
                            GError **error) {
  GpuflowBlock *block = gpuflow_pool_take(launch->pool, backend->device_place, MAX(size, 1), error);
  if (!block) return NULL;
  g_ptr_array_add(launch->scratch, block);
  return gpuflow_block_get_data(block);
}

void gpuflow_launch_upload(GpuflowLaunch *launch, const GpuflowBackend *backend, GBytes *bytes,
                           GpuflowBlock *to) {
  GpuflowTransfer copy = {gpuflow_block_get_data(to), g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
  if (backend->device_place == GPUFLOW_PLACE_DEVICE)
    g_array_append_val(launch->uploads, copy);
  else
    memcpy(copy.to, copy.from, copy.size);
}

/* One buffer's copies would take turns on the link, where a kernel uses both directions at once. */
static gsize in_place_limit(const GpuflowLaunch *launch, const GpuflowBackend *backend,
                            const GpuflowJob *job) {
  const gsize limit = gpuflow_plan_in_place_limit(launch->plan, backend);
  if (!launch->is_alone || job->copied_size <= limit || job->source.place == GPUFLOW_PLACE_DEVICE ||
      !job->nodes[job->n_nodes - 1].to_host)
    return limit;
  const gboolean is_aligned =
      (guintptr)job->source.data[0] % 16 == 0 &&
      (job->layout.format.kind == GPUFLOW_SIGNAL ? job->layout.format.weave != GPUFLOW_WEAVE_STACKED
                                                 : (job->source.pitch[0] | job->layout.width) % 16 == 0);
  return is_aligned && backend->streams && backend->streams(launch->plan) ? G_MAXSIZE : limit;
}

static gboolean place_input(GpuflowLaunch *launch, const GpuflowBackend *backend, GpuflowJob *job,
                            gsize limit, GpuflowStats *stats, GError **error) {
  if (backend->device_place != GPUFLOW_PLACE_DEVICE || job->source.place == GPUFLOW_PLACE_DEVICE) return TRUE;
  GpuflowGeometry geometry;
  gpuflow_layout_measure(&job->layout, &geometry);
  gsize spans[GPUFLOW_MAX_COMPONENTS] = {0}, total = 0;
  for (guint i = 0; i < geometry.n_planes; i++) {
    if (launch->plan->input_planes >> i & 1)
      spans[i] = gpuflow_plane_span(&geometry.planes[i], job->source.pitch[i]);
    total += spans[i];
  }
  stats->bytes_uploaded += total;
  for (guint i = 0; total > limit && i < geometry.n_planes; i++) {
    if (!spans[i]) continue;
    GpuflowTransfer copy = {take_scratch(launch, backend, spans[i], error), job->source.data[i], spans[i]};
    if (!copy.to) return FALSE;
    g_array_append_val(launch->uploads, copy);
    job->source.data[i] = copy.to;
  }
  return TRUE;
}

static gboolean place_result(GpuflowLaunch *launch, const GpuflowBackend *backend, GpuflowJob *job,
                             guint index, gsize limit, GpuflowStats *stats, GError **error) {
  GpuflowNode *node = &job->nodes[index];
  if (node->destination) return TRUE;
  GpuflowLayout layout = gpuflow_job_layout(job, (gint)index);
  GpuflowGeometry geometry;
  gpuflow_layout_measure(&layout, &geometry);
  if (node->is_held) {
    GpuflowPlace place = node->to_host ? backend->host_place : backend->device_place;
    node->block = gpuflow_pool_take(launch->pool, place, MAX(geometry.size, 1), error);
    if (!node->block) return FALSE;
    node->target = gpuflow_block_get_data(node->block);
    if (place == backend->device_place) return TRUE;
    stats->bytes_downloaded += geometry.size;
    /* A user's kernel may use atomics, which the link does not carry. */
    if (geometry.size <= limit && !launch->plan->has_user_kernel) return TRUE;
  }
  GpuflowTransfer copy = {node->target, take_scratch(launch, backend, geometry.size, error), geometry.size};
  node->target = (guint8 *)copy.from;
  if (copy.from && node->is_held) g_array_append_val(launch->downloads, copy);
  return copy.from != NULL;
}

static gboolean place_memo(GpuflowLaunch *launch, const GpuflowBackend *backend, const GpuflowJob *job,
                           const GpuflowPass *pass, const GpuflowPassMemo *use, GError **error) {
  const GpuflowProgram *program = job->nodes[use->node].program;
  GpuflowStateMemo *memo = &program->state->memos[use->memo];
  if (pass->phases) return gpuflow_launch_place_routine(launch, backend, &job->nodes[use->node], error);
  const GpuflowInstruction *instruction = gpuflow_instruction_at(pass->instructions, use->value);
  GpuflowLayout layout = gpuflow_job_layout(job, job->nodes[use->node].input);
  GpuflowGeometry grid;
  gpuflow_layout_measure(&layout, &grid);
  guint64 columns = instruction->opcode == GPUFLOW_BEFORE ? grid.columns / layout.width : grid.columns;
  gsize size = gpuflow_memo_pitch(instruction, columns) * gpuflow_shift_up(grid.rows, instruction->y_shift);
  gboolean is_skipped = (program->skipped_memos >> use->memo & 1) != 0;
  if (!is_skipped && memo->block && columns <= memo->columns) return TRUE;

  /* An earlier launch may still use the old block; it is done before this one is. */
  if (memo->block) g_ptr_array_add(launch->scratch, g_steal_pointer(&memo->block));
  memo->age = 0;
  if (is_skipped) return TRUE;
  if (instruction->opcode == GPUFLOW_BEFORE && !memo->spare &&
      !(memo->spare = gpuflow_pool_take(launch->pool, backend->device_place, size, error)))
    return FALSE;
  memo->columns = columns;
  memo->block =
      gpuflow_pool_take(launch->pool, backend->device_place,
                        size * (instruction->opcode == GPUFLOW_EARLIER ? program->period : 1), error);
  if (!memo->block || instruction->opcode != GPUFLOW_TABLE) return memo->block != NULL;
  gpuflow_launch_upload(launch, backend, program->tables->pdata[use->memo], memo->block);
  memo->age = 1;
  return TRUE;
}

static gboolean place_job(GpuflowLaunch *launch, const GpuflowBackend *backend, GpuflowJob *job,
                          GpuflowStats *stats, GError **error) {
  const GpuflowPlan *plan = launch->plan;
  if (!gpuflow_chain_check(job->chain, error)) return FALSE;
  if (job->previous && job->previous->error) {
    g_propagate_error(error, g_error_copy(job->previous->error));
    return FALSE;
  }
  const gsize limit = in_place_limit(launch, backend, job);
  if (!place_input(launch, backend, job, limit, stats, error)) return FALSE;
  for (guint i = 0; i < job->n_nodes; i++)
    if (plan->is_written[i] && !place_result(launch, backend, job, i, limit, stats, error)) return FALSE;
  for (guint i = 0; !job->previous && i < plan->passes->len; i++) {
    const GpuflowPass *pass = gpuflow_plan_pass(plan, i);
    for (guint j = 0; j < pass->memos->len; j++)
      if (!place_memo(launch, backend, job, pass, &g_array_index(pass->memos, GpuflowPassMemo, j), error))
        return FALSE;
  }
  return TRUE;
}

void gpuflow_launch_start(GpuflowLaunch *launch, GpuflowBackend *backend) {
  g_auto(GpuflowTrace) trace = gpuflow_trace_begin("launch", launch->plan->name, launch->jobs.length);
  guint n_kernels = 0;
  for (guint i = 0; i < launch->plan->passes->len; i++)
    n_kernels += gpuflow_pass_count_kernels(gpuflow_plan_pass(launch->plan, i));
  for (GList *link = launch->jobs.head; link; link = link->next) {
    GpuflowJob *job = link->data;
    GpuflowStats stats = {0};
    GError *error = NULL;
    if (!place_job(launch, backend, job, &stats, &error)) {
      gpuflow_job_fail(job, error);
      continue;
    }
    if (job->chain->in_batch && n_kernels) {
      stats.launches = 1;
      stats.kernels = n_kernels;
      stats.graph_replays = launch->graph && backend->has_graphs;
      job->chain->in_batch = 0;
    }
    gpuflow_chain_count(job->chain, &stats);
  }
  const gboolean has_table = gpuflow_launch_write_table(launch, backend, &launch->error);
  for (GList *link = launch->jobs.tail; link; link = link->prev) gpuflow_job_finish_staging(link->data);
  if (has_table && launch->passes->len) backend->start(backend, launch, &launch->error);
  /* The states have aged as if it had run, so the launches behind it must not use them. */
  for (GList *link = launch->jobs.head; link && launch->error; link = link->next)
    gpuflow_chain_fail(((GpuflowJob *)link->data)->chain, launch->error);
}

static void keep_tallies(const GpuflowLaunch *launch, GpuflowJob *job) {
  gboolean has_room = TRUE;
  for (GpuflowNode *node = job->nodes; node < job->nodes + job->n_nodes; node++) {
    if (!node->tallies_size) continue;
    node->tallies = has_room && node->tallies_size <= sizeof job->few_tallies ? (guint8 *)job->few_tallies
                                                                              : g_malloc(node->tallies_size);
    memcpy(node->tallies, gpuflow_block_get_data(launch->table) + node->tallies_offset, node->tallies_size);
    has_room = FALSE;
  }
}

void gpuflow_launch_finish(GpuflowLaunch *launch, GpuflowBackend *backend) {
  GpuflowTrace trace = gpuflow_trace_begin("await", launch->plan->name, launch->jobs.length);
  if (launch->passes->len) backend->finish(backend, launch, launch->error ? NULL : &launch->error);
  gpuflow_trace_end(&trace);
  g_ptr_array_set_size(launch->scratch, 0);
  for (GList *link = launch->jobs.head; link; link = link->next) {
    GpuflowJob *job = link->data;
    if (launch->error && !job->error) gpuflow_job_fail(job, g_error_copy(launch->error));
    if (launch->tallies_size && !job->error) keep_tallies(launch, job);
    gpuflow_job_finish(job);
  }
  for (GList *link; (link = g_queue_pop_head_link(&launch->jobs));) {
    gpuflow_job_wake(link->data);
    gpuflow_job_unref(link->data);
  }
  launch->tallies_size = 0;
  g_array_set_size(launch->uploads, 0);
  g_array_set_size(launch->moves, 0);
  g_array_set_size(launch->passes, 0);
  g_array_set_size(launch->downloads, 0);
  g_clear_pointer(&launch->plan, gpuflow_plan_unref);
  g_clear_error(&launch->error);
}
