/* The tests' own idea of each format: samples as doubles, and their bytes. It shares nothing with libgpuflow.
 */
#pragma once

#include <gst/gst.h>

typedef enum { VIDEO, BAYER, AUDIO, PLANAR_AUDIO, TENSOR_SIGNAL, TENSOR_PIXELS, TENSOR_PLANES } Family;

typedef struct {
  Family family;
  const char *name;
  int channels; /* of a tensor or of audio */
  gboolean full_range, interlaced;
  int matrix; /* of YUV: 601, 709 or 2020; with 0, limited range leaves it out of the caps */
} Format;

/* Every format that gpuflow takes. The array lasts as long as the process. */
const GArray *all_formats(void);

gboolean format_is_signal(const Format *format);
char *format_describe(const Format *format);

typedef enum { PLAIN, LUMA, CHROMA, ALPHA } Role;

typedef struct {
  Role role;
  int width, height;
  double *samples;
} Plane;

typedef struct {
  Format format;
  int width, height; /* of a signal: its frames, and 1 */
  int bits, bytes;
  gboolean is_float, is_signed;
  double lowest, highest;
  int n_channels; /* alpha aside */
  int n_planes;
  Plane planes[]; /* one for each channel, but Bayer has one in all */
} Frame;

/* All zeros. */
Frame *frame_new(const Format *format, int width, int height);
Frame *frame_copy(const Frame *frame);
void frame_free(Frame *frame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Frame, frame_free)

/* Leans to the type's extremes, to small numbers and, if `like` is not NULL, to its samples. */
Frame *frame_new_random(const Format *format, int width, int height, const Frame *like, GRand *random);

int frame_channel_at(const Frame *frame, int plane, int x, int y);

GstCaps *frame_caps(const Frame *frame);

/* With default strides, and zeros for padding. */
GstBuffer *frame_to_buffer(const Frame *frame);

/* The reverse of frame_caps() and frame_to_buffer(). YUV always has its matrix. */
Frame *frame_from_sample(GstSample *sample);

/* NULL if the buffer is just what frame_to_buffer() gives, a NaN's payload aside; else the first difference.
 */
char *frame_compare(const Frame *expected, GstBuffer *buffer);
