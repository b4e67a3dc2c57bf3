/* All the cameras and files together, from start to exit status. */
#pragma once

#include "settings.h"

/* Watches each Settings in `cameras` until all are done, a signal comes or stdout is closed. */
int wall_run(const GPtrArray *cameras, const char *device, const char *clips);
