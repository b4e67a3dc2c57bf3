#include "operand.h"

#include <stdatomic.h>

#include "import.h"
#include "memory.h"
#include "pairing.h"

/* The input waits a moment for its operand, so that its own thread records the step and the segment stays
 * whole. But one thread may feed both pads, as a tee with no queues does. So after that moment the input's
 * buffers and events are put aside, and whichever thread completes a pair runs it. */
enum { PATIENCE_US = 20000, MIN_AHEAD = 4, MAX_AHEAD = 100, MAX_AHEAD_BYTES = 32 << 20 };

#define FLOW_NOT_YET GST_FLOW_CUSTOM_SUCCESS

struct GstGpuflowOperand {
  GstGpuflowElement *element;
  _Atomic(GstPad *) pad;
  atomic_bool is_engaged; /* there is a pad, or something is left from one */

  GMutex lock;
  GCond changed;
  GstGpuflowPairing pairing;
  guint64 wanted_frames;
  GQueue aside;
  gsize aside_bytes;
  GstFlowReturn flow; /* for the input's upstream to hear of */
  gboolean is_flushing, is_interrupted, input_has_ended, input_waits, is_impatient;
  guint n_seeks;       /* under way: one stream may have moved, and the other not yet */
  gint is_live;        /* -1 until it has been asked */
  gboolean is_running; /* a thread is acting as the input's, and has the element and `paired` to itself */
  GpuflowArray *paired;

  /* The operand's thread's own. */
  GstGpuflowInlet inlet;
  GpuflowChain *host; /* holds what is not an array yet, until the input's chain is known */
};

GstGpuflowOperand *gst_gpuflow_operand_new(GstGpuflowElement *element) {
  GstGpuflowOperand *operand = g_new0(GstGpuflowOperand, 1);
  operand->element = element;
  operand->is_live = -1;
  g_mutex_init(&operand->lock);
  g_cond_init(&operand->changed);
  return operand;
}

void gst_gpuflow_operand_free(GstGpuflowOperand *operand) {
  gst_gpuflow_pairing_clear(&operand->pairing);
  gst_gpuflow_inlet_reset(&operand->inlet);
  g_clear_pointer(&operand->host, gpuflow_chain_unref);
  g_mutex_clear(&operand->lock);
  g_cond_clear(&operand->changed);
  g_free(operand);
}

gboolean gst_gpuflow_operand_has_pad(const GstGpuflowOperand *operand) { return operand && operand->pad; }

/* Of either stream. */
static gboolean is_far_ahead(guint count, gsize bytes) {
  return count >= MAX_AHEAD || (count >= MIN_AHEAD && bytes >= MAX_AHEAD_BYTES);
}

static void unlock_and_tell(GstGpuflowOperand *operand) {
  g_cond_broadcast(&operand->changed);
  g_mutex_unlock(&operand->lock);
}

/* ---- The input's side ---- */

/* With the lock held. `frames` is 0 for an image, and may come back lower if the operand has ended. */
static GstFlowReturn try_pair(GstGpuflowOperand *operand, GstClockTime time, guint64 *frames,
                              GError **error) {
  GstGpuflowPairing *pairing = &operand->pairing;
  if (!operand->pad) return GST_FLOW_OK;
  if (operand->n_seeks) return FLOW_NOT_YET;
  if (*frames && (pairing->n_frames || !pairing->queue.length)) {
    guint64 available = gst_gpuflow_pairing_count_frames(pairing);
    if (available >= *frames || (pairing->has_ended && pairing->has_begun)) {
      if (!(*frames = MIN(*frames, available))) return GST_FLOW_EOS;
      operand->paired = gst_gpuflow_pairing_take_frames(pairing, *frames, error);
      return operand->paired ? GST_FLOW_OK : GST_FLOW_ERROR;
    }
  } else if ((gst_gpuflow_pairing_advance(pairing, time) || operand->is_live > 0) && pairing->current) {
    operand->paired = gpuflow_array_ref(pairing->current);
    return GST_FLOW_OK;
  }
  if (!pairing->has_ended) return FLOW_NOT_YET;
  g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "The operand ended without a buffer");
  return GST_FLOW_ERROR;
}

/* A signal ends where its operand does. Takes the buffer. */
static GstFlowReturn end_early(GstGpuflowOperand *operand, GstBuffer *buffer, guint64 frames) {
  GstGpuflowElement *element = operand->element;
  const GstGpuflowInfo *info = &element->inlet.info;
  GST_ELEMENT_WARNING(element, STREAM, FAILED,
                      ("The operand ended before the input, so the result ends there too"), (NULL));
  if (!frames || !info->is_audio) {
    gst_buffer_unref(buffer);
    return GST_FLOW_EOS;
  }
  buffer = gst_buffer_make_writable(gst_audio_buffer_truncate(buffer, (gint)info->size, 0, frames));
  if (GST_BUFFER_DURATION_IS_VALID(buffer))
    GST_BUFFER_DURATION(buffer) = gst_util_uint64_scale(frames, GST_SECOND, info->layout.rate);
  GstFlowReturn flow = gst_gpuflow_element_process(element, buffer);
  return flow == GST_FLOW_OK ? GST_FLOW_EOS : flow;
}

/* With the lock held, which it lets go while it processes the buffer. Returns FALSE if the buffer must wait.
 */
static gboolean run_buffer(GstGpuflowOperand *operand, GstBuffer *buffer) {
  GstGpuflowElement *element = operand->element;
  GpuflowLayout layout = {0};
  gboolean needs_pair = operand->flow == GST_FLOW_OK && element->inlet.is_negotiated &&
                        gst_buffer_get_size(buffer) &&
                        gst_gpuflow_buffer_get_layout(buffer, &element->inlet.info, &layout, NULL);
  const guint64 wanted = needs_pair && layout.format.kind == GPUFLOW_SIGNAL ? layout.width : 0;
  guint64 frames = wanted;
  g_autoptr(GError) error = NULL;
  GstFlowReturn flow = operand->flow;
  if (needs_pair)
    flow = try_pair(operand, gst_gpuflow_inlet_running_time(&element->inlet, GST_BUFFER_PTS(buffer)), &frames,
                    &error);
  operand->wanted_frames = flow == FLOW_NOT_YET ? wanted : 0;
  if (flow == FLOW_NOT_YET) return FALSE;
  g_queue_pop_head(&operand->aside);
  operand->aside_bytes -= gst_buffer_get_size(buffer);
  unlock_and_tell(operand);

  if (frames < wanted && !error)
    flow = end_early(operand, buffer, frames);
  else if (flow == GST_FLOW_OK)
    flow = gst_gpuflow_element_process(element, buffer);
  else
    gst_buffer_unref(buffer);
  g_clear_pointer(&operand->paired, gpuflow_array_unref);
  if (error) flow = gst_gpuflow_element_fail(element, NULL, error);
  g_mutex_lock(&operand->lock);
  if (operand->flow == GST_FLOW_OK) operand->flow = flow;
  return TRUE;
}

/* With the lock held. Runs all that is ready, unless another thread is doing so. */
static void run(GstGpuflowOperand *operand) {
  if (operand->is_running) return;
  operand->is_running = TRUE;
  for (GstMiniObject *item; !operand->is_interrupted && (item = g_queue_peek_head(&operand->aside));) {
    if (GST_IS_BUFFER(item)) {
      if (run_buffer(operand, GST_BUFFER_CAST(item))) continue;
      break;
    }
    operand->input_has_ended = GST_EVENT_TYPE(g_queue_pop_head(&operand->aside)) == GST_EVENT_EOS;
    /* No buffer is left to carry the news upstream, whose task would have reported it. */
    GstFlowReturn unheard = operand->input_has_ended ? operand->flow : GST_FLOW_OK;
    unlock_and_tell(operand);
    if (unheard == GST_FLOW_NOT_LINKED || unheard == GST_FLOW_NOT_NEGOTIATED)
      GST_ELEMENT_FLOW_ERROR(operand->element, unheard);
    gst_gpuflow_element_handle_event(operand->element, GST_EVENT_CAST(item));
    g_mutex_lock(&operand->lock);
  }
  operand->is_running = FALSE;
  g_cond_broadcast(&operand->changed);
}

gboolean gst_gpuflow_operand_is_engaged(const GstGpuflowOperand *operand) {
  return operand && operand->is_engaged;
}

GstFlowReturn gst_gpuflow_operand_push(GstGpuflowOperand *operand, GstMiniObject *item) {
  gboolean is_buffer = GST_IS_BUFFER(item);
  gint live = operand->is_live;
  if (is_buffer && live < 0 && !gst_gpuflow_query_is_live(operand->element->sink, &live)) live = FALSE;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&operand->lock);
  operand->is_live = live;
  operand->aside_bytes += is_buffer ? gst_buffer_get_size(GST_BUFFER_CAST(item)) : 0;
  g_queue_push_tail(&operand->aside, item);
  run(operand);
  if (is_buffer && !operand->aside.length) operand->is_impatient = FALSE;

  for (gint64 end = g_get_monotonic_time() + PATIENCE_US; operand->aside.length && !operand->is_interrupted;
       run(operand)) {
    gboolean must_wait = operand->n_seeks || is_far_ahead(operand->aside.length, operand->aside_bytes);
    if (!must_wait && operand->is_impatient) break;
    operand->input_waits = TRUE;
    if (must_wait)
      g_cond_wait(&operand->changed, &operand->lock);
    else
      operand->is_impatient = !g_cond_wait_until(&operand->changed, &operand->lock, end);
    operand->input_waits = FALSE;
  }
  if (!operand->pad && !operand->aside.length && !operand->is_running) operand->is_engaged = FALSE;
  GstFlowReturn flow = operand->is_interrupted ? GST_FLOW_FLUSHING : operand->flow;
  if (is_buffer) operand->flow = GST_FLOW_OK;
  return flow;
}

gboolean gst_gpuflow_operand_drain(GstGpuflowOperand *operand) {
  g_mutex_lock(&operand->lock);
  while (operand->is_running) g_cond_wait(&operand->changed, &operand->lock);
  operand->is_running = TRUE;
  g_mutex_unlock(&operand->lock);
  gboolean result = gst_gpuflow_delivery_drain(operand->element->delivery);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&operand->lock);
  operand->is_running = FALSE;
  run(operand);
  return result;
}

gboolean gst_gpuflow_operand_get(GstGpuflowOperand *operand, GpuflowChain *chain, GpuflowArray **array,
                                 GError **error) {
  *array = operand->paired ? gpuflow_array_ref(operand->paired) : NULL;
  if (!*array || gpuflow_array_get_layout(*array)->format.kind == GPUFLOW_SIGNAL) return TRUE;
  /* An image may serve many buffers, so it goes to the device once. */
  *array = gpuflow_array_to_device(gpuflow_array_to_chain(*array, chain, error), error);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&operand->lock);
  if (*array && operand->pairing.current == operand->paired) {
    gpuflow_array_unref(operand->pairing.current);
    operand->pairing.current = gpuflow_array_ref(*array);
  }
  return *array != NULL;
}

void gst_gpuflow_operand_interrupt(GstGpuflowOperand *operand) {
  g_mutex_lock(&operand->lock);
  operand->is_interrupted = TRUE;
  unlock_and_tell(operand);
}

void gst_gpuflow_operand_mark_seek(GstGpuflowOperand *operand, gboolean has_ended) {
  g_mutex_lock(&operand->lock);
  operand->n_seeks += has_ended ? -1 : 1;
  unlock_and_tell(operand);
}

GstEvent *gst_gpuflow_operand_reset(GstGpuflowOperand *operand) {
  g_mutex_lock(&operand->lock);
  operand->is_interrupted = TRUE;
  while (operand->is_running) g_cond_wait(&operand->changed, &operand->lock);
  GstEvent *caps = NULL;
  for (GstMiniObject *item; (item = g_queue_pop_head(&operand->aside)); gst_mini_object_unref(item))
    if (GST_IS_EVENT(item) && GST_EVENT_TYPE(item) == GST_EVENT_CAPS)
      gst_event_replace(&caps, GST_EVENT_CAST(item));
  operand->is_interrupted = operand->input_has_ended = operand->is_impatient = FALSE;
  operand->aside_bytes = operand->wanted_frames = 0;
  operand->flow = GST_FLOW_OK;
  operand->is_live = -1;
  unlock_and_tell(operand);
  return caps;
}

/* ---- The operand's side ---- */

/* Lets go of the lock. */
static void announce(GstGpuflowOperand *operand) {
  if (!operand->input_waits) run(operand);
  unlock_and_tell(operand);
}

static GpuflowArray *get_array(GstGpuflowOperand *operand, GstBuffer *buffer, GError **error) {
  GpuflowLayout layout;
  if (!gst_gpuflow_buffer_get_layout(buffer, &operand->inlet.info, &layout, error)) return NULL;
  GpuflowArray *array =
      gst_gpuflow_buffer_is_packed(buffer, &layout) ? gst_gpuflow_buffer_get_array(buffer, &layout) : NULL;
  if (!array && (operand->host || (operand->host = gpuflow_chain_new("cpu", error))))
    array = gst_gpuflow_inlet_wrap(&operand->inlet, buffer, &layout, operand->host, error);
  return gpuflow_array_to_keep(array, error);
}

/* With the lock held. */
static GstFlowReturn wait_for_room(GstGpuflowOperand *operand) {
  const GstGpuflowPairing *pairing = &operand->pairing;
  for (;; g_cond_wait(&operand->changed, &operand->lock)) {
    if (operand->is_flushing) return GST_FLOW_FLUSHING;
    if (operand->input_has_ended) return GST_FLOW_EOS;
    if (!is_far_ahead(pairing->queue.length, pairing->n_bytes) || pairing->n_frames < operand->wanted_frames)
      return GST_FLOW_OK;
  }
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *taken) {
  GstGpuflowOperand *operand = ((GstGpuflowElement *)parent)->operand;
  g_autoptr(GstBuffer) buffer = taken;
  g_autoptr(GError) error = NULL;
  g_autoptr(GpuflowArray) array = NULL;
  if (!gst_buffer_get_size(buffer)) return GST_FLOW_OK;
  GstFlowReturn flow = GST_FLOW_NOT_NEGOTIATED;
  if (gst_gpuflow_inlet_check(&operand->inlet, &error) && (array = get_array(operand, buffer, &error))) {
    GstClockTime start = gst_gpuflow_inlet_running_time(&operand->inlet, GST_BUFFER_PTS(buffer));
    g_mutex_lock(&operand->lock);
    if ((flow = wait_for_room(operand)) == GST_FLOW_OK)
      gst_gpuflow_pairing_add(&operand->pairing, g_steal_pointer(&array), start,
                              operand->inlet.segment.time == 0);
    announce(operand);
  }
  if (error) gst_gpuflow_post_error(GST_ELEMENT(parent), error);
  return error ? GST_FLOW_ERROR : flow;
}

static void note_gap(GstGpuflowOperand *operand, GstEvent *event) {
  GstClockTime start, duration;
  gst_event_parse_gap(event, &start, &duration);
  GstClockTime end = gst_gpuflow_inlet_running_time(
      &operand->inlet, start + (GST_CLOCK_TIME_IS_VALID(duration) ? duration : 0));
  if (GST_CLOCK_TIME_IS_VALID(end)) operand->pairing.quiet_until = MAX(operand->pairing.quiet_until, end);
}

static gboolean event(GstPad *pad, GstObject *parent, GstEvent *taken) {
  GstGpuflowOperand *operand = ((GstGpuflowElement *)parent)->operand;
  g_autoptr(GstEvent) event = taken;
  g_autoptr(GError) error = NULL;
  GstCaps *caps;
  gboolean ok = TRUE;
  g_mutex_lock(&operand->lock);
  switch (GST_EVENT_TYPE(event)) {
  case GST_EVENT_CAPS:
    gst_event_parse_caps(event, &caps);
    ok = gst_gpuflow_inlet_set_caps(&operand->inlet, caps, &error);
    break;
  case GST_EVENT_SEGMENT: gst_event_copy_segment(event, &operand->inlet.segment); break;
  case GST_EVENT_GAP: note_gap(operand, event); break;
  case GST_EVENT_STREAM_START: operand->pairing.has_ended = FALSE; break;
  case GST_EVENT_EOS: gst_gpuflow_pairing_end(&operand->pairing); break;
  case GST_EVENT_FLUSH_START: operand->is_flushing = TRUE; break;
  case GST_EVENT_FLUSH_STOP:
    gst_gpuflow_pairing_flush(&operand->pairing);
    operand->is_flushing = FALSE;
    operand->input_has_ended = FALSE; /* the same seek reaches the input too, if it has not yet */
    break;
  default: break;
  }
  if (GST_EVENT_IS_SERIALIZED(event) && GST_EVENT_TYPE(event) != GST_EVENT_FLUSH_STOP)
    announce(operand);
  else
    unlock_and_tell(operand);
  if (error) gst_gpuflow_post_error(GST_ELEMENT(parent), error);
  return ok;
}

/* Nothing that comes in here goes on downstream. */
static gboolean query(GstPad *pad, GstObject *parent, GstQuery *query) {
  return GST_QUERY_IS_SERIALIZED(query) || gst_pad_query_default(pad, parent, query);
}

static gboolean activate(GstPad *pad, GstObject *parent, GstPadMode mode, gboolean is_active) {
  GstGpuflowOperand *operand = ((GstGpuflowElement *)parent)->operand;
  g_mutex_lock(&operand->lock);
  operand->is_flushing = !is_active;
  gst_gpuflow_pairing_clear(&operand->pairing);
  if (is_active) gst_gpuflow_inlet_reset(&operand->inlet);
  unlock_and_tell(operand);
  return mode == GST_PAD_MODE_PUSH;
}

GstPad *gst_gpuflow_operand_request(GstGpuflowOperand *operand, GstPadTemplate *template) {
  if (operand->pad) return NULL;
  GstPad *pad = gst_pad_new_from_template(template, "operand");
  GST_OBJECT_FLAG_SET(pad, GST_PAD_FLAG_ACCEPT_TEMPLATE | GST_PAD_FLAG_ACCEPT_INTERSECT);
  gst_pad_set_chain_function(pad, chain);
  gst_pad_set_event_function(pad, event);
  gst_pad_set_query_function(pad, query);
  gst_pad_set_activatemode_function(pad, activate);
  gst_element_add_pad(GST_ELEMENT(operand->element), pad);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&operand->lock);
  operand->pad = pad;
  operand->is_engaged = TRUE;
  return pad;
}

static void run_what_is_left(GstElement *element, gpointer operand) {
  g_mutex_lock(&((GstGpuflowOperand *)operand)->lock);
  announce(operand);
}

void gst_gpuflow_operand_release(GstGpuflowOperand *operand) {
  GstElement *element = GST_ELEMENT(operand->element);
  GstPad *pad = atomic_exchange(&operand->pad, NULL);
  /* Deactivating the pad would wait for its thread, which may be pushing into a paused sink. With no parent
   * it is as good as flushing. */
  activate(pad, GST_OBJECT(element), GST_PAD_MODE_PUSH, FALSE);
  gst_element_remove_pad(element, pad);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&operand->lock);
  if (operand->aside.length) gst_element_call_async(element, run_what_is_left, operand, NULL);
}
