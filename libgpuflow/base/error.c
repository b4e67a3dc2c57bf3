#include <gpuflow/error.h>

GQuark gpuflow_error_quark(void) { return g_quark_from_static_string("gpuflow-error-quark"); }
