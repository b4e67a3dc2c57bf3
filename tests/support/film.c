#include "film.h"

#include <math.h>

static gboolean is_inside(const Box *box, double x, double y) {
  return x >= box->left && x < box->right && y >= box->top && y < box->bottom;
}

/* From 0 to 1, and fixed for each square of a grid. */
static double patch(double x, double y, guint squares, guint seed) {
  guint32 hash =
      ((guint32)(x * squares + 8) * 73856093U) ^ ((guint32)(y * squares) * 19349663U) ^ (seed * 83492791U);
  hash = (hash ^ hash >> 15) * 2246822519U;
  return (hash >> 16) / 65535.0;
}

static void find_colour(const Film *film, const Shot *shot, double x, double y, double rgb[3]) {
  static const double plain[][3] = {[PLAIN_RED] = {0.95, 0.7, 0.6}, [PLAIN_DARK] = {0.04, 0.04, 0.06}};
  gboolean is_covered = is_inside(&shot->box, x, y);
  double moved = x - (double)shot->shake / film->camera.width;
  double wave = shot->has_waves && y < 0.25 ? g_rand_double_range(film->random, -0.2, 0.2) : 0;
  for (guint c = 0; c < 3; c++) {
    double colour = film->camera.is_flat
                        ? 0
                        : 0.2 + 0.3 * patch(moved, y, 23, 0) + 0.15 * patch(moved, y, 5, c + 1) + wave;
    if (is_covered && shot->look == SHADOW)
      colour *= 0.85;
    else if (is_covered)
      colour = shot->look == PATTERNED ? 0.05 + 0.9 * patch(x, y, 31, c + 4) : plain[shot->look][c];
    rgb[c] = (1 - shot->dimming) * (shot->gamma ? pow(colour, 1 + shot->gamma) : colour) + shot->offset;
  }
  if (shot->is_grey) rgb[0] = rgb[1] = rgb[2] = 0.7 * rgb[0] + 0.3 * rgb[1];
}

static double find_sample(const Film *film, const Shot *shot, const Frame *frame, int p, int x, int y) {
  const Camera *camera = &film->camera;
  const Plane *plane = &frame->planes[p];
  if (camera->has_holes && (g_rand_int_range(film->random, 0, 10) == 0 || (x < 12 && y < 12)))
    return camera->hole;
  double rgb[3];
  find_colour(film, shot, (x + 0.5) / plane->width, (y + 0.5) / plane->height, rgb);
  double luma = 0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2];
  double value = plane->role == CHROMA    ? 0.5 + 0.6 * (rgb[p == 1 ? 2 : 0] - luma)
                 : plane->role == LUMA    ? (16 + 219 * luma) / 255
                 : frame->n_channels == 1 ? luma
                                          : rgb[frame_channel_at(frame, p, x, y) % 3];
  if (camera->noise)
    value += camera->noise * sqrt(6) * (g_rand_double(film->random) - g_rand_double(film->random));
  if (frame->is_float) return camera->low + (camera->span ? camera->span : 1) * value;
  value = camera->span ? camera->low + camera->span * value
                       : frame->lowest + (frame->highest - frame->lowest) * value;
  return round(CLAMP(value, frame->lowest, frame->highest));
}

Film *film_new(const Camera *camera) {
  const char *properties = camera->properties ? camera->properties : "";
  Film *film = g_new(Film, 1);
  *film =
      (Film){*camera, .random = g_rand_new_with_seed(1), .shots = g_array_new(FALSE, FALSE, sizeof(Shot))};
  film->rig = rig_new(
      "tee name=t  t. ! gpuupload %s ! gpuchangedetect %s ! gpudownload ! SINK name=sink  "
      "t. ! gpuupload device=cpu fuse=false batch-size=1 ! gpuchangedetect method=background %s ! "
      "gpudownload ! SINK name=cpu",
      camera->upload ? camera->upload : "", properties, properties);
  return film;
}

void film_free(Film *film) {
  rig_free(film->rig);
  g_rand_free(film->random);
  g_array_unref(film->shots);
  g_free(film);
}

void shoot(Film *film, Shot shot, guint count) {
  g_autoptr(Frame) frame = frame_new(&film->camera.format, film->camera.width, film->camera.height);
  for (guint n = 0; n < count; n++) {
    for (int p = 0; p < frame->n_planes && (n == 0 || film->camera.noise); p++) {
      const Plane *plane = &frame->planes[p];
      for (int i = 0; i < plane->width * plane->height; i++)
        plane->samples[i] = find_sample(film, &shot, frame, p, i % plane->width, i / plane->width);
    }
    rig_push(film->rig, frame);
    g_array_append_val(film->shots, shot);
  }
}

GstSample *pull_mask(Film *film) {
  GstSample *sample = rig_pull(film->rig, "sink");
  g_autoptr(GstSample) on_cpu = rig_pull(film->rig, "cpu");
  GstMapInfo map;
  g_assert_true(gst_buffer_map(gst_sample_get_buffer(on_cpu), &map, GST_MAP_READ));
  g_assert_cmpuint(gst_buffer_get_size(gst_sample_get_buffer(sample)), ==, map.size);
  g_assert_cmpint(gst_buffer_memcmp(gst_sample_get_buffer(sample), 0, map.data, map.size), ==, 0);
  gst_buffer_unmap(gst_sample_get_buffer(on_cpu), &map);
  return sample;
}

static Result score_mask(Film *film, const Box *box) {
  g_autoptr(GstSample) sample = pull_mask(film);
  int width, height;
  g_assert_true(gst_structure_get(gst_caps_get_structure(gst_sample_get_caps(sample), 0), "width", G_TYPE_INT,
                                  &width, "height", G_TYPE_INT, &height, NULL));
  GstMapInfo map;
  g_assert_true(gst_buffer_map(gst_sample_get_buffer(sample), &map, GST_MAP_READ));
  int pitch = GST_ROUND_UP_4(width), band = MIN(height, film->camera.height); /* planes may be stacked */
  guint places[2] = {0}, marked[2] = {0}, wrong_bytes = 0;
  for (int i = 0; i < pitch * height; i++) {
    wrong_bytes += map.data[i] != 0 && (map.data[i] != 255 || i % pitch >= width);
    gboolean inside = is_inside(box, (i % pitch + 0.5) / width, (i / pitch % band + 0.5) / band);
    places[inside]++;
    marked[inside] += map.data[i] != 0;
  }
  gst_buffer_unmap(gst_sample_get_buffer(sample), &map);
  g_assert_cmpuint(wrong_bytes, ==, 0);
  return (Result){places[1] ? (double)marked[1] / places[1] : 1, (double)marked[0] / MAX(places[0], 1)};
}

Result develop(Film *film) {
  Result worst = {1, 0};
  for (guint n = 0; n < film->shots->len; n++) {
    Result result = score_mask(film, &g_array_index(film->shots, Shot, n).box);
    worst = (Result){MIN(worst.found, result.found), MAX(worst.stray, result.stray)};
  }
  g_array_set_size(film->shots, 0);
  return worst;
}
