#include "tracker.h"

static const GstClockTime longest_learning = 2 * GST_SECOND;

/* Timestamps are rounded, by some containers to a millisecond. */
static const GstClockTime slack = GST_MSECOND;

static GstStructure *add_report(const char *event, const char *zone, const GstGpuflowTimes *times,
                                GQueue *reports) {
  GstStructure *report = gst_gpuflow_report_new(times);
  gst_structure_set(report, "event", G_TYPE_STRING, event, NULL);
  if (zone) gst_structure_set(report, "zone", G_TYPE_STRING, zone, NULL);
  g_queue_push_tail(reports, report);
  return report;
}

static void describe(GstStructure *report, const GpuflowChanges *changes, guint zone) {
  GValue regions = G_VALUE_INIT;
  gst_value_array_init(&regions, changes->n_regions);
  for (const GpuflowChangedRegion *region = changes->regions; region < changes->regions + changes->n_regions;
       region++) {
    if (!(region->zones >> zone & 1)) continue;
    GValue entry = G_VALUE_INIT;
    // clang-format off
    g_value_take_boxed(g_value_init(&entry, GST_TYPE_STRUCTURE), gst_structure_new("region",
        "x", G_TYPE_INT, (gint)region->x, "y", G_TYPE_INT, (gint)region->y,
        "width", G_TYPE_INT, (gint)region->width, "height", G_TYPE_INT, (gint)region->height, NULL));
    // clang-format on
    gst_value_array_append_and_take_value(&regions, &entry);
  }
  gst_structure_set(report, "fraction", G_TYPE_DOUBLE, changes->zones[zone].fraction, NULL);
  gst_structure_take_value(report, "regions", &regions);
}

static void end_event(GstGpuflowTracker *tracker, GstGpuflowEvent *event, GQueue *reports) {
  add_report("end", event->zone, &event->last_change, reports);
  tracker->open = g_list_remove(tracker->open, event);
  g_free(event->zone);
  g_free(event);
}

static gint compare_zone(gconstpointer event, gconstpointer name) {
  return g_strcmp0(((const GstGpuflowEvent *)event)->zone, name);
}

static void keep_going(GstGpuflowTracker *tracker, const GpuflowChanges *changes, guint zone,
                       GQueue *reports) {
  const char *name = changes->zones[zone].name;
  GList *link = g_list_find_custom(tracker->open, name, compare_zone);
  GstGpuflowEvent *event = link ? link->data : g_new(GstGpuflowEvent, 1);
  *event = (GstGpuflowEvent){link ? event->zone : g_strdup(name), tracker->last, tracker->now};
  if (link) return;
  tracker->open = g_list_append(tracker->open, event);
  GstStructure *report = add_report("start", name, &tracker->last, reports);
  gst_structure_set(report, "hold", G_TYPE_DOUBLE, changes->hold, NULL);
  describe(report, changes, zone);
}

void gst_gpuflow_tracker_add(GstGpuflowTracker *tracker, const GpuflowChanges *changes,
                             const GstGpuflowTimes *times, GQueue *reports) {
  const GstClockTime before = tracker->last.timestamp;
  /* Where time stands still or goes back and nothing gives a duration, a buffer counts as one of 30 a second.
   */
  if (tracker->has_begun)
    tracker->now += times->timestamp > before ? times->timestamp - before
                    : times->duration         ? times->duration
                                              : GST_SECOND / 30;
  if (changes->is_learning && !tracker->was_learning) tracker->learning_since = tracker->now;
  tracker->last = *times;
  tracker->has_begun = TRUE;
  tracker->was_learning = changes->is_learning;

  gboolean is_learning =
      changes->is_learning && tracker->now + slack < tracker->learning_since + longest_learning;
  for (guint i = 0; i < changes->n_zones; i++) {
    const GpuflowZone *zone = &changes->zones[i];
    if (!is_learning && zone->fraction > 0 && zone->fraction >= changes->trigger)
      keep_going(tracker, changes, i, reports);
    if (changes->wants_updates) describe(add_report("update", zone->name, times, reports), changes, i);
  }
  for (GList *link = tracker->open, *next; link; link = next) {
    GstGpuflowEvent *event = link->data;
    GstClockTime quiet = tracker->now - event->changed_at;
    next = link->next;
    if (quiet && (double)(quiet + slack) >= changes->hold * GST_SECOND) end_event(tracker, event, reports);
  }
}

void gst_gpuflow_tracker_close(GstGpuflowTracker *tracker, GQueue *reports) {
  while (tracker->open) end_event(tracker, tracker->open->data, reports);
  tracker->has_begun = tracker->was_learning = FALSE;
}
