/* The devices that the cameras are spread over. */
#pragma once

#include <glib.h>

/* Turns a list such as "auto" or "cuda:1,cpu" into one or more names, each "cpu" or "cuda:N", of devices that
 * work. NULL stands for gpuupload's default. One warning or error here speaks for all cameras. */
GStrv devices_choose(const char *list, GError **error);
