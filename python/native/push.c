/* DLPack capsules into an appsrc. */
#include <gst/app/gstappsrc.h>
#include <math.h>

#include "gpu.h"
#include "shape.h"

/* A tensor for each plane, or one for all. */
typedef struct {
  guint count;
  struct {
    const DlTensor *tensor;
    DlManaged *current;
    DlOldManaged *old;
  } parts[GPUFLOW_MAX_COMPONENTS];
} Borrowed;

/* An owner's release function takes the GIL, so the engine's threads leave it to one that has that. */
static GAsyncQueue *finished(void) {
  static GAsyncQueue *queue;
  if (g_once_init_enter(&queue)) g_once_init_leave(&queue, g_async_queue_new());
  return queue;
}

static void finish(gpointer borrowed) { g_async_queue_push(finished(), borrowed); }

void return_tensors(void) {
  if (PyErr_Occurred()) return;
  for (Borrowed *borrowed; (borrowed = g_async_queue_try_pop(finished())); g_free(borrowed)) {
    for (guint i = 0; i < borrowed->count; i++) {
      DlManaged *current = borrowed->parts[i].current;
      DlOldManaged *old = borrowed->parts[i].old;
      if (current && current->release) current->release(current);
      if (old && old->release) old->release(old);
    }
  }
}

/* The capsules still own the tensors. */
static gboolean read_capsules(Borrowed *borrowed, PyObject *capsules) {
  const Py_ssize_t count = PyList_Size(capsules);
  const char *problem = count < 1 || count > GPUFLOW_MAX_COMPONENTS ? "A frame has one to four planes" : NULL;
  for (guint i = 0; !problem && i < count; borrowed->count = ++i) {
    PyObject *capsule = PyList_GetItem(capsules, i);
    DlManaged *current =
        PyCapsule_IsValid(capsule, DL_CAPSULE) ? PyCapsule_GetPointer(capsule, DL_CAPSULE) : NULL;
    DlOldManaged *old = current ? NULL : PyCapsule_GetPointer(capsule, DL_OLD_CAPSULE);
    if (!current && !old) return FALSE;
    const DlTensor *tensor = current ? &current->tensor : &old->tensor;
    borrowed->parts[i] = (__typeof__(borrowed->parts[0])){tensor, current, old};
    const DlDevice device = tensor->device, first = borrowed->parts[0].tensor->device;
    if (current && current->major != 1)
      problem = "The array's version of DLPack is not 1";
    else if (device.type != DL_CPU && device.type != DL_CUDA && device.type != DL_CUDA_HOST)
      problem = "The array is neither on the CPU nor in the memory of an NVIDIA GPU";
    else if (device.type != first.type || device.index != first.index)
      problem = "The planes are on different devices";
  }
  if (problem) PyErr_SetString(PyExc_ValueError, problem);
  return !problem;
}

static GstCaps *new_tensor_caps(const DlTensor *tensor) {
  GpuflowType type;
  if (!type_from_dlpack(tensor->type, &type)) {
    PyErr_SetString(PyExc_ValueError, "An array's type must be an 8- to 32-bit integer, float32 or float64");
    return NULL;
  }
  g_autoptr(GString) dimensions = g_string_new(NULL);
  for (int i = tensor->rank - 1; i >= 0; i--)
    g_string_append_printf(dimensions, "%s%" G_GINT64_FORMAT, dimensions->len ? ":" : "", tensor->sizes[i]);
  return gst_caps_new_simple("other/tensors", "format", G_TYPE_STRING, "static", "num_tensors", G_TYPE_INT, 1,
                             "types", G_TYPE_STRING, type_name(type), "dimensions", G_TYPE_STRING,
                             dimensions->str, "framerate", GST_TYPE_FRACTION, 0, 1, NULL);
}

static gboolean set_caps(GstAppSrc *source, GstCaps *caps) {
  g_autoptr(GstCaps) old = gst_app_src_get_caps(source);
  if (old && gst_caps_is_strictly_equal(old, caps)) return TRUE;
  gboolean is_taken;
  WITHOUT_GIL(is_taken = gst_pad_peer_query_accept_caps(GST_BASE_SRC_PAD(source), caps));
  if (is_taken)
    gst_app_src_set_caps(source, caps);
  else
    PyErr_Format(PyExc_ValueError,
                 "What follows %s does not take this array as a tensor: give the appsrc caps=, which say "
                 "what it holds",
                 GST_OBJECT_NAME(source));
  return is_taken;
}

static gboolean is_audio(const GstCaps *caps) {
  return gst_structure_has_name(gst_caps_get_structure(caps, 0), "audio/x-raw");
}

static gboolean refuse(const GError *error) {
  PyErr_SetString(PyExc_ValueError, error->message);
  return FALSE;
}

static gboolean find_view(const Borrowed *borrowed, const GstCaps *caps, GpuflowLayout *layout,
                          GpuflowView *view) {
  g_autoptr(GError) error = NULL;
  const DlTensor *first = borrowed->parts[0].tensor;
  if (!gst_gpuflow_layout_from_caps(layout, caps, &error)) return refuse(error);
  if (is_audio(caps)) {
    for (int i = 0; i < first->rank; i++) layout->width *= first->sizes[i];
    layout->width = MAX(layout->width / layout->channels, 1);
    if (!gpuflow_layout_check(layout, &error)) return refuse(error);
  }
  if (borrowed->count > 1 && borrowed->count != count_planes(layout)) {
    PyErr_Format(PyExc_ValueError, "The appsrc's caps have %u planes, not %u", count_planes(layout),
                 borrowed->count);
    return FALSE;
  }
  /* The engine stages pinned memory too, since it may be another context's. */
  *view = gpuflow_view_packed(
      layout, first->device.type == DL_CUDA ? GPUFLOW_PLACE_DEVICE : GPUFLOW_PLACE_HOST, first->data);
  for (guint i = 0; i < borrowed->count; i++)
    if (!shape_follow(borrowed->parts[i].tensor, layout, view, borrowed->count == 1 ? ALL_PLANES : (gint)i))
      return FALSE;
  return TRUE;
}

/* The source owns it. The GIL keeps two threads from both making one. */
static GpuflowChain *find_chain(GstAppSrc *source, DlDevice device, GError **error) {
  char name[32] = "cpu";
  if (device.type == DL_CUDA) g_snprintf(name, sizeof name, "cuda:%d", device.index);
  GpuflowChain *chain = g_object_get_data(G_OBJECT(source), name);
  if (!chain && (chain = gpuflow_chain_new(name, error)))
    g_object_set_data_full(G_OBJECT(source), name, chain, (GDestroyNotify)gpuflow_chain_unref);
  return chain;
}

/* Waits for the work that makes the tensors. Takes `borrowed`. */
static GstBuffer *new_buffer(Borrowed *borrowed, GpuflowChain *chain, const GpuflowLayout *layout,
                             const GpuflowView *view, GError **error) {
  const DlDevice device = borrowed->parts[0].tensor->device;
  if (device.type == DL_CUDA && !gpu_wait_for_stream(device.index, error)) {
    finish(borrowed);
    return NULL;
  }
  GpuflowGeometry geometry;
  gpuflow_layout_measure(layout, &geometry);
  GpuflowLoan loan = {finish, borrowed};
  for (const GpuflowPlane *plane = geometry.planes; plane < geometry.planes + geometry.n_planes; plane++)
    loan.ends_early |= plane->rows * plane->row_bytes < plane->size;
  return gst_gpuflow_buffer_new(gpuflow_array_wrap(chain, layout, view, &loan, error));
}

/* In seconds, or 0 if the caps don't say. */
static double find_duration(const GstCaps *caps, const GpuflowLayout *layout) {
  gint frames = 0, seconds = 0;
  if (is_audio(caps)) return layout->rate ? (double)layout->width / layout->rate : 0;
  gst_structure_get_fraction(gst_caps_get_structure(caps, 0), "framerate", &frames, &seconds);
  return frames > 0 ? (double)seconds / frames : 0;
}

static GstClockTime to_clock_time(double seconds) { return (GstClockTime)llround(seconds * GST_SECOND); }

PyObject *core_push(PyObject *module, PyObject *args) {
  GstAppSrc *source;
  PyObject *capsules;
  int sets_caps, is_given;
  double time;
  Borrowed borrowed = {0};
  if (!PyArg_ParseTuple(args, "O&O!pdp", to_element, &source, &PyList_Type, &capsules, &sets_caps, &time,
                        &is_given))
    return NULL;
  return_tensors();
  if (!read_capsules(&borrowed, capsules)) return NULL;
  g_autoptr(GstCaps) caps =
      sets_caps ? new_tensor_caps(borrowed.parts[0].tensor) : gst_app_src_get_caps(source);
  GpuflowLayout layout;
  GpuflowView view;
  if (PyErr_Occurred() || !find_view(&borrowed, caps, &layout, &view) ||
      (sets_caps && !set_caps(source, caps)))
    return NULL;
  g_autoptr(GError) error = NULL;
  GpuflowChain *chain = find_chain(source, borrowed.parts[0].tensor->device, &error);
  if (!chain) return raise_error(error);
  for (guint i = 0; i < borrowed.count; i++)
    PyCapsule_SetName(PyList_GetItem(capsules, i),
                      borrowed.parts[i].current ? "used_" DL_CAPSULE : "used_" DL_OLD_CAPSULE);

  GstBuffer *buffer;
  WITHOUT_GIL(buffer = new_buffer(g_memdup2(&borrowed, sizeof borrowed), chain, &layout, &view, &error));
  if (!buffer) return raise_error(error);
  const double duration = find_duration(caps, &layout);
  if (time >= 0 && (is_given || duration > 0)) GST_BUFFER_PTS(buffer) = to_clock_time(time);
  if (duration > 0) GST_BUFFER_DURATION(buffer) = to_clock_time(duration);
  if (gst_app_src_push_buffer(source, buffer) == GST_FLOW_OK) return PyFloat_FromDouble(duration);
  g_set_error_literal(&error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID,
                      "The stream has ended, and takes no more arrays");
  return raise_error(error);
}

PyObject *core_stream(PyObject *module, PyObject *args) {
  int index;
  if (!PyArg_ParseTuple(args, "i", &index)) return NULL;
  g_autoptr(GError) error = NULL;
  gpointer stream = gpu_get_stream(index, &error);
  return stream ? PyLong_FromVoidPtr(stream) : raise_error(error);
}

/* One for all sources, so that it outlives each. An appsrc's own wait can't be interrupted. */
static struct {
  GMutex lock;
  GCond has_room;
} room;

static void announce_room(GstAppSrc *source, guint length, gpointer unused) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&room.lock);
  g_cond_broadcast(&room.has_room);
}

static gboolean wait_for_room(GstAppSrc *source, guint64 most, gint64 deadline) {
  gst_app_src_set_callbacks(source, &(GstAppSrcCallbacks){.need_data = announce_room}, NULL, NULL);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&room.lock);
  while (gst_app_src_get_current_level_buffers(source) >= most)
    if (!g_cond_wait_until(&room.has_room, &room.lock, deadline))
      return gst_app_src_get_current_level_buffers(source) < most;
  return TRUE;
}

PyObject *core_wait_for_room(PyObject *module, PyObject *args) {
  GstAppSrc *source;
  double seconds;
  if (!PyArg_ParseTuple(args, "O&d", to_element, &source, &seconds)) return NULL;
  const guint64 most = gst_app_src_get_max_buffers(source);
  gboolean has_room = !most || gst_app_src_get_leaky_type(source) != GST_APP_LEAKY_TYPE_NONE ||
                      gst_app_src_get_current_level_buffers(source) < most;
  if (!has_room) WITHOUT_GIL(has_room = wait_for_room(source, most, deadline_in(seconds)));
  return PyBool_FromLong(has_room);
}
