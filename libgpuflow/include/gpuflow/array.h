/* Arrays and jobs. An array never changes, and may be a promise: the result of steps that are only recorded.
 * The steps recorded one after another on an array make a job, which the engine runs as one.
 * Every call may be made from any thread. */
#pragma once

#include <gpuflow/block.h>
#include <gpuflow/layout.h>

G_BEGIN_DECLS

typedef struct GpuflowArray GpuflowArray;
typedef struct GpuflowJob GpuflowJob;

/* Where an array's planes are. */
typedef struct {
  GpuflowPlace place;
  guint8 *data[GPUFLOW_MAX_COMPONENTS];
  gsize pitch[GPUFLOW_MAX_COMPONENTS];
} GpuflowView;

/* The view of a packed array that starts at `data`. */
GPUFLOW_API GpuflowView gpuflow_view_packed(const GpuflowLayout *layout, GpuflowPlace place,
                                            gconstpointer data);

/* The same for one that fills `block`. */
static inline GpuflowView gpuflow_view_of_block(const GpuflowLayout *layout, GpuflowBlock *block) {
  return gpuflow_view_packed(layout, gpuflow_block_get_place(block), gpuflow_block_get_data(block));
}

/* Memory that an array borrows. It must not change until `release` is called, on any thread. */
typedef struct {
  GDestroyNotify release; /* may be NULL */
  gpointer owner;
  gboolean is_scarce;  /* the owner needs it back soon: see gpuflow_array_to_keep() */
  gboolean ends_early; /* a plane may lack the padding after its last samples */
} GpuflowLoan;

/* Copies nothing. Memory on a device must be the chain's device's, and the caller's own work on it done.
 * `loan` may be NULL, and is released at once if the layout is refused. The caller owns the array. */
GPUFLOW_API GpuflowArray *gpuflow_array_wrap(GpuflowChain *chain, const GpuflowLayout *layout,
                                             const GpuflowView *view, const GpuflowLoan *loan,
                                             GError **error);

/* The same for `length` numbers in a row, as a signal of one channel. They must last as long as the array. */
GPUFLOW_API GpuflowArray *gpuflow_array_wrap_vector(GpuflowChain *chain, GpuflowType type, guint64 length,
                                                    GpuflowPlace place, gconstpointer data, GError **error);
GPUFLOW_API GpuflowArray *gpuflow_array_ref(GpuflowArray *array);
GPUFLOW_API void gpuflow_array_unref(GpuflowArray *array);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowArray, gpuflow_array_unref)

/* The array owns what these return. A wrapped array has no job. */
GPUFLOW_API const GpuflowLayout *gpuflow_array_get_layout(GpuflowArray *array);
GPUFLOW_API GpuflowChain *gpuflow_array_get_chain(GpuflowArray *array);
GPUFLOW_API GpuflowJob *gpuflow_array_get_job(GpuflowArray *array);

/* A step with a pace gives an array with no samples when no result is due. Its job must still run. Later
 * steps pass it on. */
GPUFLOW_API gboolean gpuflow_array_is_empty(GpuflowArray *array);

/* Some of a signal's frames, or of the rows of an image in one plane, with no copy. The caller owns it. A
 * step on it starts a job of its own. */
GPUFLOW_API GpuflowArray *gpuflow_array_slice(GpuflowArray *array, guint64 first, guint64 count,
                                              GError **error);

/* Runs what is recorded, waits, and gives the planes, to be read for as long as the array lives. */
GPUFLOW_API gboolean gpuflow_array_wait(GpuflowArray *array, GpuflowView *view, GError **error);

/* Each of these takes the caller's reference, even when it fails, and returns one to an array of the same
 * samples: the same array where that will do, and perhaps a promise. Each gives NULL for NULL. */

/* Packed, in host memory. */
GPUFLOW_API GpuflowArray *gpuflow_array_to_host(GpuflowArray *array, GError **error);
/* In the memory of its chain's device. */
GPUFLOW_API GpuflowArray *gpuflow_array_to_device(GpuflowArray *array, GError **error);
/* The same, if it is large enough that each job which reads it would upload it. */
GPUFLOW_API GpuflowArray *gpuflow_array_to_share(GpuflowArray *array, GError **error);
/* On another chain. It goes through the host only if that has another device. */
GPUFLOW_API GpuflowArray *gpuflow_array_to_chain(GpuflowArray *array, GpuflowChain *chain, GError **error);
/* Holding no scarce memory. */
GPUFLOW_API GpuflowArray *gpuflow_array_to_keep(GpuflowArray *array, GError **error);

/* Runs what is recorded, puts the samples in the caller's memory, and waits. That may be the memory of the
 * input or of an operand: the result is as if all were read first. Bytes between rows are left alone. Takes
 * the caller's reference to the array, and fails for NULL. */
GPUFLOW_API gboolean gpuflow_array_write(GpuflowArray *array, const GpuflowView *to, GError **error);

/* The packed samples in a host block that the caller owns and may change: the array's own, if nobody else
 * holds it. Takes the caller's reference to the array. */
GPUFLOW_API GpuflowBlock *gpuflow_array_into_block(GpuflowArray *array, GError **error);

GPUFLOW_API GpuflowJob *gpuflow_job_ref(GpuflowJob *job);
GPUFLOW_API void gpuflow_job_unref(GpuflowJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowJob, gpuflow_job_unref)

/* Hands the job to the engine, unless it has it already. Steps recorded after that start another job. A step
 * with state sees buffers in the order that their jobs are submitted, and never sees those of a job that is
 * not. */
GPUFLOW_API void gpuflow_job_submit(GpuflowJob *job);

/* The same, for a caller with more on the way. A small job may stay queued until one is submitted or waited
 * for. */
GPUFLOW_API void gpuflow_job_defer(GpuflowJob *job);

/* Submits the job if need be, and waits. An idle engine runs it on this thread. After a failure, the chain's
 * later jobs fail too. */
GPUFLOW_API gboolean gpuflow_job_wait(GpuflowJob *job, GError **error);

GPUFLOW_API gboolean gpuflow_job_is_submitted(GpuflowJob *job);
GPUFLOW_API gboolean gpuflow_job_is_done(GpuflowJob *job);

/* The bytes of a submitted job's input and results. */
GPUFLOW_API gsize gpuflow_job_get_size(GpuflowJob *job);

/* Whether it pays to have many such jobs on their way. They stay on a GPU, where one launch spares their
 * state many trips. */
GPUFLOW_API gboolean gpuflow_job_gains_by_depth(GpuflowJob *job);

G_END_DECLS
