#include "script.h"

#include "stream.h"

#define CHAIN(steps) "gpuupload ! " steps " ! gpudownload"

// clang-format off
const Pipeline pipelines[] = {
    {"fused", {VIDEO, "NV12"}, 32, 18, CHAIN(STATEFUL_STEPS " report=none")},
    {"unfused", {VIDEO, "RGB"}, 21, 9,
     "gpuupload fuse=false graph=false ! gpuadd value=3 ! gpuaverage frames=3 ! gpuabs ! gpudownload"},
    {"windows", {VIDEO, "GRAY8"}, 40, 24, CHAIN("gpublur size=5 ! gpumedian ! gpuscale width=16 height=12")},
    {"background", {VIDEO, "GRAY8"}, 32, 24, CHAIN("gpuchangedetect report=all")},
    {"colours", {VIDEO, "GRAY16_LE"}, 16, 12, CHAIN("gpustats bins=4 ! gpucolormap map=viridis")},
    {"pool", {VIDEO, "RGB"}, 16, 12,
     "videoconvert ! video/x-raw,format=BGRx ! " CHAIN("gpuchangedetect method=previous threshold=9")},
    {"tee", {VIDEO, "GRAY8"}, 24, 16,
     "gpuupload ! gpuaverage rate=0.5 ! tee name=t ! queue ! gpustats ! fakesink async=false  "
     "t. ! queue ! gpuadd value=1 ! gpudownload"},
    {"image-operand", {VIDEO, "GRAY8"}, 24, 16,
     "gpuupload ! tee name=t ! gpumultiply factor=0.5 ! two.operand  "
     "t. ! gpusubtract name=two ! gpudownload"},
    {"signal-operand", {AUDIO, "S16LE", 1}, 96, 1,
     "tee name=t ! gpuupload ! two.operand  t. ! " CHAIN("gpumultiply factor=0.25 ! gpuadd name=two")},
    {"marks", {AUDIO, "S16LE", 1}, 128, 1, CHAIN(SIGNAL_STEPS " report=all")},
    {"filters", {AUDIO, "S16LE", 1}, 100, 1,
     CHAIN("gpufir high=900 length=33 decimate=2 ! gpurms window=150")},
    {"bursts", {AUDIO, "S16LE", 1}, 128, 1,
     CHAIN("gpuchangedetect method=energy short-window=16 long-window=128 threshold=1.5")},
    {"spectrum", {AUDIO, "S16LE", 1}, 100, 1, CHAIN("gpuspectrum size=128"), .has_fft = TRUE},
};
// clang-format on

static GPtrArray *new_inputs(const Pipeline *pipeline, guint variant, guint count) {
  GPtrArray *inputs = g_ptr_array_new_with_free_func((GDestroyNotify)gst_sample_unref);
  g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(pipeline->name) + variant);
  Format format = pipeline->format;
  const gboolean is_signal = format_is_signal(&format);
  if (is_signal) format.channels += (int)variant;
  const int width = pipeline->width + 4 * (int)variant;
  const GstClockTime duration = is_signal ? width * GST_SECOND / 8000 : GST_SECOND / 30;
  g_autoptr(Frame) last = NULL;
  for (guint i = 0; i < count; i++) {
    Frame *frame = frame_new_random(&format, width, pipeline->height, last, random);
    g_autoptr(GstCaps) caps = frame_caps(frame);
    g_autoptr(GstBuffer) buffer = frame_to_buffer(frame);
    GST_BUFFER_PTS(buffer) = i * duration;
    GST_BUFFER_DURATION(buffer) = duration;
    g_ptr_array_add(inputs, gst_sample_new(buffer, caps, NULL, NULL));
    g_clear_pointer(&last, frame_free);
    last = frame;
  }
  return inputs;
}

Script *script_new(const Pipeline *pipeline, guint variant, guint n_buffers) {
  Script *script = g_new(Script, 1);
  *script = (Script){new_inputs(pipeline, variant, n_buffers),
                     g_ptr_array_new_with_free_func((GDestroyNotify)gst_sample_unref),
                     g_ptr_array_new_with_free_func(g_free)};
  stream_record(pipeline, script);
  g_assert_cmpuint(script->outputs->len, >, 0);
  return script;
}

void script_free(Script *script) {
  g_ptr_array_unref(script->inputs);
  g_ptr_array_unref(script->outputs);
  g_ptr_array_unref(script->reports);
  g_free(script);
}
