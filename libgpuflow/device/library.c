#include "device/library.h"

#include <gpuflow/error.h>

GModule *gpuflow_library_open(const char *file, const char *const *names, gpointer functions,
                              const char *what, const char *remedy, GError **error) {
  GModule *library = g_module_open(file, G_MODULE_BIND_LAZY | G_MODULE_BIND_LOCAL);
  if (!library) {
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_DEVICE, "%s (%s) could not be loaded: %s", what, file,
                remedy);
    return NULL;
  }
  for (guint i = 0; names[i]; i++) {
    if (g_module_symbol(library, names[i], (gpointer *)functions + i)) continue;
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_DEVICE, "%s (%s) is too old, as it has no %s: %s",
                what, file, names[i], remedy);
    return NULL;
  }
  return library;
}

gboolean gpuflow_library_open_in_toolkit(const char *file, const char *helper, const char *const *names,
                                         gpointer functions, const char *what, GError **error) {
  const char *remedy = "install it, or add its folder to LD_LIBRARY_PATH";
  if (gpuflow_library_open(file, names, functions, what, remedy, error)) return TRUE;
  g_autofree char *path = g_build_filename(GPUFLOW_CUDA_ROOT, "lib64", file, NULL),
                  *helper_path = g_build_filename(GPUFLOW_CUDA_ROOT, "lib64", helper, NULL);
  if (helper) g_module_open(helper_path, G_MODULE_BIND_LAZY | G_MODULE_BIND_LOCAL);
  if (!gpuflow_library_open(path, names, functions, what, remedy, NULL)) return FALSE;
  g_clear_error(error);
  return TRUE;
}
