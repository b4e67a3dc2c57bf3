#include "play.h"

#include "../support/stills.h"

/* Only a hang takes this long, even under a sanitizer. */
#define PATIENCE (120 * GST_SECOND)

static void drop_sample(gpointer sample) {
  if (sample) gst_sample_unref(sample);
}

Script *script_new(void) {
  Script *script = g_new0(Script, 1);
  script->pipeline = g_string_new("gpuupload UPLOAD");
  script->operations = g_ptr_array_new();
  script->stills = g_ptr_array_new_with_free_func((GDestroyNotify)stills_free);
  return script;
}

void script_free(Script *script) {
  for (Turn *turn = script->turns; turn < script->turns + script->n_turns; turn++) {
    g_free(turn->element);
    g_free(turn->value);
    drop_sample(turn->operand);
    drop_sample(turn->input);
  }
  g_string_free(script->pipeline, TRUE);
  g_ptr_array_unref(script->operations);
  g_ptr_array_unref(script->stills);
  g_free(script);
}

/* An appsink would lose what it holds at a flush. */
static GstPadProbeReturn keep(GstPad *pad, GstPadProbeInfo *info, gpointer samples) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  if (GST_IS_BUFFER(info->data))
    g_ptr_array_add(samples, gst_sample_new(info->data, caps, NULL, NULL));
  else if (GST_EVENT_TYPE(info->data) == GST_EVENT_FLUSH_STOP)
    g_ptr_array_add(samples, NULL);
  return GST_PAD_PROBE_OK;
}

static GstFlowReturn push(Rig *rig, GstSample *sample) {
  rig_set_caps(rig, gst_caps_ref(gst_sample_get_caps(sample)));
  return rig_push_buffer(rig, gst_buffer_copy(gst_sample_get_buffer(sample)));
}

static GstFlowReturn play_turn(Rig *rig, const Turn *turn) {
  if (turn->flushes) rig_flush(rig);
  if (turn->flushes && rig->second) rig_flush(rig->second);
  if (turn->element)
    gst_util_set_object_arg(G_OBJECT(rig_element(rig, turn->element)), turn->property, turn->value);
  const GstFlowReturn flow = rig->second ? push(rig->second, turn->operand) : GST_FLOW_OK;
  return flow == GST_FLOW_OK ? push(rig, turn->input) : flow;
}

/* Ends the streams, and gives the error if there is one. */
static char *finish(Rig *rig, GstFlowReturn flow) {
  if (rig->second) gst_pad_push_event(rig->second->src, gst_event_new_eos());
  gst_pad_push_event(rig->src, gst_event_new_eos());
  GstBus *bus = GST_ELEMENT_BUS(rig->pipeline);
  g_autoptr(GstMessage) message =
      gst_bus_timed_pop_filtered(bus, PATIENCE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  g_assert_nonnull(message);
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS) {
    g_assert_cmpint(flow, ==, GST_FLOW_OK);
    return NULL;
  }
  g_autoptr(GError) error = NULL;
  gst_message_parse_error(message, &error, NULL);
  gst_bus_set_flushing(bus, TRUE);
  return g_strdup(error->message);
}

Outcome *script_play(const Script *script, const char *upload) {
  g_autoptr(GString) pipeline = g_string_new(script->pipeline->str);
  g_string_replace(pipeline, "UPLOAD", upload, 0);
  g_autoptr(Rig) rig = rig_new("%s", pipeline->str);
  Outcome *outcome = g_new0(Outcome, 1);
  for (guint i = 0; i < script->n_sinks; i++) {
    g_autofree char *sink = g_strdup_printf("sink%u", i);
    outcome->samples[i] = g_ptr_array_new_with_free_func(drop_sample);
    gst_pad_add_probe(rig_pad(rig, sink, "sink"),
                      GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM | GST_PAD_PROBE_TYPE_EVENT_FLUSH, keep,
                      outcome->samples[i], NULL);
  }
  GstFlowReturn flow = GST_FLOW_OK;
  for (guint i = 0; i < script->n_turns && flow == GST_FLOW_OK; i++) flow = play_turn(rig, &script->turns[i]);
  outcome->refusal = finish(rig, flow);
  return outcome;
}

void outcome_free(Outcome *outcome) {
  for (guint i = 0; i < MAX_SINKS; i++) g_clear_pointer(&outcome->samples[i], g_ptr_array_unref);
  g_free(outcome->refusal);
  g_free(outcome);
}
