/* An element's properties as Python's values. */
#include "core.h"

static PyObject *from_value(const GValue *value);

static PyObject *from_list(const GValue *value) {
  const guint count = gst_value_array_get_size(value);
  g_autoptr(PyObject) list = PyList_New(0);
  for (guint i = 0; list && i < count; i++) {
    g_autoptr(PyObject) item = from_value(gst_value_array_get_value(value, i));
    if (!item || PyList_Append(list, item) < 0) return NULL;
  }
  return g_steal_pointer(&list);
}

static PyObject *from_structure(const GstStructure *structure) {
  g_autoptr(PyObject) dict = PyDict_New();
  for (gint i = 0; dict && i < gst_structure_n_fields(structure); i++) {
    const char *field = gst_structure_nth_field_name(structure, i);
    g_autoptr(PyObject) item = from_value(gst_structure_get_value(structure, field));
    if (!item || PyDict_SetItemString(dict, field, item) < 0) return NULL;
  }
  return g_steal_pointer(&dict);
}

static PyObject *from_value(const GValue *value) {
  if (g_value_fits_pointer(value) && !g_value_peek_pointer(value)) return Py_NewRef(Py_None);
  if (GST_VALUE_HOLDS_ARRAY(value)) return from_list(value);
  if (GST_VALUE_HOLDS_STRUCTURE(value)) return from_structure(gst_value_get_structure(value));
  switch (G_VALUE_TYPE(value)) {
  case G_TYPE_BOOLEAN: return PyBool_FromLong(g_value_get_boolean(value));
  case G_TYPE_INT: return PyLong_FromLong(g_value_get_int(value));
  case G_TYPE_UINT: return PyLong_FromUnsignedLong(g_value_get_uint(value));
  case G_TYPE_INT64: return PyLong_FromLongLong(g_value_get_int64(value));
  case G_TYPE_UINT64: return PyLong_FromUnsignedLongLong(g_value_get_uint64(value));
  case G_TYPE_FLOAT: return PyFloat_FromDouble(g_value_get_float(value));
  case G_TYPE_DOUBLE: return PyFloat_FromDouble(g_value_get_double(value));
  case G_TYPE_STRING: return new_text(g_value_get_string(value));
  default: break;
  }
  g_autofree char *text = GST_VALUE_HOLDS_CAPS(value) ? gst_caps_to_string(gst_value_get_caps(value))
                                                      : gst_value_serialize(value);
  return new_text(text);
}

static GParamSpec *find_property(GstElement *element, const char *name, GParamFlags use) {
  GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), name);
  if (spec && spec->flags & use && !(use == G_PARAM_WRITABLE && spec->flags & G_PARAM_CONSTRUCT_ONLY))
    return spec;
  PyErr_Format(PyExc_ValueError, "%s has no property \"%s\" that can be %s", GST_OBJECT_NAME(element), name,
               use == G_PARAM_WRITABLE ? "set" : "read");
  return NULL;
}

PyObject *core_get(PyObject *module, PyObject *args) {
  GstElement *element;
  const char *name;
  if (!PyArg_ParseTuple(args, "O&s", to_element, &element, &name) ||
      !find_property(element, name, G_PARAM_READABLE))
    return NULL;
  g_auto(GValue) value = G_VALUE_INIT;
  WITHOUT_GIL(g_object_get_property(G_OBJECT(element), name, &value));
  return from_value(&value);
}

PyObject *core_set(PyObject *module, PyObject *args) {
  GstElement *element;
  const char *name, *text;
  if (!PyArg_ParseTuple(args, "O&sy", to_element, &element, &name, &text)) return NULL;
  GParamSpec *spec = find_property(element, name, G_PARAM_WRITABLE);
  if (!spec) return NULL;
  g_auto(GValue) value = G_VALUE_INIT;
  if (G_VALUE_HOLDS_STRING(g_value_init(&value, spec->value_type)))
    g_value_set_string(&value, text);
  else if (!gst_value_deserialize_with_pspec(&value, text, spec) || g_param_value_validate(spec, &value))
    return PyErr_Format(PyExc_ValueError, "\"%s\" is not a value for %s's %s: %s", text,
                        GST_OBJECT_NAME(element), spec->name, g_param_spec_get_blurb(spec));
  WITHOUT_GIL(g_object_set_property(G_OBJECT(element), name, &value));
  Py_RETURN_NONE;
}
