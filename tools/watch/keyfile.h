/* The file that --config names. */
#pragma once

#include "settings.h"

/* Reads [defaults] into `defaults`, and adds a Settings to `cameras` for each other group. These hold only
 * what their own group says. */
gboolean keyfile_read(const char *path, Settings *defaults, GPtrArray *cameras, GError **error);
