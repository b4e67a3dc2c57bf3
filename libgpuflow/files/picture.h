/* Still pictures from TIFF and PNG files, such as a camera's dark and flat frames. */
#pragma once

#include <gpuflow/error.h>

typedef struct {
  guint32 width, height;
  guint32 channels; /* 1, or 3 for red, green and blue */
  float *samples;   /* channel after channel, each row after row, with no padding */
} GpuflowPicture;

/* Reads the numbers as they are stored, with no gamma, scaling, inversion or rotation, and drops alpha. A
 * stack gives its mean. The file's content decides its format, not its name. Any thread may call this, and it
 * prints nothing.
 *
 * The error names the file and the cause. It is GPUFLOW_ERROR_INVALID, unless memory ran out. */
GpuflowPicture *gpuflow_picture_read(const char *path, GError **error);

/* Takes NULL too. */
void gpuflow_picture_free(GpuflowPicture *picture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuflowPicture, gpuflow_picture_free)
