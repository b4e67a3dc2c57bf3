/* Frames in buffers as sources make them: with strides, offsets and crops of their own, or from a pool. */
#pragma once

#include "rig.h"

typedef struct {
  int extra_pitch; /* beyond the samples of a row */
  int left, top;   /* of a crop */
  gboolean split;  /* a memory for each plane */
} Arrangement;

GstBuffer *rearrange(const Frame *frame, Arrangement how);

/* Pushes the frames in the pool's buffers, which it overwrites as soon as it gets them back. */
void push_from_pool(Rig *rig, GstBufferPool *pool, const GPtrArray *frames);
