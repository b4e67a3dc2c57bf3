#include "scene.h"

#include <string.h>

enum { ROUND = 150, ENTERS = 75, LEAVES = 100, BOX = 32, BITS = 12, CELL = SCENE_WIDTH / BITS };
enum { BLACK = 16, GREY = 100, WHITE = 235 };

static guint8 get_luma(int x, int y, guint number) {
  if (y < SCENE_HEIGHT / 8) return number >> (x / CELL) & 1 ? WHITE : BLACK;
  int moment = (int)(number % ROUND), left = 2 * (moment - ENTERS), top = SCENE_HEIGHT / 2;
  if (moment >= ENTERS && moment < LEAVES && x >= left && x < left + BOX && y >= top && y < top + BOX)
    return WHITE;
  return GREY + (x / 16 + y / 16) % 2 * 20;
}

void scene_paint(guint8 *frame, int scale, guint number) {
  int width = SCENE_WIDTH * scale, height = SCENE_HEIGHT * scale;
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++) *frame++ = get_luma(x / scale, y / scale, number);
  memset(frame, 128, width * height / 2);
}

guint scene_read_number(const guint8 *luma) {
  guint number = 0;
  for (int bit = 0; bit < BITS; bit++)
    number |= (guint)(luma[SCENE_HEIGHT / 16 * SCENE_WIDTH + bit * CELL + CELL / 2] > 128) << bit;
  return number;
}
