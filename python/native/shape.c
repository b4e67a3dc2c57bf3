#include "shape.h"

#include <string.h>

static const struct {
  const char *name;
  guint8 code, bits;
} types[] = {
    [GPUFLOW_U8] = {"uint8", DL_UINT, 8},         [GPUFLOW_S8] = {"int8", DL_INT, 8},
    [GPUFLOW_U16] = {"uint16", DL_UINT, 16},      [GPUFLOW_U16_BE] = {">u2"},
    [GPUFLOW_U10_HIGH] = {"uint16", DL_UINT, 16}, [GPUFLOW_S16] = {"int16", DL_INT, 16},
    [GPUFLOW_F32] = {"float32", DL_FLOAT, 32},    [GPUFLOW_S24] = {"V3"},
    [GPUFLOW_U32] = {"uint32", DL_UINT, 32},      [GPUFLOW_S32] = {"int32", DL_INT, 32},
    [GPUFLOW_F64] = {"float64", DL_FLOAT, 64},
};

const char *type_name(GpuflowType type) { return types[type].name; }

DlType type_to_dlpack(GpuflowType type) { return (DlType){types[type].code, types[type].bits, 1}; }

static gboolean is_type(DlType theirs, GpuflowType type) {
  return theirs.bits && theirs.code == types[type].code && theirs.bits == types[type].bits &&
         theirs.lanes == 1;
}

gboolean type_from_dlpack(DlType theirs, GpuflowType *type) {
  for (*type = 0; *type < G_N_ELEMENTS(types); ++*type)
    if (is_type(theirs, *type)) return TRUE;
  return FALSE;
}

guint count_planes(const GpuflowLayout *layout) {
  GpuflowGeometry geometry;
  gpuflow_layout_measure(layout, &geometry);
  return geometry.n_planes;
}

static int add_axis(Shape *shape, gsize size, gsize stride) {
  shape->sizes[shape->rank] = (int64_t)size;
  shape->strides[shape->rank] = (int64_t)stride;
  return shape->rank++;
}

static Shape shape_of_plane(const GpuflowLayout *layout, const GpuflowView *view, guint plane) {
  const GpuflowFormat *format = &layout->format;
  const gboolean is_stacked = format->weave == GPUFLOW_WEAVE_STACKED;
  const gsize sample = gpuflow_type_size(format->type), pitch = view->pitch[plane];
  GpuflowGeometry geometry;
  gpuflow_layout_measure(layout, &geometry);
  gsize pixel = G_MAXUINT8;
  for (guint i = 0; i < format->n_components; i++)
    if (format->components[i].plane == plane) pixel = MIN(pixel, format->components[i].step);
  if (format->weave == GPUFLOW_WEAVE_INTERLEAVED) pixel *= layout->channels;

  Shape shape = {view->data[plane], .row_axis = NO_AXIS};
  if (is_stacked) shape.row_axis = add_axis(&shape, layout->channels, layout->height * pitch);
  if (format->kind == GPUFLOW_IMAGE)
    shape.row_axis = add_axis(&shape, is_stacked ? layout->height : geometry.planes[plane].rows, pitch);
  add_axis(&shape, geometry.planes[plane].row_bytes / pixel, pixel);
  if (pixel > sample) add_axis(&shape, pixel / sample, sample);
  return shape;
}

gboolean shape_find(Shape *shape, const GpuflowLayout *layout, const GpuflowView *view, gint plane) {
  const Shape first = *shape = shape_of_plane(layout, view, MAX(plane, 0));
  const guint n_planes = plane == ALL_PLANES ? count_planes(layout) : 1;
  if (n_planes == 1) return TRUE;
  const gintptr gap = (gintptr)view->data[1] - (gintptr)first.data;
  for (guint i = 1; i < n_planes; i++) {
    const Shape other = shape_of_plane(layout, view, i);
    if (gap <= 0 || (gintptr)other.data != (gintptr)first.data + (gintptr)i * gap ||
        memcmp(other.sizes, first.sizes, sizeof first.sizes) != 0 ||
        memcmp(other.strides, first.strides, sizeof first.strides) != 0)
      return FALSE;
  }
  *shape = (Shape){first.data,
                   3,
                   1,
                   {n_planes, first.sizes[0], first.sizes[1]},
                   {gap, first.strides[0], first.strides[1]}};
  return TRUE;
}

PyObject *new_tuple(const int64_t *sizes, int rank) {
  PyObject *tuple = PyTuple_New(rank);
  for (int i = 0; tuple && i < rank; i++) PyTuple_SetItem(tuple, i, PyLong_FromLongLong(sizes[i]));
  return tuple;
}

/* Gives `shape` the tensor's strides, if it has the tensor's sizes. */
static gboolean take_strides(Shape *shape, const DlTensor *tensor) {
  const int64_t sample = tensor->type.bits / 8;
  int64_t packed = sample;
  int theirs = tensor->rank - 1;
  for (int ours = shape->rank - 1;; ours--, theirs--) {
    while (ours >= 0 && shape->sizes[ours] == 1) ours--;
    while (theirs >= 0 && tensor->sizes[theirs] == 1) theirs--;
    if (ours < 0 || theirs < 0) return ours == theirs;
    if (shape->sizes[ours] != tensor->sizes[theirs]) return FALSE;
    shape->strides[ours] = tensor->strides ? tensor->strides[theirs] * sample : packed;
    packed *= shape->sizes[ours];
  }
}

static gboolean has_strides_of(const Shape *shape, const Shape *other) {
  for (int i = 0; i < shape->rank; i++)
    if (shape->sizes[i] > 1 && (shape->strides[i] != other->strides[i] || other->strides[i] <= 0))
      return FALSE;
  return TRUE;
}

static gboolean rows_overlap(const Shape *shape) {
  const int row = shape->row_axis;
  return row != NO_AXIS && shape->strides[row] < shape->sizes[row + 1] * shape->strides[row + 1];
}

gboolean shape_follow(const DlTensor *tensor, const GpuflowLayout *layout, GpuflowView *view, gint plane) {
  Shape given, found;
  if (!shape_find(&given, layout, view, plane)) {
    PyErr_Format(PyExc_ValueError, "The planes of this format differ in shape, so push a tuple of %u arrays",
                 count_planes(layout));
    return FALSE;
  }
  GpuflowType type;
  if (!is_type(tensor->type, layout->format.type) || !take_strides(&given, tensor)) {
    g_autoptr(PyObject) ours = new_tuple(given.sizes, given.rank),
                        theirs = new_tuple(tensor->sizes, tensor->rank);
    PyErr_Format(PyExc_ValueError, "The appsrc's caps need %s of shape %S, not %s of shape %S",
                 type_name(layout->format.type), ours,
                 type_from_dlpack(tensor->type, &type) ? type_name(type) : "another type", theirs);
    return FALSE;
  }
  const guint first = MAX(plane, 0), count = plane == ALL_PLANES ? count_planes(layout) : 1;
  for (guint i = 0; i < count; i++) {
    view->data[first + i] = (guint8 *)tensor->data + tensor->byte_offset + i * given.strides[0];
    if (given.row_axis != NO_AXIS) view->pitch[first + i] = given.strides[given.row_axis];
  }
  if (shape_find(&found, layout, view, plane) && has_strides_of(&found, &given) && !rows_overlap(&found))
    return TRUE;
  PyErr_SetString(
      PyExc_ValueError,
      "Only an array's rows, and up to four planes, may lie apart, in rising order: make it contiguous");
  return FALSE;
}
