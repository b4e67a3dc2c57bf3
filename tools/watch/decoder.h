/* Which decoder a stream gets. Each returns a reference, or NULL if none here takes `caps`. */
#pragma once

#include <gst/gst.h>

/* `device` is "cpu", which has none, or "cuda:N". */
GstElementFactory *decoder_find_on_gpu(const GstCaps *caps, const char *device);
GstElementFactory *decoder_find_in_software(const GstCaps *caps);
