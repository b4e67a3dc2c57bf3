/* All the cameras and files together, from start to exit status. */
#pragma once

#include "settings.h"

/* Watches each Settings in `cameras` until all are done, a signal comes or stdout is closed. If it `is_fed`,
 * it adds to them from stdin, and stops when that ends. Cameras take the `devices` in turn. */
int wall_run(GPtrArray *cameras, gboolean is_fed, GStrv devices, const char *clips);
