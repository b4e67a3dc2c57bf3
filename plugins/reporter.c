#include "reporter.h"

#include <stdatomic.h>

#include "bursts.h"
#include "peaks.h"
#include "regions.h"
#include "summary.h"
#include "tracker.h"

#define EVENT_NAME "gpuflow-report"

typedef struct {
  gatomicrefcount references;
  GstGpuflowReporter *reporter; /* kept by a reference to its element */
  GpuflowReport *report;        /* under the reporter's lock; NULL once it has been read or forgotten */
  GstGpuflowTimes times;
  double interval;
  gboolean is_signal;
  GstGpuflowRuler ruler;         /* of a signal's frames */
  GpuflowChangedRegion *regions; /* once it has been read */
  guint n_regions;
} Note;

typedef struct {
  GstMeta meta;
  Note *note;
  GArray *moves; /* GpuflowPlacement, of each crop or scale since; or NULL */
} NoteMeta;

struct GstGpuflowReporter {
  GstElement *element;
  GpuflowReports kind;
  _Atomic double interval;

  /* The stream's thread's own, for buffers with no timestamp. */
  GstClockTime next_time, first_arrival;
  GstClockTime anchor; /* a signal's time is counted from here, in frames, so that no rounding adds up */
  guint64 frames;
  guint rate;

  GRecMutex lock; /* held while posting, which keeps the order */
  GQueue notes;   /* those not yet read, oldest first */
  GstGpuflowInterval summaries;
  GstGpuflowTracker tracker;
  GstGpuflowBursts bursts;
  GstClockTime last_timestamp;
  gboolean has_failed;
  GQueue flushed; /* the events that a flush has left for downstream */
};

static void note_unref(Note *note) {
  if (!g_atomic_ref_count_dec(&note->references)) return;
  gst_object_unref(note->reporter->element);
  g_free(note->regions);
  g_free(note);
}

static const GstMetaInfo *meta_info(void);

static void attach(GstBuffer *buffer, Note *note, GArray *moves) {
  g_atomic_ref_count_inc(&note->references);
  NoteMeta *meta = (NoteMeta *)gst_buffer_add_meta(buffer, meta_info(), NULL);
  meta->note = note;
  meta->moves = moves ? g_array_copy(moves) : NULL;
}

static gboolean init_meta(GstMeta *meta, gpointer unused, GstBuffer *buffer) { return TRUE; }

static void free_meta(GstMeta *meta, GstBuffer *buffer) {
  note_unref(((NoteMeta *)meta)->note);
  g_clear_pointer(&((NoteMeta *)meta)->moves, g_array_unref);
}

static gboolean copy_meta(GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type, gpointer data) {
  attach(to, ((NoteMeta *)meta)->note, ((NoteMeta *)meta)->moves);
  return TRUE;
}

static gpointer register_meta(gpointer unused) {
  GType api = gst_meta_api_type_register("GstGpuflowNoteMetaAPI", (const char *[]){NULL});
  return (gpointer)gst_meta_register(api, "GstGpuflowNoteMeta", sizeof(NoteMeta), init_meta, free_meta,
                                     copy_meta);
}

static const GstMetaInfo *meta_info(void) {
  static GOnce once = G_ONCE_INIT;
  return g_once(&once, register_meta, NULL);
}

/* With the lock held, as is the next. Empties `reports`. */
static void post(GstGpuflowReporter *reporter, GQueue *reports, GQueue *events) {
  for (GstStructure *report; (report = g_queue_pop_head(reports));) {
    gst_structure_set_name(report, GST_OBJECT_NAME(gst_element_get_factory(reporter->element)));
    g_autofree char *name = gst_element_get_name(reporter->element);
    GstStructure *parcel =
        gst_structure_new(EVENT_NAME, "element", G_TYPE_STRING, name, "at", G_TYPE_UINT64,
                          reporter->last_timestamp, "report", GST_TYPE_STRUCTURE, report, NULL);
    g_queue_push_tail(events, gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM, parcel));
    gst_element_post_message(reporter->element,
                             gst_message_new_element(GST_OBJECT(reporter->element), report));
  }
}

/* Whoever waits for the job's buffer posts its error. Later jobs may have been under way by then, but their
 * buffers will not leave, and so neither do their reports. */
static void read_first(GstGpuflowReporter *reporter, GQueue *events) {
  Note *note = g_queue_pop_head(&reporter->notes);
  g_autoptr(GpuflowReport) report = g_steal_pointer(&note->report);
  GQueue reports = G_QUEUE_INIT;
  GpuflowChanges changes;
  reporter->has_failed |= !gpuflow_job_wait(gpuflow_report_get_job(report), NULL);
  if (reporter->has_failed) {
    note_unref(note);
    return;
  }
  if (reporter->kind == GPUFLOW_REPORTS_SUMMARIES) {
    g_autoptr(GArray) summaries = gpuflow_report_wait(report, NULL);
    if (summaries)
      gst_gpuflow_interval_add(&reporter->summaries, summaries, &note->times, note->interval, &reports);
  } else if (reporter->kind == GPUFLOW_REPORTS_PEAKS) {
    gst_gpuflow_peaks_add(report, &note->ruler, &reports);
  } else if (note->is_signal) {
    gst_gpuflow_bursts_add(&reporter->bursts, report, &note->ruler, note->times.duration, &reports);
  } else if (gpuflow_report_wait_changes(report, &changes, NULL)) {
    gst_gpuflow_tracker_add(&reporter->tracker, &changes, &note->times, &reports);
    note->n_regions = changes.n_regions;
    note->regions = g_memdup2(changes.regions, changes.n_regions * sizeof *changes.regions);
  }
  reporter->last_timestamp = note->times.timestamp;
  post(reporter, &reports, events);
  note_unref(note);
}

GpuflowJob *gst_gpuflow_buffer_get_noted_job(GstBuffer *buffer) {
  const NoteMeta *meta = (NoteMeta *)gst_buffer_get_meta(buffer, meta_info()->api);
  if (!meta) return NULL;
  g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&meta->note->reporter->lock);
  return meta->note->report ? gpuflow_job_ref(gpuflow_report_get_job(meta->note->report)) : NULL;
}

void gst_gpuflow_buffer_move_notes(GstBuffer *buffer, const GpuflowPlacement *placement) {
  gpointer state = NULL;
  for (NoteMeta *meta;
       (meta = (NoteMeta *)gst_buffer_iterate_meta_filtered(buffer, &state, meta_info()->api));) {
    if (!meta->moves) meta->moves = g_array_new(FALSE, FALSE, sizeof *placement);
    g_array_append_vals(meta->moves, placement, 1);
  }
}

static void add_regions(GstBuffer *buffer, const Note *note, const GArray *moves) {
  for (guint i = 0; i < note->n_regions; i++) {
    GpuflowChangedRegion region = note->regions[i];
    gboolean is_left = TRUE;
    for (guint j = 0; is_left && moves && j < moves->len; j++)
      is_left = gst_gpuflow_region_move(&region, &g_array_index(moves, GpuflowPlacement, j));
    if (is_left) gst_gpuflow_buffer_add_region(buffer, &region, (gint)i);
  }
}

void gst_gpuflow_buffer_read_notes(GstBuffer **buffer, GQueue *events) {
  const GType api = meta_info()->api;
  if (!gst_buffer_get_meta(*buffer, api)) return;
  *buffer = gst_buffer_make_writable(*buffer);
  for (GstMeta *meta; (meta = gst_buffer_get_meta(*buffer, api)); gst_buffer_remove_meta(*buffer, meta)) {
    const Note *note = ((NoteMeta *)meta)->note;
    g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&note->reporter->lock);
    while (note->report) read_first(note->reporter, events);
    add_regions(*buffer, note, ((NoteMeta *)meta)->moves);
  }
}

/* Reads the notes that no buffer carries any more. Their events have no buffer to go with. */
static void read_dropped(GstGpuflowReporter *reporter) {
  GQueue events = G_QUEUE_INIT;
  for (Note *first;
       (first = g_queue_peek_head(&reporter->notes)) && g_atomic_ref_count_compare(&first->references, 1);)
    read_first(reporter, &events);
  g_queue_clear_full(&events, (GDestroyNotify)gst_mini_object_unref);
}

/* The buffer's own timestamp and duration, or what stands in for them. */
static GstGpuflowTimes place(GstGpuflowReporter *reporter, const GstBuffer *buffer,
                             const GstGpuflowInlet *inlet, const GpuflowLayout *layout) {
  GstClockTime time = GST_BUFFER_PTS(buffer), duration = GST_BUFFER_DURATION(buffer);
  const gboolean is_timed = GST_CLOCK_TIME_IS_VALID(time);
  if (!GST_CLOCK_TIME_IS_VALID(duration))
    duration = layout->rate ? gst_gpuflow_time_of_frame(0, (gint64)layout->width, layout->rate)
                            : inlet->info.duration;
  if (!GST_CLOCK_TIME_IS_VALID(duration)) duration = 0;
  if (!is_timed) {
    if (!GST_CLOCK_TIME_IS_VALID(reporter->first_arrival)) reporter->first_arrival = gst_util_get_timestamp();
    time = duration ? reporter->next_time : gst_util_get_timestamp() - reporter->first_arrival;
  }
  if (is_timed || layout->rate != reporter->rate) reporter->anchor = time, reporter->frames = 0;
  reporter->rate = layout->rate;
  reporter->frames += layout->width;
  reporter->next_time =
      !is_timed && inlet->info.is_audio
          ? gst_gpuflow_time_of_frame(reporter->anchor, (gint64)reporter->frames, layout->rate)
          : time + duration;
  return (GstGpuflowTimes){time, time, time, duration};
}

/* Fails if the buffer lies outside its segment, and so is not part of the stream. */
static gboolean clip(const GstGpuflowInlet *inlet, GstGpuflowTimes *times) {
  GstClockTime time = times->timestamp, end;
  if (!gst_segment_clip(&inlet->segment, GST_FORMAT_TIME, time, time + times->duration, &time, &end))
    return FALSE;
  *times = (GstGpuflowTimes){time, gst_segment_to_stream_time(&inlet->segment, GST_FORMAT_TIME, time),
                             gst_gpuflow_inlet_running_time(inlet, time), end - time};
  return TRUE;
}

void gst_gpuflow_reporter_add(GstGpuflowReporter *reporter, GpuflowReport *report, GstBuffer *buffer,
                              const GstGpuflowInlet *inlet, const GpuflowLayout *layout) {
  GstGpuflowTimes times = place(reporter, buffer, inlet, layout);
  const GstClockTime start = times.timestamp;
  const gboolean has_segment = GST_BUFFER_PTS_IS_VALID(buffer) && inlet->segment.format == GST_FORMAT_TIME;
  if (has_segment && !clip(inlet, &times)) {
    gpuflow_report_free(report);
    return;
  }
  Note *note = g_new(Note, 1);
  gst_object_ref(reporter->element);
  *note = (Note){.reporter = reporter,
                 report,
                 times,
                 reporter->interval,
                 layout->format.kind == GPUFLOW_SIGNAL,
                 {inlet->segment, start, layout->rate}};
  if (!GST_BUFFER_PTS_IS_VALID(buffer) && inlet->info.is_audio)
    note->ruler.start = reporter->anchor, note->ruler.before = (gint64)(reporter->frames - layout->width);
  if (!has_segment) note->ruler.segment.format = GST_FORMAT_UNDEFINED;
  g_atomic_ref_count_init(&note->references);
  attach(buffer, note, NULL);
  g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&reporter->lock);
  read_dropped(reporter);
  g_queue_push_tail(&reporter->notes, note);
}

void gst_gpuflow_reporter_finish(GstGpuflowReporter *reporter, GQueue *events) {
  g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&reporter->lock);
  while (reporter->notes.length) read_first(reporter, events);
  GQueue reports = G_QUEUE_INIT;
  gst_gpuflow_interval_close(&reporter->summaries, &reports);
  gst_gpuflow_tracker_close(&reporter->tracker, &reports);
  gst_gpuflow_bursts_close(&reporter->bursts, &reports);
  post(reporter, &reports, events);
}

void gst_gpuflow_reporter_restart(GstGpuflowReporter *reporter, gboolean is_flush) {
  g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&reporter->lock);
  for (Note *note; (note = g_queue_pop_head(&reporter->notes)); note_unref(note))
    g_clear_pointer(&note->report, gpuflow_report_free);
  g_clear_pointer(&reporter->summaries.totals, g_array_unref);
  GQueue reports = G_QUEUE_INIT;
  gst_gpuflow_tracker_close(&reporter->tracker, &reports);
  gst_gpuflow_bursts_close(&reporter->bursts, &reports);
  reporter->last_timestamp = GST_CLOCK_TIME_NONE;
  post(reporter, &reports, &reporter->flushed);
  if (!is_flush) g_queue_clear_full(&reporter->flushed, (GDestroyNotify)gst_mini_object_unref);
  reporter->next_time = reporter->rate = reporter->has_failed = 0;
  reporter->first_arrival = GST_CLOCK_TIME_NONE;
}

void gst_gpuflow_reporter_take_flushed(GstGpuflowReporter *reporter, GQueue *events) {
  *events = reporter->flushed;
  g_queue_init(&reporter->flushed);
}

const GstStructure *gst_gpuflow_event_get_report(GstEvent *event, const char **element, GstClockTime *at) {
  if (GST_EVENT_TYPE(event) != GST_EVENT_CUSTOM_DOWNSTREAM || !gst_event_has_name(event, EVENT_NAME))
    return NULL;
  const GstStructure *parcel = gst_event_get_structure(event);
  *element = gst_structure_get_string(parcel, "element");
  gst_structure_get_uint64(parcel, "at", at);
  return gst_value_get_structure(gst_structure_get_value(parcel, "report"));
}

void gst_gpuflow_reporter_set_interval(GstGpuflowReporter *reporter, double interval) {
  reporter->interval = interval;
}

double gst_gpuflow_reporter_get_interval(GstGpuflowReporter *reporter) { return reporter->interval; }

GstGpuflowReporter *gst_gpuflow_reporter_new(GstElement *element, GpuflowReports kind) {
  GstGpuflowReporter *reporter = g_new0(GstGpuflowReporter, 1);
  reporter->element = element;
  reporter->kind = kind;
  reporter->first_arrival = GST_CLOCK_TIME_NONE;
  g_rec_mutex_init(&reporter->lock);
  return reporter;
}

void gst_gpuflow_reporter_free(GstGpuflowReporter *reporter) {
  g_rec_mutex_clear(&reporter->lock);
  g_free(reporter);
}
