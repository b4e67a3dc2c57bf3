#include "take.h"

#include <math.h>

GstClockTime time_of(gint64 frame) { return GST_SECOND + frame * (GST_SECOND / RATE); }

Frame *signal_new(const Format *format, int length, guint seed) {
  g_autoptr(GRand) random = g_rand_new_with_seed(seed);
  Frame *signal = frame_new(format, length, 1);
  const double span = signal->is_float ? 2 : signal->highest - signal->lowest,
               lowest = signal->is_float ? -1 : signal->lowest;
  for (int c = 0; c < signal->n_channels; c++) {
    double level = 0.02, offset = lowest + span * g_rand_double_range(random, 0.45, 0.55);
    for (int i = 0; i < length; i++) {
      static const double levels[] = {0.02, 0.02, 0.02, 0.02, 0.4, 0};
      if (g_rand_int_range(random, 0, 60) == 0)
        level = levels[g_rand_int_range(random, 0, G_N_ELEMENTS(levels))];
      double sample = level > 0 ? offset + span * level * g_rand_double_range(random, -1, 1) : 0;
      if (signal->is_float && g_rand_int_range(random, 0, 700) == 0)
        sample = g_rand_boolean(random) ? NAN : 1e15;
      signal->planes[c].samples[i] = !signal->is_float    ? floor(sample)
                                     : signal->bits == 32 ? (float)sample
                                                          : sample;
    }
  }
  return signal;
}

void push_frames(Rig *rig, const Frame *signal, int first, int count) {
  g_autoptr(Frame) part = frame_new(&signal->format, count, 1);
  for (int c = 0; c < signal->n_channels; c++)
    memcpy(part->planes[c].samples, signal->planes[c].samples + first, count * sizeof(double));
  GstBuffer *buffer = frame_to_buffer(part);
  GST_BUFFER_PTS(buffer) = time_of(first);
  if (!rig->caps) rig_set_caps(rig, frame_caps(part));
  if (rig_push_buffer(rig, buffer) != GST_FLOW_OK) rig_expect_error(rig, "none");
}

void push_cut(Rig *rig, const Frame *signal, int cut) {
  g_autoptr(GRand) random = g_rand_new_with_seed(signal->width);
  for (int first = 0, count; first < signal->width; first += count) {
    count = cut ? cut : g_rand_int_range(random, 1, g_rand_boolean(random) ? 10 : 300);
    push_frames(rig, signal, first, count = MIN(count, signal->width - first));
  }
  rig_end(rig);
}

Take *take_read(Rig *rig) {
  Take *take = g_new(Take, 1);
  *take = (Take){g_array_new(FALSE, FALSE, sizeof(double)), g_array_new(FALSE, FALSE, sizeof(GstClockTime)),
                 g_array_new(FALSE, FALSE, sizeof(guint)), NULL,
                 g_ptr_array_new_with_free_func((GDestroyNotify)gst_structure_free)};
  for (GstSample *sample; (sample = rig_pull(rig, "sink")); gst_sample_unref(sample)) {
    g_autoptr(Frame) frame = frame_from_sample(sample);
    g_assert_cmpint(frame->width, >, 0);
    gst_caps_replace(&take->caps, gst_sample_get_caps(sample));
    g_array_append_val(take->times, gst_sample_get_buffer(sample)->pts);
    g_array_append_val(take->starts, take->values->len);
    for (int i = 0; i < frame->width * frame->height; i++)
      for (int c = 0; c < frame->n_channels; c++)
        g_array_append_val(take->values, frame->planes[c].samples[i]);
  }
  for (GstMessage *message;
       (message = gst_bus_pop_filtered(GST_ELEMENT_BUS(rig->pipeline), GST_MESSAGE_ELEMENT));
       gst_message_unref(message))
    g_ptr_array_add(take->reports, gst_structure_copy(gst_message_get_structure(message)));
  return take;
}

Take *take_new(const char *upload, const char *steps, const Frame *signal, int cut) {
  g_autoptr(Rig) rig = rig_new("gpuupload %s ! %s ! gpudownload ! SINK name=sink", upload, steps);
  push_cut(rig, signal, cut);
  return take_read(rig);
}

void take_free(Take *take) {
  g_array_unref(take->values);
  g_array_unref(take->times);
  g_array_unref(take->starts);
  gst_clear_caps(&take->caps);
  g_ptr_array_unref(take->reports);
  g_free(take);
}
