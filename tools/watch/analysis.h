/* The second half of a pipeline: from coded video to lines on stdout, and to clips.
 *
 *   input ! tee ! queue ! decoder ! gpuupload ! gpuchangedetect ! gpuevents ! tee ! stdout
 *           tee ! queue ! gpugate ! gpuclipsink                               tee ! the gate's control
 */
#pragma once

#include "settings.h"

typedef struct {
  GstElement *bin;     /* floating; it owns the rest */
  GstPad *input;       /* the bin's sink pad */
  GstElement *video;   /* the first tee */
  GstElement *decoder; /* NULL for raw video */
  GstElement *upload, *events;
  GstElement *clip_sink; /* NULL without clips */
  gboolean decodes_on_gpu;
} Analysis;

/* `clips` is a folder, or NULL for none. */
gboolean analysis_init(Analysis *analysis, const Settings *settings, const GstCaps *caps, const char *device,
                       gboolean may_decode_on_gpu, const char *clips, GError **error);
