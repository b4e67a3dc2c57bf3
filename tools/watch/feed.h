/* Cameras as lines of JSON, for a program that shares them out among several of this one. A line holds all of
 * a camera's settings, its password too. */
#pragma once

#include "settings.h"

/* The line, with no newline. */
char *feed_describe(const Settings *settings);

/* Calls `on_camera` in the main context for each line on stdin, and with NULL at its end. The callee owns the
 * settings, whose `problem` says what was wrong with a line. The caller owns the source. */
typedef void (*FeedFunc)(Settings *settings, gpointer data);
GSource *feed_start(FeedFunc on_camera, gpointer data);
