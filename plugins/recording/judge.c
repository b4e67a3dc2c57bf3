#include "judge.h"

#include <math.h>

typedef GstGpuflowItem Item;
typedef enum { WAIT, PASS, DROP } Fate;

static gboolean is_end(const Item *item) {
  return GST_IS_EVENT(item->object) && GST_EVENT_TYPE(item->object) == GST_EVENT_EOS;
}

static void note_drop(GstGpuflowBacklog *backlog, GstGpuflowWishes wishes, gint64 from, gint64 until) {
  wishes.assumed = GST_GPUFLOW_DAWN;
  if (until <= gst_gpuflow_wishes_get_horizon(&wishes) ||
      gst_gpuflow_backlog_peek(backlog)->lap != backlog->lap)
    return;
  if (backlog->lost_from >= backlog->lost_until) backlog->lost_from = from;
  backlog->lost_until = until;
}

gboolean gst_gpuflow_judge_find_loss(GstGpuflowBacklog *backlog, const GstGpuflowWishes *wishes) {
  if (backlog->lost_from >= backlog->lost_until ||
      !gst_gpuflow_wishes_touch(wishes, backlog->lost_from, backlog->lost_until))
    return FALSE;
  backlog->lost_from = backlog->lost_until = 0;
  return TRUE;
}

/* A frame is needed by all that follow it, in decoding order, up to the next keyframe. So it passes if any
 * time from the earliest of those to that keyframe is wanted, and goes with them once none can be. */
static Fate judge_frames(GstGpuflowBacklog *backlog, const GstGpuflowWishes *wishes, gboolean force) {
  const Item *head = backlog->items.head->data;
  gboolean can_pass = backlog->is_open || head->is_key, is_whole = FALSE;
  gint64 from = head->span.start;
  gint64 until = (backlog->is_open && !head->is_key ? MAX(from, backlog->latest_passed) : from) + 1,
         end = until;
  GList *link = backlog->items.head;
  for (; link && !is_whole; link = link->next) {
    const Item *item = link->data;
    if (is_end(item)) is_whole = TRUE, until = MAX(until, end);
    if (!GST_IS_BUFFER(item->object)) continue;
    if (item != head && (item->is_key || item->lap != head->lap)) {
      is_whole = TRUE, until = MAX(until, item->span.start > from ? item->span.start : end);
      break;
    }
    from = MIN(from, item->span.start);
    until = MAX(until, item->span.start + 1);
    end = MAX(end, item->span.end);
    if (can_pass && gst_gpuflow_wishes_touch(wishes, from, until)) return PASS;
  }
  if (can_pass && gst_gpuflow_wishes_touch(wishes, from, until)) return PASS;
  if (!force && (!is_whole || (can_pass && until > gst_gpuflow_wishes_get_horizon(wishes)))) return WAIT;
  if (can_pass || backlog->lost_from < backlog->lost_until) note_drop(backlog, *wishes, from, until);
  for (GList *doomed = backlog->items.head; doomed != link; doomed = doomed->next)
    ((Item *)doomed->data)->is_doomed = TRUE;
  return DROP;
}

/* The nearest sample, from -1 to the number of samples. A tie goes the same way however the timestamps were
 * rounded. */
static gint64 sample_at(const Item *item, gint64 time) {
  double index = floor((double)(time - item->span.start) * item->rate * item->speed / GST_SECOND + 0.51);
  return (gint64)CLAMP(index, -1, (double)item->span.n_samples);
}

/* Sets `count` to the number of samples that share the fate. */
static Fate judge_samples(const Item *item, const GstGpuflowWishes *wishes, guint64 *count) {
  gint64 first = (gint64)item->n_taken, wanted_until = first, from, to;
  gint64 unwanted_until = sample_at(item, gst_gpuflow_wishes_get_horizon(wishes));
  for (guint i = 0; gst_gpuflow_wishes_get(wishes, i, &from, &to); i++) {
    if (sample_at(item, from) > first)
      unwanted_until = MIN(unwanted_until, sample_at(item, from));
    else
      wanted_until = MAX(wanted_until, MIN(sample_at(item, to) + 1, (gint64)item->span.n_samples));
  }
  *count = (wanted_until > first ? wanted_until : unwanted_until) - first;
  return wanted_until > first ? PASS : unwanted_until > first ? DROP : WAIT;
}

static GstBuffer *cut_samples(const Item *item, guint64 count) {
  GstBuffer *buffer = gst_buffer_copy(GST_BUFFER(item->object));
  if (item->n_taken) GST_BUFFER_FLAG_UNSET(buffer, GST_BUFFER_FLAG_DISCONT);
  guint64 offset = buffer->offset;
  buffer = gst_audio_buffer_truncate(buffer, item->frame_size, item->n_taken, count);
  buffer->offset = offset == GST_BUFFER_OFFSET_NONE ? offset : offset + item->n_taken;
  buffer->offset_end = offset == GST_BUFFER_OFFSET_NONE ? offset : buffer->offset + count;
  return buffer;
}

static void take_samples(Item *item, guint64 count, Item *taken) {
  GstClockTime start = gst_util_uint64_scale_round(item->n_taken, GST_SECOND, item->rate);
  GstClockTime end = gst_util_uint64_scale_round(item->n_taken + count, GST_SECOND, item->rate);
  taken->span = (GstGpuflowSpan){item->span.timestamp + start, end - start,
                                 item->span.start + (gint64)((double)start / item->speed),
                                 item->span.start + (gint64)((double)end / item->speed), count};
  GstBuffer *buffer = taken->passes ? cut_samples(item, count) : gst_buffer_new();
  buffer->pts = taken->span.timestamp;
  buffer->dts = GST_CLOCK_TIME_NONE;
  buffer->duration = taken->span.duration;
  taken->object = GST_MINI_OBJECT(buffer);
}

static void forget_past_events(const GstGpuflowBacklog *backlog, const GstGpuflowWishes *wishes,
                               const Item *taken) {
  /* Frames that follow one that passes may be shown before it, and be what an event still wants. */
  gint64 past = MIN(taken->span.start, backlog->newest) - (taken->passes ? GST_GPUFLOW_JUMP : 0);
  gint64 sample = taken->frame_size ? (gint64)GST_SECOND / taken->rate : 0;
  if (wishes->lap >= 0 || backlog->lap >= wishes->control->lap)
    gst_gpuflow_control_prune(wishes->control, past - sample - wishes->post_roll, wishes->lap);
}

gboolean gst_gpuflow_judge_take(GstGpuflowBacklog *backlog, GstGpuflowWishes wishes, gboolean force,
                                GstGpuflowItem *taken) {
  Item *item = g_queue_peek_head(&backlog->items);
  if (!item) return FALSE;
  /* Laps are told apart only while both pads count them alike: a decoder may hide a jump from control. */
  if (backlog->lap == wishes.control->lap) wishes.lap = (gint)item->lap;
  force |= item->lap < MIN(backlog->lap, wishes.control->lap);
  if (force) wishes.assumed = GST_GPUFLOW_NEVER;
  guint64 count = 0;
  gboolean is_buffer = GST_IS_BUFFER(item->object);
  Fate fate = !is_buffer             ? PASS
              : item->is_doomed      ? DROP
              : item->span.n_samples ? judge_samples(item, &wishes, &count)
              : item->frame_size     ? (backlog->is_open ? PASS : DROP)
                                     : judge_frames(backlog, &wishes, force);
  if (fate == WAIT) return FALSE;
  if (is_buffer) backlog->is_open = fate == PASS;
  if (is_buffer && fate == PASS)
    backlog->latest_passed = MAX(item->span.start, item->is_key ? GST_GPUFLOW_DAWN : backlog->latest_passed);
  if (is_end(item)) backlog->is_open = FALSE, backlog->n_ends--;

  *taken = *item;
  taken->passes = fate == PASS;
  if (count < item->span.n_samples)
    take_samples(item, count, taken);
  else
    gst_mini_object_ref(item->object);
  /* Less the rounding to a sample. */
  if (count && fate == DROP)
    note_drop(backlog, wishes, taken->span.start,
              taken->span.end - (gint64)((double)GST_SECOND / item->speed / item->rate));
  if (item->is_key) forget_past_events(backlog, &wishes, taken);
  item->n_taken += count;
  if (item->n_taken == item->span.n_samples) gst_gpuflow_backlog_remove_oldest(backlog);
  return TRUE;
}
