/* gpuflow's GstMemory. It holds an array, which a map waits for and shows packed; or, once mapped for
 * writing, a block of host memory of its own. */
#pragma once

#include "plugin.h"

/* For the pools that gpuupload offers. Its memory is pinned if `chain` is on a GPU. When there is none to be
 * had, `element` posts the error. The caller owns the allocator. */
GstAllocator *gst_gpuflow_allocator_new(GstElement *element, GpuflowChain *chain, gboolean on_host);

/* A reference to the buffer's array, or NULL if it is anything but one whole array of `layout`. */
GpuflowArray *gst_gpuflow_buffer_get_array(GstBuffer *buffer, const GpuflowLayout *layout);

/* The same, but only if nobody else can see the buffer, which is emptied so that it can carry the next array.
 */
GpuflowArray *gst_gpuflow_buffer_steal_array(GstBuffer *buffer, const GpuflowLayout *layout);

/* Takes the reference to `array`. The buffer has no memory, or has been emptied. */
void gst_gpuflow_buffer_set_array(GstBuffer *buffer, GpuflowArray *array, gboolean on_host);

/* Moves what has been written to the device memory of a pool's buffer onto the device, where it stays until
 * it is next written. Does nothing with any other buffer. */
gboolean gst_gpuflow_buffer_settle(GstBuffer *buffer, const GpuflowLayout *layout, GError **error);

/* Of the data of any mapped memory. */
GpuflowPlace gst_gpuflow_memory_get_place(GstMemory *memory);

/* Whether the data of a mapped memory stays where it is, unmapped too, for as long as nobody can write to it.
 */
gboolean gst_gpuflow_memory_stays_put(GstMemory *memory);

/* If the buffer's array is empty, because no result was due, the job that must run all the same. The buffer
 * owns it. */
GpuflowJob *gst_gpuflow_buffer_get_idle_job(GstBuffer *buffer);
