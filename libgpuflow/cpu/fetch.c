#include "cpu/fetch.h"

#include "base/numbers.h"

enum { LINE = 64 };

void gpuflow_fetch_init(GpuflowFetch *fetch, const GpuflowSchedule *schedule, const GpuflowTask *task,
                        Span span) {
  const GpuflowPort *ports = (const GpuflowPort *)(task + 1);
  const GpuflowMemo *memos = (const GpuflowMemo *)((const guint8 *)task + schedule->pass->memos_offset);
  gsize total = 0;
  fetch->count = 0;
  for (const GpuflowFetched *each = schedule->fetched; each < schedule->fetched + schedule->n_fetched;
       each++) {
    if (span.row & each->y_shift || (each->is_state && task->previous >= 0)) continue;
    const guintptr data = (guintptr)(each->is_memo ? memos[each->index].data : ports[each->index].data);
    const gint64 pitch = each->is_memo ? memos[each->index].pitch : ports[each->index].pitch;
    fetch->ranges[fetch->count].at = data + ((span.row >> each->y_shift) + each->below) * pitch +
                                     (span.column >> each->x_shift) * each->step;
    total += fetch->ranges[fetch->count++].size =
        gpuflow_round_up((gsize)(span.count >> each->x_shift) * each->step, LINE);
  }
  fetch->share = gpuflow_round_up(total / schedule->n_running + 1, LINE);
}
