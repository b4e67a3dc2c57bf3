/* gpuscale and gpucrop. */
#include <math.h>

#include "model.h"

/* Output sample `at` of `to`, from a line of `from` samples that lie `step` apart. */
static double resample(const char *method, const double *line, int step, int from, int to, int at) {
  if (g_str_equal(method, "nearest")) return line[(2 * (gint64)at + 1) * from / (2 * (gint64)to) * step];
  if (g_str_equal(method, "bilinear") || (g_str_equal(method, "auto") && to >= from)) {
    const double place = CLAMP((at + 0.5) * from / to - 0.5, 0, from - 1);
    const int left = (int)place;
    return line[left * step] * (left + 1 - place) + line[MIN(left + 1, from - 1) * step] * (place - left);
  }
  const double start = (double)at * from / to, end = (at + 1.0) * from / to;
  double sum = 0;
  for (int i = (int)start; i < end; i++) sum += line[i * step] * (MIN(end, i + 1) - MAX(start, i));
  return sum / (end - start);
}

/* Into the rectangle of `out` that starts at `left` and `top` and has the size of `inner`. */
static void scale_plane(const char *method, const Plane *in, const Plane *inner, int left, int top,
                        gboolean by_fields, Plane *out) {
  g_autofree double *rows = g_new(double, (gsize)inner->width * in->height);
  for (int y = 0; y < in->height; y++)
    for (int x = 0; x < inner->width; x++)
      rows[y * inner->width + x] =
          resample(method, in->samples + y * in->width, 1, in->width, inner->width, x);
  EACH_PLACE(inner) {
    const int n = by_fields ? 2 : 1, field = (top + y) % n;
    const int own = (inner->height + n - 1 - y % n) / n, theirs = (in->height + n - 1 - field) / n;
    out->samples[(top + y) * out->width + left + x] =
        resample(method, rows + field * inner->width + x, n * inner->width, theirs, own, y / n);
  }
}

static double black(const Frame *frame, Role role) {
  if (role == ALPHA) return frame->highest;
  return ldexp(role == CHROMA ? 128 : role == LUMA && !frame->format.full_range ? 16 : 0, frame->bits - 8);
}

static Frame *same_format(const Frame *in, int width, int height) {
  Frame *out = frame_new(&in->format, width, height);
  if (frame_is_yuv(in)) out->format.matrix = frame_matrix(in);
  return out;
}

/* With borders, only for sizes where the picture and its borders are whole numbers of every plane's samples.
 */
Frame *model_scale(Model *model, const Frame *in) {
  const char *method = model_text(model, "method", "auto");
  const int width = (int)model_number(model, "width", 0), height = (int)model_number(model, "height", 0);
  const gboolean has_borders = g_str_equal(model_text(model, "add-borders", "false"), "true");
  if (in->bits > 16 && !in->is_float) model->tolerance = ldexp(1, in->bits - 18); /* places have 20 bits */
  if (g_str_equal(method, "nearest")) model->tolerance = 0;
  Frame *out = same_format(in, width, height);
  g_autoptr(Frame) inner =
      frame_new(&in->format, has_borders ? MIN(width, height * in->width / in->height) : width,
                has_borders ? MIN(height, width * in->height / in->width) : height);
  for (int p = 0; p < in->n_planes; p++) {
    Plane *plane = &out->planes[p];
    const Plane *picture = &inner->planes[p];
    const double border = black(in, plane->role);
    EACH_PLACE(plane) { plane->samples[i] = border; }
    scale_plane(method, &in->planes[p], picture, (plane->width - picture->width) / 2,
                (plane->height - picture->height) / 2,
                in->format.interlaced && in->height != inner->height &&
                    MIN(in->planes[p].height, picture->height) > 1,
                plane);
  }
  return out;
}

Frame *model_crop(Model *model, const Frame *in) {
  const int left = (int)model_number(model, "left", 0), top = (int)model_number(model, "top", 0);
  Frame *out = same_format(in, in->width - left - (int)model_number(model, "right", 0),
                           in->height - top - (int)model_number(model, "bottom", 0));
  model->tolerance = 0;
  if (in->format.family == BAYER) {
    g_autofree char *name = g_strdup(in->format.name);
    for (int i = 0; i < 4; i++) name[i] = in->format.name[i ^ (top % 2 * 2 + left % 2)];
    out->format.name = g_intern_string(name);
  }
  for (int p = 0; p < in->n_planes; p++) {
    const Plane *plane = &in->planes[p];
    const int across = plane->width < in->width, down = plane->height < in->height;
    EACH_PLACE(&out->planes[p]) {
      out->planes[p].samples[i] = plane_at(plane, x + (left >> across), y + (top >> down));
    }
  }
  return out;
}
