/* The end of a segment: submits each buffer's job, and pushes the buffers in order as their jobs finish. */
#pragma once

#include "plugin.h"

/* However large they are, this many buffers may be on their way at once. */
enum { GST_GPUFLOW_MIN_IN_FLIGHT = 3 };

typedef struct GstGpuflowDelivery GstGpuflowDelivery;

/* How buffers and serialized events leave by the pad. One thread at a time is in them. */
typedef struct {
  GstFlowReturn (*push)(GstPad *pad, GstBuffer *buffer);
  gboolean (*push_event)(GstPad *pad, GstEvent *event);
} GstGpuflowOutlet;

/* `pad` outlives it. */
GstGpuflowDelivery *gst_gpuflow_delivery_new(GstPad *pad, GstGpuflowOutlet outlet);
void gst_gpuflow_delivery_free(GstGpuflowDelivery *delivery);

/* The stream's thread calls these three. They take the buffer and the event, but not the job, which may be
 * NULL. */
GstFlowReturn gst_gpuflow_delivery_push(GstGpuflowDelivery *delivery, GstBuffer *buffer, GpuflowJob *job);
gboolean gst_gpuflow_delivery_push_event(GstGpuflowDelivery *delivery, GstEvent *event);

/* Waits until everything has been pushed. Returns FALSE if it was interrupted. */
gboolean gst_gpuflow_delivery_drain(GstGpuflowDelivery *delivery);

/* Drains, and forgets that a peer which has since been replaced was stopped or gone. */
void gst_gpuflow_delivery_relink(GstGpuflowDelivery *delivery);

/* Releases every wait, and refuses buffers until it is reset. Any thread may call it. */
void gst_gpuflow_delivery_interrupt(GstGpuflowDelivery *delivery);

/* Drops what is left and ends its thread. The stream's thread must be out of the element. */
void gst_gpuflow_delivery_reset(GstGpuflowDelivery *delivery);
