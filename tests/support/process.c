#include "process.h"

#include <string.h>

gint64 process_status(const char *field) {
  g_autofree char *status = NULL, *label = g_strdup_printf("\n%s:", field);
  g_assert_true(g_file_get_contents("/proc/self/status", &status, NULL, NULL));
  const char *line = strstr(status, label);
  g_assert_nonnull(line);
  return g_ascii_strtoll(line + strlen(label), NULL, 10);
}

char *make_scratch_folder(void) {
  char *folder = g_dir_make_tmp("gpuflow-XXXXXX", NULL);
  g_assert_nonnull(folder);
  return folder;
}

void remove_scratch_folder(const char *folder) {
  char *command[] = {"rm", "-r", (char *)folder, NULL};
  g_assert_true(g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL, NULL));
}

gboolean passed_in_own_process(void) {
  if (g_test_subprocess()) return FALSE;
  g_test_trap_subprocess(NULL, 0, 0);
  g_test_trap_assert_passed();
  return TRUE;
}
