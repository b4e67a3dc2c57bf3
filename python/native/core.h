/* gpuflow._core, whose functions _core.pyi describes. No thread but Python's own ever takes the GIL, so a
 * pipeline can neither wait for it nor outlive it. */
#pragma once

#include <Python.h>
#include <gpuflow/gpuflow.h>
#include <gpuflow/gst.h>

/* Evaluates an expression that may wait, and touches nothing of Python's. */
#define WITHOUT_GIL(...)                            \
  G_STMT_START {                                    \
    PyThreadState *suspended = PyEval_SaveThread(); \
    __VA_ARGS__;                                    \
    PyEval_RestoreThread(suspended);                \
  }                                                 \
  G_STMT_END

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PyObject, Py_DecRef)

static inline gint64 deadline_in(double seconds) {
  return g_get_monotonic_time() + (gint64)(seconds * G_USEC_PER_SEC);
}

/* module.c */

/* Raises gpuflow.Error, and returns NULL. */
PyObject *raise_error(const GError *error);
/* None for NULL. Bytes that are not UTF-8 are replaced. */
PyObject *new_text(const char *text);

/* pipeline.c */

/* A converter for "O&", to a GstElement that the object owns. */
int to_element(PyObject *object, void *element);
PyObject *core_parse(PyObject *module, PyObject *args);
PyObject *core_elements(PyObject *module, PyObject *args);
PyObject *core_start(PyObject *module, PyObject *args);
PyObject *core_wait_for_start(PyObject *module, PyObject *args);
PyObject *core_stop(PyObject *module, PyObject *args);
PyObject *core_end(PyObject *module, PyObject *args);
PyObject *core_wait(PyObject *module, PyObject *args);
PyObject *core_take_report(PyObject *module, PyObject *args);
PyObject *core_take_warning(PyObject *module, PyObject *args);
PyObject *core_failure(PyObject *module, PyObject *args);

/* properties.c */

PyObject *core_get(PyObject *module, PyObject *args);
PyObject *core_set(PyObject *module, PyObject *args);

/* array.c */

enum { ALL_PLANES = -1 };

typedef struct {
  PyObject base;
  GpuflowArray *array;
  GpuflowView view;
  gint plane; /* or ALL_PLANES */
  GstCaps *caps;
  GstClockTime time;
} Array;

/* Borrowed. */
PyObject *array_make_type(void);
PyObject *core_count_unread(PyObject *module, PyObject *args);
PyObject *core_pull(PyObject *module, PyObject *args);

/* export.c */

PyObject *array_dlpack(PyObject *object, PyObject *args, PyObject *keywords);
PyObject *array_dlpack_device(PyObject *object, PyObject *unused);

/* push.c */

/* Gives their owners the pushed tensors that gpuflow has done with. Needs the GIL. */
void return_tensors(void);
PyObject *core_stream(PyObject *module, PyObject *args);
PyObject *core_wait_for_room(PyObject *module, PyObject *args);
PyObject *core_push(PyObject *module, PyObject *args);
