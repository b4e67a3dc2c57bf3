/* A job's life: recorded, submitted, done. */
#include "engine/job.h"

#include <string.h>

#include "base/spin.h"
#include "engine/chain.h"
#include "engine/engine.h"
#include "engine/plan.h"
#include "engine/stager.h"
#include "engine/tapes.h"

enum { SMALL_JOB = 256 << 10 };

static GpuflowJob *new_job(GpuflowArray *input) {
  GpuflowJob *job = g_new(GpuflowJob, 1); /* calloc() would miss the allocator's fast path */
  *job = (GpuflowJob){
      .chain = gpuflow_chain_ref(input->chain),
      .layout = input->layout,
      .input = input,
      .nodes = job->first_nodes,
      .capacity = G_N_ELEMENTS(job->first_nodes),
      .link = {job},
  };
  g_atomic_ref_count_init(&job->references);
  g_mutex_init(&job->lock);
  return job;
}

static void release_inputs(GpuflowJob *job) {
  if (job->is_released || atomic_exchange(&job->is_released, TRUE)) return;
  g_clear_pointer(&job->input, gpuflow_array_unref);
  g_clear_pointer(&job->staged, gpuflow_block_unref);
  g_clear_pointer(&job->plan, gpuflow_plan_unref);
  for (guint i = 0; i < job->n_nodes; i++) {
    g_clear_pointer(&job->nodes[i].program, gpuflow_program_unref);
    g_clear_pointer(&job->nodes[i].operand, gpuflow_array_unref);
  }
}

GpuflowJob *gpuflow_job_ref(GpuflowJob *job) {
  g_atomic_ref_count_inc(&job->references);
  return job;
}

void gpuflow_job_unref(GpuflowJob *job) {
  if (!g_atomic_ref_count_dec(&job->references)) return;
  release_inputs(job);
  for (guint i = 0; i < job->n_nodes; i++) {
    g_clear_pointer(&job->nodes[i].block, gpuflow_block_unref);
    if (job->nodes[i].tallies && job->nodes[i].tallies != (guint8 *)job->few_tallies)
      g_free(job->nodes[i].tallies);
  }
  if (job->nodes != job->first_nodes) g_free(job->nodes);
  g_clear_error(&job->error);
  gpuflow_chain_unref(job->chain);
  g_mutex_clear(&job->lock);
  g_free(job);
}

static gint add_node(GpuflowJob *job, const GpuflowNode *node) {
  if (job->n_nodes == job->capacity) {
    GpuflowNode *nodes = g_new(GpuflowNode, job->capacity *= 2);
    memcpy(nodes, job->nodes, job->n_nodes * sizeof *nodes);
    if (job->nodes != job->first_nodes) g_free(job->nodes);
    job->nodes = nodes;
  }
  job->nodes[job->n_nodes] = *node;
  return (gint)job->n_nodes++;
}

/* Returns the node that has the step's result, which may be `input`. */
static gint add_step(GpuflowJob *job, gint input, GpuflowNode node, GpuflowReport **report) {
  gint result = node.input = input;
  if (!node.program) return add_node(job, &node);
  const gint64 position = node.position, step_frames = node.frames;
  for (GpuflowProgram *stage = node.program; stage; stage = stage->next) {
    node.inner_operand = result;
    node.input = result = stage->from_input ? input : result;
    if (stage->from_input) node.frames = step_frames;
    if (stage->changes_nothing) continue;
    /* A user's kernel gets a packed, aligned copy on the device, whatever its input was. */
    if (stage->source) node.input = add_node(job, &(GpuflowNode){.input = node.input});
    node.program = gpuflow_program_ref(stage);
    node.position = stage->routine.runs_at_once ? stage->state->position : position;
    if (stage->routine.runs_at_once) stage->state->position += node.frames;
    node.count = gpuflow_pace_count_new(stage->routine.pace, node.position, node.frames);
    node.tallies_size = stage->tallies_size;
    if (stage->report_each)
      node.tallies_size += stage->report_each * gpuflow_divide_up(node.frames, stage->report_frames);
    gint index = add_node(job, &node);
    if (!stage->routine.passes_on) result = index;
    if (stage->tallies->len && !stage->routine.keeps_report && report && !*report)
      *report = gpuflow_report_new(job, index);
    node.frames = node.count;
  }
  return result;
}

/* Takes the reference to the job. */
static GpuflowArray *new_result(GpuflowJob *job, gint node) {
  GpuflowArray *array = g_new(GpuflowArray, 1);
  *array =
      (GpuflowArray){.chain = job->chain, .layout = gpuflow_job_layout(job, node), .job = job, .node = node};
  g_atomic_ref_count_init(&array->references);
  job->nodes[node].is_held = TRUE;
  return array;
}

/* With the lock held, which it lets go. */
static GpuflowArray *extend(GpuflowArray *input, const GpuflowNode *step, GpuflowReport **report) {
  GpuflowJob *job = input->job;
  gint node = add_step(job, (gint)input->node, *step, report);
  GpuflowArray *result = input;
  if (g_atomic_ref_count_compare(&input->references, 1)) {
    /* Nobody else can see the input, so it becomes the result, and the step allocates nothing. */
    job->nodes[input->node].is_held = FALSE;
    job->nodes[input->node = node].is_held = TRUE;
    input->layout = gpuflow_job_layout(job, node);
  } else if (node != (gint)input->node) {
    result = new_result(gpuflow_job_ref(job), node);
  }
  g_mutex_unlock(&job->lock);
  if (result != input) gpuflow_array_unref(input);
  return result;
}

GpuflowArray *gpuflow_job_record(GpuflowArray *input, const GpuflowNode *step, GpuflowReport **report) {
  GpuflowJob *job = input->job;
  if (job) {
    g_mutex_lock(&job->lock);
    if (job->stage == GPUFLOW_JOB_OPEN && !input->whole) return extend(input, step, report);
    g_mutex_unlock(&job->lock);
    /* A job runs only on finished input. Waiting now keeps jobs from nesting; a failure shows in the chain.
     */
    gpuflow_job_wait(job, NULL);
  }
  job = new_job(input);
  gint node = add_step(job, -1, *step, report);
  if (node >= 0) return new_result(job, node);
  /* The step only looks at its input, and its report holds the job. */
  gpuflow_array_ref(input);
  gpuflow_job_unref(job);
  return input;
}

gboolean gpuflow_job_direct(GpuflowArray *array, gboolean to_host) {
  GpuflowJob *job = array->job;
  if (!job) return FALSE;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&job->lock);
  GpuflowNode *node = &job->nodes[array->node];
  if (job->stage == GPUFLOW_JOB_OPEN) node->to_host |= to_host;
  return node->to_host == to_host;
}

void gpuflow_job_drop_result(GpuflowJob *job, guint node) {
  if (job->stage != GPUFLOW_JOB_OPEN) return;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&job->lock);
  if (job->stage == GPUFLOW_JOB_OPEN) job->nodes[node].is_held = FALSE;
}

GpuflowLayout gpuflow_job_layout(const GpuflowJob *job, gint node) {
  while (node >= 0 && !job->nodes[node].program) node = job->nodes[node].input;
  return node < 0 ? job->layout : gpuflow_program_result(job->nodes[node].program, job->nodes[node].count);
}

static void measure(GpuflowJob *job) {
  const gsize in_place_limit = gpuflow_plan_in_place_limit(job->plan, job->chain->engine->backend);
  GpuflowGeometry geometry;
  gpuflow_layout_measure(&job->layout, &geometry);
  for (guint i = 0; i < geometry.n_planes; i++)
    if (job->plan->input_planes >> i & 1) job->size += geometry.planes[i].size;
  if (job->source.place != GPUFLOW_PLACE_DEVICE && job->size > in_place_limit) job->copied_size = job->size;
  job->gains_by_depth = job->source.place == GPUFLOW_PLACE_DEVICE && !job->plan->takes_turns;

  for (guint i = 0; i < job->n_nodes; i++) {
    const GpuflowArray *operand = job->nodes[i].operand;
    if (operand) {
      gpuflow_layout_measure(&operand->layout, &geometry);
      job->size += geometry.size;
    }
    const gsize tallies_size = job->nodes[i].tallies_size;
    job->size += tallies_size, job->copied_size += tallies_size;
    const gsize tapes_size = job->plan->has_routine ? gpuflow_node_measure_tapes(&job->nodes[i]) : 0;
    job->size += tapes_size, job->scratch_size += tapes_size;
    if (!job->plan->is_written[i]) continue;
    GpuflowLayout layout = gpuflow_job_layout(job, (gint)i);
    gpuflow_layout_measure(&layout, &geometry);
    job->size += geometry.size;
    const GpuflowNode *node = &job->nodes[i];
    if (!node->is_held) job->scratch_size += geometry.size;
    if (node->is_held && node->to_host && geometry.size > in_place_limit) job->copied_size += geometry.size;
    job->gains_by_depth &= !node->to_host;
  }
}

/* The slow work before a launch, done on the stream's own thread so that it holds up no other. */
static gboolean prepare(GpuflowJob *job, GpuflowUrgency urgency, GError **error) {
  GpuflowChain *chain = job->chain;
  job->batch_size = chain->batch_size;
  job->graph = chain->graph;
  if (!gpuflow_chain_check(chain, error) || !gpuflow_array_wait(job->input, &job->source, error))
    return FALSE;
  job->plan = gpuflow_plans_get(chain->engine->plans, job, chain->fuse, error);
  if (!job->plan) return FALSE;

  const gboolean is_staged =
      job->source.place == GPUFLOW_PLACE_HOST && chain->engine->backend->host_place != GPUFLOW_PLACE_HOST;
  measure(job);
  job->is_light = job->size <= SMALL_JOB && (is_staged || !job->input->loan.is_scarce);
  return !is_staged || gpuflow_job_stage(job, urgency != GPUFLOW_AWAITED, error);
}

static void submit(GpuflowJob *job, GpuflowUrgency urgency) {
  if (job->stage != GPUFLOW_JOB_OPEN) return;
  /* The lock is held until the job is queued: a second caller must not go on to submit its successor first.
   */
  g_mutex_lock(&job->lock);
  gboolean is_open = job->stage == GPUFLOW_JOB_OPEN, runs_here = FALSE;
  GError *error = NULL;
  if (is_open && prepare(job, urgency, &error)) {
    if (urgency == GPUFLOW_DEFERRED && !job->is_light) urgency = GPUFLOW_WANTED;
    job->is_deferred = urgency == GPUFLOW_DEFERRED;
    runs_here = gpuflow_engine_queue(job->chain->engine, job, urgency);
  }
  if (error) {
    gpuflow_job_fail(job, error);
    gpuflow_job_finish(job);
  }
  g_mutex_unlock(&job->lock);
  if (runs_here) gpuflow_engine_run(job->chain->engine);
}

void gpuflow_job_submit(GpuflowJob *job) { submit(job, GPUFLOW_WANTED); }

void gpuflow_job_defer(GpuflowJob *job) { submit(job, GPUFLOW_DEFERRED); }

static gboolean is_done(gconstpointer job) { return ((const GpuflowJob *)job)->stage == GPUFLOW_JOB_DONE; }

gboolean gpuflow_job_wait(GpuflowJob *job, GError **error) {
  submit(job, GPUFLOW_AWAITED);
  if (job->is_deferred && !is_done(job)) gpuflow_engine_hurry(job->chain->engine);
  if (!gpuflow_poll_if_spare(is_done, job)) {
    GpuflowChain *chain = job->chain;
    g_autoptr(GMutexLocker) locker = gpuflow_lock(&chain->lock);
    /* Whoever wakes this thread clears the flag, so that a batch of jobs costs one system call. */
    for (chain->has_waiters = TRUE; job->stage != GPUFLOW_JOB_DONE; chain->has_waiters = TRUE)
      g_cond_wait(&chain->job_done, &chain->lock);
  }
  release_inputs(job);
  if (job->error) g_propagate_error(error, g_error_copy(job->error));
  return !job->error;
}

gboolean gpuflow_job_is_submitted(GpuflowJob *job) { return job->stage != GPUFLOW_JOB_OPEN; }

gboolean gpuflow_job_is_done(GpuflowJob *job) {
  if (!is_done(job)) return FALSE;
  /* The caller goes on to take it apart, and the engine's threads have had all of it. */
  for (gsize i = 0; i < sizeof *job; i += 64) __builtin_prefetch((guint8 *)job + i, 1);
  for (guint i = 0; i < job->n_nodes; i++) __builtin_prefetch(job->nodes[i].block, 1);
  return TRUE;
}

/* A signal's steps may need several times its size in passing. Counting that would leave too few in flight to
 * overlap the copies. */
gsize gpuflow_job_get_size(GpuflowJob *job) {
  return job->size - (job->layout.format.kind == GPUFLOW_SIGNAL ? job->scratch_size : 0);
}

gboolean gpuflow_job_gains_by_depth(GpuflowJob *job) { return job->gains_by_depth; }

void gpuflow_job_fail(GpuflowJob *job, GError *error) {
  gpuflow_chain_fail(job->chain, error);
  g_clear_error(&job->error);
  job->error = error;
}

void gpuflow_job_finish(GpuflowJob *job) {
  /* A small job leaves this to whoever waits for it: that thread's cache has it all, and this one's does not.
   */
  if (!job->is_light) release_inputs(job);
  job->stage = GPUFLOW_JOB_DONE;
}

void gpuflow_job_wake(GpuflowJob *job) {
  GpuflowChain *chain = job->chain;
  if (!chain->has_waiters) return;
  gpuflow_lock(&chain->lock);
  chain->has_waiters = FALSE;
  g_mutex_unlock(&chain->lock);
  g_cond_broadcast(&chain->job_done);
}
