/* The tests' own idea of zones and regions: a test for each pixel, and a flood fill. */
#pragma once

#include "frame.h"

typedef struct {
  int left, top, right, bottom, area;
  int in_zone[32];
} Region;

typedef struct {
  GArray *regions; /* those large enough, the largest first */
  guint8 *is_seen; /* for each pixel: it has changed, and is watched */
  int watched[32]; /* the pixels of each zone, or with none of the image */
  guint n_zones;   /* at least 1 */
} Regions;

/* `zones` and `ignore` are GstStructures of lists of doubles, as text; or NULL. */
Regions *regions_find(const Frame *mask, const char *zones, const char *ignore, double min_area);
void regions_free(Regions *regions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Regions, regions_free)

/* The frame with its changes tinted, and the largest 64 regions boxed. */
Frame *regions_paint(const Regions *regions, const Frame *mask, const Frame *in);
