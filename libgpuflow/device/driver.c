#include "device/driver.h"

#include <unistd.h>

GpuflowDriver gpuflow_driver;

static pid_t opened_by;

gboolean gpuflow_driver_fail(CUresult result, const char *call, GError **error) {
  const char *name = NULL, *text = NULL;
  gpuflow_driver.cuGetErrorName(result, &name);
  gpuflow_driver.cuGetErrorString(result, &text);
  GpuflowError code = result == CUDA_ERROR_OUT_OF_MEMORY ? GPUFLOW_ERROR_NO_MEMORY : GPUFLOW_ERROR_CUDA;
  g_set_error(error, GPUFLOW_ERROR, code, "%s failed with %s: %s", call, name ? name : "an unknown error",
              text ? text : "the driver does not describe it");
  return FALSE;
}

/* A driver runs what any toolkit of its own major version compiles, or of an earlier one. */
static gboolean check_version(GError **error) {
  int version = 0;
  gpuflow_driver.cuDriverGetVersion(&version);
  if (version / 1000 >= CUDA_VERSION / 1000) return TRUE;
  g_set_error(
      error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_DEVICE,
      "NVIDIA's driver is for CUDA %d.%d, and gpuflow was built with CUDA %d: update the driver, or build "
      "with an older toolkit",
      version / 1000, version % 1000 / 10, CUDA_VERSION / 1000);
  return FALSE;
}

/* Returns the error, or NULL. */
static gpointer open_once(gpointer unused) {
  static const char *const names[] = {GPUFLOW_DRIVER_FUNCTIONS(GPUFLOW_FUNCTION_NAME) NULL};
  GError *error = NULL;
  opened_by = getpid();
  GModule *library = gpuflow_library_open("libcuda.so.1", names, &gpuflow_driver, "NVIDIA's driver",
                                          "install it; in a container, pass the GPU in", &error);
  if (library) g_module_symbol(library, "cuFuncGetParamInfo", (gpointer *)&gpuflow_driver.cuFuncGetParamInfo);
  if (library && check_version(&error) && !GPUFLOW_CUDA(&error, cuInit, 0)) {
    error->code = GPUFLOW_ERROR_NO_DEVICE;
    g_prefix_error(&error, "No GPU can be used (check nvidia-smi and CUDA_VISIBLE_DEVICES): ");
  }
  return error;
}

gboolean gpuflow_driver_open(GError **error) {
  static GOnce once = G_ONCE_INIT;
  const GError *failure = g_once(&once, open_once, NULL);
  if (failure)
    g_propagate_error(error, g_error_copy(failure));
  else if (opened_by != getpid())
    g_set_error_literal(
        error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_DEVICE,
        "This process was forked after CUDA started, so it can't use the GPU: fork first, or spawn");
  return !failure && opened_by == getpid();
}
