/* A dark and a flat frame for gpucalibrate, and their files. */
#pragma once

#include "frame.h"

typedef struct {
  Frame *dark, *flat; /* NULL unless the steps name it */
  char *folder;
  char *steps; /* with the files' names */
} Stills;

/* Makes one for DARK and one for FLAT in `steps`, of the size and depth of `like`. The flat has bad pixels,
 * alone and in a patch. The files last until stills_free(). */
Stills *stills_new(const char *steps, const Frame *like);
void stills_free(Stills *stills);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stills, stills_free)
