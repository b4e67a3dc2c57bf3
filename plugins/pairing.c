#include "pairing.h"

#include <string.h>

typedef struct {
  GpuflowArray *array;
  GstClockTime start;
  gsize size;
} Entry;

static void free_entry(gpointer data) {
  g_clear_pointer(&((Entry *)data)->array, gpuflow_array_unref);
  g_free(data);
}

static void drop_first(GstGpuflowPairing *pairing) {
  Entry *entry = g_queue_pop_head(&pairing->queue);
  pairing->n_bytes -= entry->size;
  free_entry(entry);
}

void gst_gpuflow_pairing_flush(GstGpuflowPairing *pairing) {
  g_queue_clear_full(&pairing->queue, free_entry);
  *pairing = (GstGpuflowPairing){
      .current = pairing->current, .has_begun = pairing->has_begun, .repeats = pairing->repeats};
}

void gst_gpuflow_pairing_clear(GstGpuflowPairing *pairing) {
  g_clear_pointer(&pairing->current, gpuflow_array_unref);
  gst_gpuflow_pairing_flush(pairing);
  pairing->has_begun = pairing->repeats = FALSE;
}

void gst_gpuflow_pairing_add(GstGpuflowPairing *pairing, GpuflowArray *array, GstClockTime start,
                             gboolean is_from_start) {
  if (pairing->repeats) {
    gpuflow_array_unref(array);
    return;
  }
  const GpuflowLayout *layout = gpuflow_array_get_layout(array);
  GpuflowGeometry geometry;
  gpuflow_layout_measure(layout, &geometry);
  pairing->n_bytes += geometry.size;
  g_queue_push_tail(&pairing->queue, g_memdup2(&(Entry){array, start, geometry.size}, sizeof(Entry)));
  if (layout->format.kind == GPUFLOW_SIGNAL) {
    pairing->n_frames += layout->width;
    g_clear_pointer(&pairing->current, gpuflow_array_unref);
    if (is_from_start && !pairing->is_current) pairing->current = gpuflow_array_ref(array);
    pairing->is_current = TRUE;
  }
  pairing->has_begun = TRUE;
}

gboolean gst_gpuflow_pairing_advance(GstGpuflowPairing *pairing, GstClockTime time) {
  for (Entry *entry; (entry = g_queue_peek_head(&pairing->queue));) {
    gboolean is_timed = GST_CLOCK_TIME_IS_VALID(time) && GST_CLOCK_TIME_IS_VALID(entry->start);
    if (is_timed && pairing->is_current && entry->start > time) return TRUE;
    g_clear_pointer(&pairing->current, gpuflow_array_unref);
    pairing->current = g_steal_pointer(&entry->array);
    pairing->is_current = TRUE;
    /* A duration promises nothing: rounded timestamps make frames overlap. */
    if (is_timed) pairing->quiet_until = MAX(pairing->quiet_until, entry->start + 1);
    drop_first(pairing);
    if (!is_timed) return TRUE;
  }
  return pairing->has_ended || (pairing->is_current && time < pairing->quiet_until);
}

static gboolean holds_signal(const GstGpuflowPairing *pairing) {
  return pairing->current && gpuflow_array_get_layout(pairing->current)->format.kind == GPUFLOW_SIGNAL;
}

void gst_gpuflow_pairing_end(GstGpuflowPairing *pairing) {
  pairing->has_ended = TRUE;
  pairing->repeats |= pairing->is_current && holds_signal(pairing);
}

guint64 gst_gpuflow_pairing_count_frames(const GstGpuflowPairing *pairing) {
  return pairing->repeats ? G_MAXUINT64 : pairing->n_frames;
}

/* Where the next frames come from. */
static GpuflowArray **front(GstGpuflowPairing *pairing) {
  Entry *entry = g_queue_peek_head(&pairing->queue);
  return entry ? &entry->array : &pairing->current;
}

static void consume(GstGpuflowPairing *pairing, guint64 count) {
  gboolean is_queued = pairing->queue.length > 0;
  if (is_queued) pairing->n_frames -= count;
  pairing->offset = (pairing->offset + count) % gpuflow_array_get_layout(*front(pairing))->width;
  if (is_queued && pairing->offset == 0) drop_first(pairing);
}

/* Copies what the front array has of the frames that `to` lacks, and returns how many that is; or 0. */
static guint64 copy_frames(GstGpuflowPairing *pairing, const GpuflowLayout *layout, const GpuflowView *to,
                           guint64 done, GError **error) {
  GpuflowArray **array = front(pairing);
  GpuflowView from;
  GpuflowArray *on_host = gpuflow_array_to_host(gpuflow_array_ref(*array), error);
  if (!on_host) return 0;
  gpuflow_array_unref(*array);
  *array = on_host;
  GpuflowLayout theirs = *gpuflow_array_get_layout(on_host);
  guint64 count = MIN(theirs.width - pairing->offset, layout->width - done);
  theirs.width = layout->width;
  if (!gpuflow_layout_equal(&theirs, layout)) {
    g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
                        "The operand's format changed in the middle of a buffer of the input");
    return 0;
  }
  if (!gpuflow_array_wait(on_host, &from, error)) return 0;
  gsize rows = layout->format.weave == GPUFLOW_WEAVE_STACKED ? layout->channels : 1;
  gsize frame = gpuflow_type_size(layout->format.type) * layout->channels / rows;
  for (gsize row = 0; row < rows; row++)
    memcpy(to->data[0] + row * to->pitch[0] + done * frame,
           from.data[0] + row * from.pitch[0] + pairing->offset * frame, count * frame);
  consume(pairing, count);
  return count;
}

GpuflowArray *gst_gpuflow_pairing_take_frames(GstGpuflowPairing *pairing, guint64 count, GError **error) {
  g_autoptr(GpuflowArray) first = gpuflow_array_ref(*front(pairing));
  GpuflowLayout layout = *gpuflow_array_get_layout(first);
  if (pairing->offset == 0 && layout.width == count) {
    consume(pairing, count);
    return g_steal_pointer(&first);
  }
  layout.width = count;
  GpuflowGeometry geometry;
  gpuflow_layout_measure(&layout, &geometry);
  GpuflowChain *chain = gpuflow_array_get_chain(first);
  g_autoptr(GpuflowBlock) block = gpuflow_block_new(chain, geometry.size, error);
  if (!block) return NULL;
  GpuflowView view = gpuflow_view_of_block(&layout, block);
  for (guint64 done = 0, copied; done < count; done += copied)
    if (!(copied = copy_frames(pairing, &layout, &view, done, error))) return NULL;
  return gpuflow_array_wrap(chain, &layout, &view,
                            &(GpuflowLoan){(GDestroyNotify)gpuflow_block_unref, g_steal_pointer(&block)},
                            error);
}
