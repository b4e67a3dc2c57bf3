/* Works around a race in GstBin that loses a pipeline's EOS.
 *
 * A bin notes that it is not playing only after it has posted that it is PAUSED. If the application answers
 * that message at once with PLAYING, as gst-launch does, the note can come last, and the bin then never posts
 * EOS. A sink that prerolls last keeps the two in order. A gate and a clip sink are ready early, which leaves
 * the message to a decodebin, and that does not. */
#pragma once

#include "../plugin.h"

/* Call it before each change of state. On the way from such a PAUSED to PLAYING, one element in the pipeline
 * gives the thread that posted a moment to finish. */
void gst_gpuflow_let_preroll_finish(GstElement *element, GstStateChange change);
