/* An element's work on a buffer: into an array, through the steps, and on. */
#include <gst/video/video.h>

#include "import.h"
#include "memory.h"
#include "pace.h"
#include "segment.h"

#define CHAIN_QUERY "gpuflow-chain"

void gst_gpuflow_element_set_chain(GstGpuflowElement *self, GpuflowChain *chain) {
  GST_OBJECT_LOCK(self);
  g_autoptr(GpuflowChain) old = self->chain;
  self->chain = chain;
  GST_OBJECT_UNLOCK(self);
}

GpuflowChain *gst_gpuflow_element_find_chain(GstGpuflowElement *self) {
  g_autoptr(GstQuery) query = gst_query_new_custom(GST_QUERY_CUSTOM, gst_structure_new_empty(CHAIN_QUERY));
  GpuflowChain *chain = NULL;
  if (gst_pad_peer_query(self->sink, query))
    gst_structure_get(gst_query_get_structure(query), "chain", G_TYPE_POINTER, &chain, NULL);
  return chain;
}

gboolean gst_gpuflow_element_answer_chain_query(GstGpuflowElement *self, GstQuery *query) {
  const GstStructure *structure = gst_query_get_structure(query);
  if (GST_QUERY_TYPE(query) != GST_QUERY_CUSTOM || !structure ||
      !gst_structure_has_name(structure, CHAIN_QUERY))
    return FALSE;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(GST_OBJECT_GET_LOCK(self));
  if (self->chain)
    gst_structure_set(gst_query_writable_structure(query), "chain", G_TYPE_POINTER,
                      gpuflow_chain_ref(self->chain), NULL);
  return self->chain != NULL;
}

/* Something upstream has written to the buffer, or has made its own. */
static GpuflowArray *wrap(GstGpuflowElement *self, GstBuffer *buffer, const GpuflowLayout *layout,
                          GError **error) {
  if (!self->chain) gst_gpuflow_element_set_chain(self, gst_gpuflow_element_find_chain(self));
  if (!self->chain) gst_gpuflow_element_set_chain(self, gpuflow_chain_new(NULL, error));
  return self->chain ? gst_gpuflow_inlet_wrap(&self->inlet, buffer, layout, self->chain, error) : NULL;
}

static GstBuffer *new_shell(GstBuffer *like, const GpuflowLayout *layout) {
  GstBuffer *shell = gst_buffer_new();
  gst_gpuflow_buffer_copy_metadata(shell, like, layout);
  return shell;
}

/* Gives the buffer's samples, and makes `*buffer` one that is ready for the result. */
static GpuflowArray *take_array(GstGpuflowElement *self, GstBuffer **buffer, GError **error) {
  GpuflowLayout layout;
  if (!gst_gpuflow_buffer_get_layout(*buffer, &self->inlet.info, &layout, error)) return NULL;
  gboolean starts_chain = gst_gpuflow_element_class(self)->starts_chain;
  GpuflowArray *array = NULL;
  if (gst_gpuflow_buffer_is_packed(*buffer, &layout)) {
    if (starts_chain && !gst_gpuflow_buffer_settle(*buffer, &layout, error)) return NULL;
    if (!starts_chain && !gst_buffer_get_video_meta(*buffer) &&
        (array = gst_gpuflow_buffer_steal_array(*buffer, &layout)))
      return array;
    array = gst_gpuflow_buffer_get_array(*buffer, &layout);
  }
  if (!array)
    array = wrap(self, *buffer, &layout, error);
  else if (starts_chain)
    array = gpuflow_array_to_chain(array, self->chain, error);
  GstBuffer *shell = new_shell(*buffer, &layout);
  gst_buffer_unref(*buffer);
  *buffer = shell;
  return array;
}

GstFlowReturn gst_gpuflow_element_fail(GstGpuflowElement *self, GstBuffer *buffer, const GError *error) {
  gst_clear_buffer(&buffer);
  if (!error) return GST_FLOW_NOT_NEGOTIATED;
  /* What came before is still good, and an application stops at the error. */
  if (!gst_gpuflow_segment_drain(self)) return GST_FLOW_FLUSHING;
  gst_gpuflow_post_error(GST_ELEMENT(self), error);
  return GST_FLOW_ERROR;
}

/* Takes the reference to `array`. */
static GpuflowArray *record(GstGpuflowElement *self, GstBuffer *buffer, GpuflowArray *array, GError **error) {
  const GstGpuflowElementClass *klass = gst_gpuflow_element_class(self);
  GpuflowChain *chain = gpuflow_array_get_chain(array);
  if (chain != self->chain) gst_gpuflow_element_set_chain(self, gpuflow_chain_ref(chain));
  if (klass->process && !gpuflow_array_is_empty(array)) array = klass->process(self, buffer, array, error);
  if (self->has_readers && !klass->gives_host_memory) array = gpuflow_array_to_share(array, error);
  return self->ends_segment && !klass->gives_reports ? gpuflow_array_to_keep(array, error) : array;
}

static GstFlowReturn push(GstGpuflowElement *self, GstBuffer *buffer, GpuflowJob *job) {
  return self->ends_segment ? gst_gpuflow_delivery_push(self->delivery, buffer, job)
                            : gst_pad_push(self->src, buffer);
}

/* Takes the buffer and the array. `earlier_job` is the one that the array came with. */
static GstFlowReturn send(GstGpuflowElement *self, GstBuffer *buffer, GpuflowArray *array,
                          const GpuflowJob *earlier_job) {
  if (self->ends_segment && GST_BUFFER_DURATION_IS_VALID(buffer) &&
      GST_BUFFER_DURATION(buffer) != self->duration)
    self->duration = GST_BUFFER_DURATION(buffer);

  g_autoptr(GError) error = NULL;
  if (gst_gpuflow_element_class(self)->export && !gpuflow_array_is_empty(array) &&
      !gst_gpuflow_element_class(self)->export(self, &buffer, &array, &error))
    return gst_gpuflow_element_fail(self, buffer, error);
  if (!array) return push(self, buffer, NULL);

  GpuflowJob *job = gpuflow_array_get_job(array);
  /* A step that only looked at the samples has left its job with its report. */
  g_autoptr(GpuflowJob) noted =
      !job &&self->ends_segment ? job = gst_gpuflow_buffer_get_noted_job(buffer) : NULL;
  if (gst_gpuflow_element_class(self)->gives_reports) {
    /* With nobody holding the samples, they are never written. */
    g_autoptr(GpuflowJob) held = job ? gpuflow_job_ref(job) : NULL;
    gpuflow_array_unref(array);
    return push(self, buffer, job);
  }
  gst_gpuflow_buffer_set_array(buffer, array, gst_gpuflow_element_class(self)->gives_host_memory);
  if (self->inlet.info.is_planar_audio)
    gst_gpuflow_buffer_describe(buffer, self->gives_planar_audio, gpuflow_array_get_layout(array));
  if (!job || job == earlier_job || self->ends_segment) return push(self, buffer, job);
  /* The buffer may be dropped or kept on its way, and a step with state must see it all the same. */
  g_autoptr(GpuflowJob) held = gpuflow_job_ref(job);
  GstFlowReturn flow = push(self, buffer, job);
  if (gpuflow_job_is_submitted(job) || gpuflow_job_wait(job, &error) || flow != GST_FLOW_OK) return flow;
  return gst_gpuflow_element_fail(self, NULL, error);
}

/* An empty buffer passes, except where it would pose as a result. */
static GstFlowReturn pass_empty(GstGpuflowElement *self, GstBuffer *buffer) {
  GpuflowJob *idle = gst_gpuflow_buffer_get_idle_job(buffer);
  g_autoptr(GpuflowJob) job = idle ? gpuflow_job_ref(idle) : NULL;
  if (job || !gst_gpuflow_element_class(self)->gives_parts) return push(self, buffer, job);
  gst_buffer_unref(buffer);
  return GST_FLOW_OK;
}

/* Takes the buffer and the array, and sends each of the results that they complete in a buffer of its own. */
static GstFlowReturn process_into_parts(GstGpuflowElement *self, GstBuffer *buffer, GpuflowArray *array) {
  g_autoptr(GError) error = NULL;
  if (!(array = record(self, buffer, array, &error))) return gst_gpuflow_element_fail(self, buffer, error);
  const guint64 count = self->pace.count;
  if (count <= 1) return send(self, buffer, array, NULL);
  g_autoptr(GstBuffer) like = buffer;
  g_autoptr(GpuflowArray) all = array;
  const GpuflowLayout *one = &self->pace.result;
  const guint64 length = one->format.kind == GPUFLOW_SIGNAL ? one->width : one->height;
  self->pace.owes_discont = GST_BUFFER_IS_DISCONT(like);
  GstFlowReturn flow = GST_FLOW_OK;
  for (guint64 i = 0; i < count && (flow == GST_FLOW_OK || flow == GST_FLOW_NOT_LINKED); i++) {
    GstBuffer *shell = new_shell(like, NULL);
    GpuflowArray *part = gpuflow_array_slice(all, i * length, length, &error);
    gst_gpuflow_pace_stamp(self, shell, i, 1);
    flow = part ? send(self, shell, part, NULL) : gst_gpuflow_element_fail(self, shell, error);
  }
  return flow;
}

/* The same, a piece at a time if the buffer is long. */
static GstFlowReturn process_in_cuts(GstGpuflowElement *self, GstBuffer *buffer, GpuflowArray *array) {
  const GpuflowLayout layout = *gpuflow_array_get_layout(array);
  const guint64 most = self->pace.most_frames;
  if (layout.width <= most) return process_into_parts(self, buffer, array);
  g_autoptr(GstBuffer) like = buffer;
  g_autoptr(GpuflowArray) all = array;
  g_autoptr(GError) error = NULL;
  GstFlowReturn flow = GST_FLOW_OK;
  for (guint64 first = 0; first < layout.width && (flow == GST_FLOW_OK || flow == GST_FLOW_NOT_LINKED);
       first += most) {
    GstBuffer *shell = new_shell(like, NULL);
    GpuflowArray *cut = gpuflow_array_slice(all, first, MIN(most, layout.width - first), &error);
    shell->pts = gst_gpuflow_time_of_frame(like->pts, (gint64)first, layout.rate);
    shell->duration = GST_CLOCK_TIME_NONE;
    if (first) GST_BUFFER_FLAG_UNSET(shell, GST_BUFFER_FLAG_DISCONT);
    flow = cut ? process_into_parts(self, shell, cut) : gst_gpuflow_element_fail(self, shell, error);
  }
  return flow;
}

GstFlowReturn gst_gpuflow_element_process(GstGpuflowElement *self, GstBuffer *buffer) {
  const GstGpuflowElementClass *klass = gst_gpuflow_element_class(self);
  g_autoptr(GError) error = NULL;
  gst_gpuflow_segment_update(self);
  if (!gst_gpuflow_element_update_caps(self) || !gst_gpuflow_inlet_check(&self->inlet, &error) ||
      (klass->receive && !klass->receive(self, &buffer, &error)))
    return gst_gpuflow_element_fail(self, buffer, error);
  if (gst_buffer_get_size(buffer) == 0) return pass_empty(self, buffer);
  GpuflowArray *array = take_array(self, &buffer, &error);
  if (!array) return gst_gpuflow_element_fail(self, buffer, error);
  if (klass->gives_parts) return process_in_cuts(self, buffer, array);

  /* With steps recorded already, an element upstream has tried this and found something in the way. */
  GpuflowJob *job = gpuflow_array_get_job(array);
  GstGpuflowElement *last = !job || gpuflow_job_is_submitted(job) ? gst_gpuflow_segment_enter(self) : self,
                    *at = self;
  while ((array = record(at, buffer, array, &error)) && at != last) at = at->next;
  if (last == self)
    return array ? send(self, buffer, array, job) : gst_gpuflow_element_fail(self, buffer, error);

  /* What happens downstream may take the segment apart, so only the element that sends is held from here on.
   */
  g_autoptr(GstObject) sender = gst_object_ref(at);
  gst_gpuflow_segment_leave(self, last, at);
  GstFlowReturn flow = array ? send(at, buffer, array, job) : gst_gpuflow_element_fail(at, buffer, error);
  if (at != self) GST_PAD_STREAM_UNLOCK(at->sink);
  return flow;
}
