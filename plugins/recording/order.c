#include "order.h"

/* It looks at so many buffers, or at so long a time. */
#define LOOK_COUNT 16
#define LOOK_TIME (GST_SECOND / 2)

/* The duration of a clip's only frame, if nothing tells it. */
#define LONE_FRAME (GST_SECOND / 25)

void gst_gpuflow_order_add(GstGpuflowOrder *order, GstBuffer *buffer) {
  g_queue_push_tail(&order->held, buffer);
}

static gboolean has_enough(GstGpuflowOrder *order) {
  const GstBuffer *first = g_queue_peek_head(&order->held), *last = g_queue_peek_tail(&order->held);
  return order->held.length >= LOOK_COUNT ||
         (order->held.length > GST_GPUFLOW_REORDER_DEPTH && last->pts >= first->pts + LOOK_TIME);
}

static void look(GstGpuflowOrder *order) {
  const GstBuffer *first = g_queue_peek_head(&order->held), *previous = NULL;
  GstClockTime latest = first->pts;
  guint n_frames = 0;
  order->has_looked = order->keeps_dts = TRUE;
  for (GList *link = order->held.head; link; link = link->next) {
    const GstBuffer *buffer = link->data;
    if (previous && buffer->pts == previous->pts) continue; /* another part of the same frame */
    order->keeps_dts &= buffer->dts <= buffer->pts && (!previous || buffer->dts > previous->dts);
    if (buffer->pts < latest) order->depth = GST_GPUFLOW_REORDER_DEPTH;
    latest = MAX(latest, buffer->pts);
    previous = buffer;
    n_frames++;
  }
  order->interval = GST_BUFFER_DURATION_IS_VALID(first) ? first->duration
                    : n_frames > 1                      ? (latest - first->pts) / (n_frames - 1)
                                                        : LONE_FRAME;
  order->keeps_dts &= first->pts - first->dts <= (GST_GPUFLOW_REORDER_DEPTH + 1) * order->interval;
  for (guint i = 0; i < order->depth; i++)
    order->unused[i] = first->pts - MIN((order->depth - i) * order->interval, first->pts / 2);
}

/* The DTSs are the PTSs in order, `depth` frames late. */
static GstClockTime trade(GstGpuflowOrder *order, GstClockTime pts) {
  if (!order->depth || pts < order->unused[0]) return pts;
  GstClockTime earliest = order->unused[0];
  guint i = 0;
  for (; i + 1 < order->depth && order->unused[i + 1] < pts; i++) order->unused[i] = order->unused[i + 1];
  order->unused[i] = pts;
  return earliest;
}

GstBuffer *gst_gpuflow_order_take(GstGpuflowOrder *order, gboolean is_ending) {
  if (!order->held.length || (!order->has_looked && !is_ending && !has_enough(order))) return NULL;
  if (!order->has_looked) look(order);
  GstBuffer *buffer = g_queue_pop_head(&order->held);
  if (buffer->pts != order->last_pts) {
    GstClockTime dts = trade(order, buffer->pts);
    if (order->keeps_dts && GST_BUFFER_DTS_IS_VALID(buffer)) dts = buffer->dts;
    order->last_dts = MAX(dts, order->last_dts + order->interval / 16);
    order->last_pts = buffer->pts;
  }
  buffer->dts = order->last_dts;
  /* A last frame with no duration would not be shown. */
  if (!GST_BUFFER_DURATION_IS_VALID(buffer) && order->interval) buffer->duration = order->interval;
  return buffer;
}
