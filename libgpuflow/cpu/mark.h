#pragma once

#include <glib.h>

#include "kernels/mark.h"

/* Marks those of `count` floats or doubles that are not 0. Their keys start at `key`, and lie `step` apart.
 */
void gpuflow_cpu_mark(gboolean wide, const void *strip, int count, guint64 key, guint64 step,
                      gconstpointer tasks, const GpuflowConstant *constants);
