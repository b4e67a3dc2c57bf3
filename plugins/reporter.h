/* An element's reports, from its step to the bus and to gpuevents.
 *
 * Each buffer carries a note of its report, as a meta, to the end of its segment. There, when its job is
 * done, the note is read. A report that is due then goes on the bus, and downstream in an event, ahead of the
 * buffer. */
#pragma once

#include "inlet.h"

typedef struct GstGpuflowReporter GstGpuflowReporter;

/* `element` outlives it, and restarts it when it stops. */
GstGpuflowReporter *gst_gpuflow_reporter_new(GstElement *element, GpuflowReports kind);
void gst_gpuflow_reporter_free(GstGpuflowReporter *reporter);

/* In seconds; any thread may call them. */
void gst_gpuflow_reporter_set_interval(GstGpuflowReporter *reporter, double interval);
double gst_gpuflow_reporter_get_interval(GstGpuflowReporter *reporter);

/* Takes the report of `buffer`, which is writable and has samples of `layout`. */
void gst_gpuflow_reporter_add(GstGpuflowReporter *reporter, GpuflowReport *report, GstBuffer *buffer,
                              const GstGpuflowInlet *inlet, const GpuflowLayout *layout);

/* Posts all that is left, once the element's segment has been drained, and adds the events to `events`. */
void gst_gpuflow_reporter_finish(GstGpuflowReporter *reporter, GQueue *events);

/* Ends the open events, and forgets all else that has not been posted. A flush leaves no segment to send
 * those ends downstream in, so they wait for the call below. */
void gst_gpuflow_reporter_restart(GstGpuflowReporter *reporter, gboolean is_flush);

void gst_gpuflow_reporter_take_flushed(GstGpuflowReporter *reporter, GQueue *events);

/* The job that the buffer's first unread note waits for, which the caller owns; or NULL. */
GpuflowJob *gst_gpuflow_buffer_get_noted_job(GstBuffer *buffer);

/* Has the regions that a writable buffer is yet to get follow a crop or a scale. */
void gst_gpuflow_buffer_move_notes(GstBuffer *buffer, const GpuflowPlacement *placement);

/* Reads the notes of a buffer whose job is done, takes them off it, and puts any regions on it. Adds the
 * events that are due to `events`. */
void gst_gpuflow_buffer_read_notes(GstBuffer **buffer, GQueue *events);

/* The report in such an event, which owns it; NULL for any other event. `element` names the reporter, and
 * `at` is the time of the buffer that completed the report, or none. */
const GstStructure *gst_gpuflow_event_get_report(GstEvent *event, const char **element, GstClockTime *at);
