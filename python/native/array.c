/* gpuflow.Array, and taking one from an appsink. */
#include <gst/app/gstappsink.h>

#include "gpu.h"
#include "shape.h"

static PyObject *array_type;

static PyObject *new_array(const Array *like, gint plane) {
  Array *self = (Array *)PyType_GenericAlloc((PyTypeObject *)array_type, 0);
  if (!self) return NULL;
  *self = (Array){self->base, gpuflow_array_ref(like->array), like->view,
                  plane,      gst_caps_ref(like->caps),       like->time};
  return &self->base;
}

static void free_array(PyObject *object) {
  gpuflow_array_unref(((Array *)object)->array);
  gst_caps_unref(((Array *)object)->caps);
  PyObject_Free(object);
  Py_DecRef(array_type);
  return_tensors();
}

static const GpuflowLayout *layout_of(PyObject *object) {
  return gpuflow_array_get_layout(((Array *)object)->array);
}

static PyObject *get_shape(PyObject *object, void *unused) {
  const Array *self = (Array *)object;
  Shape shape;
  return shape_find(&shape, layout_of(object), &self->view, self->plane) ? new_tuple(shape.sizes, shape.rank)
                                                                         : Py_NewRef(Py_None);
}

static PyObject *get_dtype(PyObject *object, void *unused) {
  return new_text(type_name(layout_of(object)->format.type));
}

static PyObject *get_device(PyObject *object, void *unused) {
  const Array *self = (Array *)object;
  return new_text(self->view.place == GPUFLOW_PLACE_DEVICE
                      ? gpuflow_chain_get_device(gpuflow_array_get_chain(self->array))
                      : "cpu");
}

static PyObject *get_address(PyObject *object, void *unused) {
  const Array *self = (Array *)object;
  return PyLong_FromVoidPtr(self->view.data[MAX(self->plane, 0)]);
}

static PyObject *get_time(PyObject *object, void *unused) {
  const GstClockTime time = ((Array *)object)->time;
  return GST_CLOCK_TIME_IS_VALID(time) ? PyFloat_FromDouble((double)time / GST_SECOND) : Py_NewRef(Py_None);
}

static PyObject *get_caps(PyObject *object, void *unused) {
  g_autofree char *text = gst_caps_to_string(((Array *)object)->caps);
  return new_text(text);
}

static PyObject *get_planes(PyObject *object, void *unused) {
  const Array *self = (Array *)object;
  if (self->plane != ALL_PLANES) return PyTuple_Pack(1, object);
  const gint count = (gint)count_planes(layout_of(object));
  g_autoptr(PyObject) planes = PyTuple_New(count);
  for (gint i = 0; planes && i < count; i++) {
    PyObject *plane = new_array(self, i);
    if (!plane) return NULL;
    PyTuple_SetItem(planes, i, plane);
  }
  return g_steal_pointer(&planes);
}

static PyObject *describe(PyObject *object) {
  g_autofree char *layout = gpuflow_layout_describe(layout_of(object));
  g_autoptr(PyObject) device = get_device(object, NULL);
  const gint plane = ((Array *)object)->plane;
  return plane == ALL_PLANES
             ? PyUnicode_FromFormat("<gpuflow.Array: %s, on %S>", layout, device)
             : PyUnicode_FromFormat("<gpuflow.Array: plane %d of %s, on %S>", plane, layout, device);
}

/* For numpy.asarray(), which would otherwise make an array of one object. */
static PyObject *to_numpy(PyObject *object, PyObject *args, PyObject *keywords) {
  static char *names[] = {"dtype", "copy", NULL};
  PyObject *type = Py_None, *copy = Py_None;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "|OO", names, &type, &copy)) return NULL;
  g_autoptr(PyObject) numpy = PyImport_ImportModule("numpy"),
                      shared = numpy ? PyObject_CallMethod(numpy, "from_dlpack", "O", object) : NULL;
  return shared && copy == Py_True ? PyObject_CallMethod(shared, "copy", NULL) : g_steal_pointer(&shared);
}

PyObject *array_make_type(void) {
  static PyGetSetDef attributes[] = {
      {"shape", get_shape}, {"dtype", get_dtype}, {"device", get_device}, {"address", get_address},
      {"time", get_time},   {"caps", get_caps},   {"planes", get_planes}, {0},
  };
  static PyMethodDef methods[] = {
      {"__dlpack__", (PyCFunction)(GCallback)array_dlpack, METH_VARARGS | METH_KEYWORDS},
      {"__array__", (PyCFunction)(GCallback)to_numpy, METH_VARARGS | METH_KEYWORDS},
      {"__dlpack_device__", array_dlpack_device, METH_NOARGS},
      {0},
  };
  static PyType_Slot slots[] = {
      {Py_tp_doc, "Samples that never change. Give them to from_dlpack() of PyTorch, CuPy or numpy."},
      {Py_tp_dealloc, free_array},
      {Py_tp_repr, describe},
      {Py_tp_getset, attributes},
      {Py_tp_methods, methods},
      {0},
  };
  static PyType_Spec spec = {"gpuflow.Array", sizeof(Array), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  return array_type = PyType_FromSpec(&spec);
}

static GstPadProbeReturn count_arrival(GstPad *pad, GstPadProbeInfo *info, gpointer unread) {
  g_atomic_int_add((gint *)unread,
                   GST_IS_BUFFER_LIST(info->data) ? (gint)gst_buffer_list_length(info->data) : 1);
  return GST_PAD_PROBE_OK;
}

/* GStreamer 1.22's appsink does not say how many buffers it holds. */
static gint *unread_in(GstAppSink *sink) {
  gint *unread = g_object_get_data(G_OBJECT(sink), "gpuflow-unread");
  if (unread) return unread;
  g_object_set_data(G_OBJECT(sink), "gpuflow-unread", unread = g_new0(gint, 1));
  gst_pad_add_probe(GST_BASE_SINK_PAD(sink), GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST,
                    count_arrival, unread, g_free);
  return unread;
}

PyObject *core_count_unread(PyObject *module, PyObject *args) {
  GstAppSink *sink;
  if (!PyArg_ParseTuple(args, "O&", to_element, &sink)) return NULL;
  return PyLong_FromLong(g_atomic_int_get(unread_in(sink)));
}

/* Passes over empty buffers. */
static GstSample *pull_sample(GstAppSink *sink, gint64 deadline) {
  if (!gpu_wait_for_releases(deadline)) return NULL;
  for (gint64 left = G_MAXINT64; left > 0;) {
    left = MAX(deadline - g_get_monotonic_time(), 0);
    g_autoptr(GstSample) sample = gst_app_sink_try_pull_sample(sink, left * GST_USECOND);
    if (sample) g_atomic_int_add(unread_in(sink), -1);
    if (!sample || gst_buffer_get_size(gst_sample_get_buffer(sample))) return g_steal_pointer(&sample);
  }
  return NULL;
}

static void read_sample(GstSample *sample, Array *found, GError **error) {
  g_autoptr(GpuflowArray) array = gst_gpuflow_sample_get_array(sample, error);
  if (!array || !gpuflow_array_wait(array, &found->view, error)) return;
  const GstSegment *segment = gst_sample_get_segment(sample);
  found->array = g_steal_pointer(&array);
  found->caps = gst_sample_get_caps(sample);
  found->time = GST_BUFFER_PTS(gst_sample_get_buffer(sample));
  if (segment->format == GST_FORMAT_TIME)
    found->time = gst_segment_to_stream_time(segment, GST_FORMAT_TIME, found->time);
}

PyObject *core_pull(PyObject *module, PyObject *args) {
  GstAppSink *sink;
  double seconds;
  if (!PyArg_ParseTuple(args, "O&d", to_element, &sink, &seconds)) return NULL;
  return_tensors();
  g_autoptr(GError) error = NULL;
  g_autoptr(GstSample) sample = NULL;
  Array found = {0};
  WITHOUT_GIL(if ((sample = pull_sample(sink, deadline_in(seconds)))) read_sample(sample, &found, &error));
  if (!sample) return PyBool_FromLong(gst_app_sink_is_eos(sink));
  g_autoptr(GpuflowArray) array = found.array;
  return array ? new_array(&found, ALL_PLANES) : raise_error(error);
}
