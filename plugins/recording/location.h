/* Names clips after a pattern such as "clip-%03d.mp4", which is users' text and so never goes to printf. */
#pragma once

#include "../plugin.h"

typedef struct GstGpuflowLocation GstGpuflowLocation;

/* Fails if the pattern has more than one number, or if its folder can't be written to. */
GstGpuflowLocation *gst_gpuflow_location_new(const char *pattern, GError **error);
void gst_gpuflow_location_free(GstGpuflowLocation *location);

/* Makes the file with the next free number, and returns its descriptor, or -1. The caller owns `path`. */
int gst_gpuflow_location_create(GstGpuflowLocation *location, char **path, GError **error);

/* Sets an error for `number`, a value of errno. */
void gst_gpuflow_set_write_error(GError **error, const char *path, int number);
