/* An Array as a DLPack capsule. Its samples are finished before Python sees it, so any stream may read them.
 */
#include "gpu.h"
#include "shape.h"

typedef struct {
  union {
    DlManaged current;
    DlOldManaged old;
  };
  GpuflowArray *array;
  gboolean is_on_gpu, on_any_stream;
  Shape shape;
} Export;

/* A consumer may call these on any thread, with or without the GIL. */

static void free_export(Export *export) {
  if (export->is_on_gpu)
    gpu_release_later(export->array, export->on_any_stream);
  else
    gpuflow_array_unref(export->array);
  g_free(export);
}

static void release(DlManaged *managed) { free_export(managed->context); }

static void release_old(DlOldManaged *managed) { free_export(managed->context); }

/* A consumer renames the capsule when it takes the tensor. */
static void free_capsule(PyObject *capsule) {
  if (PyCapsule_IsValid(capsule, DL_CAPSULE) || PyCapsule_IsValid(capsule, DL_OLD_CAPSULE))
    free_export(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
}

static DlDevice device_of(GpuflowArray *array, const GpuflowView *view) {
  return view->place == GPUFLOW_PLACE_DEVICE ? (DlDevice){DL_CUDA, gpu_index(array)} : (DlDevice){DL_CPU, 0};
}

PyObject *array_dlpack_device(PyObject *object, PyObject *unused) {
  const DlDevice device = device_of(((Array *)object)->array, &((Array *)object)->view);
  return Py_BuildValue("ii", device.type, device.index);
}

/* Replaces `view` by the copy's. */
static GpuflowArray *copy(GpuflowArray *array, GpuflowView *view, gboolean to_host, GError **error) {
  const GpuflowLoan loan = {(GDestroyNotify)gpuflow_array_unref, gpuflow_array_ref(array), .is_scarce = TRUE,
                            .ends_early = TRUE};
  GpuflowArray *borrowed =
      gpuflow_array_wrap(gpuflow_array_get_chain(array), gpuflow_array_get_layout(array), view, &loan, error);
  g_autoptr(GpuflowArray) result = (to_host ? gpuflow_array_to_host : gpuflow_array_to_keep)(borrowed, error);
  return result && gpuflow_array_wait(result, view, error) ? g_steal_pointer(&result) : NULL;
}

/* Gives the strides in samples. */
static gboolean find_shape(Shape *shape, const GpuflowLayout *layout, const GpuflowView *view, gint plane) {
  const char *problem = NULL;
  const int64_t sample = gpuflow_type_size(layout->format.type);
  if (!shape_find(shape, layout, view, plane))
    problem = "The planes of this array make no one tensor: take them from .planes, or convert it to RGB";
  for (int i = 0; i < shape->rank; shape->strides[i++] /= sample)
    if (shape->strides[i] % sample)
      problem = "The rows of this array are not a whole number of samples apart";
  if (!type_to_dlpack(layout->format.type).bits)
    problem =
        "DLPack has no big-endian or 24-bit samples: put gpuconvert with a format, such as GRAY16_LE or "
        "S32LE, before the appsink";
  if (problem) PyErr_SetString(PyExc_BufferError, problem);
  return !problem;
}

typedef struct {
  gboolean is_versioned, on_any_stream, must_copy;
  DlDevice device;
} Request;

static gboolean read_request(Request *request, DlDevice ours, PyObject *args, PyObject *keywords) {
  enum { DEFAULT_STREAM = 1 };
  static char *names[] = {"stream", "max_version", "dl_device", "copy", NULL};
  PyObject *stream = Py_None, *version = Py_None, *device = Py_None, *wants_copy = Py_None;
  int major = 0, minor;
  long long handle = DEFAULT_STREAM;
  DlDevice wanted = ours;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "|$OOOO:__dlpack__", names, &stream, &version, &device,
                                   &wants_copy) ||
      (stream != Py_None && !PyArg_Parse(stream, "L", &handle)) ||
      (version != Py_None && !PyArg_Parse(version, "(ii)", &major, &minor)) ||
      (device != Py_None && !PyArg_Parse(device, "(ii)", &wanted.type, &wanted.index)))
    return FALSE;
  const gboolean moves = wanted.type != ours.type || (ours.type == DL_CUDA && wanted.index != ours.index);
  *request = (Request){major >= 1, handle != DEFAULT_STREAM, moves || wants_copy == Py_True, wanted};
  if (!moves || (wanted.type == DL_CPU && wants_copy != Py_False)) return TRUE;
  PyErr_SetString(PyExc_BufferError,
                  "An array is shared on its own device, and copied only there or to the CPU");
  return FALSE;
}

PyObject *array_dlpack(PyObject *object, PyObject *args, PyObject *keywords) {
  const Array *self = (Array *)object;
  Request request;
  if (!read_request(&request, device_of(self->array, &self->view), args, keywords)) return NULL;
  g_autoptr(GError) error = NULL;
  g_autoptr(GpuflowArray) array = NULL;
  GpuflowView view = self->view;
  if (request.must_copy)
    WITHOUT_GIL(array = copy(self->array, &view, request.device.type == DL_CPU, &error));
  else
    array = gpuflow_array_ref(self->array);
  if (!array) return raise_error(error);
  const GpuflowLayout *layout = gpuflow_array_get_layout(array);
  Shape shape;
  if (!find_shape(&shape, layout, &view, self->plane)) return NULL;

  Export *export = g_new(Export, 1);
  const DlTensor tensor = {shape.data,          device_of(array, &view),
                           shape.rank,          type_to_dlpack(layout->format.type),
                           export->shape.sizes, export->shape.strides};
  *export =
      (Export){.array = g_steal_pointer(&array), tensor.device.type == DL_CUDA, request.on_any_stream, shape};
  if (request.is_versioned)
    export->current =
        (DlManaged){1, 0, export, release, request.must_copy ? DL_IS_COPIED : DL_READ_ONLY, tensor};
  else
    export->old = (DlOldManaged){tensor, export, release_old};
  PyObject *capsule = PyCapsule_New(export, request.is_versioned ? DL_CAPSULE : DL_OLD_CAPSULE, free_capsule);
  if (!capsule) free_export(export);
  return capsule;
}
