/* The rounded mean of a square of bytes, by way of their exact sum.
 *
 * It gives what the window's formula does. An odd number of bytes has a mean that is never a tie: up to this
 * radius it is at least 1/450 from one, four times as far as the formula's floats can stray. The sum then
 * fits a short too. */
#pragma once

#include <glib.h>

enum { GPUFLOW_MAX_BOX_RADIUS = 7 };

void gpuflow_box_sum_down(const void *const *rows, int size, int count, guint16 *sums);

/* `sums` starts with the first mean's leftmost column. `room` takes `count` shorts. */
void gpuflow_box_find_means(const guint16 *sums, int size, int count, guint16 *room, float *means);
