#include "pace.h"

#include "formats.h"

/* A long buffer is cut so that its windows and its results take about this much memory at a time. */
enum { MOST_BYTES = 128 << 20, LEAST_FRAMES = 1024 };

static GstStructure *describe_audio(const GstStructure *input, const GpuflowLayout *from,
                                    const GpuflowLayout *to) {
  GstStructure *audio = gst_structure_copy(input);
  gst_structure_set(audio, "format", G_TYPE_STRING,
                    gst_audio_format_to_string(gst_gpuflow_audio_format(to->format.type)), "rate", G_TYPE_INT,
                    (gint)to->rate, "channels", G_TYPE_INT, (gint)to->channels, NULL);
  if (to->channels != from->channels) gst_structure_remove_field(audio, "channel-mask");
  if (to->channels > 2 && !gst_structure_has_field(audio, "channel-mask"))
    gst_structure_set(audio, "channel-mask", GST_TYPE_BITMASK, (guint64)0, NULL);
  return audio;
}

static GstStructure *describe_part(const GpuflowLayout *part, guint rate, gint64 every) {
  g_autoptr(GstStructure) like = gst_structure_new_empty("like");
  gint frames = 0, seconds = 1;
  if (rate <= G_MAXINT && every <= G_MAXINT)
    gst_util_fraction_multiply((gint)rate, 1, 1, (gint)every, &frames, &seconds);
  gst_structure_set(like, "framerate", GST_TYPE_FRACTION, frames, seconds, NULL);
  if (part->format.padded) return gst_gpuflow_format_describe("RGBx", like, part);
  GstStructure *tensor = gst_gpuflow_tensor_describe(like, part);
  g_autofree char *dimensions = g_strdup_printf("%u:%u", (guint)part->width, part->height);
  gst_structure_set(tensor, "dimensions", G_TYPE_STRING, dimensions, NULL);
  return tensor;
}

static GstStructure *describe(GstGpuflowElement *self, const GstStructure *input, gboolean gives_parts,
                              GError **error) {
  const GpuflowLayout *from = &self->inlet.info.layout;
  GpuflowLayout to = self->pace.result;
  if (gives_parts) return describe_part(&to, from->rate, self->pace.every);
  if (self->inlet.info.is_audio) return describe_audio(input, from, &to);
  to.width = from->width / self->pace.every;
  if (from->width % self->pace.every == 0) return gst_gpuflow_tensor_describe(input, &to);
  g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
              "\"decimate\", %" G_GINT64_FORMAT ", must divide the tensor's length, %" G_GUINT64_FORMAT,
              self->pace.every, from->width);
  return NULL;
}

GstCaps *gst_gpuflow_pace_negotiate(GstGpuflowElement *self, GpuflowStep *step, gboolean gives_parts,
                                    const GstCaps *input, GError **error) {
  const GpuflowLayout *from = &self->inlet.info.layout;
  if (!gpuflow_step_prepare(step, from, &self->pace.result, error)) return NULL;
  GpuflowTiming timing = {{1, 1}, .bytes = 1};
  gpuflow_step_get_timing(step, &timing);
  self->pace.every = timing.pace.every;
  self->pace.most_frames = (guint64)MAX(MOST_BYTES / timing.bytes, LEAST_FRAMES);
  GstStructure *structure = describe(self, gst_caps_get_structure(input, 0), gives_parts, error);
  if (!structure) return NULL;
  g_autoptr(GstCaps) caps = gst_caps_new_full(structure, NULL),
                     theirs = gst_pad_peer_query_caps(self->src, NULL);
  g_autofree char *text = gst_caps_to_string(caps);
  gst_caps_set_features_simple(caps, gst_caps_features_from_string(GST_GPUFLOW_CAPS_FEATURE));
  if (!gst_caps_can_intersect(caps, theirs)) {
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
                "Downstream does not take its result, which is %s", text);
    return NULL;
  }
  const GstClockTime delay = gst_gpuflow_time_of_frame(0, timing.pace.first - 1, from->rate);
  if (atomic_exchange(&self->delay, delay) != delay)
    gst_element_post_message(GST_ELEMENT(self), gst_message_new_latency(GST_OBJECT(self)));
  return g_steal_pointer(&caps);
}

void gst_gpuflow_pace_note(GstGpuflowElement *self, GpuflowStep *step, GstBuffer *buffer,
                           const GpuflowLayout *input, GpuflowArray *results) {
  GstGpuflowPace *pace = &self->pace;
  const GpuflowLayout *layout = gpuflow_array_get_layout(results);
  GpuflowTiming timing;
  if (!gpuflow_step_get_timing(step, &timing) ||
      (timing.pace.every == 1 && !gst_gpuflow_element_class(self)->gives_parts))
    return;
  pace->count = layout->width * layout->height / (pace->result.width * pace->result.height);
  pace->first = timing.next + (gint64)input->width - (gint64)pace->count * pace->every;
  pace->timestamp = GST_BUFFER_PTS(buffer);
  pace->owes_discont |= GST_BUFFER_IS_DISCONT(buffer);
  gst_gpuflow_pace_stamp(self, buffer, 0, pace->count);
}

void gst_gpuflow_pace_stamp(GstGpuflowElement *self, GstBuffer *buffer, guint64 first, guint64 count) {
  GstGpuflowPace *pace = &self->pace;
  const guint rate = self->inlet.info.layout.rate;
  const gint64 frame = pace->first + (gint64)first * pace->every;
  buffer->pts = gst_gpuflow_time_of_frame(pace->timestamp, frame, rate);
  buffer->dts = GST_CLOCK_TIME_NONE;
  buffer->offset = buffer->offset_end = GST_BUFFER_OFFSET_NONE;
  if (rate) buffer->duration = gst_gpuflow_time_of_frame(0, (gint64)count * pace->every, rate);

  GST_BUFFER_FLAG_UNSET(buffer, GST_BUFFER_FLAG_DISCONT);
  if (pace->owes_discont) GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
  pace->owes_discont &= count == 0;
}
