/* freesrc, which sends noise at no cost.
 *   memory     "pool", for the one that downstream offers, or that of a ring
 *   frames     in a buffer of audio
 *   period-us  between buffers. Each then has the time of its sending as its end offset */
#pragma once

#include <gst/gst.h>

GType free_src_get_type(void);
