#include "segment.h"

#include "operand.h"

static gboolean is_a(GstElement *element, const char *name) {
  GstElementFactory *factory = element ? gst_element_get_factory(element) : NULL;
  return factory && g_str_equal(GST_OBJECT_NAME(factory), name);
}

/* The pad that a buffer leaves by on the same thread and untouched, having come in by `pad`; or NULL. */
static GstPad *pass_through(GstPad *pad) {
  if (GST_IS_PROXY_PAD(pad)) return (GstPad *)gst_proxy_pad_get_internal(GST_PROXY_PAD(pad));
  g_autoptr(GstElement) element = gst_pad_get_parent_element(pad);
  return is_a(element, "capsfilter") ? gst_element_get_static_pad(element, "src") : NULL;
}

/* A reference to the element that `src` feeds, if that is in the same segment. */
static GstGpuflowElement *find_next(GstPad *src) {
  g_autoptr(GstPad) peer = gst_pad_get_peer(src);
  g_autoptr(GstPad) beyond = peer ? pass_through(peer) : NULL;
  if (beyond) return find_next(beyond);
  g_autoptr(GstElement) element = peer ? gst_pad_get_parent_element(peer) : NULL;
  if (!element || !G_TYPE_CHECK_INSTANCE_TYPE(element, gst_gpuflow_element_get_type())) return NULL;
  GstGpuflowElement *next = (GstGpuflowElement *)element;
  return peer == next->sink && !gst_gpuflow_element_class(next)->starts_chain ? gst_object_ref(next) : NULL;
}

/* Adds the steps that start a segment after `src`, through tees and queues, to the guint `count`. */
static gboolean count_readers(GstElement *unused, GstPad *src, gpointer count) {
  g_autoptr(GstPad) peer = gst_pad_get_peer(src), beyond = peer ? pass_through(peer) : NULL;
  if (beyond) return count_readers(NULL, beyond, count);
  g_autoptr(GstElement) element = peer ? gst_pad_get_parent_element(peer) : NULL;
  if (is_a(element, "tee") || is_a(element, "queue"))
    gst_element_foreach_src_pad(element, count_readers, count);
  if (element && G_TYPE_CHECK_INSTANCE_TYPE(element, gst_gpuflow_element_get_type())) {
    const GstGpuflowElementClass *klass = gst_gpuflow_element_class((GstGpuflowElement *)element);
    *(guint *)count += klass->process && !klass->gives_host_memory;
  }
  return TRUE;
}

gboolean gst_gpuflow_segment_ends_at(GstGpuflowElement *self) {
  g_autoptr(GstObject) next = (GstObject *)find_next(self->src);
  return !next;
}

/* These two look at pads without their locks. What they just miss counts as having come after this buffer. */

__attribute__((no_sanitize("thread"))) static gboolean is_marked(GstPad *src) {
  return GST_PAD_NEEDS_RECONFIGURE(src);
}

__attribute__((no_sanitize("thread"))) static gboolean is_clear(const GstPad *src,
                                                                const GstGpuflowElement *next) {
  const guint closed = GST_PAD_FLAG_FLUSHING | GST_PAD_FLAG_EOS;
  const GstPad *sink = next->sink;
  return src->peer == sink && !((src->object.flags | sink->object.flags) & closed) &&
         !GST_PAD_HAS_PENDING_EVENTS(src) && !src->num_probes && !sink->num_probes &&
         next->inlet.is_negotiated && !gst_gpuflow_element_class(next)->gives_parts &&
         !gst_gpuflow_operand_is_engaged(next->operand) && !is_marked(next->src);
}

void gst_gpuflow_segment_update(GstGpuflowElement *self) {
  if (!is_marked(self->src) || !gst_pad_check_reconfigure(self->src)) return;
  gst_gpuflow_delivery_relink(self->delivery);
  gst_clear_object(&self->next);
  self->next = find_next(self->src);
  self->ends_segment = !self->next;
  guint n_readers = 0;
  count_readers(NULL, self->src, &n_readers);
  self->has_readers = n_readers > 1;
  GList *tracers = gst_tracing_get_active_tracers();
  if (tracers) gst_clear_object(&self->next);
  g_list_free_full(tracers, gst_object_unref);
}

gboolean gst_gpuflow_segment_drain(GstGpuflowElement *self) {
  g_autoptr(GstObject) next = (GstObject *)find_next(self->src);
  const gboolean is_drained = gst_gpuflow_delivery_drain(self->delivery);
  if (!is_drained || !next) return is_drained;
  /* As a buffer would hold it: a stop or a flush must not empty the queue that this thread pushes from. */
  g_autoptr(GRecMutexLocker) locker =
      g_rec_mutex_locker_new(GST_PAD_GET_STREAM_LOCK(((GstGpuflowElement *)next)->sink));
  return gst_gpuflow_segment_drain((GstGpuflowElement *)next);
}

/* It is all of the segment or none. A buffer that stopped halfway could meet a pad that an application has
 * unlinked, having been told by an idle probe that nothing was on its way. */
GstGpuflowElement *gst_gpuflow_segment_enter(GstGpuflowElement *self) {
  GstGpuflowElement *last = self;
  for (gboolean clear = TRUE; clear && last->next;) {
    GstPad *src = last->src;
    last = last->next;
    GST_PAD_STREAM_LOCK(last->sink);
    clear = is_clear(src, last);
    if (clear && last->ends_segment) return last;
  }
  gst_gpuflow_segment_leave(self, last, NULL);
  return self;
}

void gst_gpuflow_segment_leave(GstGpuflowElement *self, GstGpuflowElement *last, GstGpuflowElement *kept) {
  if (self == last) return;
  gst_gpuflow_segment_leave(self->next, last, kept);
  if (self->next != kept) GST_PAD_STREAM_UNLOCK(self->next->sink);
}
