/* The base of gpuflow's elements: negotiation, turning buffers into arrays and back, and the ends of
 * segments. */
#pragma once

#include "caps.h"
#include "delivery.h"

typedef struct GstGpuflowElement {
  GstElement parent;
  GstPad *sink, *src;
  GstGpuflowDelivery *delivery;

  /* The stream's thread's own, but `chain` is set under the object lock, for others to read under it. */
  GpuflowChain *chain; /* of the last array */
  GstGpuflowInfo info;
  gboolean is_negotiated, ends_segment;
  struct GstGpuflowElement *next; /* a reference, or NULL: see segment.h */
  GstSegment segment;
  GWeakRef pool; /* the last that a buffer came from */
  gboolean pool_is_bounded;

  _Atomic GstClockTime duration; /* of the last buffer */
} GstGpuflowElement;

typedef struct {
  GstElementClass parent;
  GpuflowResult result;
  gboolean starts_chain; /* arrays move to `chain`, which the subclass sets */
  gboolean gives_host_memory;

  /* Each may be NULL. */
  gboolean (*prepare)(GstGpuflowElement *self, const GpuflowLayout *layout,
                      GError **error);                          /* for new caps */
  gboolean (*receive)(GstGpuflowElement *self, GError **error); /* at the start of a chain, for each buffer */
  GpuflowArray *(*process)(GstGpuflowElement *self, GstBuffer *buffer, GpuflowArray *array,
                           GError **error); /* takes the reference */
  void (*restart)(GstGpuflowElement *self); /* after a flush or a stop */
  gboolean (*propose_allocation)(GstGpuflowElement *self, GstQuery *query);
} GstGpuflowElementClass;

GType gst_gpuflow_element_get_type(void);

static inline const GstGpuflowElementClass *gst_gpuflow_element_class(const GstGpuflowElement *self) {
  return (const GstGpuflowElementClass *)G_OBJECT_GET_CLASS(self);
}

/* Adds the pad templates and the metadata. The fields above must be set. */
void gst_gpuflow_element_class_describe(GstGpuflowElementClass *klass, const char *name,
                                        const char *description);

/* Takes the reference to `chain`. */
void gst_gpuflow_element_set_chain(GstGpuflowElement *self, GpuflowChain *chain);
