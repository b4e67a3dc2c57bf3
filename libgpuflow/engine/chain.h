#pragma once

#include <gpuflow/chain.h>
#include <stdatomic.h>

#include "base/spin.h"

typedef struct GpuflowEngine GpuflowEngine;

struct GpuflowChain {
  GPUFLOW_APART;
  GpuflowEngine *engine;
  char *fallback_reason;
  atomic_uint batch_size;
  atomic_bool graph, fuse;
  _Atomic(GError *) failure; /* the first; set once */

  GPUFLOW_APART;
  GMutex lock;
  GpuflowStats stats;
  GCond job_done;
  atomic_bool has_waiters;

  /* For the thread that launches: the last batch that looked at this chain, and how many of its jobs that
   * took. */
  guint64 batch;
  guint in_batch;
};

/* Keeps a copy of `error`, if it is the chain's first. */
void gpuflow_chain_fail(GpuflowChain *chain, const GError *error);

/* Returns FALSE, with that first failure, if there has been one. */
gboolean gpuflow_chain_check(GpuflowChain *chain, GError **error);

void gpuflow_chain_count(GpuflowChain *chain, const GpuflowStats *more);
