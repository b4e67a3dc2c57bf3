/* The first half of a pipeline: from a URI or a file to coded video. */
#pragma once

#include "settings.h"

/* Adds a source and a parser to `pipeline`, and returns the parser, which the pipeline owns. They post two
 * application messages: "video", whose `pad` is blocked until source_link(), and "no-video". */
GstElement *source_add(GstBin *pipeline, const Settings *settings, GError **error);

/* Links the pad of a "video" message to `sink`, and lets its data go. */
gboolean source_link(const GstStructure *video, GstPad *sink);
