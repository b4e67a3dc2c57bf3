/* Compiled kernels on disk, in the user's cache folder. It is only a cache: an entry that can't be read, or
 * is damaged, is a miss, and one that can't be written is let go. Processes may share it. */
#pragma once

#include <glib.h>

/* `key` is a digest in hexadecimal. The caller owns the result, which is NULL for a miss. */
GBytes *gpuflow_cache_load(const char *key);

void gpuflow_cache_store(const char *key, GBytes *image);
