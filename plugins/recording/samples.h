/* Puts raw audio into a form that files hold: interleaved, little-endian, and signed unless it has 8 bits. No
 * value is rounded. audioconvert would do, but for its limit of 63 channels. */
#pragma once

#include "timeline.h"

/* The format that samples of `format` are stored in. */
GstAudioFormat gst_gpuflow_samples_choose_format(GstAudioFormat format);

/* Takes `buffer`, which is of the timeline's stream, and returns it or its replacement. NULL if it can't be
 * read. */
GstBuffer *gst_gpuflow_samples_convert(GstBuffer *buffer, const GstGpuflowTimeline *timeline, gsize n_frames);
