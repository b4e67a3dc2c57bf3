/* The scene as raw I420 on a pipe, for gst-launch-1.0 to encode or to have decoded.
 *
 *   frames COUNT   writes that many frames
 *   frames         reads frames, and prints their numbers */
#include <stdio.h>

#include "scene.h"

int main(int argc, char **argv) {
  static guint8 frame[SCENE_WIDTH * SCENE_HEIGHT * 3 / 2];
  if (argc == 1) {
    while (fread(frame, sizeof frame, 1, stdin)) printf("%u\n", scene_read_number(frame));
    return 0;
  }
  guint64 count = g_ascii_strtoull(argv[1], NULL, 10);
  for (guint number = 0; number < count; number++) {
    scene_paint(frame, 1, number);
    if (!fwrite(frame, sizeof frame, 1, stdout)) return 1;
  }
  return 0;
}
