#include "stream.h"

#include <math.h>
#include <stdatomic.h>

/* Only a hang takes this long, even under a sanitizer. */
#define PATIENCE (120 * G_TIME_SPAN_SECOND)

typedef struct {
  atomic_int countdown;
  atomic_ulong microseconds;
} Stall;

struct Stream {
  const Pipeline *pipeline;
  GstElement *bin, *source;
  GstClockTime position; /* of the next script */
  Stall stalls[2];
  Script *recording;

  GMutex lock;
  GCond changed;
  GQueue outputs, reports; /* that are due */
  gboolean has_ended;
  char *error;
};

static _Atomic guint64 n_right_buffers, n_right_reports;

guint64 count_right_buffers(void) { return n_right_buffers; }

guint64 count_right_reports(void) { return n_right_reports; }

static gboolean spectra_agree(const float *expected, const float *got, gsize count) {
  float greatest = 0;
  for (gsize i = 0; i < count; i++) greatest = fmaxf(greatest, expected[i]);
  for (gsize i = 0; i < count; i++)
    if (!(fabsf(got[i] - expected[i]) <= 1e-5F * greatest)) return FALSE;
  return TRUE;
}

/* Returns what is wrong, or NULL. */
static const char *compare(GstSample *due, GstBuffer *buffer, GstCaps *caps, gboolean has_fft) {
  if (!due) return "was not due";
  GstBuffer *expected = gst_sample_get_buffer(due);
  if (GST_BUFFER_PTS(buffer) % SCRIPT_TIME != GST_BUFFER_PTS(expected)) return "is out of turn";
  if (!gst_caps_is_equal(caps, gst_sample_get_caps(due))) return "has the wrong caps";
  g_autofree gpointer ours = NULL, theirs = NULL;
  gsize size, their_size;
  gst_buffer_extract_dup(expected, 0, G_MAXSSIZE, &ours, &size);
  gst_buffer_extract_dup(buffer, 0, G_MAXSSIZE, &theirs, &their_size);
  if (their_size != size) return "has the wrong size";
  return (has_fft ? spectra_agree(ours, theirs, size / sizeof(float)) : memcmp(ours, theirs, size) == 0)
             ? NULL
             : "has the wrong samples";
}

static GstPadProbeReturn take_buffer(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Stream *stream = data;
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stream->lock);
  if (stream->recording) {
    /* A deep copy would come from the engine's pool. */
    gpointer bytes;
    gsize size;
    gst_buffer_extract_dup(info->data, 0, G_MAXSSIZE, &bytes, &size);
    g_autoptr(GstBuffer) copy = gst_buffer_new_wrapped(bytes, size);
    GST_BUFFER_PTS(copy) = GST_BUFFER_PTS(info->data);
    g_ptr_array_add(stream->recording->outputs, gst_sample_new(copy, caps, NULL, NULL));
    return GST_PAD_PROBE_OK;
  }
  const char *fault =
      compare(g_queue_pop_head(&stream->outputs), info->data, caps, stream->pipeline->has_fft);
  if (fault)
    g_error("%s: the buffer at %" GST_TIME_FORMAT " %s", stream->pipeline->name,
            GST_TIME_ARGS(GST_BUFFER_PTS(info->data)), fault);
  n_right_buffers++;
  g_cond_signal(&stream->changed);
  return GST_PAD_PROBE_OK;
}

/* With the lock held. The end of an event is left out, since a flush or a stop brings one at any time. */
static void take_report(Stream *stream, const GstStructure *report) {
  if (g_strcmp0(gst_structure_get_string(report, "event"), "end") == 0) return;
  g_autoptr(GstStructure) copy = gst_structure_copy(report);
  guint64 time = 0;
  g_assert_true(gst_structure_get_uint64(copy, "timestamp", &time));
  gst_structure_set(copy, "timestamp", G_TYPE_UINT64, time % SCRIPT_TIME, NULL);
  gst_structure_remove_fields(copy, "stream-time", "running-time", NULL);
  g_autofree char *text = gst_structure_to_string(copy);
  if (stream->recording) {
    g_ptr_array_add(stream->recording->reports, g_steal_pointer(&text));
    return;
  }
  const char *due = g_queue_pop_head(&stream->reports);
  g_assert_cmpstr(text, ==, due);
  n_right_reports++;
}

static GstBusSyncReply take_message(GstBus *bus, GstMessage *message, gpointer data) {
  Stream *stream = data;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stream->lock);
  if (message->type == GST_MESSAGE_ELEMENT) take_report(stream, gst_message_get_structure(message));
  if (message->type == GST_MESSAGE_EOS) stream->has_ended = TRUE;
  if (message->type == GST_MESSAGE_ERROR && !stream->error) {
    g_autoptr(GError) error = NULL;
    gst_message_parse_error(message, &error, NULL);
    stream->error = g_strdup(error->message);
  }
  g_cond_signal(&stream->changed);
  gst_message_unref(message);
  return GST_BUS_DROP;
}

static GstPadProbeReturn hold_up(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Stall *stall = data;
  if (stall->countdown-- == 1) g_usleep(stall->microseconds);
  return GST_PAD_PROBE_OK;
}

static gboolean accept_seek(GstAppSrc *source, guint64 position, gpointer unused) { return TRUE; }

static Stream *build(const Pipeline *pipeline, const char *line, Script *recording) {
  g_autofree char *whole = g_strdup_printf(
      "appsrc name=source format=time stream-type=seekable ! %s ! fakesink "
      "name=sink async=false enable-last-sample=false",
      line);
  g_autoptr(GError) error = NULL;
  GstElement *bin = gst_parse_launch_full(whole, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  g_assert_no_error(error);
  Stream *stream = g_new(Stream, 1);
  *stream = (Stream){pipeline, gst_object_ref_sink(bin), gst_bin_get_by_name(GST_BIN(bin), "source"),
                     .recording = recording};
  g_mutex_init(&stream->lock);
  g_cond_init(&stream->changed);
  gst_bus_set_sync_handler(GST_ELEMENT_BUS(bin), take_message, stream, NULL);
  gst_app_src_set_callbacks(GST_APP_SRC(stream->source), &(GstAppSrcCallbacks){.seek_data = accept_seek},
                            NULL, NULL);
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(bin), "sink");
  g_autoptr(GstPad) first = gst_element_get_static_pad(stream->source, "src"),
                    last = gst_element_get_static_pad(sink, "sink");
  gst_pad_add_probe(first, GST_PAD_PROBE_TYPE_BUFFER, hold_up, &stream->stalls[AT_SOURCE], NULL);
  gst_pad_add_probe(last, GST_PAD_PROBE_TYPE_BUFFER, take_buffer, stream, NULL);
  gst_pad_add_probe(last, GST_PAD_PROBE_TYPE_BUFFER, hold_up, &stream->stalls[AT_SINK], NULL);
  stream_start(stream);
  return stream;
}

Stream *stream_new(const Pipeline *pipeline) { return build(pipeline, pipeline->line, NULL); }

void stream_free(Stream *stream) {
  stream_stop(stream);
  gst_object_unref(stream->source);
  gst_object_unref(stream->bin);
  g_mutex_clear(&stream->lock);
  g_cond_clear(&stream->changed);
  g_free(stream->error);
  g_free(stream);
}

void stream_record(const Pipeline *pipeline, Script *script) {
  g_autoptr(GString) line = g_string_new(pipeline->model ? pipeline->model : pipeline->line);
  g_string_replace(line, "gpuupload", "gpuupload device=cpu batch-size=1", 0);
  g_autoptr(Stream) stream = build(pipeline, line->str, script);
  stream_play(stream, script);
  g_assert_cmpstr(stream_end(stream), ==, NULL);
}

void stream_play(Stream *stream, const Script *script) {
  g_mutex_lock(&stream->lock);
  for (guint i = 0; i < script->outputs->len; i++)
    g_queue_push_tail(&stream->outputs, script->outputs->pdata[i]);
  for (guint i = 0; i < script->reports->len; i++)
    g_queue_push_tail(&stream->reports, script->reports->pdata[i]);
  g_mutex_unlock(&stream->lock);
  gst_app_src_set_caps(GST_APP_SRC(stream->source), gst_sample_get_caps(script->inputs->pdata[0]));
  for (guint i = 0; i < script->inputs->len; i++) {
    GstBuffer *buffer = gst_buffer_copy_deep(gst_sample_get_buffer(script->inputs->pdata[i]));
    GST_BUFFER_PTS(buffer) += stream->position;
    gst_app_src_push_buffer(GST_APP_SRC(stream->source), buffer);
  }
  stream->position += SCRIPT_TIME;
}

/* With the lock held. */
static void await_change(Stream *stream) {
  if (!g_cond_wait_until(&stream->changed, &stream->lock, g_get_monotonic_time() + PATIENCE))
    g_error("%s: nothing comes, with %u buffers and %u reports due", stream->pipeline->name,
            stream->outputs.length, stream->reports.length);
}

void stream_wait(Stream *stream, guint n_left) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stream->lock);
  while (!stream->error && (stream->outputs.length > n_left || (!n_left && stream->reports.length)))
    await_change(stream);
  g_assert_cmpstr(stream->error, ==, NULL);
}

const char *stream_end(Stream *stream) {
  gst_app_src_end_of_stream(GST_APP_SRC(stream->source));
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stream->lock);
  while (!stream->error && !stream->has_ended) await_change(stream);
  if (!stream->error) g_assert_cmpuint(stream->outputs.length + stream->reports.length, ==, 0);
  return stream->error;
}

void stream_stall(Stream *stream, Side side, guint n_before, gulong microseconds) {
  stream->stalls[side].microseconds = microseconds;
  stream->stalls[side].countdown = (int)n_before + 1;
}

static guint forget_due(Stream *stream) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stream->lock);
  const guint count = stream->outputs.length;
  g_queue_clear(&stream->outputs);
  g_queue_clear(&stream->reports);
  return count;
}

guint stream_seek(Stream *stream) {
  g_assert_true(gst_element_seek_simple(stream->bin, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, stream->position));
  return forget_due(stream);
}

guint stream_stop(Stream *stream) {
  g_assert_cmpint(gst_element_set_state(stream->bin, GST_STATE_NULL), ==, GST_STATE_CHANGE_SUCCESS);
  return forget_due(stream);
}

void stream_start(Stream *stream) { gst_element_set_state(stream->bin, GST_STATE_PLAYING); }

static gboolean stop_task(GstElement *element, GstPad *pad, gpointer unused) {
  return gst_pad_stop_task(pad);
}

void stream_freeze(Stream *stream) {
  gst_element_send_event(stream->source, gst_event_new_flush_start());
  for (const GList *link = GST_BIN_CHILDREN(stream->bin); link; link = link->next)
    gst_element_foreach_src_pad(link->data, stop_task, NULL);
}
