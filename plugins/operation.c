/* The element of any operation. Its class, properties and all, comes from the descriptor. */
#include <gst/video/video.h>

#include "operand.h"
#include "pace.h"
#include "regions.h"
#include "shape.h"

typedef struct {
  GstGpuflowElement parent;
  GpuflowStep *step;
  GpuflowStep
      *wanted;  /* holds the parameters that shape the result, which `step` gets together with new caps */
  char *format; /* under the object lock */
} Element;

typedef struct {
  GstGpuflowElementClass parent;
  const GpuflowOperation *operation;
} ElementClass;

static GObjectClass *parent_class;

static const GpuflowOperation *operation_of(gconstpointer element) {
  return ((ElementClass *)G_OBJECT_GET_CLASS(element))->operation;
}

static GpuflowStep *holder_of(GObject *object, guint id) {
  return operation_of(object)->parameters[id - 1].shapes_result ? ((Element *)object)->wanted
                                                                : ((Element *)object)->step;
}

static GpuflowResult get_result(GstGpuflowElement *self, gboolean is_prepared) {
  return gpuflow_step_get_result(is_prepared ? ((Element *)self)->step : ((Element *)self)->wanted);
}

static void prepare(GstGpuflowElement *self) {
  for (guint i = 0; i < operation_of(self)->n_parameters; i++) {
    const GpuflowParameter *parameter = &operation_of(self)->parameters[i];
    g_autoptr(GArray) numbers =
        parameter->shapes_result ? gpuflow_step_get(((Element *)self)->wanted, parameter->name) : NULL;
    if (numbers)
      gpuflow_step_set(((Element *)self)->step, parameter->name, (gpointer)numbers->data, numbers->len, NULL);
  }
}

static char *get_format(GstGpuflowElement *self) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(GST_OBJECT_GET_LOCK(self));
  return g_strdup(((Element *)self)->format);
}

static GstCaps *choose_caps(GstGpuflowElement *self, const GstCaps *input, GstCaps *possible,
                            GError **error) {
  GpuflowStep *step = ((Element *)self)->step;
  g_autofree char *format = get_format(self);
  if (operation_of(self)->result == GPUFLOW_RESULT_DERIVED)
    return gst_gpuflow_pace_negotiate(self, step, operation_of(self)->gives_parts, input, error);
  if (operation_of(self)->result >= GPUFLOW_RESULT_RESIZED)
    return gst_gpuflow_shape_negotiate(step, operation_of(self), self->src, input, format, error);
  GpuflowLayout output;
  return gst_gpuflow_operand_has_pad(self->operand) ||
                 gpuflow_step_prepare(step, &self->inlet.info.layout, &output, error)
             ? gst_caps_ref(possible)
             : NULL;
}

static GpuflowArray *process(GstGpuflowElement *self, GstBuffer *buffer, GpuflowArray *array,
                             GError **error) {
  if (g_atomic_pointer_get(&GST_OBJECT_CAST(self)->control_bindings) &&
      self->inlet.segment.format == GST_FORMAT_TIME) {
    GstClockTime time =
        gst_segment_to_stream_time(&self->inlet.segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
    if (GST_CLOCK_TIME_IS_VALID(time)) gst_object_sync_values(GST_OBJECT_CAST(self), time);
  }
  g_autoptr(GpuflowArray) operand = NULL;
  if (self->operand && !gst_gpuflow_operand_get(self->operand, self->chain, &operand, error)) {
    gpuflow_array_unref(array);
    return NULL;
  }
  const GstGpuflowInfo *info = &self->inlet.info;
  gpuflow_step_set_fields(
      ((Element *)self)->step,
      info->is_interleaved ||
          (info->is_mixed && GST_BUFFER_FLAG_IS_SET(buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED)));
  const GpuflowLayout input = *gpuflow_array_get_layout(array);
  /* What a step makes of silence need not be silent, and elements skip the samples of a buffer with this
   * flag. */
  GST_BUFFER_FLAG_UNSET(buffer, GST_BUFFER_FLAG_GAP);

  array = gpuflow_step_record(((Element *)self)->step, array, operand, error);
  GpuflowPlacement placement;
  if (operation_of(self)->result == GPUFLOW_RESULT_RESIZED &&
      gpuflow_step_get_placement(((Element *)self)->step, &placement)) {
    gst_gpuflow_buffer_move_regions(buffer, &placement);
    gst_gpuflow_buffer_move_notes(buffer, &placement);
  }
  GpuflowReport *report = array && self->reporter ? gpuflow_step_take_report(((Element *)self)->step) : NULL;
  if (report) gst_gpuflow_reporter_add(self->reporter, report, buffer, &self->inlet, &input);
  if (array && operation_of(self)->result == GPUFLOW_RESULT_DERIVED)
    gst_gpuflow_pace_note(self, ((Element *)self)->step, buffer, &input, array);
  return array;
}

static void restart(GstGpuflowElement *self) { gpuflow_step_restart(((Element *)self)->step); }

static GstStateChangeReturn change_state(GstElement *element, GstStateChange change) {
  GstGpuflowElement *self = (GstGpuflowElement *)element;
  g_autoptr(GError) error = NULL;
  g_autoptr(GpuflowChain) chain =
      change == GST_STATE_CHANGE_READY_TO_PAUSED ? gst_gpuflow_element_find_chain(self) : NULL;
  g_autofree char *format = get_format(self);
  if (change != GST_STATE_CHANGE_READY_TO_PAUSED ||
      (gst_gpuflow_shape_check_format(format, &error) &&
       gpuflow_step_check(((Element *)self)->step, chain, gst_gpuflow_operand_has_pad(self->operand),
                          &error)))
    return GST_ELEMENT_CLASS(parent_class)->change_state(element, change);
  gst_gpuflow_post_error(element, error);
  return GST_STATE_CHANGE_FAILURE;
}

/* These come after the operation's parameters. */
enum { INTERVAL = 1, FORMAT };

static gboolean is_own(GObject *object, guint id, guint property) {
  return id == operation_of(object)->n_parameters + property;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  if (is_own(object, id, FORMAT)) {
    GST_OBJECT_LOCK(object);
    g_free(((Element *)object)->format);
    ((Element *)object)->format = g_value_dup_string(value);
    GST_OBJECT_UNLOCK(object);
    gst_gpuflow_element_renew_caps((GstGpuflowElement *)object);
    return;
  }
  if (is_own(object, id, INTERVAL)) {
    gst_gpuflow_reporter_set_interval(((GstGpuflowElement *)object)->reporter, g_value_get_double(value));
    return;
  }
  if (G_VALUE_HOLDS_STRING(value)) {
    gpuflow_step_set_text(((Element *)object)->step, spec->name, g_value_get_string(value), NULL);
    return;
  }
  guint count = GST_VALUE_HOLDS_ARRAY(value) ? gst_value_array_get_size(value) : 1;
  g_autofree double *numbers = g_new(double, count);
  for (guint i = 0; i < count; i++) {
    const GValue *entry = GST_VALUE_HOLDS_ARRAY(value) ? gst_value_array_get_value(value, i) : value;
    numbers[i] = G_VALUE_HOLDS_ENUM(entry)      ? g_value_get_enum(entry)
                 : G_VALUE_HOLDS_BOOLEAN(entry) ? g_value_get_boolean(entry)
                 : G_VALUE_HOLDS_INT(entry)     ? g_value_get_int(entry)
                                                : g_value_get_double(entry);
  }
  g_autoptr(GError) error = NULL;
  if (!gpuflow_step_set(holder_of(object, id), spec->name, numbers, count, &error))
    gst_gpuflow_post_error(GST_ELEMENT(object), error);
  else if (holder_of(object, id) == ((Element *)object)->wanted)
    gst_gpuflow_element_renew_caps((GstGpuflowElement *)object);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  if (is_own(object, id, FORMAT)) {
    g_value_take_string(value, get_format((GstGpuflowElement *)object));
    return;
  }
  if (is_own(object, id, INTERVAL)) {
    g_value_set_double(value, gst_gpuflow_reporter_get_interval(((GstGpuflowElement *)object)->reporter));
    return;
  }
  g_autoptr(GArray) numbers = gpuflow_step_get(holder_of(object, id), spec->name);
  if (G_VALUE_HOLDS_STRING(value))
    g_value_take_string(value, gpuflow_step_get_text(((Element *)object)->step, spec->name));
  if (G_VALUE_HOLDS_ENUM(value)) g_value_set_enum(value, (gint)g_array_index(numbers, double, 0));
  if (G_VALUE_HOLDS_BOOLEAN(value)) g_value_set_boolean(value, g_array_index(numbers, double, 0) != 0);
  if (G_VALUE_HOLDS_INT(value)) g_value_set_int(value, (gint)g_array_index(numbers, double, 0));
  if (G_VALUE_HOLDS_DOUBLE(value)) g_value_set_double(value, g_array_index(numbers, double, 0));
  for (guint i = 0; GST_VALUE_HOLDS_ARRAY(value) && i < numbers->len; i++)
    gst_gpuflow_list_add_number(value, g_array_index(numbers, double, i));
}

static GType register_choices(const GpuflowOperation *operation, const GpuflowParameter *parameter) {
  GArray *values = g_array_new(TRUE, TRUE, sizeof(GEnumValue));
  for (const GpuflowChoice *choice = parameter->choices; choice->name; choice++)
    g_array_append_vals(values, &(GEnumValue){(gint)values->len, choice->description, choice->name}, 1);
  g_autofree char *name = g_strdup_printf("GstGpuflow-%s-%s", operation->name, parameter->name);
  return g_enum_register_static(g_intern_string(name), (GEnumValue *)g_array_free(values, FALSE));
}

static GParamSpec *new_spec(const GpuflowOperation *operation, const GpuflowParameter *parameter) {
  const char *name = parameter->name, *text = parameter->description;
  GParamFlags flags = G_PARAM_READWRITE | GST_PARAM_MUTABLE_PLAYING;
  if (parameter->kind == GPUFLOW_PARAMETER_TEXT || parameter->kind == GPUFLOW_PARAMETER_FILE)
    return g_param_spec_string(name, name, text, parameter->initial_text, flags);
  if (parameter->kind == GPUFLOW_PARAMETER_CHOICE)
    return g_param_spec_enum(name, name, text, register_choices(operation, parameter),
                             (gint)parameter->initial,
                             flags | (parameter->shapes_result ? 0 : GST_PARAM_CONTROLLABLE));
  if (parameter->kind == GPUFLOW_PARAMETER_FLAG)
    return g_param_spec_boolean(name, name, text, parameter->initial != 0, flags);
  if (parameter->kind == GPUFLOW_PARAMETER_INTEGER)
    return g_param_spec_int(name, name, text, (gint)parameter->minimum, (gint)parameter->maximum,
                            (gint)parameter->initial, flags);
  GParamSpec *number =
      g_param_spec_double(name, name, text, parameter->minimum, parameter->maximum, parameter->initial,
                          flags | (parameter->shapes_result ? 0 : GST_PARAM_CONTROLLABLE));
  return parameter->kind == GPUFLOW_PARAMETER_NUMBER ? number
                                                     : gst_param_spec_array(name, name, text, number, flags);
}

static void finalize(GObject *object) {
  gpuflow_step_free(((Element *)object)->step);
  gpuflow_step_free(((Element *)object)->wanted);
  g_free(((Element *)object)->format);
  parent_class->finalize(object);
}

static void init_class(gpointer g_class, gpointer data) {
  const GpuflowOperation *operation = ((ElementClass *)g_class)->operation = data;
  GObjectClass *object = g_class;
  GstGpuflowElementClass *klass = g_class;
  parent_class = g_type_class_peek_parent(g_class);
  object->set_property = set_property;
  object->get_property = get_property;
  object->finalize = finalize;
  klass->parent.change_state = change_state;
  klass->gives_masks = operation->result == GPUFLOW_RESULT_MASK;
  klass->get_result = get_result;
  klass->takes_operand = operation->takes_operand;
  klass->gives_parts = operation->gives_parts;
  klass->prepare = prepare;
  klass->choose_caps = choose_caps;
  klass->process = process;
  klass->restart = restart;
  g_autofree char *name = g_strdup_printf("gpuflow %s", operation->name);
  gst_gpuflow_element_class_describe(klass, name, operation->summary);
  if (operation->details)
    gst_element_class_add_metadata(&klass->parent, GST_GPUFLOW_METADATA_DETAILS, operation->details);
  for (guint i = 0; i < operation->n_parameters; i++)
    g_object_class_install_property(object, i + 1, new_spec(operation, &operation->parameters[i]));
  static const GpuflowParameter interval = {
      "interval", "The seconds that a report covers, to the nearest buffer; 0 is every buffer",
      GPUFLOW_PARAMETER_NUMBER, 0, 86400};
  if (operation->reports == GPUFLOW_REPORTS_SUMMARIES)
    g_object_class_install_property(object, operation->n_parameters + INTERVAL,
                                    new_spec(operation, &interval));
  static const GpuflowParameter format = {
      "format",
      "The result's format: any that `gpuupload` takes, or `GRAY_F32`, `RGB_F32` or `RGBP_F32`, which are "
      "tensors. Unset, it is the input's",
      GPUFLOW_PARAMETER_TEXT};
  if (operation->takes_format)
    g_object_class_install_property(object, operation->n_parameters + FORMAT, new_spec(operation, &format));
}

static void init_instance(GTypeInstance *instance, gpointer g_class) {
  const GpuflowOperation *operation = ((ElementClass *)g_class)->operation;
  ((Element *)instance)->step = gpuflow_step_new(operation);
  ((Element *)instance)->wanted = gpuflow_step_new(operation);
  if (operation->reports)
    ((GstGpuflowElement *)instance)->reporter =
        gst_gpuflow_reporter_new((GstElement *)instance, operation->reports);
}

gboolean gst_gpuflow_operation_register(GstPlugin *plugin, const GpuflowOperation *operation) {
  gst_gpuflow_init_debug();
  GTypeInfo info = {.class_size = sizeof(ElementClass),
                    .class_init = init_class,
                    .class_data = operation,
                    .instance_size = sizeof(Element),
                    .instance_init = init_instance};
  /* GStreamer names an element after its type. */
  g_autofree char *type_name =
      g_strdup_printf("GstGpu%c%s", g_ascii_toupper(operation->name[0]), operation->name + 1);
  g_autofree char *name = g_strdup_printf("gpu%s", operation->name);
  if (g_type_from_name(type_name)) {
    GST_ERROR("there is an element %s already", name);
    return FALSE;
  }
  GType type = g_type_register_static(gst_gpuflow_element_get_type(), type_name, &info, 0);
  return type && gst_element_register(plugin, name, GST_RANK_NONE, type);
}
