/* The request pad `operand`. Its stream fills a bounded queue that the input's thread reads, so a second
 * input does not end the segment as an aggregator's own thread would. */
#pragma once

#include "element.h"

GstGpuflowOperand *gst_gpuflow_operand_new(GstGpuflowElement *element);
void gst_gpuflow_operand_free(GstGpuflowOperand *operand);

/* The element owns the pad. There is at most one. */
GstPad *gst_gpuflow_operand_request(GstGpuflowOperand *operand, GstPadTemplate *template);
void gst_gpuflow_operand_release(GstGpuflowOperand *operand);

/* Both give FALSE for NULL. While it is engaged, the input's buffers and serialized events must go through
 * it. */
gboolean gst_gpuflow_operand_has_pad(const GstGpuflowOperand *operand);
gboolean gst_gpuflow_operand_is_engaged(const GstGpuflowOperand *operand);

/* Releases the input's waits, until it is reset. Any thread may call it. */
void gst_gpuflow_operand_interrupt(GstGpuflowOperand *operand);

/* Around a flushing seek on its way to both streams. Nothing is paired meanwhile. */
void gst_gpuflow_operand_mark_seek(GstGpuflowOperand *operand, gboolean has_ended);

/* The input's thread makes the calls below. */

/* Drops what the input has put aside, but for its last caps, which the caller then owns. */
GstEvent *gst_gpuflow_operand_reset(GstGpuflowOperand *operand);

/* Takes a buffer or an event, and passes it to the element in its turn: a buffer once it has its operand. */
GstFlowReturn gst_gpuflow_operand_push(GstGpuflowOperand *operand, GstMiniObject *item);

/* As gst_gpuflow_delivery_drain(). What still waits for its operand stays. */
gboolean gst_gpuflow_operand_drain(GstGpuflowOperand *operand);

/* While the element processes a buffer: sets `array` to a reference to the operand, or to NULL if there is
 * none. */
gboolean gst_gpuflow_operand_get(GstGpuflowOperand *operand, GpuflowChain *chain, GpuflowArray **array,
                                 GError **error);
