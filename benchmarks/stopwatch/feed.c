#include "feed.h"

#include <gst/app/app.h>

#include "usage.h"

enum {
  NOISE_SIZE = 3 << 20,
  SMALL = 1 << 20,
  RING_SIZE = 192 << 20,
  DEVICE_RING_SIZE = 1 << 30,
  LEAST_BUFFERS = 3,
  MOST_BUFFERS = 256
};

gboolean format_from_caps(Format *format, const GstCaps *caps, guint frames, GError **error) {
  GstGpuflowInfo info;
  if (!gst_gpuflow_info_from_caps(&info, caps, error)) return FALSE;
  *format = (Format){info.layout, info.size, info.duration};
  if (!info.is_audio) return TRUE;
  format->layout.width = frames;
  format->size *= frames;
  format->duration = gst_util_uint64_scale(GST_SECOND, frames, info.layout.rate);
  return TRUE;
}

void format_fill(const Format *format, guint8 *data) {
  const GpuflowFormat *kind = &format->layout.format;
  const gsize size = MIN(format->size, NOISE_SIZE);
  const guint8 high_bits = kind->type == GPUFLOW_U16 ? (1 << (kind->depth - 8)) - 1 : 0xff;
  guint64 state = g_random_int() | 1;
  for (gsize i = 0; i < size; i += 8) {
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    union {
      guint64 bits;
      double f64;
      float f32[2];
    } noise = {state & (0x00ff00ff00ff00ffUL | high_bits * 0x0100010001000100UL)};
    if (kind->type == GPUFLOW_F64) noise.f64 = (double)(gint64)state * 0x1p-63;
    for (int j = 0; kind->type == GPUFLOW_F32 && j < 2; j++)
      noise.f32[j] = (float)(gint32)(state >> 32 * j) * 0x1p-31F;
    memcpy(data + i, &noise, MIN(8, size - i));
  }
  for (gsize i = size; i < format->size; i += size) memcpy(data + i, data, MIN(size, format->size - i));
}

guint format_count_ring(const Format *format, const char *memory) {
  /* On a GPU a whole batch is read at once. */
  const gsize size = g_str_equal(memory, "device") && default_gpu() ? DEVICE_RING_SIZE : RING_SIZE;
  return format->size < SMALL ? 8 : CLAMP(size / format->size, LEAST_BUFFERS, MOST_BUFFERS);
}

/* Has a step that changes nothing write each buffer where it is wanted. */
static void move_ring(GPtrArray *ring, const GstCaps *caps, gboolean to_host) {
  g_autofree char *line = g_strdup_printf(
      "appsrc name=in ! gpuupload ! gpuadd ! %s appsink name=out sync=false", to_host ? "gpudownload !" : "");
  g_autoptr(GstElement) pipeline = gst_object_ref_sink(gst_parse_launch(line, NULL)),
                        in = gst_bin_get_by_name(GST_BIN(pipeline), "in"),
                        out = gst_bin_get_by_name(GST_BIN(pipeline), "out");
  g_autoptr(GstCaps) on_host = gst_caps_copy(caps);
  gst_caps_set_features(on_host, 0, NULL);
  gst_app_src_set_caps(GST_APP_SRC(in), on_host);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  for (guint i = 0; i < ring->len; i++) {
    gst_app_src_push_buffer(GST_APP_SRC(in), ring->pdata[i]);
    g_autoptr(GstSample) sample = gst_app_sink_try_pull_sample(GST_APP_SINK(out), 60 * GST_SECOND);
    MUST(sample);
    ring->pdata[i] = gst_buffer_ref(gst_sample_get_buffer(sample));
  }
  gst_element_set_state(pipeline, GST_STATE_NULL);
}

static GPtrArray *new_ring(const GstCaps *caps, guint frames, const char *memory) {
  Format format;
  MUST(format_from_caps(&format, caps, frames, &failure));
  GPtrArray *ring = g_ptr_array_new_with_free_func((GDestroyNotify)gst_buffer_unref);
  const gboolean is_moved = !g_str_equal(memory, "pageable");
  for (guint i = 0, count = format_count_ring(&format, memory); i < count; i++) {
    if (is_moved && i >= LEAST_BUFFERS) {
      g_ptr_array_add(ring, gst_buffer_ref(ring->pdata[i % LEAST_BUFFERS]));
      continue;
    }
    guint8 *data = g_malloc(format.size);
    format_fill(&format, data);
    g_ptr_array_add(ring, gst_buffer_new_wrapped(data, format.size));
  }
  if (is_moved) move_ring(ring, caps, g_str_equal(memory, "pinned"));
  return ring;
}

static GMutex lock;
static GHashTable *rings, *earlier_rings;

void rings_trim(void) {
  g_clear_pointer(&earlier_rings, g_hash_table_unref);
  earlier_rings = rings;
  rings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
}

GPtrArray *ring_get(const GstCaps *caps, guint frames, const char *memory) {
  g_autofree char *text = gst_caps_to_string(caps), *key = g_strdup_printf("%s %u %s", text, frames, memory);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  GPtrArray *ring = g_hash_table_lookup(rings, key);
  if (!ring) {
    ring = earlier_rings ? g_hash_table_lookup(earlier_rings, key) : NULL;
    ring = ring ? g_ptr_array_ref(ring) : new_ring(caps, frames, memory);
    g_hash_table_insert(rings, g_steal_pointer(&key), ring);
  }
  return g_ptr_array_ref(ring);
}
