/* Who pushes a buffer depends on the pace of the stream.
 *  - If nothing is ahead of it and the source is in no hurry, the stream's thread waits for it and pushes it,
 * which is quickest.
 *  - Otherwise it joins a queue, so that a backlog can form, to be batched, and so that uploads, kernels and
 * downloads overlap. A thread of the pad's own pushes from that.
 *  - In a rush of small buffers, waking that thread would cost more than the work. The stream's thread then
 * pushes what is finished as it goes, and the other only looks in now and then, in case the source has
 * stopped. */
#include "delivery.h"

#include <gst/base/gstqueuearray.h>
#include <stdatomic.h>

#include "libgpuflow/base/spin.h"
#include "reporter.h"

enum {
  MAX_IN_FLIGHT = 512,
  MAX_BYTES = 72 << 20, /* more than this falls out of the host's caches, and the link slows by a tenth */
  /* A queue that waits on a slow sink buys nothing, and delays what a changed property does. It holds no more
   * than downstream takes in this time. */
  MAX_QUEUE_US = 10000,
  LARGE = 256 << 10, /* smaller buffers are not worth counting toward the process's bounds below */
  DEEP = 64,         /* jobs that gain by depth may be this many, past that size */
  IDLE_RATIO = 4,    /* a source is in no hurry if it stays away this many times as long as a job takes */
  RUSH_US = 50,      /* between buffers */
  GROUP_US = 30,
  NAP_US = 250,
  RETRY_INTERVAL = 64, /* how often that time is measured anew, in buffers that found the queue empty */
};

typedef struct {
  GstMiniObject *object; /* a buffer or an event */
  GpuflowJob *job;
  gsize size;
  gboolean is_deep;
} Item;

struct GstGpuflowDelivery {
  GstPad *pad;
  GstGpuflowOutlet outlet;
  GMutex lock;
  GCond has_items, has_room;
  GstQueueArray *items; /* the first stays there while it is being pushed */
  gsize size;
  gboolean is_deep; /* the last item is */
  gboolean is_interrupted, is_pushing, has_task, pusher_sleeps;
  gboolean is_rushed; /* set for each buffer of a rush; the pusher clears it when it looks in */
  guint wake_at;      /* if the stream's thread waits, one more than the length of queue that it waits for */
  GstFlowReturn flow; /* of the last push, until upstream has been told */
  gboolean has_failed;
  double push_us;

  /* The stream's thread's own. */
  gint64 arrived_at, submitted_at, left_at, job_us;
  double interval_us;
  guint since_measured;
};

/* For all streams together: of most jobs, and of those that gain by depth. Of the first, a few from each
 * stream keep the link busy, and more would only make their sources allocate. */
static const gsize max_all_bytes[] = {144 << 20, 1024 << 20};
static atomic_size_t all_bytes[2];

/* With the lock held. */
static void count_bytes(GstGpuflowDelivery *delivery, const Item *item, gboolean arrives) {
  delivery->size += arrives ? item->size : -item->size;
  if (arrives && item->size) delivery->is_deep = item->is_deep;
  if (item->size >= LARGE) all_bytes[item->is_deep] += arrives ? item->size : -item->size;
}

static gboolean is_too_large(const GstGpuflowDelivery *delivery) {
  return (delivery->size >= MAX_BYTES &&
          !(delivery->is_deep && gst_queue_array_get_length(delivery->items) < DEEP)) ||
         (delivery->size >= LARGE && all_bytes[delivery->is_deep] >= max_all_bytes[delivery->is_deep]);
}

static void start_afresh(GstGpuflowDelivery *delivery) {
  delivery->is_pushing = delivery->is_interrupted = delivery->has_task = delivery->has_failed =
      delivery->pusher_sleeps = FALSE;
  delivery->flow = GST_FLOW_OK;
  delivery->push_us = (double)MAX_QUEUE_US / GST_GPUFLOW_MIN_IN_FLIGHT;
}

GstGpuflowDelivery *gst_gpuflow_delivery_new(GstPad *pad, GstGpuflowOutlet outlet) {
  GstGpuflowDelivery *delivery = g_new0(GstGpuflowDelivery, 1);
  delivery->pad = pad;
  delivery->outlet = outlet;
  delivery->items = gst_queue_array_new_for_struct(sizeof(Item), 8);
  g_mutex_init(&delivery->lock);
  g_cond_init(&delivery->has_items);
  g_cond_init(&delivery->has_room);
  start_afresh(delivery);
  return delivery;
}

void gst_gpuflow_delivery_free(GstGpuflowDelivery *delivery) {
  gst_queue_array_free(delivery->items);
  g_mutex_clear(&delivery->lock);
  g_cond_clear(&delivery->has_items);
  g_cond_clear(&delivery->has_room);
  g_free(delivery);
}

static guint length(const GstGpuflowDelivery *delivery) {
  return gst_queue_array_get_length(delivery->items);
}

/* An unlinked pad may be linked later, so buffers keep coming. */
static gboolean stops_stream(GstFlowReturn flow) {
  return flow != GST_FLOW_OK && flow != GST_FLOW_NOT_LINKED;
}

/* Takes the buffer. Only one thread at a time is here. */
static GstFlowReturn deliver(GstGpuflowDelivery *delivery, GstBuffer *buffer, GpuflowJob *job,
                             gboolean is_unwanted, gint64 *done_at) {
  g_autoptr(GError) error = NULL;
  if (job && !gpuflow_job_wait(job, &error) && !delivery->has_failed) {
    delivery->has_failed = TRUE;
    gst_gpuflow_post_error(GST_PAD_PARENT(delivery->pad), error);
  }
  *done_at = g_get_monotonic_time();
  if (delivery->has_failed || is_unwanted) {
    gst_buffer_unref(buffer);
    return GST_FLOW_ERROR;
  }
  GQueue reports = G_QUEUE_INIT;
  gst_gpuflow_buffer_read_notes(&buffer, &reports);
  while (reports.length) delivery->outlet.push_event(delivery->pad, g_queue_pop_head(&reports));
  return delivery->outlet.push(delivery->pad, buffer);
}

/* With the lock held, which it lets go meanwhile. */
static void push_first(GstGpuflowDelivery *delivery) {
  Item *first = gst_queue_array_peek_head_struct(delivery->items), item = *first;
  *first = (Item){0};
  GstFlowReturn flow = delivery->flow;
  gint64 done_at = 0;
  delivery->is_pushing = TRUE;
  g_mutex_unlock(&delivery->lock);
  if (GST_IS_EVENT(item.object)) {
    delivery->outlet.push_event(delivery->pad, GST_EVENT_CAST(item.object));
  } else {
    GstFlowReturn result =
        deliver(delivery, GST_BUFFER_CAST(item.object), item.job, stops_stream(flow), &done_at);
    if (!stops_stream(flow)) flow = result;
  }
  g_clear_pointer(&item.job, gpuflow_job_unref);
  gint64 push_us = done_at ? g_get_monotonic_time() - done_at : 0;

  gpuflow_lock(&delivery->lock);
  count_bytes(delivery, &item, FALSE);
  if (!delivery->is_pushing) return; /* downstream has stopped this element, from this very thread */
  gst_queue_array_pop_head_struct(delivery->items);
  delivery->is_pushing = FALSE;
  delivery->flow = flow;
  if (done_at) delivery->push_us += ((double)MIN(push_us, MAX_QUEUE_US) - delivery->push_us) / 4;
}

static void run_pusher(gpointer data) {
  GstGpuflowDelivery *delivery = data;
  gpuflow_lock(&delivery->lock);
  while (!delivery->is_interrupted) {
    if (delivery->wake_at && (length(delivery) < delivery->wake_at || delivery->is_rushed)) {
      delivery->wake_at = 0;
      g_cond_signal(&delivery->has_room);
    }
    if (delivery->is_rushed) {
      delivery->is_rushed = FALSE;
      g_cond_wait_until(&delivery->has_items, &delivery->lock, g_get_monotonic_time() + NAP_US);
    } else if (length(delivery) && !delivery->is_pushing) {
      push_first(delivery);
    } else {
      delivery->pusher_sleeps = TRUE;
      g_cond_wait(&delivery->has_items, &delivery->lock);
    }
  }
  g_mutex_unlock(&delivery->lock);
  gst_pad_pause_task(delivery->pad);
}

/* The stream's thread lets go of the lock with this, so that whatever it leaves in the queue is seen to. */
static gboolean unlock_and_wake(GstGpuflowDelivery *delivery) {
  gboolean has_work = length(delivery) && !delivery->is_interrupted;
  gboolean must_wake = has_work && delivery->pusher_sleeps, must_start = has_work && !delivery->has_task;
  if (has_work) delivery->pusher_sleeps = FALSE, delivery->has_task = TRUE;
  g_mutex_unlock(&delivery->lock);
  if (must_wake) g_cond_signal(&delivery->has_items);
  if (!must_start || gst_pad_start_task(delivery->pad, run_pusher, delivery, NULL)) return TRUE;
  GST_ELEMENT_ERROR(GST_PAD_PARENT(delivery->pad), CORE, THREAD, ("Could not start a thread to push from"),
                    (NULL));
  gst_gpuflow_delivery_interrupt(delivery);
  return FALSE;
}

/* With the lock held. */
static gboolean wait_for_length(GstGpuflowDelivery *delivery, guint most) {
  while (!delivery->is_interrupted && length(delivery) > most) {
    if (!delivery->is_pushing) {
      push_first(delivery);
      continue;
    }
    delivery->wake_at = most + 1;
    g_cond_wait(&delivery->has_room, &delivery->lock);
  }
  return !delivery->is_interrupted;
}

/* With the lock held. It waits for a good part of a long queue to leave, so as not to be woken for each
 * buffer. */
static gboolean wait_for_room(GstGpuflowDelivery *delivery) {
  for (guint count; (count = length(delivery)) >= GST_GPUFLOW_MIN_IN_FLIGHT;) {
    if (count < MAX_IN_FLIGHT && !is_too_large(delivery) && count * delivery->push_us < MAX_QUEUE_US) break;
    if (!wait_for_length(delivery, count - 1 - count / 8)) break;
  }
  return !delivery->is_interrupted;
}

static gboolean first_is_ready(GstGpuflowDelivery *delivery) {
  const Item *item = gst_queue_array_peek_head_struct(delivery->items);
  return item && !delivery->is_pushing && !delivery->is_interrupted &&
         (!item->job || gpuflow_job_is_done(item->job));
}

static gboolean enqueue(GstGpuflowDelivery *delivery, Item *item) {
  gpuflow_lock(&delivery->lock);
  gst_queue_array_push_tail_struct(delivery->items, item);
  count_bytes(delivery, item, TRUE);
  delivery->is_rushed = delivery->interval_us < RUSH_US && delivery->push_us < RUSH_US;
  /* Freeing a whole batch at once would overflow the allocator's cache for this thread. */
  for (guint i = 0; i < 2 && delivery->is_rushed && first_is_ready(delivery); i++) push_first(delivery);
  return unlock_and_wake(delivery);
}

/* With the lock held. Gives the flow that upstream has yet to hear of. */
static GstFlowReturn settle(GstGpuflowDelivery *delivery) {
  if (!wait_for_length(delivery, 0)) return GST_FLOW_FLUSHING;
  GstFlowReturn flow = delivery->flow;
  delivery->flow = GST_FLOW_OK;
  return flow;
}

static gboolean is_unhurried(GstGpuflowDelivery *delivery, gint64 now) {
  return now - delivery->left_at >= IDLE_RATIO * delivery->job_us ||
         ++delivery->since_measured >= RETRY_INTERVAL;
}

/* In a rush the engine would otherwise launch a buffer or two at a time, and each launch draws the cache
 * lines that it shares with this thread over to another core. */
static void submit(GstGpuflowDelivery *delivery, GpuflowJob *job, gint64 now) {
  if (delivery->interval_us < GROUP_US / 2.0 && now - delivery->submitted_at < GROUP_US) {
    gpuflow_job_defer(job);
    return;
  }
  delivery->submitted_at = now;
  gpuflow_job_submit(job);
}

GstFlowReturn gst_gpuflow_delivery_push(GstGpuflowDelivery *delivery, GstBuffer *buffer, GpuflowJob *job) {
  gint64 now = g_get_monotonic_time(), done_at;
  delivery->interval_us +=
      ((double)MIN(now - delivery->arrived_at, 4L * RUSH_US) - delivery->interval_us) / 8;
  delivery->arrived_at = now;
  gboolean needs_engine = job && !gpuflow_job_is_submitted(job);
  gpuflow_lock(&delivery->lock);
  GstFlowReturn flow = wait_for_room(delivery) ? delivery->flow : GST_FLOW_FLUSHING;
  const Item *last = gst_queue_array_peek_tail_struct(delivery->items);
  const gboolean is_another_part = last && last->job == job;
  gboolean goes_now = length(delivery) == 0 && (!needs_engine || is_unhurried(delivery, now));
  if (stops_stream(flow) || goes_now) flow = settle(delivery);
  if (!unlock_and_wake(delivery)) flow = GST_FLOW_ERROR;

  if (stops_stream(flow)) {
    if (job) gpuflow_job_wait(job, NULL); /* for the steps' state */
    gst_buffer_unref(buffer);
  } else if (goes_now) {
    flow = deliver(delivery, buffer, job, FALSE, &done_at);
    /* One slow job, which may have had to compile or to allocate, should not drive the next ones into the
     * queue. */
    if (needs_engine) delivery->job_us = MIN(done_at - now + 1, 2 * delivery->job_us + 16);
    delivery->since_measured = 0;
  } else {
    if (job) submit(delivery, job, now);
    Item item = {GST_MINI_OBJECT(buffer), job ? gpuflow_job_ref(job) : NULL,
                 job && !is_another_part ? gpuflow_job_get_size(job) : 0,
                 job && gpuflow_job_gains_by_depth(job)};
    item.size = MAX(item.size, gst_buffer_get_size(buffer));
    if (!enqueue(delivery, &item)) flow = GST_FLOW_ERROR;
  }
  delivery->left_at = g_get_monotonic_time();
  return flow;
}

gboolean gst_gpuflow_delivery_drain(GstGpuflowDelivery *delivery) {
  g_autoptr(GMutexLocker) locker = gpuflow_lock(&delivery->lock);
  return wait_for_length(delivery, 0);
}

void gst_gpuflow_delivery_relink(GstGpuflowDelivery *delivery) {
  g_autoptr(GMutexLocker) locker = gpuflow_lock(&delivery->lock);
  if (wait_for_length(delivery, 0) &&
      (delivery->flow == GST_FLOW_FLUSHING || delivery->flow == GST_FLOW_NOT_LINKED))
    delivery->flow = GST_FLOW_OK;
}

void gst_gpuflow_delivery_interrupt(GstGpuflowDelivery *delivery) {
  g_autoptr(GMutexLocker) locker = gpuflow_lock(&delivery->lock);
  delivery->is_interrupted = TRUE;
  g_cond_signal(&delivery->has_items);
  g_cond_signal(&delivery->has_room);
}

/* A flush takes the stream's position with it, but not its caps or its tags. */
static void keep_if_sticky(GstGpuflowDelivery *delivery, GstEvent *event) {
  if (GST_EVENT_IS_STICKY(event) && GST_EVENT_TYPE(event) != GST_EVENT_SEGMENT &&
      GST_EVENT_TYPE(event) != GST_EVENT_EOS)
    gst_pad_store_sticky_event(delivery->pad, event);
}

static void drop_all(GstGpuflowDelivery *delivery) {
  for (Item *item; (item = gst_queue_array_pop_head_struct(delivery->items));) {
    if (!item->object) continue;
    /* The job holds upstream's buffer, which its pool will want back. */
    if (item->job) gpuflow_job_wait(item->job, NULL);
    g_clear_pointer(&item->job, gpuflow_job_unref);
    if (GST_IS_EVENT(item->object)) keep_if_sticky(delivery, GST_EVENT_CAST(item->object));
    gst_mini_object_unref(item->object);
    g_autoptr(GMutexLocker) locker = gpuflow_lock(&delivery->lock);
    count_bytes(delivery, item, FALSE);
  }
  g_autoptr(GMutexLocker) locker = gpuflow_lock(&delivery->lock);
  start_afresh(delivery);
}

void gst_gpuflow_delivery_reset(GstGpuflowDelivery *delivery) {
  gst_gpuflow_delivery_interrupt(delivery);
  gst_pad_stop_task(delivery->pad);
  drop_all(delivery);
}

/* What downstream said about the stream before this event does not hold for the one after it. */
static void end_stream(GstGpuflowDelivery *delivery, GstEventType type) {
  gpuflow_lock(&delivery->lock);
  gboolean is_eos = type == GST_EVENT_EOS;
  GstFlowReturn flow =
      wait_for_length(delivery, 0) && (is_eos || delivery->flow == GST_FLOW_EOS) ? settle(delivery) : 0;
  g_mutex_unlock(&delivery->lock);
  /* No buffer is left to carry the news upstream, whose task would have reported it. */
  if (is_eos && flow < GST_FLOW_EOS && !delivery->has_failed)
    GST_ELEMENT_FLOW_ERROR(GST_PAD_PARENT(delivery->pad), flow);
}

gboolean gst_gpuflow_delivery_push_event(GstGpuflowDelivery *delivery, GstEvent *event) {
  GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_FLUSH_START || type == GST_EVENT_FLUSH_STOP) gst_gpuflow_delivery_interrupt(delivery);
  if (type == GST_EVENT_FLUSH_STOP) {
    gst_pad_pause_task(delivery->pad);
    gboolean result = gst_pad_push_event(delivery->pad, event);
    drop_all(delivery);
    return result;
  }
  if (type == GST_EVENT_EOS || type == GST_EVENT_SEGMENT || type == GST_EVENT_STREAM_START)
    end_stream(delivery, type);
  if (!GST_EVENT_IS_SERIALIZED(event)) return gst_pad_push_event(delivery->pad, event);

  gpuflow_lock(&delivery->lock);
  gboolean is_open = wait_for_room(delivery), goes_now = length(delivery) == 0;
  unlock_and_wake(delivery);
  if (goes_now) return delivery->outlet.push_event(delivery->pad, event);
  if (is_open || GST_EVENT_IS_STICKY(event))
    return enqueue(delivery, &(Item){GST_MINI_OBJECT(event), NULL, 0}) && is_open;
  gst_event_unref(event);
  return FALSE;
}
