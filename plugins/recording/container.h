/* Which file holds which stream, and the elements that put it there. */
#pragma once

#include "../plugin.h"

typedef struct {
  const char *extension;
  const char *muxer, *settings;
  guint64 max_bytes; /* of data in one file */
  gboolean needs_dts;
} GstGpuflowContainer;

/* By the extension. Fails if there is no such container, or its muxer is not installed. */
const GstGpuflowContainer *gst_gpuflow_container_find(const char *location, GError **error);

/* What its muxer takes with no help. The caller owns the caps. */
GstCaps *gst_gpuflow_container_get_caps(const GstGpuflowContainer *container);

/* A stream's caps as the muxers like them: in host memory, and for audio as samples.h leaves it. The caller
 * owns them. */
GstCaps *gst_gpuflow_container_adapt_caps(const GstCaps *caps);

/* Fails, naming a container that can, if this one can't hold a stream with those adapted caps. */
gboolean gst_gpuflow_container_check(const GstGpuflowContainer *container, const GstCaps *caps,
                                     GError **error);

/* The elements that write it, as for gst-launch. The one before the muxer is named "entry". The caller owns
 * the string. */
char *gst_gpuflow_container_describe(const GstGpuflowContainer *container, const GstCaps *caps);
