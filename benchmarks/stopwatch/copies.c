/* The ceilings: how often a second bare copies can be made. `up` bytes cross the link to the device and
 * `down` bytes back, at once; or `within` bytes are copied inside the device's memory, on the CPU by every
 * core. With `rest_us`, they are made one after the other, each time after that long a rest. */
#include "usage.h"

enum { ROUNDS = 3, ROUND_SIZE = 1 << 30, MOST_COPIES = 1000, RESTED_ROUNDS = 21 };

typedef struct {
  guint8 *to, *from;
  gsize size;
} Part;

static gpointer copy_part(gpointer data) {
  const Part *part = data;
  return memcpy(part->to, part->from, part->size);
}

static double time_on_host(gsize size) {
  const guint n_cores = g_get_num_processors();
  g_autofree guint8 *from = memset(g_malloc(size), 1, size), *to = memset(g_malloc(size), 2, size);
  g_autofree Part *parts = g_new(Part, n_cores);
  g_autofree GThread **threads = g_new(GThread *, n_cores);
  GstClockTime best = GST_CLOCK_TIME_NONE;
  for (guint round = 0; round < ROUNDS; round++) {
    const GstClockTime began = gst_util_get_timestamp();
    for (guint i = 0; i < n_cores; i++) {
      parts[i] = (Part){to + size / n_cores * i, from + size / n_cores * i, size / n_cores};
      threads[i] = g_thread_new("copy", copy_part, &parts[i]);
    }
    for (guint i = 0; i < n_cores; i++) g_thread_join(threads[i]);
    const GstClockTime elapsed = gst_util_get_timestamp() - began;
    best = MIN(best, elapsed);
  }
  return (double)GST_SECOND / (double)best;
}

#if GPUFLOW_HAVE_CUDA
typedef struct {
  gsize size;
  GpuflowPlace from_place, to_place;
  GpuflowMemory *from, *to;
  GpuflowStream *stream;
} Way;

static void copy(const Way *way, GpuflowStream *stream) {
  MUST(gpuflow_stream_copy(stream, gpuflow_memory_span(way->to, 0), gpuflow_memory_span(way->from, 0),
                           way->size, &failure));
}

static GstClockTime time_round(const Way *ways, const Way *end, guint count) {
  const GstClockTime began = gst_util_get_timestamp();
  for (guint i = 0; i < count; i++)
    for (const Way *way = ways; way < end; way++) copy(way, way->stream);
  for (const Way *way = ways; way < end; way++) MUST(gpuflow_stream_wait(way->stream, &failure));
  return gst_util_get_timestamp() - began;
}

static double time_in_a_row(const Way *ways, const Way *end, gsize size) {
  const guint count = CLAMP(ROUND_SIZE / MAX(size, 1), 1, MOST_COPIES);
  GstClockTime best = GST_CLOCK_TIME_NONE;
  for (guint round = 0; round < ROUNDS; round++) {
    const GstClockTime elapsed = time_round(ways, end, count);
    best = MIN(best, elapsed);
  }
  return count * (double)GST_SECOND / (double)best;
}

/* It spins, so as to see the end as soon as anything could. */
static double time_after_rests(GpuflowDevice *gpu, const Way *ways, const Way *end, gulong rest_us) {
  g_autoptr(GpuflowEvent) event = NULL;
  MUST(event = gpuflow_event_new(gpu, FALSE, &failure));
  GstClockTime total = 0;
  for (guint round = 0; round <= RESTED_ROUNDS; round++) {
    g_usleep(rest_us);
    const GstClockTime began = gst_util_get_timestamp();
    for (const Way *way = ways; way < end; way++) copy(way, ways->stream);
    MUST(gpuflow_stream_record(ways->stream, event, &failure));
    for (gboolean is_done = FALSE; !is_done;) MUST(gpuflow_event_query(event, &is_done, &failure));
    if (round) total += gst_util_get_timestamp() - began;
  }
  return RESTED_ROUNDS * (double)GST_SECOND / (double)total;
}

static double time_on_gpu(GpuflowDevice *gpu, gsize up, gsize down, gsize within, gulong rest_us) {
  Way ways[3] = {0}, *end = ways;
  if (up) *end++ = (Way){up, GPUFLOW_PLACE_PINNED, GPUFLOW_PLACE_DEVICE};
  if (down) *end++ = (Way){down, GPUFLOW_PLACE_DEVICE, GPUFLOW_PLACE_PINNED};
  if (within) *end++ = (Way){within, GPUFLOW_PLACE_DEVICE, GPUFLOW_PLACE_DEVICE};
  for (Way *way = ways; way < end; way++)
    MUST((way->from = gpuflow_memory_new(gpu, way->from_place, way->size, &failure)) &&
         (way->to = gpuflow_memory_new(gpu, way->to_place, way->size, &failure)) &&
         (way->stream = gpuflow_stream_new(gpu, &failure)));
  const double rate =
      rest_us ? time_after_rests(gpu, ways, end, rest_us) : time_in_a_row(ways, end, up + down + within / 16);
  for (Way *way = ways; way < end; way++) {
    gpuflow_stream_free(way->stream);
    gpuflow_memory_unref(way->from);
    gpuflow_memory_unref(way->to);
  }
  return rate;
}
#endif

gboolean time_copies(JsonObject *request, JsonObject *answer, GError **error) {
  const gsize within = json_object_get_int_member_with_default(request, "within", 0);
#if GPUFLOW_HAVE_CUDA
  if (default_gpu()) {
    json_object_set_double_member(
        answer, "rate",
        time_on_gpu(default_gpu(), json_object_get_int_member_with_default(request, "up", 0),
                    json_object_get_int_member_with_default(request, "down", 0), within,
                    json_object_get_int_member_with_default(request, "rest_us", 0)));
    return TRUE;
  }
#endif
  json_object_set_double_member(answer, "rate", time_on_host(within));
  return TRUE;
}
