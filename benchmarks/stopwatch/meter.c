#include "meter.h"

#include <stdatomic.h>
#include <time.h>

enum { MOST_SPANS = 8, LEAST_EACH = 4, PATIENCE_S = 60, NAP_US = 1000, WARM_BUFFERS = 100, WARM_NAPS = 100 };
#define STEADY 1.05

static struct {
  _Atomic guint64 n_sent, n_bytes;
  _Atomic GstClockTime
      last_sent; /* buffers go in bursts, so a span runs from the end of one to that of another */
  GMutex lock;
  guint n_streams, n_started;
  GstClockTime began, first_result;
  GArray *latencies; /* double, in microseconds */
  GError *error;
} meter;

void meter_start(guint n_streams) {
  g_clear_error(&meter.error);
  if (!meter.latencies) meter.latencies = g_array_new(FALSE, FALSE, sizeof(double));
  meter.n_streams = n_streams, meter.n_started = 0;
  meter.began = gst_util_get_timestamp();
}

void meter_count_sent(gsize size) {
  meter.n_bytes += size;
  meter.last_sent = gst_util_get_timestamp();
  meter.n_sent++;
}

void meter_count_started(void) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&meter.lock);
  if (!meter.n_started++) meter.first_result = gst_util_get_timestamp();
}

void meter_add_latency(GstClockTime sent_at) {
  const double latency = (double)(gst_util_get_timestamp() - sent_at) / GST_USECOND;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&meter.lock);
  g_array_append_val(meter.latencies, latency);
}

void meter_fail(const GError *error) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&meter.lock);
  if (!meter.error) meter.error = g_error_copy(error);
}

/* Until every stream has started, and `n_sent` buffers have been sent. */
static gboolean await(guint64 n_sent, GError **error) {
  for (const GstClockTime end = gst_util_get_timestamp() + PATIENCE_S * GST_SECOND;; g_usleep(NAP_US)) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&meter.lock);
    if (!meter.error && gst_util_get_timestamp() > end)
      meter.error = g_error_new(GST_CORE_ERROR, GST_CORE_ERROR_FAILED, "Too few buffers in %d s", PATIENCE_S);
    if (meter.error) g_propagate_error(error, g_error_copy(meter.error));
    if (meter.error || (meter.n_started >= meter.n_streams && meter.n_sent >= n_sent)) return !meter.error;
  }
}

static gint by_value(gconstpointer a, gconstpointer b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void describe_latencies(JsonObject *answer) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&meter.lock);
  const guint count = meter.latencies->len;
  if (!count) return;
  g_array_sort(meter.latencies, by_value);
  json_object_set_double_member(answer, "p50_us", g_array_index(meter.latencies, double, count / 2));
  json_object_set_double_member(answer, "p99_us", g_array_index(meter.latencies, double, count * 99UL / 100));
}

gboolean meter_read(JsonObject *request, JsonObject *answer, GError **error) {
  const double seconds = json_object_get_double_member(request, "seconds"),
               delay = json_object_get_double_member_with_default(request, "delay", 0);
  if (!await(0, error)) return FALSE;
  json_object_set_double_member(answer, "first_ms", (double)(meter.first_result - meter.began) / GST_MSECOND);
  g_usleep((gulong)(delay * G_USEC_PER_SEC));
  /* Pools fill meanwhile, which takes a while in pinned memory. */
  for (guint64 i = 0, enough = meter.n_sent + WARM_BUFFERS;
       seconds > 0 && i < WARM_NAPS && meter.n_sent < enough; i++)
    g_usleep(NAP_US);
  double rate = 0, before = 0;
  for (guint i = 0; seconds > 0 && i < MOST_SPANS && (i < 2 || rate > STEADY * before); i++) {
    const double span = i ? seconds : MIN(seconds, 0.1); /* the first is the warm-up */
    g_mutex_lock(&meter.lock);
    g_array_set_size(meter.latencies, 0);
    g_mutex_unlock(&meter.lock);
    const guint64 n_before = meter.n_sent, bytes_before = meter.n_bytes;
    const GstClockTime began = gst_util_get_timestamp(), sent_before = meter.last_sent;
    const clock_t used = clock();
    g_usleep((gulong)(span * G_USEC_PER_SEC));
    if (!await(n_before + (i ? LEAST_EACH : 1) * meter.n_streams, error)) return FALSE;
    const double elapsed = (double)(gst_util_get_timestamp() - began) / GST_SECOND;
    before = rate;
    const double sending = (double)(meter.last_sent - sent_before) / GST_SECOND;
    rate = (double)(meter.n_sent - n_before) / sending;
    json_object_set_double_member(answer, "bytes", (double)(meter.n_bytes - bytes_before) / sending);
    json_object_set_double_member(answer, "rate", rate);
    json_object_set_double_member(answer, "cores", (double)(clock() - used) / CLOCKS_PER_SEC / elapsed);
    describe_latencies(answer);
  }
  return TRUE;
}
