/* A scene with known events, whose frames carry their numbers.
 *
 * It runs at 25 frames a second, and repeats every 150. From frame 75 to frame 99 of each round, a white box
 * crosses the left half of a grey picture. The top eighth holds the frame's number, so detectors must ignore
 * it. */
#pragma once

#include <glib.h>

enum { SCENE_WIDTH = 192, SCENE_HEIGHT = 128, SCENE_RATE = 25 };

/* Paints an I420 frame with no padding, `scale` times the scene's size each way. */
void scene_paint(guint8 *frame, int scale, guint number);

/* From the luma of a frame of the scene's own size. */
guint scene_read_number(const guint8 *luma);
