/* Times gpufir beside GStreamer's audiofirfilter, with the same taps, in millions of samples a second. */
#define GLIB_DISABLE_DEPRECATION_WARNINGS /* audiofirfilter takes a GValueArray */
#include <gst/app/app.h>
#include <math.h>

enum { FRAMES = 1024, SAMPLES = 1 << 26 };

static void set_taps(GstElement *filter, guint length) {
  g_auto(GValue) list = G_VALUE_INIT, tap = G_VALUE_INIT;
  GValueArray *array = g_value_array_new(length);
  gst_value_array_init(&list, length);
  g_value_init(&tap, G_TYPE_DOUBLE);
  for (guint i = 0; i < length; i++) {
    g_value_set_double(&tap, sin(i) / length);
    gst_value_array_append_value(&list, &tap);
    g_value_array_append(array, &tap);
  }
  if (g_object_class_find_property(G_OBJECT_GET_CLASS(filter), "taps"))
    g_object_set_property(G_OBJECT(filter), "taps", &list);
  else
    g_object_set(filter, "kernel", array, NULL);
  g_value_array_free(array);
}

static void send_noise(GstAppSrc *source, guint wanted, gpointer noise) {
  GstBuffer *buffer = gst_buffer_copy(noise);
  GST_BUFFER_PTS(noise) += GST_BUFFER_DURATION(noise);
  gst_app_src_push_buffer(source, buffer);
}

static double measure(const char *steps, guint channels, guint length) {
  g_autofree char *line = g_strdup_printf(
      "appsrc name=source format=time num-buffers=%u "
      "caps=audio/x-raw,format=F32LE,layout=interleaved,rate=51200,channels=%u,"
      "channel-mask=(bitmask)0 ! %s ! fakesink sync=false",
      SAMPLES / FRAMES / channels, channels, steps);
  g_autoptr(GstElement) pipeline = gst_object_ref_sink(gst_parse_launch(line, NULL)),
                        source = gst_bin_get_by_name(GST_BIN(pipeline), "source"),
                        filter = gst_bin_get_by_name(GST_BIN(pipeline), "filter");
  float *samples = g_new(float, FRAMES *channels);
  for (guint i = 0; i < FRAMES * channels; i++) samples[i] = (float)g_random_double_range(-1, 1);
  g_autoptr(GstBuffer) noise = gst_buffer_new_wrapped(samples, sizeof *samples * FRAMES * channels);
  GST_BUFFER_PTS(noise) = 0, GST_BUFFER_DURATION(noise) = 20 * GST_MSECOND;
  set_taps(filter, length);
  gst_app_src_set_callbacks(GST_APP_SRC(source), &(GstAppSrcCallbacks){send_noise}, noise, NULL);
  const gint64 start = g_get_monotonic_time();
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  g_autoptr(GstMessage) end = gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE,
                                                         GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  const double rate = SAMPLES / (double)(g_get_monotonic_time() - start);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  return GST_MESSAGE_TYPE(end) == GST_MESSAGE_EOS ? rate : NAN;
}

int main(int argc, char **argv) {
  static const guint channels[] = {1, 2, 8, 64}, lengths[] = {9, 33, 129, 513, 1025, 4097};
  gst_init(&argc, &argv);
  g_print("%8s %8s %10s %14s\n", "channels", "taps", "gpufir", "audiofirfilter");
  for (guint i = 0; i < G_N_ELEMENTS(channels); i++)
    for (guint j = 0; j < G_N_ELEMENTS(lengths); j++)
      g_print("%8u %8u %10.0f %14.0f\n", channels[i], lengths[j],
              measure("gpuupload ! gpufir name=filter ! gpudownload", channels[i], lengths[j]),
              measure("audiofirfilter name=filter", channels[i], lengths[j]));
  return 0;
}
