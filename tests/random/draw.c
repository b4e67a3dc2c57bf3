/* A pipeline grows by one step at a time. Each is first tried alone, on a sample of what comes before it, so
 * nothing here needs to know what an operation takes or gives. */
#include "draw.h"

#include "../support/stills.h"
#include "settings.h"

#define END " ! gpudownload ! fakesink sync=false async=false name=sink%u"
#define SECOND "  gpuupload name=second UPLOAD ! gpuabs ! %s.operand"
#define OWN_OPERAND " ! tee name=to_%1$s ! gpuadd value=3 ! %1$s.operand  to_%1$s."

typedef struct {
  GRand *random;
  Script *script;
  guint n_tees;
  gboolean is_direct; /* so far the steps run on the test's thread, so a change meets a known buffer */
  gboolean has_parts; /* a step gives buffers at its own pace, which an operand could not keep up with */
  gboolean is_upset;  /* by a change that may be refused. A second could mend that, and a flush hide it */
  Frame *operand;     /* what the second stream is like, if there is one */
} Draft;

gboolean can_draw(const char *operation) { return !g_str_equal(operation, "kernel"); }

static gboolean is_audio(const Format *format) {
  return format->family == AUDIO || format->family == PLANAR_AUDIO;
}

static GstSample *sample_of(const Frame *frame, GstClockTime time) {
  g_autoptr(GstBuffer) buffer = frame_to_buffer(frame);
  g_autoptr(GstCaps) caps = frame_caps(frame);
  GST_BUFFER_PTS(buffer) = time;
  return gst_sample_new(buffer, caps, NULL, NULL);
}

/* The first result, or NULL if there is none. */
static GstSample *try_element(const char *element, GstSample *input, const Frame *operand) {
  g_autoptr(Script) script = script_new();
  g_string_append_printf(script->pipeline, " ! %s name=step" END, element, script->n_sinks++);
  if (operand) g_string_append_printf(script->pipeline, SECOND, "step");
  script->turns[script->n_turns++] =
      (Turn){.operand = operand ? sample_of(operand, 0) : NULL, .input = gst_sample_ref(input)};
  g_autoptr(Outcome) outcome = script_play(script, PLAIN_UPLOAD);
  return outcome->refusal || !outcome->samples[0]->len ? NULL : gst_sample_ref(outcome->samples[0]->pdata[0]);
}

static void draw_change(Draft *draft, const GpuflowOperation *operation, const char *element,
                        GstSample *input, GstSample *result) {
  GRand *random = draft->random;
  Turn *turn = &draft->script->turns[g_rand_int_range(random, 0, (int)draft->script->n_turns)];
  const GpuflowParameter *parameter =
      &operation->parameters[g_rand_int_range(random, 0, (int)operation->n_parameters)];
  g_autoptr(Frame) like = frame_from_sample(input);
  g_autofree char *value = draw_value(random, parameter, like);
  if (turn->element || !value || parameter->kind == GPUFLOW_PARAMETER_FILE) return;
  g_autofree char *changed = g_strdup_printf("%s %s=\"%s\"", element, parameter->name, value);
  g_autoptr(GstSample) after = try_element(changed, input, NULL);
  if (!after || !gst_caps_is_equal(gst_sample_get_caps(after), gst_sample_get_caps(result))) {
    if (draft->is_upset) return;
    draft->is_upset = TRUE;
  }
  turn->element = g_strdup_printf("step%u", draft->script->operations->len);
  turn->property = parameter->name;
  turn->value = g_steal_pointer(&value);
}

/* Gives a sample of the step's results, or NULL if it adds none. */
static GstSample *draw_step(Draft *draft, const GpuflowOperation *operation, GstSample *input) {
  GRand *random = draft->random;
  Script *script = draft->script;
  g_autoptr(Frame) like = frame_from_sample(input), operand = NULL;
  if (operation->takes_operand && !draft->operand && !draft->has_parts && ONE_IN(random, 3))
    operand =
        frame_new(g_rand_boolean(random) ? &like->format : draw_format(random), like->width, like->height);
  g_autofree char *drawn = draw_element(random, operation, like);
  const gboolean is_inexact = on_gpu() && g_str_equal(operation->name, "spectrum");
  g_autofree char *element = g_strconcat(drawn, is_inexact ? " output=values scale=magnitude" : "", NULL);
  g_autoptr(Stills) stills = stills_new(element, like);
  GstSample *result = try_element(stills->steps, input, operand);
  if (!result) return NULL;

  g_autofree char *name = g_strdup_printf("step%u", script->operations->len);
  if (operation->takes_operand && !operand && !draft->has_parts && ONE_IN(random, 6)) {
    g_string_append_printf(script->pipeline, OWN_OPERAND, name);
    draft->is_direct = FALSE;
  }
  g_string_append_printf(script->pipeline, " ! %s name=%s", stills->steps, name);
  if (operand) {
    g_string_append_printf(script->pipeline, SECOND "  %s.", name, name);
    draft->operand = g_steal_pointer(&operand);
    draft->is_direct = FALSE;
  }
  if (draft->is_direct && !is_inexact && operation->n_parameters && g_rand_boolean(random))
    draw_change(draft, operation, stills->steps, input, result);
  if (operation->gives_parts) draft->has_parts = TRUE, draft->is_direct = FALSE;
  script->is_inexact[script->n_sinks] = is_inexact;
  g_ptr_array_add(script->operations, (gpointer)operation);
  g_ptr_array_add(script->stills, g_steal_pointer(&stills));
  return result;
}

static const GpuflowOperation *draw_operation(GRand *random) {
  int count = 0;
  while (gpuflow_operations()[count]) count++;
  const GpuflowOperation *operation = gpuflow_operations()[g_rand_int_range(random, 0, count)];
  return can_draw(operation->name) ? operation : draw_operation(random);
}

/* Some steps, and then a sink or a tee. */
static void draw_branch(Draft *draft, GstSample *input) {
  GRand *random = draft->random;
  Script *script = draft->script;
  g_autoptr(GstSample) sample = gst_sample_ref(input);
  for (int left = g_rand_int_range(random, draft->n_tees ? 0 : 2, draft->n_tees ? 5 : 10); left > 0; left--) {
    if (script->is_inexact[script->n_sinks]) break;
    GstSample *result = draw_step(draft, draw_operation(random), sample);
    if (!result) continue;
    gst_sample_unref(sample);
    sample = result;
    if (!ONE_IN(random, 10)) continue;
    g_string_append(script->pipeline, " ! queue");
    draft->is_direct = FALSE;
  }
  if (script->is_inexact[script->n_sinks] || draft->n_tees == MAX_SINKS - 1 || !ONE_IN(random, 4)) {
    g_string_append_printf(script->pipeline, END, script->n_sinks++);
    return;
  }
  const guint tee = draft->n_tees++;
  draft->is_direct = FALSE;
  g_string_append_printf(script->pipeline, " ! tee name=tee%u", tee);
  for (int i = 0; i < 2; i++) {
    g_string_append_printf(script->pipeline, "  tee%u.%s", tee, g_rand_boolean(random) ? " ! queue" : "");
    draw_branch(draft, sample);
  }
}

/* Audio is cut anywhere. Its operand is cut elsewhere, and never runs out. */
static void draw_streams(Draft *draft, const Frame *like) {
  GRand *random = draft->random;
  const Frame *second = draft->operand;
  const gboolean has_flushes = ONE_IN(random, 3), is_cut = is_audio(&like->format);
  g_autoptr(Frame) last = NULL;
  GstClockTime time = 0;
  for (guint i = 0; i < draft->script->n_turns; i++) {
    Turn *turn = &draft->script->turns[i];
    turn->flushes = has_flushes && i > 0 && ONE_IN(random, 6);
    const int width =
        is_cut ? g_rand_int_range(random, 1, ONE_IN(random, 3) ? 4 : like->width + 1) : like->width;
    Frame *frame = frame_new_random(&like->format, width, like->height, last, random);
    g_clear_pointer(&last, frame_free);
    last = frame;
    turn->input = sample_of(frame, time);
    if (second) {
      const int frames = is_audio(&second->format) ? width + g_rand_int_range(random, 0, 4) : second->width;
      g_autoptr(Frame) operand = frame_new_random(&second->format, frames, second->height, NULL, random);
      turn->operand = sample_of(operand, time);
    }
    time += is_cut ? width * GST_SECOND / 8000 : GST_SECOND / 5;
  }
}

/* Most are small. A few span the CPU's strips, or are large enough for a GPU to copy. */
static Frame *draw_shape(GRand *random, guint *n_turns) {
  const Format *format = draw_format(random);
  const gboolean is_large = ONE_IN(random, 150);
  const int most = ONE_IN(random, 6) ? 4 : ONE_IN(random, 12) ? 100 : 30, least = is_large ? 400 : 1;
  const int width = least + g_rand_int_range(random, 0, most),
            height = least + g_rand_int_range(random, 0, most);
  *n_turns = g_rand_int_range(random, 2, is_large ? 5 : MAX_BUFFERS + 1);
  if (!format_is_signal(format)) return frame_new(format, width, height);
  return frame_new(format, is_audio(format) ? 64 + 8 * width : width * g_rand_int_range(random, 1, 5), 1);
}

Script *draw_script(GRand *random) {
  Draft draft = {random, script_new(), .is_direct = TRUE};
  g_autoptr(Frame) like = draw_shape(random, &draft.script->n_turns);
  g_autoptr(GstSample) sample = sample_of(like, 0);
  draw_branch(&draft, sample);
  draw_streams(&draft, like);
  g_clear_pointer(&draft.operand, frame_free);
  return draft.script;
}
