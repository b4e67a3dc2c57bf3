#include "regions.h"

#include <math.h>

static double entry(const GValue *list, guint index) {
  return g_value_get_double(gst_value_array_get_value(list, index % gst_value_array_get_size(list)));
}

/* A bit for each polygon that holds the point. */
static guint32 polygons_at(const GstStructure *polygons, double x, double y) {
  guint32 bits = 0;
  for (gint i = 0; polygons && i < gst_structure_n_fields(polygons); i++) {
    const GValue *list = gst_structure_get_value(polygons, gst_structure_nth_field_name(polygons, i));
    for (guint j = 0; j < gst_value_array_get_size(list); j += 2) {
      double x0 = entry(list, j) - x, y0 = entry(list, j + 1) - y, x1 = entry(list, j + 2) - x,
             y1 = entry(list, j + 3) - y;
      if ((y0 > 0) != (y1 > 0) && (x0 * y1 > x1 * y0) == (y1 > y0)) bits ^= 1U << i;
    }
  }
  return bits;
}

/* Takes the pixels out of `left`, which has each one's zones. */
static Region flood(guint32 *left, int width, int height, int first) {
  Region region = {width, height, 0, 0};
  g_autoptr(GArray) stack = g_array_append_val(g_array_new(FALSE, FALSE, sizeof(int)), first);
  while (stack->len) {
    int at = g_array_index(stack, int, stack->len - 1), x = at % width, y = at / width;
    g_array_set_size(stack, stack->len - 1);
    if (!left[at]) continue;
    for (int zone = 0; zone < 32; zone++) region.in_zone[zone] += (int)(left[at] >> zone & 1);
    left[at] = 0;
    region.left = MIN(region.left, x), region.right = MAX(region.right, x);
    region.top = MIN(region.top, y), region.bottom = MAX(region.bottom, y);
    region.area++;
    for (int v = MAX(y - 1, 0); v <= MIN(y + 1, height - 1); v++)
      for (int u = MAX(x - 1, 0); u <= MIN(x + 1, width - 1); u++)
        if (left[v * width + u]) g_array_append_vals(stack, &(int){v * width + u}, 1);
  }
  return region;
}

static gint by_area(gconstpointer a, gconstpointer b) {
  return ((const Region *)b)->area - ((const Region *)a)->area;
}

Regions *regions_find(const Frame *mask, const char *zones, const char *ignore, double min_area) {
  g_autoptr(GstStructure) inside = zones ? gst_structure_from_string(zones, NULL) : NULL;
  g_autoptr(GstStructure) outside = ignore ? gst_structure_from_string(ignore, NULL) : NULL;
  const int width = mask->width, height = mask->height;
  Regions *found = g_new(Regions, 1);
  *found = (Regions){g_array_new(FALSE, FALSE, sizeof(Region)), g_malloc((gsize)width * height),
                     .n_zones = zones ? gst_structure_n_fields(inside) : 1};
  g_autofree guint32 *left = g_new0(guint32, (gsize)width * height);
  for (int i = 0; i < width * height; i++) {
    const int row = i / width;
    const double x = (i % width + 0.5) / width, y = (row + 0.5) / height;
    guint32 bits = polygons_at(outside, x, y) ? 0 : zones ? polygons_at(inside, x, y) : 1;
    for (guint zone = 0; zone < found->n_zones; zone++) found->watched[zone] += (int)(bits >> zone & 1);
    left[i] = mask->planes[0].samples[i] ? bits : 0;
    found->is_seen[i] = left[i] != 0;
  }
  /* Regions of one size come in the order of their first pair of rows, and then from the left. */
  for (int i = 0; i < width * (height + height % 2); i++) {
    int y = i / (2 * width) * 2 + i % 2, at = y * width + i / 2 % width;
    if (y == height || !left[at]) continue;
    Region region = flood(left, width, height, at);
    if (region.area >= min_area * width * height) g_array_append_val(found->regions, region);
  }
  g_array_sort(found->regions, by_area);
  return found;
}

void regions_free(Regions *regions) {
  g_array_unref(regions->regions);
  g_free(regions->is_seen);
  g_free(regions);
}

static gboolean is_on_box(const Regions *found, int x, int y, int line) {
  for (guint i = 0; i < MIN(found->regions->len, 64); i++) {
    const Region *box = &g_array_index(found->regions, Region, i);
    int inset = MIN(MIN(x - box->left, box->right - x), MIN(y - box->top, box->bottom - y));
    if (inset >= 0 && inset < line) return TRUE;
  }
  return FALSE;
}

static double colour(const Frame *in, int channel, gboolean is_box) {
  static const double yuv[2][3] = {{81, 90, 240}, {145, 54, 34}};
  const double full = in->is_float ? 1 : in->highest;
  if (in->planes[0].role == LUMA) return ldexp(yuv[is_box][channel], in->bits - 8);
  return in->n_channels < 3 || in->n_channels > 4 || channel == is_box || channel == 3 ? full : 0;
}

Frame *regions_paint(const Regions *regions, const Frame *mask, const Frame *in) {
  Frame *out = frame_copy(in);
  for (int p = 0; p < in->n_planes; p++) {
    const Plane *plane = &out->planes[p];
    for (int i = 0; plane->role != ALPHA && i < plane->width * plane->height; i++) {
      const int u = i % plane->width, v = i / plane->width, channel = frame_channel_at(in, p, u, v);
      const int x = plane->width < in->width ? 2 * u : u;
      const int y =
          (plane->height < in->height ? 2 * v : v) + (mask->height > in->height ? p * in->height : 0);
      double sum = plane->samples[i] + colour(in, channel, FALSE);
      if (in->is_float && in->bytes == 4) sum = (float)sum;
      if (is_on_box(regions, x, y, MAX(MIN(mask->width, mask->height) / 270, 2)))
        plane->samples[i] = colour(in, channel, TRUE);
      else if (regions->is_seen[y * mask->width + x])
        plane->samples[i] = in->is_float ? sum / 2 : rint(sum / 2);
    }
  }
  return out;
}
