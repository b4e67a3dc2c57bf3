/* The line that a terminal shows below the events. */
#pragma once

#include "camera.h"

/* Such as "7 of 8 cameras up, 175 frames/s, 3 clips; down: gate". The caller owns it. */
char *status_describe(const Watch *watch, const GPtrArray *cameras, double frames_per_second);
