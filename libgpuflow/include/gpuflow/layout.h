/* Layouts: what the bytes of an array mean. Plain values, to copy and compare; zero them before filling them.
 */
#pragma once

#include <gpuflow/error.h>

#include "kernels/types.h"

G_BEGIN_DECLS

enum {
  GPUFLOW_MAX_COMPONENTS = 4,
  GPUFLOW_MAX_SIDE = 1 << 20,
  GPUFLOW_MAX_CHANNELS = 4096,
};

typedef enum { GPUFLOW_IMAGE, GPUFLOW_SIGNAL } GpuflowKind;

typedef enum {
  GPUFLOW_ROLE_VALUE, /* grey, a colour, a measurement */
  GPUFLOW_ROLE_LUMA,
  GPUFLOW_ROLE_CHROMA,
  GPUFLOW_ROLE_ALPHA, /* or padding: passed on untouched, and not counted as a channel */
} GpuflowRole;

/* How a single component holds several channels. */
typedef enum {
  GPUFLOW_WEAVE_NONE,        /* it doesn't: each channel is a component */
  GPUFLOW_WEAVE_INTERLEAVED, /* side by side in each row */
  GPUFLOW_WEAVE_STACKED,     /* each has `height` rows, one below the other */
  GPUFLOW_WEAVE_MOSAIC,      /* Bayer's 2x2 pattern */
} GpuflowWeave;

typedef enum { GPUFLOW_BT601, GPUFLOW_BT709, GPUFLOW_BT2020, GPUFLOW_SMPTE240M, GPUFLOW_FCC } GpuflowMatrix;

typedef struct {
  guint8 role;
  guint8 plane;
  guint8 offset;           /* bytes from a row's start to its first sample */
  guint8 step;             /* bytes from one sample to the next */
  guint8 x_shift, y_shift; /* 1 where it is subsampled by two */
} GpuflowComponent;

/* The part of a layout that decides which code runs. */
typedef struct {
  guint8 kind;              /* GpuflowKind */
  guint8 type;              /* GpuflowType */
  guint8 depth;             /* the bits that an integer's values use */
  guint8 weave;             /* GpuflowWeave */
  guint8 limited_range : 1; /* luma's black is 16 in 8 bits, not 0 */
  guint8 has_alpha : 1;     /* a component with that role is not mere padding */
  guint8 matrix : 6;        /* GpuflowMatrix, of YUV */
  guint8 padded;            /* packed rows are a multiple of 4 bytes, as in GStreamer's video */
  guint8 interlaced;        /* a packed 4:2:0 frame has an even number of chroma rows */
  guint8 n_components;
  guint8 mosaic[4];                                    /* the channel at each place of the pattern, by rows */
  GpuflowComponent components[GPUFLOW_MAX_COMPONENTS]; /* R, G, B, A or Y, U, V */
} GpuflowFormat;

typedef struct {
  GpuflowFormat format;
  guint32 channels;
  guint64 width;  /* of a signal: its length in frames */
  guint32 height; /* of a signal: 1 */
  guint32 rate;   /* a signal's frames a second; 0 if unknown */
} GpuflowLayout;

typedef struct {
  gsize offset, pitch, size;
  gsize row_bytes, rows; /* the part that holds samples */
} GpuflowPlane;

/* The bytes from a plane's first sample to its last. */
static inline gsize gpuflow_plane_span(const GpuflowPlane *plane, gsize pitch) {
  return (plane->rows - 1) * pitch + plane->row_bytes;
}

/* Where the samples lie when an array is packed: in one piece, as GStreamer lays it out by default. */
typedef struct {
  guint64 columns; /* the grid of samples in a full-size component */
  guint32 rows;
  guint n_planes;
  GpuflowPlane planes[GPUFLOW_MAX_COMPONENTS];
  gsize size;
} GpuflowGeometry;

/* An image of one to four channels side by side, or of any number in planes. Rows have no padding. */
GPUFLOW_API GpuflowLayout gpuflow_layout_image(GpuflowType type, guint32 width, guint32 height,
                                               guint32 channels, gboolean planar);

GPUFLOW_API GpuflowLayout gpuflow_layout_signal(GpuflowType type, guint64 frames, guint32 channels,
                                                gboolean planar);

/* The layout of a mask of `layout`: GRAY8 for an image, and a signal's own. */
GPUFLOW_API GpuflowLayout gpuflow_layout_mask(const GpuflowLayout *layout);

/* Fails if the layout is empty or past a limit. */
GPUFLOW_API gboolean gpuflow_layout_check(const GpuflowLayout *layout, GError **error);

GPUFLOW_API gboolean gpuflow_layout_equal(const GpuflowLayout *a, const GpuflowLayout *b);

/* For people: "a 640x480 image of 3 channels of uint8". The caller owns the string. */
GPUFLOW_API char *gpuflow_layout_describe(const GpuflowLayout *layout);

/* `layout` has passed gpuflow_layout_check(). */
GPUFLOW_API void gpuflow_layout_measure(const GpuflowLayout *layout, GpuflowGeometry *geometry);

/* An integer format's lowest and highest values; infinities for floats. */
GPUFLOW_API double gpuflow_format_lowest(const GpuflowFormat *format);
GPUFLOW_API double gpuflow_format_highest(const GpuflowFormat *format);

G_END_DECLS
