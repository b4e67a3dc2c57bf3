/* Asks for a later strip's memory while this one is computed, a little after each instruction. A core has
 * room for only a few misses, so asking for it all at once would hold up the next loop as if nothing had been
 * asked. */
#pragma once

#include "cpu/machine.h"
#include "cpu/samples.h"

typedef struct {
  struct {
    guintptr at;
    gsize size;
  } ranges[GPUFLOW_MAX_FETCHED];
  guint count;
  gsize share; /* the bytes to ask for at a time */
} GpuflowFetch;

void gpuflow_fetch_init(GpuflowFetch *fetch, const GpuflowSchedule *schedule, const GpuflowTask *task,
                        Span span);

static inline void gpuflow_fetch_some(GpuflowFetch *fetch) {
  for (gsize wanted = fetch->share; wanted && fetch->count;) {
    const guint last = fetch->count - 1;
    const gsize size = MIN(wanted, fetch->ranges[last].size);
    gpuflow_cpu_fetch(fetch->ranges[last].at, size);
    fetch->ranges[last].at += size, wanted -= size;
    if (!(fetch->ranges[last].size -= size)) fetch->count--;
  }
}
