/* What one imaging element should give, worked out in doubles from the standards and its reference page. */
#pragma once

#include "../support/stills.h"

typedef struct {
  GstStructure *settings; /* named after the element; all strings */
  const Stills *stills;
  const Format *wanted; /* what downstream asks for, or NULL */
  GPtrArray *history;   /* the inputs so far, the newest last */
  double tolerance;     /* of the last result, in levels of an integer; with 0 it is rounded, and exact */
} Model;

/* For one stream of one size. */
Model *model_new(const char *step, const Stills *stills, const Format *wanted);
void model_free(Model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)

/* The next result, saturated. The input must outlast the model. */
Frame *model_run(Model *model, const Frame *in);

/* NULL if `got` has the format, the size and the samples of the last result; else the first difference. */
char *model_compare(const Model *model, const Frame *expected, const Frame *got);

/* A name that gpuconvert takes, of a picture. */
Format format_named(const char *name);
gboolean frame_is_yuv(const Frame *frame);
gboolean frame_has_alpha(const Frame *frame);

/* Its matrix, or the one that GStreamer takes it to have. */
int frame_matrix(const Frame *frame);

/* The rest is for the models themselves. */

/* Less than the one level that is promised, so that truncating does not pass for rounding. */
#define ROUNDED 0.75

#define EACH_PLACE(plane)                          \
  for (int y = 0, i = 0; y < (plane)->height; y++) \
    for (int x = 0; x < (plane)->width; x++, i++)

const char *model_text(const Model *model, const char *property, const char *otherwise);
double model_number(const Model *model, const char *property, double otherwise);

/* Edges repeat. */
double plane_at(const Plane *plane, int x, int y);

Frame *model_convert(Model *model, const Frame *in);
Frame *model_colormap(Model *model, const Frame *in);
Frame *model_scale(Model *model, const Frame *in);
Frame *model_crop(Model *model, const Frame *in);
Frame *model_median(Model *model, const Frame *in);
Frame *model_debayer(Model *model, const Frame *in);
Frame *model_calibrate(Model *model, const Frame *in);
Frame *model_average(Model *model, const Frame *in);
