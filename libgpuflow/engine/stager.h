/* Copies pageable input into pinned memory. A buffer that is too small to share among threads, but takes
 * longer to copy than to send, is left to another thread, so that a stream's next ones are copied beside it.
 */
#pragma once

#include "engine/job.h"

/* Makes `source` a pinned copy, and lets go of the input; unless it `may_wait`, before it returns. */
gboolean gpuflow_job_stage(GpuflowJob *job, gboolean may_wait, GError **error);

/* Returns once that is done. */
void gpuflow_job_finish_staging(GpuflowJob *job);

/* Waits for the threads to let go of the jobs that they hold now, which may be done already. */
void gpuflow_stager_settle(void);
