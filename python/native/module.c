#include <string.h>

#include "gpu.h"

static PyObject *error_type;

PyObject *new_text(const char *text) {
  return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace") : Py_NewRef(Py_None);
}

PyObject *raise_error(const GError *error) { return PyErr_Format(error_type, "%s", error->message); }

static PyObject *core_shut_down(PyObject *module, PyObject *unused) {
  WITHOUT_GIL(gpu_shut_down());
  Py_RETURN_NONE;
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
  static PyMethodDef functions[] = {
      {"parse", core_parse, METH_VARARGS},
      {"elements", core_elements, METH_VARARGS},
      {"start", core_start, METH_VARARGS},
      {"wait_for_start", core_wait_for_start, METH_VARARGS},
      {"stop", core_stop, METH_VARARGS},
      {"end", core_end, METH_VARARGS},
      {"wait", core_wait, METH_VARARGS},
      {"take_report", core_take_report, METH_VARARGS},
      {"take_warning", core_take_warning, METH_VARARGS},
      {"failure", core_failure, METH_VARARGS},
      {"get", core_get, METH_VARARGS},
      {"set", core_set, METH_VARARGS},
      {"count_unread", core_count_unread, METH_VARARGS},
      {"pull", core_pull, METH_VARARGS},
      {"stream", core_stream, METH_VARARGS},
      {"wait_for_room", core_wait_for_room, METH_VARARGS},
      {"push", core_push, METH_VARARGS},
      {"shut_down", core_shut_down, METH_NOARGS},
      {0},
  };
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "gpuflow._core", NULL, -1, functions};
  g_autoptr(PyObject) module = PyModule_Create(&definition);
  error_type = PyErr_NewExceptionWithDoc("gpuflow.Error", "A pipeline could not be built, or has failed.",
                                         PyExc_RuntimeError, NULL);
  if (!module || PyModule_AddObjectRef(module, "Error", error_type) < 0 ||
      PyModule_AddObjectRef(module, "Array", array_make_type()) < 0 ||
      PyModule_AddStringConstant(module, "version", GPUFLOW_VERSION) < 0)
    return NULL;
  return g_steal_pointer(&module);
}
