/* Pushes its own memory through a pipeline, reads the results and the reports, and changes a property on the
 * way. Prints "2 4 6 8" and "10 20 30 40", each after its report.
 *
 *   cc gain.c $(pkg-config --cflags --libs gpuflow-gst gstreamer-app-1.0)
 */
#include <gpuflow/gst.h>
#include <gst/app/app.h>

static const char description[] =
    "appsrc name=in format=time caps=video/x-raw,format=GRAY8,width=4,height=1,framerate=1/1 ! gpuupload ! "
    "gpumultiply name=gain factor=2 ! gpustats name=level ! gpudownload ! appsink name=out sync=false";

/* With GPUFLOW_PLACE_DEVICE, the pixels could be on the chain's GPU. */
static gboolean push(GstAppSrc *source, GpuflowChain *chain, GstClockTime time, GError **error) {
  static const guint8 pixels[] = {1, 2, 3, 4};
  g_autoptr(GstCaps) caps = gst_app_src_get_caps(source);
  GpuflowLayout layout;
  if (!gst_gpuflow_layout_from_caps(&layout, caps, error)) return FALSE;
  const GpuflowView view = gpuflow_view_packed(&layout, GPUFLOW_PLACE_HOST, pixels);
  GstBuffer *buffer = gst_gpuflow_buffer_new(gpuflow_array_wrap(chain, &layout, &view, NULL, error));
  if (!buffer) return FALSE;
  GST_BUFFER_PTS(buffer) = time;
  gst_app_src_push_buffer(source, buffer);
  return TRUE;
}

static gboolean print_report(GstBus *bus, GError **error) {
  g_autoptr(GstMessage) message =
      gst_bus_timed_pop_filtered(bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_ELEMENT | GST_MESSAGE_ERROR);
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) gst_message_parse_error(message, error, NULL);
  g_autofree char *report = gst_gpuflow_report_to_json(message);
  if (report) g_print("%s", report);
  return report != NULL;
}

/* Without gpudownload, the view would hold addresses on the device. */
static gboolean print_result(GstAppSink *sink, GError **error) {
  g_autoptr(GstSample) sample = gst_app_sink_pull_sample(sink);
  g_autoptr(GpuflowArray) array = sample ? gst_gpuflow_sample_get_array(sample, error) : NULL;
  GpuflowView view;
  if (!array || !gpuflow_array_wait(array, &view, error)) return FALSE;
  const guint8 *row = view.data[0];
  g_print("%u %u %u %u\n", row[0], row[1], row[2], row[3]);
  return TRUE;
}

static gboolean run(GstBin *pipeline, GError **error) {
  g_autoptr(GstElement) source = gst_bin_get_by_name(pipeline, "in"),
                        gain = gst_bin_get_by_name(pipeline, "gain"),
                        sink = gst_bin_get_by_name(pipeline, "out");
  g_autoptr(GstBus) bus = gst_element_get_bus(GST_ELEMENT(pipeline));
  g_autoptr(GpuflowChain) chain = gpuflow_chain_new(NULL, error);
  gboolean ok = chain != NULL;
  for (guint i = 0; ok && i < 2; i++) {
    ok = push(GST_APP_SRC(source), chain, i * GST_SECOND, error) && print_report(bus, error) &&
         print_result(GST_APP_SINK(sink), error);
    g_object_set(gain, "factor", 10.0, NULL);
  }
  return ok;
}

int main(int argc, char **argv) {
  gst_init(&argc, &argv);
  g_autoptr(GError) error = NULL;
  g_autoptr(GstElement) pipeline =
      gst_parse_launch_full(description, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  gboolean ok = pipeline != NULL;
  if (ok) {
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    ok = run(GST_BIN(pipeline), &error);
    gst_element_set_state(pipeline, GST_STATE_NULL);
  }
  if (error) g_printerr("%s\n", error->message);
  return !ok;
}
