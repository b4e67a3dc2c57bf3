#include "model.h"

#include <math.h>
#include <string.h>

Model *model_new(const char *step, const Stills *stills, const Format *wanted) {
  g_auto(GStrv) words = g_strsplit(step, " ", 0);
  Model *model = g_new(Model, 1);
  *model = (Model){gst_structure_new_empty(words[0]), stills, wanted, g_ptr_array_new()};
  for (guint i = 1; words[i]; i++) {
    g_auto(GStrv) pair = g_strsplit(words[i], "=", 2);
    gst_structure_set(model->settings, pair[0], G_TYPE_STRING, pair[1], NULL);
  }
  return model;
}

void model_free(Model *model) {
  gst_structure_free(model->settings);
  g_ptr_array_unref(model->history);
  g_free(model);
}

const char *model_text(const Model *model, const char *property, const char *otherwise) {
  const char *text = gst_structure_get_string(model->settings, property);
  return text ? g_intern_string(text) : otherwise;
}

double model_number(const Model *model, const char *property, double otherwise) {
  const char *text = model_text(model, property, NULL);
  return text ? g_ascii_strtod(text, NULL) : otherwise;
}

double plane_at(const Plane *plane, int x, int y) {
  return plane->samples[CLAMP(y, 0, plane->height - 1) * plane->width + CLAMP(x, 0, plane->width - 1)];
}

Format format_named(const char *name) {
  if (g_str_equal(name, "RGBP_F32")) return (Format){TENSOR_PLANES, "float32", 3};
  if (g_str_has_suffix(name, "_F32")) return (Format){TENSOR_PIXELS, "float32", name[0] == 'G' ? 1 : 3};
  return (Format){strspn(name, "rgb") == 4 ? BAYER : VIDEO, g_intern_string(name)};
}

gboolean frame_is_yuv(const Frame *frame) { return frame->planes[0].role == LUMA; }

gboolean frame_has_alpha(const Frame *frame) {
  return frame->format.family == VIDEO && frame->n_planes == 4 && !strchr(frame->format.name, 'x');
}

int frame_matrix(const Frame *frame) {
  if (frame->format.matrix) return frame->format.matrix;
  return frame->height > 576 && !frame->format.full_range ? 709 : 601;
}

Frame *model_run(Model *model, const Frame *in) {
  static const struct {
    const char *element;
    Frame *(*run)(Model *model, const Frame *in);
  } elements[] = {{"gpuconvert", model_convert},     {"gpucolormap", model_colormap},
                  {"gpuscale", model_scale},         {"gpucrop", model_crop},
                  {"gpumedian", model_median},       {"gpudebayer", model_debayer},
                  {"gpucalibrate", model_calibrate}, {"gpuaverage", model_average}};
  guint which = 0;
  while (!gst_structure_has_name(model->settings, elements[which].element))
    g_assert_cmpuint(++which, <, G_N_ELEMENTS(elements));
  g_ptr_array_add(model->history, (gpointer)in);
  model->tolerance = ROUNDED;
  Frame *out = elements[which].run(model, in);
  for (int p = 0; !out->is_float && p < out->n_planes; p++) {
    double *samples = out->planes[p].samples;
    EACH_PLACE(&out->planes[p]) {
      samples[i] = isnan(samples[i]) ? 0 : CLAMP(samples[i], out->lowest, out->highest);
      if (!model->tolerance) samples[i] = nearbyint(samples[i]);
    }
  }
  return out;
}

static char *describe(const Frame *frame) {
  Format format = frame->format;
  format.matrix = frame_is_yuv(frame) ? frame_matrix(frame) : 0;
  g_autofree char *name = format_describe(&format);
  return g_strdup_printf("%s of %dx%d", name, frame->width, frame->height);
}

static gboolean is_close(const Model *model, const Frame *frame, double expected, double got) {
  if (!isfinite(expected)) return isnan(expected) ? isnan(got) : got == expected;
  const double level = !frame->is_float ? 1 : MAX(fabs(expected), 1) / 65535;
  return fabs(got - expected) <= model->tolerance * level;
}

char *model_compare(const Model *model, const Frame *expected, const Frame *got) {
  g_autofree char *ours = describe(expected), *theirs = describe(got);
  if (!g_str_equal(ours, theirs)) return g_strdup_printf("%s, not %s", theirs, ours);
  for (int p = 0; p < expected->n_planes; p++) {
    const double *want = expected->planes[p].samples, *have = got->planes[p].samples;
    EACH_PLACE(&expected->planes[p]) {
      if (!is_close(model, expected, want[i], have[i]))
        return g_strdup_printf("plane %d at %d,%d is %.10g, not %.10g", p, x, y, have[i], want[i]);
    }
  }
  return NULL;
}
