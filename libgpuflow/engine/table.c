/* Writes a launch's table, as kernels/table.h describes it. */
#include <string.h>

#include "base/numbers.h"
#include "engine/tapes.h"

/* Up to here a float counts exactly. */
enum { MAX_AGE = 1 << 24 };

#define FOR_EACH_JOB(job, launch)                                  \
  for (GList *link = (launch)->jobs.head; link; link = link->next) \
    for (GpuflowJob *job = link->data; job && !job->error; job = NULL)

/* Numbers the tasks, those that start a stream's run first, and returns how many of those there are. */
static guint number_tasks(GpuflowLaunch *launch) {
  launch->n_tasks = launch->n_rounds = 0;
  FOR_EACH_JOB(job, launch) {
    launch->n_rounds = MAX(launch->n_rounds, job->round + 1);
    job->next = NULL;
    if (job->previous)
      job->previous->next = job;
    else
      job->task = launch->n_tasks++;
  }
  guint n_first = launch->n_tasks;
  FOR_EACH_JOB(job, launch) {
    if (job->previous) job->task = launch->n_tasks++;
  }
  return n_first;
}

/* A program's lists stand once in the table, however many jobs use it. */
static void place_lists(GpuflowLaunch *launch) {
  FOR_EACH_JOB(job, launch) {
    for (guint i = 0; i < job->n_nodes; i++) {
      GpuflowProgram *program = job->nodes[i].program;
      if (!program || !program->lists->len || program->batch == launch->batch) continue;
      program->batch = launch->batch;
      program->lists_offset = launch->table_size;
      launch->table_size += program->list_data->len;
    }
  }
}

static void place_tallies(GpuflowLaunch *launch) {
  FOR_EACH_JOB(job, launch) {
    for (GpuflowNode *node = job->nodes; node < job->nodes + job->n_nodes; node++) {
      node->tallies_offset = launch->table_size + launch->tallies_size;
      launch->tallies_size += node->tallies_size;
    }
  }
  launch->table_size += launch->tallies_size;
}

static void write_grid(GpuflowTask *task, const GpuflowLayout *layout) {
  GpuflowGeometry geometry;
  gpuflow_layout_measure(layout, &geometry);
  GpuflowWeave weave = layout->format.weave;
  *task = (GpuflowTask){.columns = (int64_t)geometry.columns, .rows = geometry.rows, .across = 1};
  if (weave == GPUFLOW_WEAVE_INTERLEAVED) task->across = layout->channels;
  if (weave == GPUFLOW_WEAVE_STACKED) task->band = layout->height;
  if (weave == GPUFLOW_WEAVE_MOSAIC) task->across = 2, task->is_mosaic = TRUE;
  task->distance = weave == GPUFLOW_WEAVE_INTERLEAVED ? layout->channels : 1;
}

static GpuflowPort picked_port(const GpuflowLayout *layout, const GpuflowView *view) {
  const GpuflowComponent *first = layout->format.components;
  GpuflowPort port = {view->data[first->plane] + first->offset, (int64_t)view->pitch[first->plane],
                      .step = first->step};
  if (layout->format.weave == GPUFLOW_WEAVE_STACKED) port.channel_step = port.pitch * layout->height;
  if (layout->format.weave == GPUFLOW_WEAVE_INTERLEAVED)
    port.channel_step = first->step, port.step *= layout->channels;
  return port;
}

static GpuflowPort port_of(const GpuflowJob *job, const GpuflowPassPort *use) {
  const GpuflowNode *node = use->node < 0 ? NULL : &job->nodes[use->node];
  GpuflowLayout layout = node && use->is_operand ? node->operand->layout : gpuflow_job_layout(job, use->node);
  GpuflowGeometry geometry;
  gpuflow_layout_measure(&layout, &geometry);
  const GpuflowPlane *plane = &geometry.planes[use->plane];
  if (node && !use->is_operand && !node->destination && !use->is_picked)
    return (GpuflowPort){node->target ? node->target + plane->offset : NULL,
                         (int64_t)plane->pitch,
                         {(int64_t)plane->row_bytes},
                         {(int64_t)plane->size}};
  GpuflowView view = !node               ? job->source
                     : use->is_operand   ? gpuflow_array_view(node->operand)
                     : node->destination ? *node->destination
                                         : gpuflow_view_packed(&layout, GPUFLOW_PLACE_DEVICE, node->target);
  if (use->is_picked) return picked_port(&layout, &view);
  return (GpuflowPort){view.data[use->plane], (int64_t)view.pitch[use->plane], {(int64_t)plane->row_bytes}};
}

/* Narrows a port of a crop's input to the part that it keeps. */
static void narrow(GpuflowPort *port, const GpuflowPassPort *use, const GpuflowProgram *crop) {
  const GpuflowComponent *first = gpuflow_port_component(use, 0);
  GpuflowGeometry geometry;
  gpuflow_layout_measure(&crop->output, &geometry);
  port->data += (crop->placement.from_y.first >> first->y_shift) * port->pitch +
                (gsize)(crop->placement.from_x.first >> first->x_shift) * first->step;
  port->row_bytes = (int64_t)geometry.planes[use->plane].row_bytes;
}

static GpuflowMemo memo_of(const GpuflowJob *job, const GpuflowPass *pass, const GpuflowPassMemo *use,
                           GpuflowTask *task) {
  const gint64 period = job->nodes[use->node].program->period;
  GpuflowStateMemo *memo = &job->nodes[use->node].program->state->memos[use->memo];
  if (!memo->block) return (GpuflowMemo){0};
  GpuflowMemo entry = {.data = gpuflow_block_get_data(memo->block), .age = memo->age};
  if (++memo->age > MAX_AGE) memo->age -= MAX(period, 1);
  if (pass->phases) return entry;
  const GpuflowInstruction *instruction = gpuflow_instruction_at(pass->instructions, use->value);
  entry.pitch = (int64_t)gpuflow_memo_pitch(instruction, memo->columns);
  if (instruction->opcode == GPUFLOW_EARLIER) {
    if (entry.age % period == period - 1) entry.first_turn = entry.data;
    entry.data +=
        entry.age % period * entry.pitch * (gint64)gpuflow_shift_up(task->rows, instruction->y_shift);
    entry.age = entry.age >= period;
  }
  if (instruction->opcode != GPUFLOW_BEFORE) return entry;

  task->continues = entry.age > 0;
  if (!task->continues) entry.data = NULL;
  if (!job->next) {
    GpuflowBlock *written = memo->spare;
    entry.next_data = gpuflow_block_get_data(written);
    memo->spare = memo->block;
    memo->block = written;
  }
  return entry;
}

static void write_constants(const GpuflowJob *job, const GpuflowPass *pass, guint8 *table,
                            gsize pass_offset) {
  GpuflowConstant *constants =
      (GpuflowConstant *)(table + pass_offset + job->task * pass->task_size + pass->constants_offset);
  for (guint i = pass->first_node; i < pass->end_node; i++) {
    GpuflowProgram *program = job->nodes[i].program;
    if (!program || !program->constants->len) continue;
    memcpy(constants, program->constants->data, program->constants->len * sizeof *constants);
    if (program->position >= 0) constants[program->position].integer = job->nodes[i].position;
    for (guint j = 0; j < program->lists->len; j++) {
      const GpuflowList *list = &g_array_index(program->lists, GpuflowList, j);
      constants[list->constant].integer = (int64_t)(program->lists_offset + list->offset - pass_offset);
    }
    for (guint j = 0; j < program->tallies->len; j++) {
      const GpuflowTallies *tallies = &g_array_index(program->tallies, GpuflowTallies, j);
      constants[tallies->constant].integer =
          (int64_t)(job->nodes[i].tallies_offset + tallies->offset - pass_offset);
    }
    if (program->routine.runs_at_once) gpuflow_job_write_routine(job, i, constants);
    if (program->batch) {
      memcpy(table + program->lists_offset, program->list_data->data, program->list_data->len);
      program->batch = 0;
    }
    constants += program->constants->len;
  }
}

static void write_task(const GpuflowJob *job, const GpuflowPass *pass, guint8 *table, gsize pass_offset) {
  gsize offset = pass_offset + job->task * pass->task_size;
  GpuflowTask *task = (GpuflowTask *)(table + offset);
  const GpuflowNode *head = &job->nodes[pass->first_node];
  GpuflowLayout layout = head->program && head->program->placement.width
                             ? head->program->output
                             : gpuflow_job_layout(job, head->input);
  write_grid(task, &layout);
  int32_t stride = (int32_t)pass->task_size;
  if (job->next && pass->keeps_places) task->next = (int32_t)job->next->task * stride;
  task->previous = job->previous ? (int32_t)job->previous->task * stride : -1;

  GpuflowPort *ports = (GpuflowPort *)(task + 1);
  guintptr starts = 0;
  for (guint i = 0; i < pass->ports->len; i++) {
    ports[i] = port_of(job, gpuflow_pass_port(pass, i));
    const GpuflowPassPort *use = gpuflow_pass_port(pass, i);
    if (head->program && head->program->is_part && use->node == head->input && !use->is_operand)
      narrow(&ports[i], use, head->program);
    if (!use->is_picked) starts |= (guintptr)ports[i].data | (guintptr)ports[i].pitch;
  }
  task->is_aligned = starts % 16 == 0;
  GpuflowMemo *memos = (GpuflowMemo *)(table + offset + pass->memos_offset);
  for (guint i = 0; i < pass->memos->len; i++)
    memos[i] = memo_of(job, pass, &g_array_index(pass->memos, GpuflowPassMemo, i), task);
  write_constants(job, pass, table, pass_offset);
}

gboolean gpuflow_launch_write_table(GpuflowLaunch *launch, const GpuflowBackend *backend, GError **error) {
  const GpuflowPlan *plan = launch->plan;
  guint n_first = number_tasks(launch);
  if (!launch->n_tasks || !plan->passes->len) return TRUE;
  launch->table_size = 0;
  for (guint i = 0; i < plan->passes->len; i++)
    launch->table_size += launch->n_tasks * gpuflow_plan_pass(plan, i)->task_size;
  place_lists(launch);
  if (plan->has_tallies) place_tallies(launch);
  if (!gpuflow_pool_reserve(launch->pool, backend->host_place, launch->table_size, &launch->table, error))
    return FALSE;

  memset(gpuflow_block_get_data(launch->table) + launch->table_size - launch->tallies_size, 0,
         launch->tallies_size);

  gsize offset = 0;
  for (guint i = 0; i < plan->passes->len; i++) {
    const GpuflowPass *pass = gpuflow_plan_pass(plan, i);
    GpuflowLaunchPass entry = {offset, pass->keeps_places ? n_first : launch->n_tasks};
    g_array_append_val(launch->passes, entry);
    FOR_EACH_JOB(job, launch) write_task(job, pass, gpuflow_block_get_data(launch->table), offset);
    offset += launch->n_tasks * pass->task_size;
  }
  return TRUE;
}
