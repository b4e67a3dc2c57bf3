#include "times.h"

GstClockTime gst_gpuflow_time_of_frame(GstClockTime start, gint64 frame, guint rate) {
  if (!GST_CLOCK_TIME_IS_VALID(start) || !rate || !frame) return start;
  const GstClockTime away = gst_util_uint64_scale_round(ABS(frame), GST_SECOND, rate);
  return frame > 0 ? start + away : start - MIN(away, start);
}

GstGpuflowTimes gst_gpuflow_ruler_read(const GstGpuflowRuler *ruler, gint64 frame, guint64 count) {
  const GstSegment *segment = &ruler->segment;
  const GstClockTime time = gst_gpuflow_time_of_frame(ruler->start, ruler->before + frame, ruler->rate),
                     duration = gst_gpuflow_time_of_frame(0, (gint64)count, ruler->rate);
  if (segment->format != GST_FORMAT_TIME) return (GstGpuflowTimes){time, time, time, duration};
  const GstClockTime inside = CLAMP(time, segment->start, segment->stop);
  return (GstGpuflowTimes){inside, gst_segment_to_stream_time(segment, GST_FORMAT_TIME, inside),
                           gst_segment_to_running_time(segment, GST_FORMAT_TIME, inside), duration};
}
