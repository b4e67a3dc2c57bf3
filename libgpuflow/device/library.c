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
