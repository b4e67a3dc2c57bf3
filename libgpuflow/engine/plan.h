/* A plan is a job's steps joined into passes over the data, each of which becomes one kernel. It depends on
 * the steps' instructions and on which results are held, and never on sizes, addresses or constants. */
#pragma once

#include "engine/job.h"

/* A plane that a pass reads or writes. */
typedef struct {
  gint node; /* whose result it is; -1 for the job's input */
  guint plane;
  GpuflowFormat format;
  gboolean is_operand; /* it is that node's operand instead */
  gboolean is_picked;  /* read sample by sample, from its first component */
  gboolean is_resized; /* read sample by sample, on a grid of its own */
} GpuflowPassPort;

typedef struct {
  guint node;
  guint memo;         /* in that node's state */
  GpuflowValue value; /* the instruction that uses it, unless a routine does */
} GpuflowPassMemo;

typedef struct {
  guint first_node, end_node;
  GArray *instructions; /* only those that something needs */
  GArray *ports, *memos;
  /* In place of instructions, a user's kernel or a routine. Their ports are four in, then four out. */
  char *source, *function;
  GPtrArray *phases;
  guint n_constants;     /* its nodes', one after another */
  gboolean keeps_places; /* it has state for each place, so one thread does a stream's buffers in order */
  gsize memos_offset, constants_offset, task_size;
} GpuflowPass;

struct GpuflowPlan {
  GPUFLOW_APART;
  char *name; /* of its steps */
  GArray *passes;
  guint input_planes;   /* a bit for each that is read */
  gboolean *is_written; /* for each node */
  gboolean keeps_places, has_user_kernel, has_routine, has_tallies;
  gboolean takes_turns; /* it has a routine that does not run at once */

  GMutex compile_lock;
  _Atomic(gpointer) code; /* the back end's */
  GDestroyNotify free_code;
  guint64 last_used; /* counted in plans made */
};

/* The plan has no code yet. */
GpuflowPlan *gpuflow_plan_new(const GpuflowJob *job, gboolean fuse);
GpuflowPlan *gpuflow_plan_ref(GpuflowPlan *plan);
void gpuflow_plan_unref(GpuflowPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowPlan, gpuflow_plan_unref)

static inline const GpuflowPass *gpuflow_plan_pass(const GpuflowPlan *plan, guint index) {
  return &g_array_index(plan->passes, GpuflowPass, index);
}

static inline const GpuflowPassPort *gpuflow_pass_port(const GpuflowPass *pass, guint index) {
  return &g_array_index(pass->ports, GpuflowPassPort, index);
}

static inline const GpuflowPhase *gpuflow_pass_phase(const GpuflowPass *pass, guint index) {
  return pass->phases->pdata[index];
}

static inline guint gpuflow_pass_count_kernels(const GpuflowPass *pass) {
  return pass->phases ? pass->phases->len : 1;
}

/* The size up to which arrays stay on the host. Where one kernel reads the link and a later one writes it,
 * the two directions take turns, unless copies carry them. */
static inline gsize gpuflow_plan_in_place_limit(const GpuflowPlan *plan, const GpuflowBackend *backend) {
  return plan->has_routine ? backend->in_place_limit / 8 : backend->in_place_limit;
}

/* The component of a store's input. */
const GpuflowComponent *gpuflow_port_component(const GpuflowPassPort *port, guint input);

/* As in "multiply + abs". The caller owns the string. */
char *gpuflow_job_name_steps(const GpuflowJob *job, guint first_node, guint end_node);

/* Writes the plan into a new folder under the one that GPUFLOW_DUMP_PLANS names, if that is set. */
void gpuflow_plan_dump(const GpuflowPlan *plan, const GpuflowJob *job);

/* An engine's compiled plans: the last few hundred used. Any thread may use it. */
typedef struct GpuflowPlans GpuflowPlans;

GpuflowPlans *gpuflow_plans_new(GpuflowBackend *backend);

void gpuflow_plans_clear(GpuflowPlans *plans);

/* The caller owns the plan. Threads that want the same one at once compile it once. */
GpuflowPlan *gpuflow_plans_get(GpuflowPlans *plans, const GpuflowJob *job, gboolean fuse, GError **error);
