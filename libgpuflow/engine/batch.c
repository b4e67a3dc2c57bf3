/* Which queued jobs share a launch. */
#include "engine/chain.h"
#include "engine/launch.h"

enum { MAX_JOBS = 1024 };

/* Past these, a larger batch only keeps uploads, kernels and downloads from overlapping. A stream has little
 * in flight, which has to fill all those stages; but a few jobs are always worth copying at once. */
enum { MAX_COPIED = 32 << 20, MAX_COPIED_BY_STREAM = 10 << 20, FEW_JOBS = 8 };

static GpuflowState *state_in(const GpuflowLaunch *launch, const GpuflowNode *node) {
  GpuflowState *state = node->program ? node->program->state : NULL;
  if (state && state->batch != launch->batch) {
    state->batch = launch->batch;
    state->is_closed = FALSE;
    state->job = NULL;
    state->frames = 0;
  }
  return state;
}

/* One thread carries a place's state from each buffer to the next, so they need the same places. */
static gboolean has_same_places(const GpuflowJob *a, const GpuflowJob *b) {
  for (guint i = 0; i < a->n_nodes; i++)
    if (a->nodes[i].program && a->nodes[i].program->skipped_memos != b->nodes[i].program->skipped_memos)
      return FALSE;
  return a->layout.width == b->layout.width;
}

/* A phase may take a stream's buffers as one, with the first one's settings. */
static gboolean follows_on(const GpuflowNode *before, const GpuflowNode *node) {
  return !node->program->routine.runs_at_once ||
         (before->program == node->program && before->position + before->frames == node->position);
}

/* Sets job->previous, if its states allow it in. */
static gboolean keeps_order(const GpuflowLaunch *launch, GpuflowJob *job) {
  gboolean is_first_state = TRUE;
  job->previous = NULL;
  for (guint i = 0; i < job->n_nodes; i++) {
    const GpuflowState *state = state_in(launch, &job->nodes[i]);
    if (!state) continue;
    if (state->is_closed || (!is_first_state && state->job != job->previous)) return FALSE;
    if (state->job && (!state->job->nodes[i].program || state->job->nodes[i].program->state != state ||
                       !follows_on(&state->job->nodes[i], &job->nodes[i])))
      return FALSE;
    job->previous = state->job;
    is_first_state = FALSE;
  }
  job->round = job->previous ? job->previous->round + 1 : 0;
  if (job->plan->takes_turns && job->round == GPUFLOW_MAX_ROUNDS) return FALSE;
  return !job->previous || !job->plan->keeps_places || has_same_places(job->previous, job);
}

static gboolean can_join(const GpuflowLaunch *launch, GpuflowJob *job) {
  GpuflowChain *chain = job->chain;
  if (chain->batch != launch->batch) chain->batch = launch->batch, chain->in_batch = 0;
  return job->plan == launch->plan && job->graph == launch->graph &&
         (!job->batch_size || chain->in_batch < job->batch_size) &&
         (chain->in_batch < FEW_JOBS || chain->in_batch * job->copied_size < MAX_COPIED_BY_STREAM) &&
         keeps_order(launch, job);
}

static gboolean can_overtake(const GpuflowLaunch *launch, const GpuflowJob *job) {
  for (guint i = 0; job->is_light && i < job->n_nodes; i++) {
    const GpuflowState *state = state_in(launch, &job->nodes[i]);
    if (state && (state->is_closed || state->launch > launch->number)) return FALSE;
  }
  return job->is_light;
}

void gpuflow_launch_take_batch(GpuflowLaunch *launch, GQueue *queue, guint most,
                               const GpuflowBackend *backend) {
  const gboolean overtakes = launch->slot == GPUFLOW_OVERTAKING_SLOT;
  gsize copied = 0, scratch = 0;
  launch->size = launch->n_light = 0;
  for (GList *link = queue->head, *next; link && launch->jobs.length < MIN(most, MAX_JOBS); link = next) {
    GpuflowJob *job = link->data;
    next = link->next;
    const gboolean may_go = !overtakes || can_overtake(launch, job);
    if (may_go && !launch->plan) launch->plan = gpuflow_plan_ref(job->plan), launch->graph = job->graph;
    const gboolean joins = may_go && can_join(launch, job);
    if (joins) {
      copied += job->copied_size;
      scratch += job->scratch_size;
      if (launch->jobs.length && (launch->size + job->size > backend->batch_limit || copied > MAX_COPIED ||
                                  scratch > backend->scratch_limit))
        return;
      g_queue_unlink(queue, link);
      g_queue_push_tail_link(&launch->jobs, link);
      job->chain->in_batch++;
      launch->size += job->size, launch->n_light += job->is_light;
    }
    for (guint i = 0; i < job->n_nodes; i++) {
      GpuflowState *state = state_in(launch, &job->nodes[i]);
      if (state && joins) state->job = job, state->frames += job->nodes[i].frames;
      if (state && joins && !overtakes) state->launch = launch->number;
      if (state && !joins) state->is_closed = TRUE;
    }
  }
}
