/* What the readers of each format share. Their errors give the cause alone: gpuflow_picture_read() adds the
 * file. */
#pragma once

#include <stdio.h>

#include "picture.h"

#define GPUFLOW_PICTURE_MAX_SAMPLES (1U << 29)

/* `file` is a regular file, at its start. */
GpuflowPicture *gpuflow_picture_read_png(FILE *file, GError **error);
GpuflowPicture *gpuflow_picture_read_tiff(FILE *file, GError **error);

/* A picture of zeros, if its size is within the limits. */
GpuflowPicture *gpuflow_picture_new(guint32 width, guint32 height, guint32 channels, GError **error);

/* Zeroed memory, for g_free(). */
void *gpuflow_picture_allocate(guint64 bytes, GError **error);

/* Sets GPUFLOW_ERROR_INVALID, and returns FALSE. */
gboolean gpuflow_picture_refuse(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline gsize gpuflow_picture_count(const GpuflowPicture *picture) {
  return (gsize)picture->width * picture->height * picture->channels;
}
