/* Random pipelines, and their streams. */
#pragma once

#include "play.h"

/* Whether a script may have it: a user's kernel has no plain run to compare with, since it needs a GPU. */
gboolean can_draw(const char *operation);

Script *draw_script(GRand *random);
