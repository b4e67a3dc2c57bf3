/* Arrays and jobs, from the inside. */
#pragma once

#include <gpuflow/array.h>
#include <gpuflow/report.h>
#include <stdatomic.h>

#include "engine/backend.h"
#include "engine/program.h"

struct GpuflowArray {
  gatomicrefcount references;
  GpuflowChain *chain; /* held by the job, if there is one */
  GpuflowLayout layout;
  GpuflowJob *job; /* it is the result of this job's */
  guint node;
  GpuflowArray *whole; /* or a part of that, which holds the job, */
  gsize offset;        /* from this byte on */
  GpuflowView view;    /* or, with no job, it is here */
  GpuflowLoan loan;
};

/* A recorded stage of a step. Nodes are known by their index, and the job's input as -1. */
typedef struct {
  GpuflowProgram *program;        /* NULL for a plain copy */
  GpuflowArray *operand;          /* where the kernels can read it; or NULL */
  gint input;                     /* the node whose result it takes */
  gint inner_operand;             /* the same, for the operand of a program that is `from_input` */
  gint64 position;                /* the frames that the stage has seen, of a signal or in a routine */
  gint64 frames, count;           /* in its input, and in its result: a signal's length, or the images */
  const GpuflowView *destination; /* the caller's memory, in place of a block; or NULL */
  gboolean is_held;               /* an array stands for its result */
  gboolean to_host;
  GpuflowBlock *block;                /* that result */
  guint8 *target;                     /* where the kernels write it, if they do */
  gsize tallies_offset, tallies_size; /* in its launch's table */
  guint8 *tallies;                    /* a copy of them, once the job is done */
} GpuflowNode;

typedef enum { GPUFLOW_JOB_OPEN, GPUFLOW_JOB_SUBMITTED, GPUFLOW_JOB_DONE } GpuflowJobStage;

struct GpuflowJob {
  gatomicrefcount references;
  GMutex lock; /* guards the nodes while the job is open */
  atomic_int stage;
  atomic_bool is_released; /* its input, plan and programs are */
  GpuflowChain *chain;
  GpuflowLayout layout; /* of the input */
  GpuflowArray *input;
  GpuflowBlock *staged; /* a pinned copy of it */
  atomic_int staging;   /* 0 once that is made */
  GpuflowNode *nodes;
  guint n_nodes, capacity;
  GError *error;

  /* Set when it is submitted. */
  GpuflowPlan *plan;
  GpuflowView source; /* where the kernels read the input */
  guint batch_size;
  gboolean graph, is_deferred;
  gboolean is_light;  /* it is small, and keeps nobody waiting for their memory */
  gsize size;         /* of the input and all that is written */
  gsize copied_size;  /* of what goes up or down through a copy */
  gsize scratch_size; /* of the results that only its own kernels read */

  gboolean gains_by_depth; /* nothing of it is on the host, and its buffers take no turns */

  /* The engine's. */
  GList link;
  GpuflowJob *previous, *next; /* those in its batch that share its state */
  guint task, round;

  GpuflowNode first_nodes[6];
  guint64
      few_tallies[2]; /* in place of an allocation, which would be made on one thread and freed on another */
};

/* Records `step`, a node for each of its program's stages, and returns the result. Takes the references to
 * `input` and to the operand. `report`, if it is not NULL, gets that of the stage that makes one. */
GpuflowArray *gpuflow_job_record(GpuflowArray *input, const GpuflowNode *step, GpuflowReport **report);

/* Records a plain copy in the same way. */
static inline GpuflowArray *gpuflow_job_copy(GpuflowArray *input) {
  return gpuflow_job_record(input, &(GpuflowNode){0}, NULL);
}

struct GpuflowReport {
  GpuflowJob *job;
  guint node;
  GpuflowProgram *program; /* the job lets go of it when it is done */
  gboolean is_learning;
};

GpuflowReport *gpuflow_report_new(GpuflowJob *job, guint node);

/* Has `array` written to the host or the device, if its job is still open. */
gboolean gpuflow_job_direct(GpuflowArray *array, gboolean to_host);

/* Called when the array that stood for a node's result is freed. */
void gpuflow_job_drop_result(GpuflowJob *job, guint node);

/* The layout of a node's result, or for -1 of the input. Valid until the job is done. */
GpuflowLayout gpuflow_job_layout(const GpuflowJob *job, gint node);

/* Fails the job, and with it the rest of its chain. Takes `error`. */
void gpuflow_job_fail(GpuflowJob *job, GError *error);

/* Marks the job done. gpuflow_job_wake() then tells those who wait. */
void gpuflow_job_finish(GpuflowJob *job);
void gpuflow_job_wake(GpuflowJob *job);

/* The bytes of a packed array, up to the end of the last of the planes in the bit mask `planes`. */
gsize gpuflow_measure_planes(const GpuflowLayout *layout, guint planes);

/* Copies those planes on the host, into a packed array; on several threads, if it `shares`. */
void gpuflow_copy_planes(const GpuflowLayout *layout, guint planes, const GpuflowView *from,
                         const GpuflowView *to, gboolean shares);

/* Packs an array from the host into a block of the chain's. `view` becomes the copy's. */
GpuflowBlock *gpuflow_copy_to_block(GpuflowChain *chain, const GpuflowLayout *layout, GpuflowView *view,
                                    GError **error);

/* Copies samples on the host, and nothing between them. */
void gpuflow_copy_samples(const GpuflowLayout *layout, const GpuflowView *from, const GpuflowView *to);

/* As the public gpuflow_array_to_ calls: finished, and where the kernels of `chain` can read it. */
GpuflowArray *gpuflow_array_to_operand(GpuflowArray *array, GpuflowChain *chain, GError **error);

/* Fails if the chain can't reach the view, or if its planes are missing or its rows overlap. */
gboolean gpuflow_view_check(const GpuflowView *view, const GpuflowLayout *layout, GpuflowChain *chain,
                            GError **error);

/* As gpuflow_array_wrap(), for what is known to be sound. */
GpuflowArray *gpuflow_array_new(GpuflowChain *chain, const GpuflowLayout *layout, const GpuflowView *view,
                                const GpuflowLoan *loan);

/* The planes of an array whose job, if it has one, has succeeded. */
GpuflowView gpuflow_array_view(const GpuflowArray *array);
