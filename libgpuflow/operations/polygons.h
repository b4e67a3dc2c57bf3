/* The polygons that a text such as "zones,door=<0,0,0.5,0,0.5,1>" holds. */
#pragma once

#include <gpuflow/error.h>

typedef struct {
  char *name;      /* NULL if it has none */
  GArray *numbers; /* doubles from 0 to 1: x, y, x, y and so on */
} GpuflowPolygon;

/* An array of them, which the caller owns. `text` may be NULL. `property` is for the errors. */
GArray *gpuflow_polygons_parse(const char *text, const char *property, gboolean needs_names, GError **error);
