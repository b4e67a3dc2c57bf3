#include "inlet.h"

#include "import.h"

void gst_gpuflow_inlet_reset(GstGpuflowInlet *inlet) {
  inlet->is_negotiated = FALSE;
  gst_clear_caps(&inlet->refused);
  gst_segment_init(&inlet->segment, GST_FORMAT_UNDEFINED);
  g_weak_ref_set(&inlet->pool, NULL);
}

void gst_gpuflow_inlet_refuse(GstGpuflowInlet *inlet, GstCaps *caps) {
  inlet->is_negotiated = FALSE;
  gst_caps_replace(&inlet->refused, caps);
}

gboolean gst_gpuflow_inlet_set_caps(GstGpuflowInlet *inlet, GstCaps *caps, GError **error) {
  if (inlet->refused && gst_caps_is_equal(caps, inlet->refused)) return FALSE;
  inlet->is_negotiated = gst_gpuflow_info_from_caps(&inlet->info, caps, error);
  gst_caps_replace(&inlet->refused, inlet->is_negotiated ? NULL : caps);
  return inlet->is_negotiated;
}

gboolean gst_gpuflow_inlet_check(const GstGpuflowInlet *inlet, GError **error) {
  if (!inlet->is_negotiated && !inlet->refused)
    g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
                        "A buffer came with no caps to say what it holds: put decodebin, rawvideoparse or "
                        "rawaudioparse before this");
  return inlet->is_negotiated;
}

static gboolean is_from_bounded_pool(GstGpuflowInlet *inlet, const GstBuffer *buffer) {
  if (!buffer->pool) return FALSE;
  g_autoptr(GstBufferPool) known = g_weak_ref_get(&inlet->pool);
  if (known != buffer->pool) {
    g_autoptr(GstStructure) config = gst_buffer_pool_get_config(buffer->pool);
    guint most = 0;
    gst_buffer_pool_config_get_params(config, NULL, NULL, NULL, &most);
    inlet->pool_is_bounded = most > 0;
    g_weak_ref_set(&inlet->pool, buffer->pool);
  }
  return inlet->pool_is_bounded;
}

GpuflowArray *gst_gpuflow_inlet_wrap(GstGpuflowInlet *inlet, GstBuffer *buffer, const GpuflowLayout *layout,
                                     GpuflowChain *chain, GError **error) {
  /* A small crop must not keep a large frame: the bounds on work in flight count only its own bytes. */
  gboolean is_small_part = !inlet->info.is_audio && gst_buffer_get_size(buffer) > 2 * inlet->info.size + 4096;
  return gst_gpuflow_buffer_wrap(buffer, layout, chain, is_small_part || is_from_bounded_pool(inlet, buffer),
                                 error);
}

GstClockTime gst_gpuflow_inlet_running_time(const GstGpuflowInlet *inlet, GstClockTime timestamp) {
  const GstSegment *segment = &inlet->segment;
  if (segment->format != GST_FORMAT_TIME || !GST_CLOCK_TIME_IS_VALID(timestamp)) return GST_CLOCK_TIME_NONE;
  GstClockTime time;
  return gst_segment_to_running_time_full(segment, GST_FORMAT_TIME, timestamp, &time) > 0 ? time : 0;
}
