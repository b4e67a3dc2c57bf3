/* gpugate passes a stream around the events that its control pad tells of.
 *
 * The two sink pads (inputs.c) only add to what the gate knows, and a thread of its own (worker.c) decides
 * and pushes. So control never waits, and the stream waits only while the backlog is full. */
#pragma once

#include "output.h"
#include "patience.h"

typedef struct {
  GstElement parent;
  GstPad *sink, *control_pad;
  GstGpuflowOutput output;

  GMutex lock; /* for the rest */
  GCond changed;
  double pre_roll, post_roll;
  guint64 max_bytes;
  GstGpuflowBacklog backlog;
  GstGpuflowControl control;
  GstGpuflowPatience patience;
  GstFlowReturn flow;
  guint n_seeks;                /* under way */
  gboolean control_has_flushed; /* since the stream last did */
  guint n_control_flushes;
  gboolean knows_source, owes_preroll, has_given_up;
} GstGpuGate;

#define LOCK(self) g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(self)->lock)

/* With the lock held. */
gboolean gst_gpuflow_gate_is_full(GstGpuGate *self);

/* Sets the functions of the two sink pads. */
void gst_gpuflow_gate_connect_inputs(GstGpuGate *self);

/* Forgets the stream so far, and starts the source pad's thread, which must be at rest. */
gboolean gst_gpuflow_gate_start_work(GstGpuGate *self);

/* Ends every wait, until work starts again. */
void gst_gpuflow_gate_interrupt(GstGpuGate *self);
