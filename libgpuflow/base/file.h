#pragma once

#include <gpuflow/error.h>

/* As g_file_get_contents(), with gpuflow's errors. It refuses a pipe or a device, which might never end. */
static inline gboolean gpuflow_read_file(const char *path, char **contents, gsize *size, GError **error) {
  g_autoptr(GError) failure = NULL;
  if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, "There is no file \"%s\"", path);
  else if (!g_file_get_contents(path, contents, size, &failure))
    g_set_error_literal(error, GPUFLOW_ERROR, GPUFLOW_ERROR_INVALID, failure->message);
  else
    return TRUE;
  return FALSE;
}
