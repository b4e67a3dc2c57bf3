#include "settings.h"

/* Every key but `uri`, as a property, so that all are read and checked alike. */
static GPtrArray *get_keys(void) {
  static GPtrArray *keys;
  if (keys) return keys;
  keys = g_ptr_array_new();
  g_ptr_array_add(keys, g_param_spec_string("user", NULL, NULL, NULL, G_PARAM_READWRITE));
  g_ptr_array_add(keys, g_param_spec_string("password", NULL, NULL, NULL, G_PARAM_READWRITE));
  g_ptr_array_add(keys, g_param_spec_double("timeout", NULL, NULL, 0.1, 3600, 10, G_PARAM_READWRITE));
  g_ptr_array_add(keys, g_param_spec_double("retry", NULL, NULL, 0.01, 3600, 30, G_PARAM_READWRITE));
  for (const char *const *name = (const char *[]){"gpugate", "gpuchangedetect", NULL}; *name; name++) {
    g_autoptr(GstElement) element = gst_element_factory_make(*name, NULL);
    if (!element) continue;
    guint count;
    g_autofree GParamSpec **specs = g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count);
    for (guint i = 0; i < count; i++)
      if (specs[i]->owner_type != GST_TYPE_OBJECT && specs[i]->flags & G_PARAM_WRITABLE)
        g_ptr_array_add(keys, specs[i]);
  }
  return keys;
}

static GParamSpec *find_key(const char *name) {
  GPtrArray *keys = get_keys();
  for (guint i = 0; i < keys->len; i++)
    if (g_str_equal(g_param_spec_get_name(keys->pdata[i]), name)) return keys->pdata[i];
  return NULL;
}

static gboolean refuse_key(const char *key, GError **error) {
  g_autoptr(GString) known = g_string_new("uri");
  GPtrArray *keys = get_keys();
  for (guint i = 0; i < keys->len; i++)
    g_string_append_printf(known, ", %s", g_param_spec_get_name(keys->pdata[i]));
  /* A URI on a line of its own reads as a key, up to the = in its query. */
  gboolean is_word = g_regex_match_simple("^[\\w.-]+$", key, 0, 0);
  g_set_error(error, G_KEY_FILE_ERROR, G_KEY_FILE_ERROR_KEY_NOT_FOUND,
              "There is no key \"%s\". The keys are %s", is_word ? key : "***", known->str);
  return FALSE;
}

static char *describe_values(GParamSpec *spec) {
  if (G_IS_PARAM_SPEC_DOUBLE(spec)) {
    const GParamSpecDouble *range = G_PARAM_SPEC_DOUBLE(spec);
    return range->maximum >= G_MAXFLOAT
               ? g_strdup_printf("a number of %g or more, with a point for decimals", range->minimum)
               : g_strdup_printf("a number from %g to %g, with a point for decimals", range->minimum,
                                 range->maximum);
  }
  if (G_IS_PARAM_SPEC_ENUM(spec)) {
    GString *text = g_string_new("one of");
    const GEnumClass *choices = G_PARAM_SPEC_ENUM(spec)->enum_class;
    for (guint i = 0; i < choices->n_values; i++)
      g_string_append_printf(text, "%s %s", i ? "," : "", choices->values[i].value_nick);
    return g_string_free(text, FALSE);
  }
  return g_strdup(G_IS_PARAM_SPEC_STRING(spec) ? "text in UTF-8"
                                               : "a value that `gst-inspect-1.0` shows for its element");
}

/* The detector reads texts such as `zones` at its first frame, which may be days away for a camera that is
 * down. So it gets a frame now. */
static gboolean try_on_detector(const char *key, const GValue *value, GError **error) {
  g_autoptr(GstElement) pipeline = gst_parse_launch(
      "fakesrc num-buffers=1 sizetype=fixed sizemax=256 filltype=zero ! "
      "video/x-raw,format=GRAY8,width=16,height=16,framerate=1/1 ! gpuupload device=cpu ! "
      "gpuchangedetect name=detector ! gpuevents ! fakesink",
      error);
  if (!pipeline) return FALSE;
  g_autoptr(GstElement) detector = gst_bin_get_by_name(GST_BIN(pipeline), "detector");
  g_object_set_property(G_OBJECT(detector), key, value);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  g_autoptr(GstMessage) message = gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE,
                                                             GST_MESSAGE_ERROR | GST_MESSAGE_EOS);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS) return TRUE;
  gst_message_parse_error(message, error, NULL);
  return FALSE;
}

static gboolean read_value(GValue *value, GParamSpec *spec, const char *text) {
  if (G_VALUE_HOLDS_STRING(value)) {
    g_value_set_string(value, text);
    return g_utf8_validate(text, -1, NULL);
  }
  return *text && gst_value_deserialize_with_pspec(value, text, spec) && !g_param_value_validate(spec, value);
}

gboolean settings_set(Settings *settings, const char *key, const char *text, GError **error) {
  GParamSpec *spec = find_key(key);
  if (!spec) return refuse_key(key, error);
  g_auto(GValue) value = G_VALUE_INIT;
  if (!read_value(g_value_init(&value, spec->value_type), spec, text)) {
    g_autofree char *wanted = describe_values(spec);
    g_set_error(error, G_KEY_FILE_ERROR, G_KEY_FILE_ERROR_INVALID_VALUE, "\"%s\" takes %s", key, wanted);
    return FALSE;
  }
  /* Of the keys with an owner, only the detector's are texts. */
  if (G_VALUE_HOLDS_STRING(&value) && spec->owner_type && !try_on_detector(key, &value, error)) return FALSE;
  gst_structure_set_value(settings->values, key, &value);
  return TRUE;
}

char *settings_get_text(const Settings *settings, const char *key) {
  const GValue *value = gst_structure_get_value(settings->values, key);
  return G_VALUE_HOLDS_STRING(value) ? g_value_dup_string(value) : gst_value_serialize(value);
}

double settings_get_seconds(const Settings *settings, const char *key) {
  const GValue *value = gst_structure_get_value(settings->values, key);
  return g_value_get_double(value ? value : g_param_spec_get_default_value(find_key(key)));
}

void settings_apply(const Settings *settings, GstElement *element) {
  for (gint i = 0; i < gst_structure_n_fields(settings->values); i++) {
    const char *key = gst_structure_nth_field_name(settings->values, i);
    if (g_object_class_find_property(G_OBJECT_GET_CLASS(element), key))
      g_object_set_property(G_OBJECT(element), key, gst_structure_get_value(settings->values, key));
  }
}

void settings_inherit(Settings *settings, const Settings *defaults) {
  for (gint i = 0; i < gst_structure_n_fields(defaults->values); i++) {
    const char *key = gst_structure_nth_field_name(defaults->values, i);
    if (!gst_structure_has_field(settings->values, key))
      gst_structure_set_value(settings->values, key, gst_structure_get_value(defaults->values, key));
  }
}

Settings *settings_new(const char *name) {
  get_keys(); /* before there are threads */
  Settings *settings = g_new0(Settings, 1);
  settings->name = g_strdup(name);
  settings->values = gst_structure_new_empty("settings");
  return settings;
}

void settings_free(Settings *settings) {
  g_free(settings->name);
  g_free(settings->problem);
  address_clear(&settings->address);
  gst_structure_free(settings->values);
  g_free(settings);
}
