/* The base of gpuflow's elements: negotiation, turning buffers into arrays and back, and the ends of
 * segments. */
#pragma once

#include <stdatomic.h>

#include "delivery.h"
#include "inlet.h"
#include "reporter.h"

typedef struct GstGpuflowOperand GstGpuflowOperand;

/* Of an element whose results come at a pace of their own: see pace.h. */
typedef struct {
  guint64 most_frames;  /* that it takes at once */
  GpuflowLayout result; /* of one */
  gint64 every,
      first;     /* frames from each to the next, and from the last buffer's start to that of its first */
  guint64 count; /* in that buffer, */
  GstClockTime timestamp; /* which had this */
  gboolean owes_discont;
} GstGpuflowPace;

typedef struct GstGpuflowElement {
  GstElement parent;
  GstPad *sink, *src;
  GstGpuflowDelivery *delivery;
  GstGpuflowOperand *operand;   /* NULL unless the class takes one */
  GstGpuflowReporter *reporter; /* NULL unless it reports */

  /* The stream's thread's own, but `chain` is set under the object lock, for others to read under it. */
  GpuflowChain *chain; /* of the last array */
  GstGpuflowInlet inlet;
  gboolean ends_segment, gives_planar_audio;
  gboolean has_readers; /* several segments take its results */
  GstGpuflowPace pace;
  struct GstGpuflowElement *next; /* a reference, or NULL: see segment.h */

  atomic_bool has_given;         /* a result, since the last restart */
  atomic_bool needs_caps;        /* a property has changed what the result is */
  _Atomic GstClockTime duration; /* of the last buffer */
  _Atomic GstClockTime delay;    /* from the start of a result to the end of the samples that it needs */
} GstGpuflowElement;

typedef struct {
  GstElementClass parent;
  gboolean gives_masks;  /* and nothing else */
  gboolean starts_chain; /* arrays move to `chain`, which the subclass sets */
  gboolean gives_host_memory, takes_operand;
  gboolean gives_parts;   /* a buffer may give any number of results, each in a buffer of its own */
  gboolean gives_reports; /* and no samples: its outlet gets buffers with none */
  GstGpuflowOutlet outlet;

  /* Each may be NULL. */
  GpuflowResult (*get_result)(GstGpuflowElement *self,
                              gboolean is_prepared); /* or what the next `prepare` makes it */
  void (*prepare)(GstGpuflowElement *self);          /* before new caps */
  GstCaps *(*choose_caps)(GstGpuflowElement *self, const GstCaps *input, GstCaps *possible,
                          GError **error); /* for the source pad */
  gboolean (*receive)(GstGpuflowElement *self, GstBuffer **buffer,
                      GError **error); /* at the start of a chain, for each buffer */
  GpuflowArray *(*process)(GstGpuflowElement *self, GstBuffer *buffer, GpuflowArray *array,
                           GError **error); /* takes the reference */
  /* May take the array, and replace the buffer by one that holds its samples. */
  gboolean (*export)(GstGpuflowElement *self, GstBuffer **buffer, GpuflowArray **array, GError **error);
  void (*restart)(GstGpuflowElement *self); /* after a flush or a stop */
  gboolean (*propose_allocation)(GstGpuflowElement *self, GstQuery *query);
  gboolean (*give_context)(GstGpuflowElement *self, GstQuery *query);
} GstGpuflowElementClass;

GType gst_gpuflow_element_get_type(void);

static inline const GstGpuflowElementClass *gst_gpuflow_element_class(const GstGpuflowElement *self) {
  return (const GstGpuflowElementClass *)G_OBJECT_GET_CLASS(self);
}

/* Adds the pad templates and the metadata. The fields above must be set. */
void gst_gpuflow_element_class_describe(GstGpuflowElementClass *klass, const char *name,
                                        const char *description);

/* Has the element prepare anew, and send new caps, before its next buffer. Any thread may call it. */
void gst_gpuflow_element_renew_caps(GstGpuflowElement *self);

/* Does that, if it is due. */
gboolean gst_gpuflow_element_update_caps(GstGpuflowElement *self);

/* Takes the reference to `chain`. */
void gst_gpuflow_element_set_chain(GstGpuflowElement *self, GpuflowChain *chain);

/* The chain of the nearest gpuflow element upstream, which the caller owns; or NULL. */
GpuflowChain *gst_gpuflow_element_find_chain(GstGpuflowElement *self);

/* Records the element's step on a buffer, which it takes, and sends that on. */
GstFlowReturn gst_gpuflow_element_process(GstGpuflowElement *self, GstBuffer *buffer);

/* Acts on an event from upstream, which it takes, and sends that on. */
gboolean gst_gpuflow_element_handle_event(GstGpuflowElement *self, GstEvent *event);

/* Drops the buffer, if there is one, and posts the error, if there is one, after all that came before has
 * left. */
GstFlowReturn gst_gpuflow_element_fail(GstGpuflowElement *self, GstBuffer *buffer, const GError *error);

gboolean gst_gpuflow_element_answer_chain_query(GstGpuflowElement *self, GstQuery *query);
