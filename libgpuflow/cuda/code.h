/* Running a plan's kernels for a launch, and the graphs that replay them. */
#pragma once

#include <gpuflow/graph.h>

#include "cuda/fft.h"
#include "engine/launch.h"

typedef struct GpuflowCode GpuflowCode;

/* What is the same for all the kernels of one launch. */
typedef struct {
  GpuflowDevice *device;
  GpuflowStream *stream;
  guint multiprocessors;
  gpointer device_table; /* to copy the table to first; NULL to read it from the host */
  gpointer flag;         /* for the last kernel to raise; may be NULL */
  GpuflowEnding *ending;
  GpuflowFfts *ffts;
} GpuflowRun;

GpuflowCode *gpuflow_code_new(GpuflowDevice *device, const GpuflowPlan *plan, gboolean *ran_compiler,
                              GError **error);
void gpuflow_code_free(GpuflowCode *code);

/* The blocks in all of the launch's first kernel, were each task to have its own. */
guint64 gpuflow_code_count_blocks(const GpuflowCode *code, const GpuflowLaunch *launch);

/* Only the thread that starts launches may call this. */
gboolean gpuflow_code_run(GpuflowCode *code, const GpuflowLaunch *launch, const GpuflowRun *run,
                          GError **error);
