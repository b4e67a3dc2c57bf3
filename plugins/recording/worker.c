/* The thread of gpugate's source pad. */
#include <math.h>

#include "gate.h"
#include "judge.h"

static GstGpuflowWishes get_wishes(GstGpuGate *self) {
  double second = GST_SECOND / MAX(self->backlog.timeline.segment.rate, 1e-3);
  return (GstGpuflowWishes){
      &self->control, llround(self->pre_roll * second), llround(self->post_roll * second),
      gst_gpuflow_patience_assume(&self->patience, &self->backlog, GST_ELEMENT(self)), -1};
}

typedef enum { STOP, SEND, NUDGE, WARN_OF_LOSS, WARN_OF_SILENCE } Chore;

static Chore wait_for_chore(GstGpuGate *self, GstGpuflowItem *item) {
  LOCK(self);
  for (gboolean force = FALSE; self->flow != GST_FLOW_FLUSHING;) {
    GstGpuflowWishes wishes = get_wishes(self);
    if (gst_gpuflow_judge_find_loss(&self->backlog, &wishes)) return WARN_OF_LOSS;
    gboolean was_full = gst_gpuflow_gate_is_full(self);
    if (!self->n_seeks && gst_gpuflow_judge_take(&self->backlog, wishes, force, item)) {
      if (!force) gst_gpuflow_patience_reward(&self->patience);
      if (was_full) g_cond_broadcast(&self->changed);
      if (item->passes && GST_IS_BUFFER(item->object)) self->owes_preroll = FALSE;
      return SEND;
    }
    if (self->owes_preroll && self->knows_source) {
      self->owes_preroll = FALSE;
      return NUDGE;
    }
    gint64 deadline = G_MAXINT64;
    if (!self->n_seeks && (was_full || self->backlog.n_ends))
      deadline = gst_pad_is_linked(self->control_pad)
                     ? gst_gpuflow_patience_get_deadline(&self->patience, &self->backlog, &self->control)
                     : 0;
    force = deadline == 0;
    if (self->backlog.n_ends && self->patience.is_stalled && !self->has_given_up) {
      self->has_given_up = TRUE;
      return WARN_OF_SILENCE;
    }
    if (deadline == G_MAXINT64)
      g_cond_wait(&self->changed, &self->lock);
    else if (!force)
      g_cond_wait_until(&self->changed, &self->lock, deadline);
  }
  return STOP;
}

static void send_item(GstGpuGate *self, const GstGpuflowItem *item) {
  GstFlowReturn flow = gst_gpuflow_output_send(&self->output, item);
  if (flow == GST_FLOW_OK) return;
  g_mutex_lock(&self->lock);
  /* After the end of the stream there is no upstream left to post it. */
  gboolean is_unheard = self->flow == GST_FLOW_OK && self->backlog.n_ends;
  if (self->flow != GST_FLOW_FLUSHING) self->flow = flow;
  g_cond_broadcast(&self->changed);
  g_mutex_unlock(&self->lock);
  if (is_unheard && (flow == GST_FLOW_NOT_LINKED || flow == GST_FLOW_NOT_NEGOTIATED))
    GST_ELEMENT_FLOW_ERROR(self, flow);
}

static void work(gpointer data) {
  GstGpuGate *self = data;
  GstGpuflowItem item;
  switch (wait_for_chore(self, &item)) {
  case STOP: gst_pad_pause_task(self->output.pad); break;
  case SEND: send_item(self, &item); break;
  case NUDGE: gst_gpuflow_output_nudge(&self->output); break;
  case WARN_OF_SILENCE:
    GST_ELEMENT_WARNING(
        self, STREAM, FAILED,
        ("The stream has ended and control is silent, so the gate ends without it. Send EOS to both pads"),
        (NULL));
    break;
  case WARN_OF_LOSS:
    GST_ELEMENT_WARNING(
        self, RESOURCE, NO_SPACE_LEFT,
        ("Part of an event or of its pre-roll is lost: it had left the gate before control told "
         "of it. Raise max-bytes, lower pre-roll, or keep control from falling behind"),
        (NULL));
    break;
  }
}

void gst_gpuflow_gate_interrupt(GstGpuGate *self) {
  LOCK(self);
  self->flow = GST_FLOW_FLUSHING;
  g_cond_broadcast(&self->changed);
}

static void forget_stream(GstGpuGate *self) {
  gst_gpuflow_output_reset(&self->output);
  LOCK(self);
  gst_gpuflow_backlog_flush(&self->backlog);
  gst_gpuflow_patience_reset(&self->patience);
  /* Control may have flushed first, and have told of new events since. */
  if (!self->control_has_flushed) gst_gpuflow_control_forget(&self->control);
  self->control_has_flushed = self->knows_source = self->has_given_up = FALSE;
  self->owes_preroll = TRUE;
  self->flow = GST_FLOW_OK;
}

gboolean gst_gpuflow_gate_start_work(GstGpuGate *self) {
  forget_stream(self);
  return gst_pad_start_task(self->output.pad, work, self, NULL);
}
