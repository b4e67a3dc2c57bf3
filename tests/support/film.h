/* Generated scenes whose truth is known, shown to gpuchangedetect. Every mask is also compared with the
 * CPU's, made one buffer at a time. */
#pragma once

#include "rig.h"

typedef struct {
  double left, top, right, bottom; /* in shares of the frame */
} Box;

typedef enum { PATTERNED, PLAIN_RED, PLAIN_DARK, SHADOW } Look;

/* What one frame shows. All zeros is the empty scene. */
typedef struct {
  Box box;
  Look look;
  double dimming, offset, gamma; /* each colour becomes (1 - dimming) * colour ^ (1 + gamma) + offset */
  gboolean is_grey;
  int shake;          /* pixels to the right */
  gboolean has_waves; /* the top quarter changes with every frame */
} Shot;

typedef struct {
  Format format;
  int width, height;
  double low, span; /* the samples for black, and from there to white; by default the format's */
  double noise;     /* as a share of the span */
  gboolean is_flat;
  gboolean has_holes; /* a tenth of the samples, and one corner, are `hole` */
  double hole;
  const char *properties, *upload;
} Camera;

typedef struct {
  Camera camera;
  Rig *rig;
  GRand *random;
  GArray *shots; /* pushed, and not yet pulled */
} Film;

/* Shares of the box that are in the mask, and of the rest of the frame. */
typedef struct {
  double found, stray;
} Result;

Film *film_new(const Camera *camera);
void film_free(Film *film);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Film, film_free)

void shoot(Film *film, Shot shot, guint count);
GstSample *pull_mask(Film *film);

/* The worst of the frames shot since the last call. */
Result develop(Film *film);
